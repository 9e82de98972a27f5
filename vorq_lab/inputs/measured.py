"""What a file of measured times says of one model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import fsum
from typing import Any

from vorq_lab.scenario.backend import MAX_P95_RATIO

MOST_SAMPLES = 2000


@dataclass(frozen=True)
class Run:
    """The requests that succeeded in one load test, or in one step of a sweep."""

    rows: int
    mean: float
    p95: float | None = None
    in_flight: int | None = None
    times: Sequence[float] = ()  # Sorted. Empty if the file is only a summary.

    @classmethod
    def of(cls, times: list[float], in_flight: int | None = None) -> "Run":
        times = sorted(times)
        p95 = times[min(len(times) - 1, int(0.95 * len(times)))]
        return cls(len(times), fsum(times) / len(times), p95, in_flight, times)


@dataclass(frozen=True)
class Measured:
    source: str
    tool: str | None
    column: str
    unit: str
    runs: list[Run]
    left_out: Counter[str] = field(default_factory=Counter)  # By cause.
    unit_stated: bool = True

    @property
    def whole(self) -> Run:
        return _pooled(self.runs)

    @property
    def curve(self) -> dict[int, float]:
        """The mean at each number of jobs in flight, if there is a sweep over them."""
        steps: dict[int, list[Run]] = {}
        for run in self.runs:
            if run.in_flight:
                steps.setdefault(run.in_flight, []).append(run)
        # A tester that ramps up leaves a few requests at each load on the way. They are no step.
        means = {n: step.mean for n in sorted(steps) if (step := _pooled(steps[n])).rows >= n}
        return means if len(means) > 1 else {}

    def backend_keys(self) -> dict[str, Any]:
        """Return the keys of a `Backend` that say this."""
        if curve := self.curve:
            idle = curve[min(curve)]
            ratios = [run.p95 / run.mean for run in self.runs if run.p95 and run.in_flight in curve]
            return {"job_time": curve, "p95": _playable(idle, idle * max(ratios, default=0))}
        whole = self.whole
        if whole.times:
            return {"samples": _thinned(whole.times)}
        return {"job_time": whole.mean, "p95": _playable(whole.mean, whole.p95)}


def _pooled(runs: list[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    if all(run.times for run in runs):
        return Run.of([time for run in runs for time in run.times])
    rows = sum(run.rows for run in runs)
    slowest = max(run.p95 or 0 for run in runs)  # Summaries give no p95 of the whole.
    return Run(rows, fsum(run.rows * run.mean for run in runs) / rows, slowest or None)


def _playable(mean: float, p95: float | None) -> float | None:
    return min(max(p95, 1.001 * mean), 0.999 * MAX_P95_RATIO * mean) if p95 else None


def _thinned(times: Sequence[float]) -> Sequence[float]:
    """Return the means of equal slices of sorted times, which keep their mean and their shape."""
    if len(times) <= MOST_SAMPLES:
        return times
    edges = [len(times) * i // MOST_SAMPLES for i in range(MOST_SAMPLES + 1)]
    return [fsum(times[a:b]) / (b - a) for a, b in pairwise(edges)]
