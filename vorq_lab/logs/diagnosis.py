"""The kinds of trouble that a log can show."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal[
    "hang", "outage", "slowdown", "timeout", "overclaim", "downtime", "stranded", "none"
]


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    why: str  # Which evidence gave it.
    rival: Cause | None = None  # What would have left the same lines.


LIKELY_HANG = Diagnosis("hang", "silence", "slowdown")
SURE_SLOWDOWN = Diagnosis("slowdown", "slow")
