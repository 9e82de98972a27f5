"""What a backend can answer, and what each release of vorqd makes of it."""

from dataclasses import dataclass
from typing import Literal

Refusal = Literal["error", "throttled", "rejected", "gone", "unfunded"]
Answer = Literal["ok", Refusal]

STATUSES: dict[int, Refusal] = {
    400: "rejected",
    402: "unfunded",
    404: "gone",
    410: "gone",
    429: "throttled",
    503: "error",
}


@dataclass(frozen=True, slots=True)
class Reaction:
    reason: str  # vorqd's label, if the job is given up.
    retried: bool = False
    fault: bool = False  # Whether a job that is given up counts towards the breaker.
    withdraws_all: bool = False  # Whether every model's breaker trips at once.


@dataclass(frozen=True)
class Release:
    reactions: dict[Refusal, Reaction]
    was_run: bool  # Otherwise its reactions were only read from its source.


_RETRY = Reaction("backend_exhausted", retried=True, fault=True)
_HAND_BACK = Reaction("backend_error")

DEFAULT_RELEASE = "0.1.0rc1"
RELEASES = {
    "0.1.0rc1": Release(
        {
            "error": _RETRY,
            "throttled": _RETRY,
            "rejected": _HAND_BACK,
            "gone": _HAND_BACK,
            "unfunded": _HAND_BACK,
        },
        was_run=True,
    ),
    "0.2.0": Release(
        {
            "error": _RETRY,
            "throttled": _RETRY,
            "rejected": _HAND_BACK,
            "gone": Reaction("backend_gone", fault=True),
            "unfunded": Reaction("backend_unfunded", withdraws_all=True),
        },
        was_run=False,
    ),
}
