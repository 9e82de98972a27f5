"""The sentences that tell a seat what its config did, or is about to do."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from vorq_lab.advice.edits import Edit, as_yaml
from vorq_lab.daemon.config import window_seconds
from vorq_lab.durations import exact, spoken
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.room.board import why_failed
from vorq_lab.scenario.model import ProviderSetup
from vorq_lab.trace.ledger import JobRecord, ProviderRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

HELD_BACK = 0.75
WORTH_A_WARNING = 0.1  # The share of a practice run's jobs that fail.


def advice(setup: ProviderSetup, edit: Edit, settled: int, penalties: int, rank: int) -> str:
    setting = f"`{edit.name}: {as_yaml(edit.new)}`"
    if edit.window:
        setting = f"the `{edit.window}` window at {edit.new}"
    taken = counted(penalties, "penalty") if penalties else "no penalty"
    return (
        f"{_fault(setup, edit)} With {setting} you would have settled {settled} with {taken}, "
        f"and come {ordinal(rank)}. The next round has other luck."
    )


def no_advice(tried: int, settled_alone: int | None) -> str:
    said = f"Of {tried} changes to one key of your config, none did clearly better."
    if settled_alone is None:
        return said
    return f"{said} Orders ran short: with no rivals you would have settled {settled_alone}."


def binding_windows(deployment: Deployment) -> str:
    """Name each window that keeps a model well under what its slots could do."""
    said = ""
    for model in deployment.models.values():
        for length, count in model.quotas:
            if model.limits.windows.get(length) == count < HELD_BACK * model.full_pace * length:
                said += (
                    f" Your `{exact(length)}` window held you to {counted(count, 'start')} in that "
                    "time. No change raises a window, as it may be a vendor's quota."
                )
    return said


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
        timeout, job = entry.limits.timeout_s, setup.backend_for(model).mean
        if timeout and timeout < job:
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


def _fault(setup: ProviderSetup, edit: Edit) -> str:
    config = setup.config
    claimed_early = "Your hold budget let the daemon claim more jobs than it could start."
    if edit.model is None:
        if edit.new > config.capacity:
            return "You requested too few slots."
        if any(map(config.queues, config.models)):
            return claimed_early
        return "You requested too many slots."
    if edit.window:
        is_budget = window_seconds(edit.window) == config.entries[edit.model].shortest_sla
        what = "hold budget" if is_budget else f"`{edit.window}` window"
        return f"You had no {what}." if edit.old is None else f"Your {what} was too large."
    if edit.key == "rate_limit":
        return claimed_early
    if edit.old is None:
        return f"You had no `{edit.key}`."
    if edit.key == "timeout_s" and edit.old < setup.backend_for(edit.model).mean:
        return "Your timeout was shorter than a job."
    return f"Your `{edit.key}` was too {'low' if edit.raises else 'high'}."
