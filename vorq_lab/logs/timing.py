"""What a log's times show: how long the chain and the backend took, and when errors came."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from math import inf
from statistics import fmean

from vorq_lab.logs.night import SETTLE_LAG, SHORTEST_JOB, LoggedJob, Night

FEWEST_GAPS = 5
ERRORS_IN_AN_OUTAGE = 3  # In a row.


def time_between_claims(night: Night) -> float | None:
    """Return the mean gap between back-to-back claims, which is the time that an op takes.

    Between two sweeps the daemon pauses for `poll_interval_s`, so a shorter gap is within one.
    """
    claims = [job.claim.at for job in night.jobs.values() if job.claim and night.timed]
    gaps = [later - earlier for earlier, later in pairwise(claims)]
    back_to_back = [gap for gap in gaps if gap < night.config.poll_interval_s - 0.01]
    return fmean(back_to_back) if len(back_to_back) >= FEWEST_GAPS else None


def started_at(job: LoggedJob) -> float:
    return job.started or 0


def ended_at(job: LoggedJob) -> float:
    return job.end.at if job.end else inf


def read_interval(night: Night, job: LoggedJob) -> float:
    """Return the most time that can have passed between two reads of a settled job's status."""
    entry, took = night.config.entries.get(job.model), job.run_time
    intervals = entry.read_intervals if entry else []
    return max((interval for interval in intervals if interval <= took + 1), default=0)


def shows_its_time(night: Night, job: LoggedJob) -> bool:
    """A job of a longer SLA is read more seldom, so it may have been done long before it ended."""
    took, interval = job.run_time, read_interval(night, job)
    if not (took and interval):
        return bool(took)
    is_seldom_read = interval > min(night.config.entries[job.model].read_intervals)
    return not (is_seldom_read and took <= interval + SETTLE_LAG)


def backend_time(night: Night, job: LoggedJob, block_time: float) -> float:
    """Return a job's run time, less its mean waits for a read of its status and for a block."""
    return max(SHORTEST_JOB, job.run_time - read_interval(night, job) / 2 - block_time / 2)


def runs_of_errors(jobs: list[LoggedJob]) -> list[list[float]]:
    """Return the times of a model's errors, in runs that no answered attempt began between."""
    answered = sorted(job.started or job.end.at for job in jobs if job.end and job.settled)
    runs: dict[int, list[float]] = defaultdict(list)
    for job in jobs:
        for attempt in job.failed_attempts:
            if attempt.symptom in ("error", "throttled"):
                runs[bisect_right(answered, attempt.ended)].append(attempt.ended)
    return [sorted(run) for run in runs.values()]
