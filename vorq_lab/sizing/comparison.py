"""Two configs on the same seeds, difference by difference."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import cos, hypot, pi, sin, sqrt, tan
from statistics import fmean, stdev
from typing import Literal

from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast, Spread
from vorq_lab.forecasting.preparing import seeds_of
from vorq_lab.inputs.conditions import DAYS
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.options import MARGIN
from vorq_lab.inputs.reading import Inputs

# On a bad day the margin is a share of at least so many, so that a stray penalty is no verdict.
FEW_PENALTIES = 15

Compared = Literal["settled_per_hour", "settled_of_burst", "late_failures", "collapse"]


@dataclass(frozen=True)
class Difference:
    day: str
    figure: Compared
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
        self._days = [day for day in old.days_in_target if day in new.days]

    @cached_property
    def of_work(self) -> list[Difference]:
        return [each for day in self._days for each in self._work_on(day)]

    @cached_property
    def of_risk(self) -> list[Difference]:
        return [each for day in self._days for each in (self._penalties(day), self._collapse(day))]

    @property
    def differences(self) -> list[Difference]:
        return sorted([*self.of_work, *self.of_risk], key=lambda each: self._days.index(each.day))

    @property
    def slower(self) -> bool:
        return any(each.worse for each in self.of_work)

    @property
    def faster(self) -> bool:
        return any(each.better for each in self.of_work)

    @property
    def riskier(self) -> bool:
        return any(each.worse for each in self.of_risk)

    @property
    def safer(self) -> bool:
        return any(each.better for each in self.of_risk)

    def _work_on(self, day: str) -> Iterator[Difference]:
        yield self._work(day, "settled_per_hour", self.old.config.entries | self.new.config.entries)
        if self.old.conditions.bursts and day == self.old.working_day:
            yield self._work(day, "settled_of_burst", self.old.conditions.bursts, DAY / HOUR)

    def _work(
        self, day: str, figure: Compared, models: Collection[str], hours: float = 1
    ) -> Difference:
        def rates(forecast: Forecast) -> list[float]:
            lanes = [lane for lane in forecast.days[day].runs[0].lanes if lane[0] in models]
            return [hours * rate for rate in forecast.rates(day, lanes)]

        old, new = rates(self.old), rates(self.new)
        change = _paired(old, new)
        more, less = _beyond(change, self.margin * fmean(old))
        judged = self.old.days[day].is_normal  # Failing fast on a bad day is no fault.
        return Difference(
            day, figure, fmean(old), fmean(new), change, judged and less, judged and more
        )

    def _penalties(self, day: str) -> Difference:
        def counts(forecast: Forecast, models: Collection[str]) -> list[int]:
            return [run.of(models).penalties for run in forecast.days[day].all_runs]

        models = {*self.old.config.entries, *self.new.config.entries}
        is_normal = self.old.days[day].is_normal
        judged = models if is_normal else models - set(self.unserved)
        allowed = self.margin * max(
            1 if is_normal else FEW_PENALTIES, fmean(counts(self.old, judged))
        )
        worse, better = _beyond(
            _paired(counts(self.old, judged), counts(self.new, judged)), allowed
        )
        old, new = counts(self.old, models), counts(self.new, models)
        return Difference(
            day, "late_failures", fmean(old), fmean(new), _paired(old, new), worse, better
        )

    def _collapse(self, day: str) -> Difference:
        old, new = self.old.days[day].collapse, self.new.days[day].collapse
        change = _between_chances(old, new)
        worse, better = _beyond(change, self.margin)
        return Difference(day, "collapse", old.typical, new.typical, change, worse, better)


class AgainstCurrent:
    """Plays what `compare` would, for one config after another beside the reader's."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._played: dict[tuple[str, float, frozenset[str]], Forecast] = {}

    def riskier_days(self, config: Config, kinds: Collection[str]) -> set[str]:
        old, new = self._inputs.deployment, self._inputs.deployment.with_config(config)
        if not kinds or new == old:
            return set()
        duration = self._inputs.options.get("duration") or max(map(days.whole_day, (old, new)))
        comparison = Comparison(self._play(old, duration, DAYS), self._play(new, duration, kinds))
        return {each.day.removeprefix("burst+") for each in comparison.of_risk if each.worse}

    def _play(self, deployment: Deployment, duration: float, kinds: Collection[str]) -> Forecast:
        key = (repr(deployment.config), duration, frozenset(kinds))
        if key not in self._played:
            seeds = seeds_of(self._inputs, duration)
            self._played[key] = Forecast(deployment, duration, sorted(kinds)).with_seeds(
                seeds, in_full=1
            )
        return self._played[key]


def _serves(forecast: Forecast, model: str) -> bool:
    normal = forecast.normal
    return normal.share_given_up([model]) < 0.5 and any(
        r.of([model]).settled for r in normal.all_runs
    )


def _beyond(change: Spread, allowed: float) -> tuple[bool, bool]:
    """Return whether a figure rose, and whether it fell, by more than both `allowed` and luck."""
    return (
        change.low > 0 and change.typical > allowed,
        change.high < 0 and -change.typical > allowed,
    )


def _paired(old: Sequence[float], new: Sequence[float]) -> Spread:
    changes = [after - before for before, after in zip(old, new, strict=False)]
    mean, seeds = fmean(new) - fmean(old), len(changes)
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
