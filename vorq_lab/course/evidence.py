"""What goals and verdicts ask of a trace."""

from collections.abc import Iterable
from typing import TypeVar

from vorq_lab.durations import spoken
from vorq_lab.network import Receipt, events, ops
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace

E = TypeVar("E", bound=events.ChainEvent)


def receipts(trace: Trace, kind: type[ops.Op] = ops.Op) -> list[Receipt]:
    return [sent for sent in trace.events if type(sent) is Receipt and isinstance(sent.op, kind)]


def landed(trace: Trace, kind: type[ops.Op] = ops.Op) -> list[Receipt]:
    return [sent for sent in receipts(trace, kind) if not sent.revert]


def reverted(trace: Trace, revert: str) -> bool:
    return any(sent.revert == revert for sent in receipts(trace))


def logged(trace: Trace, kind: type[E]) -> list[E]:
    """Return the contracts' events of one kind, however their transactions were sent."""
    return [log for sent in receipts(trace) for log in sent.events if isinstance(log, kind)]


def used_curation(trace: Trace) -> bool:
    """Whether curation has done more than onboard one provider, and allow what clients order."""
    chores = (ops.RegisterModel, ops.SetSlaAllowed)
    sent = [s for s in landed(trace) if s.op.by == ops.CURATION and not isinstance(s.op, chores)]
    return len(sent) > 1


def age(job: JobRecord) -> int:
    """Return the whole seconds from a job's claim to its end, as the contract counts them."""
    return int(job.ended_at or 0) - (job.claimed_at or 0)


def ages(jobs: Iterable[JobRecord]) -> str:
    seconds = [*map(age, jobs)]
    return " to ".join(dict.fromkeys((spoken(min(seconds)), spoken(max(seconds)))))
