"""How vorqd talks to a backend: in one request, in a stream, or by reading a job's status."""

from dataclasses import dataclass
from math import floor, inf
from typing import Any, Literal

Kind = Literal["plain", "streamed", "polled", "openai-responses", "openai-batch"]

DEFAULT_MAX_POLLS = 60
POLLED_PRESETS = ("openai-responses", "openai-batch")


@dataclass(frozen=True)
class Api:
    """`polled` is a raw mapping with `mode: poll`. The other fields bear on polled kinds alone."""

    kind: Kind = "plain"
    max_polls: int = DEFAULT_MAX_POLLS
    interval_s: float | None = None
    poll_timeout_s: float | None = None
    resumable: bool = False  # Whether a restarted daemon picks the job up at the backend.

    @property
    def polled(self) -> bool:
        return self.kind not in ("plain", "streamed")

    def interval(self, sla: int) -> float:
        """Return the time between two reads of a job's status.

        >>> Api("openai-responses").interval(86_400)
        1440.0
        """
        return self.interval_s or max(1.0, sla / self.max_polls)

    def gives_up_after(self, sla: int) -> float:
        """Return when a polled attempt times out: at the first read past `poll.timeout_s`."""
        if self.poll_timeout_s is None:
            return inf
        return (floor(self.poll_timeout_s / self.interval(sla)) + 1) * self.interval(sla)

    def to_mapping(self) -> dict[str, Any]:
        """Return the keys of a `backend` block that say this. No address or path is among them."""
        if not self.polled:
            return {"stream": True} if self.kind == "streamed" else {}
        if self.kind != "polled":
            return {"preset": self.kind, "max_polls": self.max_polls}
        poll = {
            "max_polls": self.max_polls,
            "interval_s": self.interval_s,
            "timeout_s": self.poll_timeout_s,
            "handle": "$.id" if self.resumable else None,
        }
        given = {key: value for key, value in poll.items() if value is not None}
        return {"response": {"mode": "poll", "poll": given}}

    def to_patch(self) -> dict[str, Any]:
        """Return the same for `sla_backends`, where null takes a key of the base block away."""
        return dict.fromkeys(("preset", "stream", "response", "max_polls")) | self.to_mapping()


def patched(backend: dict[Any, Any], patch: dict[Any, Any]) -> dict[Any, Any]:
    """Return the `backend` block that applies under one window of `sla_backends`."""
    replaced = set(patch)
    if "preset" in patch:
        replaced |= {"request", "response"}
    if "request" in patch:
        replaced.add("preset")
    kept = {key: value for key, value in backend.items() if key not in replaced}
    return kept | {key: value for key, value in patch.items() if value is not None}
