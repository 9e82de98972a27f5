"""What the real vorqd's log lines mean. It writes its failure labels to /metrics alone."""

import re

_REASONS = (
    (r"abandoned \(SLA\)", "sla_abandon"),
    (r"abandoned \(backend\): gave up after", "backend_exhausted"),
    (r"abandoned \(backend\): (?:out of SLA budget|\w+ past the deadline)", "deadline_wait"),
    (r"abandoned \(backend\)", "backend_error"),
    (r"refusing claimed job \((\w+)\)", r"\1"),
    (r"settle refused \((\w+)\)", r"settle_\1"),
    (r"settle rejected|job not settled", "settle_rejected"),
)


def failure_reason(message: str) -> str | None:
    """Return the label of the failure that a log message reports, if it reports one.

    >>> failure_reason("abandoned (backend): queued past the deadline after 0 attempt(s)")
    'deadline_wait'
    """
    for pattern, reason in _REASONS:
        if found := re.match(pattern, message):
            return found.expand(reason)
    return None
