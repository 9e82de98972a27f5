"""A newcomer's first week: when the grant grows, and what one bad hour would cost on the way."""

from dataclasses import dataclass
from math import inf

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting import days
from vorq_lab.forecasting.days import BadDay
from vorq_lab.forecasting.play import TallyWorld
from vorq_lab.inputs.conditions import Conditions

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
class Milestone:
    grant: int
    reached_after: float  # Infinite if not within the week.
    reputation: int | None = None
    bad_hour: BadHour | None = None


def week_one(config: Config, conditions: Conditions) -> list[Milestone]:
    """Return the steps of the median seed. One who has the full grant already has none."""
    now, full = (
        rules.grant(reputation, config.capacity, conditions.ceiling)
        for reputation in (conditions.reputation, rules.MAX_REPUTATION)
    )
    if now == full:
        return []
    worlds = [TallyWorld(config, conditions, seed, 2 * WEEK).frozen() for seed in SEEDS]
    worlds.sort(key=lambda frozen: _reach(TallyWorld.thawed(frozen), full))
    world, steps = TallyWorld.thawed(worlds[len(worlds) // 2]), []
    for grant in sorted({now + (full - now) * i // (MOST_STEPS - 1) for i in range(MOST_STEPS)}):
        at = 0 if grant == now else _reach(world, grant)
        if at == inf:
            steps.append(Milestone(grant, inf))
            continue
        reputation = world.tally.account.reputation
        world.until(world.clock.now + config.poll_interval_s)  # The daemon fills its new slots.
        hours = [_bad_hour(world.frozen(), day, config, conditions) for day in ("outage", "hang")]
        steps.append(
            Milestone(grant, at, reputation, max(hours, key=lambda hour: hour.late_failures))
        )
    return steps


def _reach(world: TallyWorld, grant: int) -> float:
    world.tally.halt_at_grant = grant
    while world.tally.account.grant < grant:
        if world.clock.now >= WEEK or world.tally.claims > MOST_CLAIMS:
            return inf
        world.until(min(WEEK, world.clock.now + HOUR))
    world.tally.halt_at_grant = 0
    return world.clock.now


def _bad_hour(frozen: bytes, day: str, config: Config, conditions: Conditions) -> BadHour:
    world = TallyWorld.thawed(frozen)
    late, changes = world.tally.late_failures.total(), len(world.tally.reputations)
    world.strike(BadDay(day, world.clock.now, HOUR), conditions)
    world.until(world.clock.now + HOUR)
    world.close(days.tail(config, conditions))
    lowest = min(reputation for _, reputation in world.tally.reputations[changes - 1 :])
    return BadHour(world.tally.late_failures.total() - late, lowest)
