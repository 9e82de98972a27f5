"""What the job times that the reader states say of attempts that got no answer in time."""

from collections.abc import Sequence
from math import inf, sqrt
from statistics import median

from vorq_lab.logs.diagnosis import LIKELY_HANG, Diagnosis
from vorq_lab.logs.lulls import UNLIKELY
from vorq_lab.logs.night import FailedAttempt, LoggedJob, Night
from vorq_lab.logs.pace import Pace
from vorq_lab.scenario.backend import Backend
from vorq_lab.sim.backend import job_times


def judge_by_stated_times(
    night: Night, jobs: Sequence[LoggedJob], silent: list[FailedAttempt], calm: Pace | None
) -> Diagnosis | None:
    """Ask how many of a model's `jobs` a healthy backend would have had cut off."""
    model = silent[0].job.model
    backend = night.backends.get(model)
    waits = [each.allowed for each in silent if each.allowed]
    if not (backend and waits):
        return None
    timing = backend.timing(model)

    def share_cut(load: int) -> float:
        stretch = backend.mean_for(model, load) / timing.mean
        return job_times(timing).share_above(median(waits) / stretch)

    # Trouble itself piles jobs up, so the load is that of the calm times.
    others = sum(night.mean_loads.get(other, 0) for other in backend.models if other != model)
    usual_load = round(others + (calm.load if calm else 1))
    ever_cut = [job for job in jobs if job.symptom == "silence"]
    if _fewest(len(jobs), share_cut(usual_load)) > 2 * len(ever_cut):
        return None  # The log shows a quicker backend than that.

    cut = {each.job for each in silent}
    first, last = min(map(night.began, cut)), max(map(night.began, cut))
    tried = len(cut) + sum(job.settled and first <= night.began(job) <= last for job in jobs)
    if 2 * _fewest(tried, share_cut(usual_load)) >= len(cut):
        return too_long_on(backend, usual_load)

    # One incident cannot explain the jobs that were lost at other times.
    elsewhere = [job for job in ever_cut if job not in cut and not job.settled]
    if len(elsewhere) >= len(cut):
        load = round(others + median(job.load for job in elsewhere))
        if len(cut) + len(elsewhere) <= _most(len(jobs), share_cut(load)):
            return too_long_on(backend, load)

    if any(job.settled for job in jobs):
        return None
    highest_load = round(others) + max(each.load for each in silent)
    return LIKELY_HANG if share_cut(highest_load) ** len(cut) < UNLIKELY else None


def too_long_on(backend: Backend, load: int) -> Diagnosis:
    if load > (backend.slots or inf):
        return Diagnosis("overclaim", "crowded")
    return Diagnosis("timeout", "stated")


def _fewest(tries: int, chance: float) -> float:
    """Return a count of successes that is reached nine times in ten."""
    return tries * chance - 1.3 * sqrt(tries * chance * (1 - chance))


def _most(tries: int, chance: float) -> float:
    """Return a count of successes that is passed one time in a hundred."""
    return tries * chance + 2.3 * sqrt(tries * chance * (1 - chance))
