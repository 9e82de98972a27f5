"""What was measured of one model: its job times at each load, and its failures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from math import fsum, inf, sqrt
from typing import Any

from vorq_lab.scenario.backend import MAX_P95_RATIO

MOST_SAMPLES = 2000
# A load is too much if it fails more often than the lower ones, by this share of its requests
# and by this many standard errors.
OVERLOAD_SHARE, OVERLOAD_SIGMAS = 0.02, 2.5


@dataclass(frozen=True)
class LoadPoint:
    """The requests that were made at one load."""

    jobs: int  # Those that succeeded. The times are theirs alone.
    mean: float
    p95: float | None = None
    load: int | None = None  # Jobs in flight, if that is known.
    failed: int = 0  # Without those that a quota refused.
    times: Sequence[float] = ()  # Sorted. Empty if there is only a summary.

    @classmethod
    def of(cls, times: Iterable[float], load: int | None = None, failed: int = 0) -> "LoadPoint":
        times = sorted(times)
        if not times:
            return cls(0, 0, None, load, failed)
        p95 = times[int(0.95 * len(times))] if len(times) > 1 else None
        return cls(len(times), fsum(times) / len(times), p95, load, failed, times)

    @property
    def requests(self) -> int:
        return self.jobs + self.failed

    @property
    def error_rate(self) -> float:
        return self.failed / self.requests if self.failed else 0


@dataclass(frozen=True)
class Measured:
    source: str
    tool: str | None
    column: str
    unit: str
    points: list[LoadPoint]
    left_out: Counter[str] = field(default_factory=Counter)  # By cause.
    unit_stated: bool = True
    load_stated: bool = False  # Then failed requests are part of each load.
    model: str | None = None  # As the file names it.

    @cached_property
    def sustained(self) -> list[LoadPoint]:
        """One point for each load, in rising order, up to the first that was too much."""
        kept: list[LoadPoint] = []
        for point in sorted(self.points, key=self._offered):
            lower = [each for each in kept if self._offered(each) < 0.8 * self._offered(point)]
            if point.load and is_overloaded(point, lower):
                break
            kept.append(point)
        by_load: dict[int, list[LoadPoint]] = {}
        for point in kept:
            by_load.setdefault(point.load or 0, []).append(point)
        return [pooled(by_load[load]) for load in sorted(by_load)]

    @cached_property
    def whole(self) -> LoadPoint:
        return pooled(self.sustained)

    @property
    def overload_failures(self) -> int:
        return sum(point.failed for point in self.points) - self.whole.failed

    @property
    def curve(self) -> dict[int, float]:
        """The mean at each load that is known."""
        return {point.load: point.mean for point in self.sustained if point.load and point.jobs}

    def backend_keys(self) -> dict[str, Any]:
        """Return the keys of a `Backend` that say this. A known load makes `job_time` a curve."""
        timed = [point for point in self.sustained if point.jobs]
        idle = timed[0]
        keys: dict[str, Any] = {"job_time": self.curve or idle.mean}
        if len(timed) == 1 and len(idle.times) > 1:
            keys["samples"] = _thinned(idle.times)
        else:
            ratios = [point.p95 / point.mean for point in timed if point.p95]
            keys["p95"] = playable_p95(idle.mean, max(ratios)) if ratios else None
        if self.whole.failed:
            keys["error_rate"] = self.whole.error_rate
        return keys

    def _offered(self, point: LoadPoint) -> float:
        """Return the load that a point would have had if none of its requests had failed."""
        if self.load_stated:
            return point.load or 0
        return (point.load or 0) * point.requests / point.jobs if point.jobs else inf


def load_of(per_second: float, mean: float) -> int:
    """Return the jobs that were in flight, by Little's law.

    >>> load_of(per_second=0.75, mean=16)
    12
    """
    return max(1, round(per_second * mean))


def is_overloaded(point: LoadPoint, lower: Sequence[LoadPoint]) -> bool:
    """Return whether a load fails more often than the lower ones, and not by chance."""
    requests = sum(each.requests for each in lower)
    if not requests or not point.failed:
        return False
    failed = sum(each.failed for each in lower)
    excess = point.error_rate - failed / requests
    shared = (point.failed + failed) / (point.requests + requests)
    error = sqrt(shared * (1 - shared) * (1 / point.requests + 1 / requests))
    return not point.jobs or excess > max(OVERLOAD_SHARE, OVERLOAD_SIGMAS * error)


def pooled(points: Sequence[LoadPoint]) -> LoadPoint:
    """Return several points as one, which has a load only if they share it."""
    if len(points) == 1:
        return points[0]
    loads = {point.load for point in points}
    load = loads.pop() if len(loads) == 1 else None
    failed = sum(point.failed for point in points)
    if all(point.times for point in points if point.jobs):
        return LoadPoint.of(chain.from_iterable(point.times for point in points), load, failed)
    jobs = sum(point.jobs for point in points)
    mean = fsum(point.jobs * point.mean for point in points) / jobs
    slowest = max(point.p95 or 0 for point in points)  # Summaries give no p95 of the whole.
    return LoadPoint(jobs, mean, slowest or None, load, failed)


def together(parts: Sequence[Measured]) -> Measured:
    """Return what several files say of one model."""
    return replace(
        parts[0],
        source=", ".join(part.source for part in parts),
        points=[point for part in parts for point in part.points],
        left_out=sum((part.left_out for part in parts), Counter()),
    )


def playable_p95(mean: float, ratio: float) -> float:
    """Return the p95 nearest to `ratio` times the mean that a log-normal can have."""
    return mean * min(max(ratio, 1.001), 0.999 * MAX_P95_RATIO)


def _thinned(times: Sequence[float]) -> Sequence[float]:
    """Return the means of equal slices of sorted times, which keep their mean and their shape."""
    if len(times) <= MOST_SAMPLES:
        return times
    edges = [len(times) * i // MOST_SAMPLES for i in range(MOST_SAMPLES + 1)]
    return [fsum(times[start:end]) / (end - start) for start, end in pairwise(edges)]
