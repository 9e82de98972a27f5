// The types of rules.js, which scripts.py writes from rules.py.
export const MAX_REPUTATION: number;
export const FAIL_GRACE: number;
export const PENALTY: number;
