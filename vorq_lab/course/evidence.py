"""What goals and verdicts ask of a trace."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

from vorq_lab.daemon.events import Crashed, Stopped, Stopping
from vorq_lab.durations import spoken
from vorq_lab.network import Receipt, events, ops
from vorq_lab.stage.picture.frames import held_at
from vorq_lab.stage.run import Run
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace

E = TypeVar("E", bound=events.ChainEvent)


def receipts(trace: Trace, kind: type[ops.Op] = ops.Op) -> list[Receipt]:
    return [sent for sent in trace.events if type(sent) is Receipt and isinstance(sent.op, kind)]


def landed(trace: Trace, kind: type[ops.Op] = ops.Op) -> list[Receipt]:
    return [sent for sent in receipts(trace, kind) if not sent.revert]


def reverted(trace: Trace, revert: str) -> list[Receipt]:
    """Return the transactions that the contracts refused with this error."""
    return [sent for sent in receipts(trace) if sent.revert == revert]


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
    seconds = [age(job) for job in jobs]
    return " to ".join(dict.fromkeys((spoken(min(seconds)), spoken(max(seconds)))))


def drained(run: Run) -> bool:
    """Whether a daemon got SIGTERM while it held jobs, settled them all, and then exited."""
    steps = [e for e in run.trace.events if isinstance(e, Stopping | Stopped | Crashed)]
    for began, end in pairwise(steps):
        if isinstance(began, Stopping) and isinstance(end, Stopped):
            held = held_at(run.record, began.at)
            if held and all(job.outcome == "settled" for job in held):
                return True
    return False
