"""Two configs on the same seeds, difference by difference."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from math import cos, hypot, pi, sin, sqrt, tan
from statistics import fmean, stdev
from typing import Literal

from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting.forecast import Day, Forecast, Spread
from vorq_lab.forecasting.play import DayPlayed
from vorq_lab.inputs.options import MARGIN

Figure = Literal["settled_per_hour", "settled_of_burst", "late_failures", "collapse"]
WORK: tuple[Figure, ...] = ("settled_per_hour", "settled_of_burst")


@dataclass(frozen=True)
class Difference:
    day: str
    figure: Figure
    old: float
    new: float
    change: Spread  # The mean of new less old, with its 90% interval.
    worse: bool  # By more than the margin, and by more than the seeds' luck.
    better: bool


class Comparison:
    def __init__(self, old: Forecast, new: Forecast, margin: float = MARGIN) -> None:
        self.old, self.new, self.margin = old, new, margin
        # Doing no work risks nothing, so such a model has no bad day to compare with.
        self.unserved = [model for model in old.config.entries if not _serves(old, model)]
        self.differences = [each for day in old.days for each in self._of_day(day)]

    @property
    def slower(self) -> bool:
        return any(each.worse and each.figure in WORK for each in self.differences)

    @property
    def faster(self) -> bool:
        return any(each.better and each.figure in WORK for each in self.differences)

    @property
    def riskier(self) -> bool:
        return any(each.worse and each.figure not in WORK for each in self.differences)

    @property
    def safer(self) -> bool:
        return any(each.better and each.figure not in WORK for each in self.differences)

    def _of_day(self, name: str) -> Iterator[Difference]:
        old, new = self.old.days[name], self.new.days[name]
        is_normal = name in self.old.normal_days
        # Failing fast on a bad day is no fault, so only a normal day's work is judged.
        yield self._work(name, "settled_per_hour", lambda run: run.per_hour, is_normal)
        bursts = self.old.conditions.bursts
        if bursts and old is self.old.working_days[0]:
            daily = DAY / HOUR
            yield self._work(name, "settled_of_burst", lambda run: daily * run.of(bursts).per_hour)
        models = {*self.old.config.entries, *self.new.config.entries}
        yield self._penalties(name, models if is_normal else models - set(self.unserved))
        change = _between_chances(old.collapse, new.collapse)
        worse, better = _beyond(change, self.margin)
        chances = old.collapse.typical, new.collapse.typical
        yield Difference(name, "collapse", *chances, change, worse, better)

    def _work(
        self, name: str, figure: Figure, read: Callable[[DayPlayed], float], judged: bool = True
    ) -> Difference:
        old, new = self.old.days[name], self.new.days[name]
        change = _paired(old, new, read)
        more, less = _beyond(change, self.margin * old.mean(read))
        means = old.mean(read), new.mean(read)
        return Difference(name, figure, *means, change, judged and less, judged and more)

    def _penalties(self, name: str, judged: Collection[str]) -> Difference:
        old, new = self.old.days[name], self.new.days[name]
        allowed = self.margin * max(1, old.mean(lambda run: run.of(judged).penalties))
        worse, better = _beyond(_paired(old, new, lambda run: run.of(judged).penalties), allowed)
        means = [day.mean(lambda run: run.penalties) for day in (old, new)]
        change = _paired(old, new, lambda run: run.penalties)
        return Difference(name, "late_failures", means[0], means[1], change, worse, better)


def _serves(forecast: Forecast, model: str) -> bool:
    normal = forecast.normal
    return normal.share_given_up([model]) < 0.5 and any(r.of([model]).settled for r in normal.runs)


def _beyond(change: Spread, allowed: float) -> tuple[bool, bool]:
    """Return whether a figure rose, and whether it fell, by more than both `allowed` and luck."""
    return (
        change.low > 0 and change.typical > allowed,
        change.high < 0 and -change.typical > allowed,
    )


def _paired(old: Day, new: Day, read: Callable[[DayPlayed], float]) -> Spread:
    changes = [
        read(after) - read(before) for before, after in zip(old.runs, new.runs, strict=False)
    ]
    mean, seeds = fmean(changes), len(changes)
    if seeds == 1:
        return Spread(mean, mean, mean)
    reach = students_t(seeds - 1) * stdev(changes) / sqrt(seeds)
    return Spread(mean, mean - reach, mean + reach)


def _between_chances(old: Spread, new: Spread) -> Spread:
    """Newcombe's interval. It is made from the two Wilson intervals, so it stays within ±100%."""
    change = new.typical - old.typical
    below = hypot(new.typical - new.low, old.high - old.typical)
    above = hypot(new.high - new.typical, old.typical - old.low)
    return Spread(change, change - below, change + above)


@cache
def students_t(freedom: int) -> float:
    """Return the t within which 90% of Student's distribution lies. A browser has no scipy.

    >>> [round(students_t(freedom), 3) for freedom in (1, 2, 5, 19, 999)]
    [6.314, 2.92, 2.015, 1.729, 1.646]
    """
    low, high = 0.0, pi / 2  # Bounds of the angle whose tangent is t / sqrt(freedom).
    for _ in range(40):
        angle = (low + high) / 2
        if _share_within(angle, freedom) < 0.9:
            low = angle
        else:
            high = angle
    return sqrt(freedom) * tan(angle)


def _share_within(angle: float, freedom: int) -> float:
    """The exact series for whole degrees of freedom: Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    odd = freedom % 2
    term, total = cos(angle) ** odd, 0.0
    for k in range(odd + 2, freedom + 1, 2):
        total += term
        term *= cos(angle) ** 2 * (k - 1) / k
    return 2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total
