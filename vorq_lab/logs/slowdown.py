"""Whether some slow jobs met a slow backend, or only a higher load."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import inf
from statistics import median

from vorq_lab.logs.diagnosis import SURE_SLOWDOWN, Diagnosis
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.logs.pace import SAME_LOAD, SLOWER, Pace
from vorq_lab.logs.timing import ended_at, started_at

Span = tuple[float, float]


def why_slow(night: Night, jobs: Sequence[LoggedJob], slow: Pace, calm: Pace) -> Diagnosis:
    """`jobs` are one model's. The `slow` and the `calm` ones are among them."""
    spans = [(started_at(job), ended_at(job)) for job in jobs if job.run_time]
    spans += [(each.began_by, each.ended) for job in jobs for each in job.failed_attempts]
    # A polled job that the daemon gives up runs on at the backend, for all that the log can tell.
    since, until = started_at(slow.jobs[0]) - calm.long, max(map(ended_at, slow.jobs))
    spans += [(at, until) for at in night.polls_given_up if since < at < until]
    if _is_slower_at_the_same_load(slow, calm, _mean_load(spans)):
        return SURE_SLOWDOWN
    # Slow jobs pile up, and a pile of jobs is slow. Only the claims show which came first.
    if _starts_a_second(slow.jobs) < 1.2 * _starts_a_second(calm.jobs):
        return Diagnosis("slowdown", "slow", "overclaim")
    return Diagnosis("overclaim", "crowded", "slowdown")


def _is_slower_at_the_same_load(slow: Pace, calm: Pace, load: Callable[[LoggedJob], float]) -> bool:
    highest = max(map(load, calm.jobs))
    late = [job for job in slow.jobs if SAME_LOAD * load(job) <= highest]
    late_load = median(map(load, late)) if late else inf
    usual = [job for job in calm.jobs if load(job) >= SAME_LOAD * late_load]
    if len(usual) < 2:
        return False
    # On a backend that is full, a job's time grows in step with the load.
    by_load = max(1, late_load / median(map(load, usual)))
    is_slower = Pace(late).usual > SLOWER * Pace(usual).usual
    return is_slower and Pace(late).errors_above(Pace(usual), times=by_load) > 3


def _mean_load(spans: Sequence[Span]) -> Callable[[LoggedJob], float]:
    """Return the function from a settled job to how many spans were open while it ran."""
    since_starts = _time_since(start for start, _ in spans)
    since_ends = _time_since(end for _, end in spans)

    def open_time(until: float) -> float:
        return since_starts(until) - since_ends(until)

    def mean_load(job: LoggedJob) -> float:
        meanwhile = open_time(ended_at(job)) - open_time(started_at(job))
        return max(1, meanwhile / job.run_time)

    return mean_load


def _time_since(some: Iterable[float]) -> Callable[[float], float]:
    """Return the function from a moment to the total time that has passed since earlier ones.

    >>> _time_since([1, 4, 9])(5)
    5
    """
    moments = sorted(some)
    sums = [0, *accumulate(moments)]

    def total(now: float) -> float:
        earlier = bisect_right(moments, now)
        return earlier * now - sums[earlier]

    return total


def _starts_a_second(jobs: Sequence[LoggedJob]) -> float:
    return len(jobs) / max(1, started_at(jobs[-1]) - started_at(jobs[0]))
