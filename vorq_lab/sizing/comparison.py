"""Two configs on the same seeds, difference by difference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev
from typing import Literal

from vorq_lab.sizing.forecast import Z_90, Forecast, Spread
from vorq_lab.sizing.play import Outcome

Figure = Literal["settled_per_hour", "late_failures", "collapse"]

FIGURES: dict[Figure, Callable[[Outcome], float]] = {
    "settled_per_hour": lambda outcome: outcome.per_hour,
    "late_failures": lambda outcome: outcome.late_failures,
    "collapse": lambda outcome: outcome.collapsed,
}


@dataclass(frozen=True)
class Difference:
    day: str
    figure: Figure
    old: float
    new: float
    change: Spread  # The mean of new less old, seed by seed, with its 90% interval.
    worse: bool  # By more than the margin, and by more than the seeds' luck.


def differences(old: Forecast, new: Forecast, *, margin: float) -> Iterator[Difference]:
    for day in old.days:
        for figure, read in FIGURES.items():
            before, after = ([*map(read, each.days[day].outcomes)] for each in (old, new))
            change, was = (
                _paired([b - a for a, b in zip(before, after, strict=True)]),
                fmean(before),
            )
            if figure == "settled_per_hour":  # Failing fast on a bad day is no fault.
                worse = day == "normal" and change.high < 0 and -change.typical > margin * was
            else:
                allowed = margin if figure == "collapse" else margin * max(was, 1)
                worse = change.low > 0 and change.typical > allowed
            yield Difference(day, figure, was, fmean(after), change, worse)


def _paired(changes: list[float]) -> Spread:
    n, z = len(changes), Z_90
    # Student's t, by its expansion in the normal quantile. It is within 1% from four seeds up.
    t = z + (z**3 + z) / (4 * (n - 1)) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * (n - 1) ** 2)
    mean, reach = fmean(changes), t * stdev(changes) / sqrt(n)
    return Spread(mean, mean - reach, mean + reach)
