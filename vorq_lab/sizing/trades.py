"""What an advised config trades away: the incidents that it survives, and the choices beside it."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

from vorq_lab.advice import moves
from vorq_lab.advice.moves import Move
from vorq_lab.advice.ranking import Score, advise
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY
from vorq_lab.forecasting.forecast import FEW, Forecast
from vorq_lab.forecasting.tally_world import TallyWorld
from vorq_lab.inputs.deployment import Deployment

SEEDS = range(1, 4)
_MINUTES = (1, 2, 4, 10, 20, 30, 45, *(60 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 16, 24)))

Point = TypeVar("Point")


class Survived(NamedTuple):
    """The longest incident that took no penalty."""

    seconds: float
    longest_tried: bool


def survived(forecast: Forecast, day: str, seeds: Sequence[int] = SEEDS) -> Survived:
    deployment = forecast.deployment
    tried = deployment.incident_range[1]
    longest = max(tried, min(DAY, 2 * deployment.longest_sla))
    lengths = sorted({tried, longest, *(60 * m for m in _MINUTES if 60 * m < longest)})
    runs = [run for each in forecast.days.values() for run in each.all_runs if run.penalties]
    known_to_cost = [run.bad_day.lasts for run in runs if run.bad_day and run.bad_day.day == day]
    lengths = [length for length in lengths if length < min(known_to_cost, default=longest + 1)]

    def costs(length: float) -> bool:
        struck = Forecast(deployment.under(incident_lasts=(length, length)), DAY, [day])
        played = struck.with_seeds(seeds, in_full=0, goes_on=lambda so_far: False)
        return played.penalties_on_a_bad_day > 0

    if lengths and costs(lengths[-1]):
        lengths = lengths[: bisect_left(lengths, True, hi=len(lengths) - 1, key=costs)]
    return Survived(max(lengths, default=0), longest in lengths)


def taken_each_morning(deployment: Deployment, mornings: int) -> list[int]:
    """Return how many orders of each day's burst are claimed, on one seed."""
    bursts = deployment.conditions.bursts
    world = TallyWorld(deployment.on_burst, SEEDS[0], mornings * DAY)
    totals = [0]
    for morning in range(1, mornings + 1):
        world.run_until(morning * DAY)
        tally = world.tally
        lanes = [lane for lane in tally.settled if lane[0] in bursts]
        ended = sum(
            len(tally.settled[n]) + tally.free_failures[n] + tally.late_failures[n] for n in lanes
        )
        held = sum(order.model in bursts for order in tally.account.claimed.values())
        totals.append(ended + held)
    return [after - before for before, after in pairwise(totals)]


@dataclass(frozen=True)
class Holding:
    """One point of the trade between a morning's work and the outage that it survives."""

    capacity: int
    taken: int
    outage: Survived


def holding_trade(advised: Deployment) -> list[Holding]:
    """Vary `capacity` alone, at full reputation."""
    veteran = advised.on_burst.veteran

    def point(deployment: Deployment) -> Holding:
        played = Forecast(deployment, DAY, kinds=()).with_seeds(SEEDS[:1])
        (taken,) = taken_each_morning(deployment, 1)
        return Holding(deployment.capacity, taken, survived(played, "outage", SEEDS[:1]))

    return _by_capacity(veteran, moves.shares_of_a_burst(veteran), point)


def holding_curve(advised: Forecast) -> dict[int, Forecast]:
    """Play ever more jobs held, at full reputation."""
    veteran = advised.deployment.veteran.under(assumed_burst={})

    def point(deployment: Deployment) -> Forecast:
        return Forecast(deployment, advised.duration, ("outage", "hang")).with_seeds(
            SEEDS, in_full=0
        )

    points = _by_capacity(veteran, moves.ever_more_held(veteran), point)
    return {each.deployment.capacity: each for each in points}


def long_job_choices(advised: Forecast, seeds: Sequence[int]) -> dict[str, Forecast]:
    """Return the advice that hands long jobs back and the one that serves them, if any are long."""

    def point(deployment: Deployment) -> Forecast:
        if deployment.config == advised.config:
            return advised
        return replace(advised, deployment=deployment, played=(), short=()).with_seeds(
            seeds, in_full=FEW
        )

    choices = moves.long_job_moves(advised.deployment)
    played = _by_capacity(advised.deployment, choices.values(), point)
    return {
        name: next(each for each in played if each.config == move.config)
        for name, move in choices.items()
    }


def _by_capacity(
    current: Deployment, some: Iterable[Move], point: Callable[[Deployment], Point]
) -> list[Point]:
    """Play moves that are all to be shown, so that none has a score to win by."""

    def play(config: Config) -> Score[Point]:
        return Score(0, 0, 0, point(current.with_config(config)))

    trials = sorted(advise(current, play, moves=some), key=lambda each: each.move.config.capacity)
    return [trial.score.result for trial in trials]
