"""How long a model's jobs usually take, and a stretch in which they took much longer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp, log, sqrt
from statistics import NormalDist, fmean, median, pvariance

from vorq_lab.logs.night import LoggedJob

SLOWER = 1.5  # Times the usual job time. Less than this is no slowdown.
SAME_LOAD = 0.7  # A load that is this share of another, or more, is like it.
_LEAST_SPREAD = 0.15
_UNSEEN_TAIL = 1.0  # The spread of a backend whose p95 is three times its mean.
_SURE = 4.5  # Standard errors. It is high because every stretch of the log is tried.


@dataclass(frozen=True)
class Pace:
    """The times of some settled jobs, taken to be log-normal beyond what they show."""

    jobs: Sequence[LoggedJob]

    @cached_property
    def times(self) -> list[float]:
        return sorted(job.run_time or 1 for job in self.jobs)

    @cached_property
    def mean(self) -> float:
        return fmean(self.times)

    @cached_property
    def centre(self) -> float:
        """The mean of the times' logarithms."""
        return fmean(map(log, self.times))

    @cached_property
    def spread(self) -> float:
        """The deviation of the logarithms. A few jobs may hide a long tail, so one is added."""
        variance = pvariance(map(log, self.times)) + _UNSEEN_TAIL**2 / (len(self.times) + 1)
        return max(sqrt(variance), _LEAST_SPREAD)

    @property
    def usual(self) -> float:
        return exp(self.centre)

    @property
    def upper_quartile(self) -> float:
        return exp(self.centre + 0.67 * self.spread)

    @property
    def long(self) -> float:
        """The time that one job in a hundred takes."""
        return exp(self.centre + 2.3 * self.spread)

    @cached_property
    def load(self) -> float:
        return median(job.load for job in self.jobs)

    def share_above(self, seconds: float) -> float:
        deviations = (log(max(seconds, 0.1)) - self.centre) / self.spread
        return max(NormalDist().cdf(-deviations), 1e-9)

    def density(self, seconds: float) -> float:
        seconds = max(seconds, 0.1)
        return max(NormalDist(self.centre, self.spread).pdf(log(seconds)) / seconds, 1e-12)

    def at_load(self, load: float) -> "Pace | None":
        """Return the pace of the jobs that ran at about this load, or a higher one."""
        alike = [job for job in self.jobs if job.load >= SAME_LOAD * load]
        return Pace(alike) if len(alike) > 1 else None

    def errors_above(self, usual: "Pace", times: float = 1) -> float:
        """Return by how many standard errors these jobs took longer than `times` the usual."""
        error = usual.spread * sqrt(1 / len(self.jobs) + 1 / len(usual.jobs))
        return (self.centre - usual.centre - log(times)) / error


def slow_stretch(jobs: Sequence[LoggedJob]) -> list[LoggedJob]:
    """Return the run of jobs that were surely slower than the rest. They are in order of start."""
    logs = [log(job.run_time or 1) for job in jobs]
    ranked, best, surest = sorted(logs), slice(0, 0), _SURE
    # Most of the log may be slow, so the usual time is also looked for among the quickest jobs.
    for usual in ranked[len(logs) // 20 :: len(logs) // 4 + 1]:
        run = _run_above(logs, usual + log(SLOWER))
        slow, rest = Pace(jobs[run]), Pace([*jobs[: run.start], *jobs[run.stop :]])
        if len(slow.jobs) > 1 < len(rest.jobs) and slow.usual > SLOWER * rest.usual:
            errors = slow.errors_above(rest)
            if errors > surest:
                best, surest = run, errors
    return list(jobs[best])


def _run_above(values: list[float], level: float) -> slice:
    """Return the run of values whose sum is furthest above a level.

    >>> _run_above([0, 3, 0, 3, 0], 1)
    slice(1, 4, None)
    """
    best, most, start, excess = slice(0, 0), 0.0, 0, 0.0
    for place, value in enumerate(values):
        if excess <= 0:
            start, excess = place, 0
        excess += value - level
        if excess > most:
            best, most = slice(start, place + 1), excess
    return best
