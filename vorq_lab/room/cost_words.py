"""The sentences that tell a seat what its config did, or is about to do."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from math import inf

from vorq_lab.advice.what_if import Change
from vorq_lab.daemon.config import window_seconds
from vorq_lab.durations import spoken
from vorq_lab.room.board import why_failed
from vorq_lab.scenario.model import ProviderSetup
from vorq_lab.trace.ledger import JobRecord, ProviderRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

WORTH_A_WARNING = 0.1  # The share of a practice run's jobs that fail.


def advice(setup: ProviderSetup, change: Change, settled: int, penalties: int, rank: int) -> str:
    if change.window:
        setting = f"the `{change.window}` window " + (
            f"at {change.new}" if change.new else "removed"
        )
    else:
        setting = f"`{change.key}` unset" if change.new is None else f"`{change.key}: {change.new}`"
    taken = counted(penalties, "penalty") if penalties else "no penalty"
    return (
        f"{_fault(setup, change)} With {setting} you would have settled {settled} with {taken}, "
        f"and come {ordinal(rank)}."
    )


def no_advice(tried: int, settled_alone: int | None) -> str:
    said = f"Of {tried} changes to one key of your config, none did clearly better."
    if settled_alone is None:
        return said
    return f"{said} Orders ran short: with no rivals you would have settled {settled_alone}."


def failures(record: ProviderRecord) -> str:
    """Return what a provider failed, to follow another sentence."""
    said = ""
    if free := record.outcomes["failed_free"]:
        said += f" In the round you failed {counted(free, 'job')} for free."
    if record.penalties:
        taken = counted(len(record.penalties), "penalty")
        said += f" You took {taken}: {_reasons(record.penalties)}."
        levels = [standing.reputation for standing in record.standings]
        falls = zip(accumulate(levels, max), levels, strict=True)
        high, low = max(falls, key=lambda fall: fall[0] - fall[1])
        if high > low:
            said += f" Your reputation's deepest fall was from {high} to {low}."
    return said


def practice_warning(trace: Trace) -> str:
    """Return a warning if a config fails much of a round in which nothing goes wrong."""
    setup, record = trace.scenario.providers[0], trace.provider()
    failed = [job for job in record.ended if job.outcome != "settled"]
    if len(failed) <= WORTH_A_WARNING * len(record.ended):
        return ""
    said = (
        f"In a practice run of {trace.scenario.name}, with no incident, this config fails "
        f"{len(failed):,} of {counted(len(record.ended), 'job')}: {_reasons(failed)}."
    )
    for model, entry in setup.config.entries.items():
        if (timeout := entry.limits.timeout_s) and timeout < (job := setup.backend_for(model).mean):
            return f"{said} Its `timeout_s` of {timeout:g} is shorter than a job ({spoken(job)})."
    return said


def ordinal(rank: int) -> str:
    """Return a rank as it is said.

    >>> [ordinal(rank) for rank in (1, 2, 11, 23)]
    ['first', '2nd', '11th', '23rd']
    """
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < rank % 100 < 14 else rank % 10, "th")
    return "first" if rank == 1 else f"{rank}{ending}"


def _reasons(jobs: Iterable[JobRecord]) -> str:
    return ", ".join(f"{n:,} {why}" for why, n in Counter(map(why_failed, jobs)).most_common())


def _fault(setup: ProviderSetup, change: Change) -> str:
    old, new = change.old, change.new
    if change.model is None:
        if (new or 0) > setup.config.capacity:
            return "You requested too few slots."
        if any((e.hold_budget or 0) > (e.limits.concurrency or inf) for e in setup.config.models):
            return "Your hold budget let the daemon claim more jobs than it could start."
        return "You requested too many slots."
    backend, entry = setup.backend_for(change.model), setup.config.entries[change.model]
    if change.window:
        length = window_seconds(change.window) or 0
        what = "hold budget" if length == entry.shortest_sla else f"`{change.window}` window"
        if old is None:
            return f"You had no {what}."
        if new is not None:
            return f"Your {what} was too {'small' if new > old else 'large'}."
        if what != "hold budget":
            return f"Your {what} held you back."
        too_large = old > (backend.slots or old) * length / backend.mean
        return f"Your {what} {'was too large' if too_large else 'cost you most'}."
    if old is None:
        return f"You had no `{change.key}`."
    if change.key == "timeout_s" and old < backend.mean:
        return "Your timeout was shorter than a job."
    return f"Your `{change.key}` was too {'low' if new is None or new > old else 'high'}."
