"""A provider's first week: when the grant grows, what a bad hour costs, and how to switch off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting import days
from vorq_lab.forecasting.days import BadDay
from vorq_lab.forecasting.tally_world import TallyWorld
from vorq_lab.inputs.deployment import Deployment

WEEK = 7 * DAY
MOST_STEPS = 6
SEEDS = (1, 2, 3)
MOST_CLAIMS = 5000  # A provider who has not got there after so many is going round in circles.

_NOTICE_MINUTES = (0, 1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, *range(240, 1440, 120))
_NOTICE_SEEDS = 10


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


def week_one(deployment: Deployment) -> list[Milestone]:
    """Return the steps of the median seed. One who has the full grant already has none."""
    now, full = deployment.grant_at(deployment.conditions.reputation), deployment.full_grant
    if now == full:
        return []
    worlds = [TallyWorld(deployment, seed, 2 * WEEK).saved() for seed in SEEDS]
    worlds.sort(key=lambda saved: _reach(TallyWorld.restored(saved), full))
    world, steps = TallyWorld.restored(worlds[len(worlds) // 2]), []
    for grant in sorted({now + (full - now) * i // (MOST_STEPS - 1) for i in range(MOST_STEPS)}):
        at = 0 if grant == now else _reach(world, grant)
        if at == inf:
            steps.append(Milestone(grant, inf))
            continue
        reputation = world.tally.account.reputation
        claims_take = min(grant, deployment.held) * deployment.conditions.block_time
        filled_after = deployment.config.poll_interval_s + claims_take
        saved = world.saved()
        hours = [_bad_hour(saved, filled_after, day, deployment) for day in ("outage", "hang")]
        worse = max(hours, key=lambda hour: hour.late_failures)
        steps.append(Milestone(grant, at, reputation, worse))
    return steps


def _reach(world: TallyWorld, grant: int) -> float:
    world.tally.halt_at_grant = grant
    while world.tally.account.grant < grant:
        if world.clock.now >= WEEK or world.tally.claims > MOST_CLAIMS:
            return inf
        world.run_until(min(WEEK, world.clock.now + HOUR))
    world.tally.halt_at_grant = 0
    return world.clock.now


def _bad_hour(saved: bytes, after: float, day: str, deployment: Deployment) -> BadHour:
    world = TallyWorld.restored(saved)
    world.run_until(world.clock.now + after)
    late, changes = world.tally.late_failures.total(), len(world.tally.reputations)
    world.strike(BadDay(day, world.clock.now, HOUR), deployment)
    world.run_until(world.clock.now + HOUR)
    world.close(deployment)
    lowest = min(reputation for _, reputation in world.tally.reputations[changes - 1 :])
    return BadHour(world.tally.late_failures.total() - late, lowest)


def notice_needed(deployment: Deployment, seeds: Sequence[int]) -> float | None:
    """Return how long before switching off SIGTERM must come, or None if no notice is enough."""
    off = deployment.conditions.off
    assert off
    always_on = deployment.under(off=None)
    anyway = {seed: _penalties_in_two_days(always_on, seed) for seed in seeds[:_NOTICE_SEEDS]}
    for notice in (60 * minutes for minutes in _NOTICE_MINUTES if 60 * minutes < DAY - off.lasts):
        warned = deployment.under(off=replace(off, notice=notice))
        if all(_penalties_in_two_days(warned, seed) <= late for seed, late in anyway.items()):
            return notice
    return None


def _penalties_in_two_days(deployment: Deployment, seed: int) -> int:
    world = TallyWorld(deployment, seed, 2 * DAY + days.tail(deployment))
    world.run_until(2 * DAY)
    world.close(deployment)
    return world.tally.late_failures.total()
