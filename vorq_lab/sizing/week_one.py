"""A newcomer's first week: when the grant grows, and what one bad hour would cost on the way."""

from dataclasses import dataclass
from math import inf

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, HOUR
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.sizing import days
from vorq_lab.sizing.days import Strike
from vorq_lab.sizing.play import Run

WEEK = 7 * DAY
MOST_STEPS = 6
SEEDS = (1, 2, 3)
MOST_CLAIMS = 5000  # A provider who has not got there after so many is going round in circles.


@dataclass(frozen=True)
class BadHour:
    """An outage or a hang of one hour, whichever is worse."""

    late_failures: int
    lowest_reputation: int


@dataclass(frozen=True)
class Step:
    grant: int
    reached_after: float  # Infinite if not within the week.
    reputation: int | None = None
    bad_hour: BadHour | None = None


def week_one(config: Config, conditions: Conditions) -> list[Step]:
    """Return the steps of the median seed. One who has the full grant already has none."""
    now, full = (
        rules.grant(reputation, config.capacity, conditions.ceiling)
        for reputation in (conditions.reputation, rules.MAX_REPUTATION)
    )
    if now == full:
        return []
    runs = [Run(config, conditions, seed, 2 * WEEK).frozen() for seed in SEEDS]
    runs.sort(key=lambda frozen: _reach(Run.thawed(frozen), full))
    run, steps = Run.thawed(runs[len(runs) // 2]), []
    for grant in sorted({now + (full - now) * i // (MOST_STEPS - 1) for i in range(MOST_STEPS)}):
        if (at := 0 if grant == now else _reach(run, grant)) == inf:
            steps.append(Step(grant, inf))
            continue
        reputation = run.tally.account.reputation
        run.until(run.clock.now + config.poll_interval_s)  # The daemon fills its new slots.
        hours = [_bad_hour(run.frozen(), day, config, conditions) for day in ("outage", "hang")]
        steps.append(Step(grant, at, reputation, max(hours, key=lambda hour: hour.late_failures)))
    return steps


def _reach(run: Run, grant: int) -> float:
    run.tally.halt_at_grant = grant
    while run.tally.account.grant < grant:
        if run.clock.now >= WEEK or run.tally.claims > MOST_CLAIMS:
            return inf
        run.until(min(WEEK, run.clock.now + HOUR))
    run.tally.halt_at_grant = 0
    return run.clock.now


def _bad_hour(frozen: bytes, day: str, config: Config, conditions: Conditions) -> BadHour:
    run = Run.thawed(frozen)
    late, changes = run.tally.late_failures.total(), len(run.tally.reputations)
    run.strike(Strike(day, run.clock.now, HOUR), conditions)
    run.until(run.clock.now + HOUR)
    run.close(days.tail(config, conditions))
    lowest = min(reputation for _, reputation in run.tally.reputations[changes - 1 :])
    return BadHour(run.tally.late_failures.total() - late, lowest)
