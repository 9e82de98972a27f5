"""What the night's orders cost on a backend that is as the reader describes it, with no trouble.

They are played, so that the load, retries, other models and polled jobs that run on all count.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, log, sqrt
from statistics import fmean

from vorq_lab.explaining.cost import Charge, Cost
from vorq_lab.explaining.excerpt import LogExcerpt
from vorq_lab.files import Json
from vorq_lab.logs.demand import orders_an_hour
from vorq_lab.logs.diagnosis import LIKELY_HANG, Diagnosis
from vorq_lab.logs.lulls import UNLIKELY
from vorq_lab.logs.night import SHORTEST_JOB, LoggedJob, Night
from vorq_lab.logs.pace import Pace
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.size import expected_orders
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.ledger import JobRecord

JOBS_TO_PLAY, MOST_SEEDS = 4000, 100
ROUGHLY = 1.1  # Stated times may be this many times too long, and still be taken as right.


class HealthyNight:
    def __init__(self, night: Night, cost: Cost, relay: Json) -> None:
        self._night, self._cost, self._relay = night, cost, relay
        self._penalised = {penalty.job for penalty in cost.late}
        self._plays: dict[tuple[str, bool], list[JobRecord]] = {}

    def judge(self, jobs: Sequence[LoggedJob], penalties: Sequence[Charge]) -> Diagnosis | None:
        """Return why some of one model's `jobs` were cut off, if a healthy backend shows that.

        `penalties` are those of one episode among them.
        """
        model = jobs[0].model
        tried = [job for job in jobs if job.end and _was_worked_on(job)]
        cut = sum(job.symptom == "silence" and job in self._penalised for job in tried)
        if not cut or model not in self._night.backends:
            return None
        played = self._played(model, penalties, crowds=True)
        share = _share_cut(played)
        fewest, usual, most = _counts(len(tried), share)
        if fewest > 2 * cut or _were_quicker(jobs, played):  # The log refutes the stated times.
            return None
        # At least half as many on average, and seldom fewer than a third.
        costs_much = 2 * usual >= cut and 3 * round(fewest) >= cut
        # One incident cannot explain the jobs that were lost at other times.
        recurs = 2 * len(penalties) <= cut <= most
        if costs_much or recurs:
            uncrowded = _share_cut(self._played(model, penalties, crowds=False))
            if 2 * uncrowded < share:
                return Diagnosis("overclaim", "crowded")
            return Diagnosis("timeout", "stated")
        if any(job.settled for job in jobs):
            return None
        return LIKELY_HANG if share**cut < UNLIKELY else None

    def _played(self, model: str, around: Sequence[Charge], *, crowds: bool) -> list[JobRecord]:
        """Return a model's jobs that started and ended. One play serves all the models in it."""
        if (model, crowds) not in self._plays:
            excerpt = LogExcerpt(self._night, self._cost, self._relay, around)
            backends = _without_errors(self._night.backends, crowds=crowds)
            for each, jobs in _play(excerpt, backends).items():
                self._plays[each, crowds] = jobs
        return self._plays.setdefault((model, crowds), [])


def _play(excerpt: LogExcerpt, backends: Json) -> dict[str, list[JobRecord]]:
    stated = excerpt.night.backends
    jobs = [job for job in excerpt.jobs if job.model in stated and _was_worked_on(job)]
    if not jobs:
        return {}
    scenario = excerpt.scenario(backends, _orders(excerpt, jobs), incidents=[])
    orders = max(len(jobs), expected_orders(scenario))
    # In a long hang, a healthy backend would have taken far more orders than need be played.
    until = scenario.duration * min(1, JOBS_TO_PLAY / orders)
    demand = [
        each.replace(until=until) if each.kind == "unlimited" else each for each in scenario.demand
    ]
    played = defaultdict(list)
    for seed in range(min(ceil(JOBS_TO_PLAY / orders), MOST_SEEDS)):
        for job in simulate(scenario.replace(seed=seed, demand=demand), "twin").provider().ended:
            if job.attempt_starts:
                played[job.model].append(job)
    return played


def _orders(excerpt: LogExcerpt, jobs: list[LoggedJob]) -> list[Json]:
    """A daemon that was always full would have claimed whenever it could, with other luck too."""
    night, block_time = excerpt.night, excerpt.relay["block_time"]
    entries = (night.config.entries[model] for model in {job.model for job in jobs})
    full = {each.model for each in entries if orders_an_hour(night, each, block_time) == "full"}
    return [
        *excerpt.endless_orders(job for job in jobs if job.model in full),
        *excerpt.claimed_orders(job for job in jobs if job.model not in full),
    ]


def _without_errors(by_model: Mapping[str, Backend], *, crowds: bool) -> dict[str, Backend]:
    """Unless it `crowds`, a backend past its slots is no slower than at them."""
    backends: dict[str, Backend] = {}
    for model, stated in by_model.items():
        name = stated.models[0] if stated.models else model
        backend = backends.get(name, stated).with_error_rate(model, 0)
        slots = backend.slots if crowds else None
        backends[name] = backend.replace(quota={}, slots=slots)
    return backends


def _was_worked_on(job: LoggedJob) -> bool:
    """A job that met only errors was no load on the backend, and had no chance to be cut off."""
    return job.settled or job.symptom in (None, "silence")


def _share_cut(played: list[JobRecord]) -> float:
    late = sum(job.outcome in ("failed_late", "reclaimed") for job in played)
    return late / max(1, len(played))


def _were_quicker(logged: Sequence[LoggedJob], played: list[JobRecord]) -> bool:
    """Whether the log's jobs surely settled in less time than those that were played."""
    pace = Pace([job for job in logged if job.run_time])
    settled = (job for job in played if job.outcome == "settled")
    times = [(job.ended_at or 0) - job.attempt_starts[-1] for job in settled]
    if not (pace.jobs and times):
        return False
    centre = fmean(log(max(time, SHORTEST_JOB) / ROUGHLY) for time in times)
    return centre - pace.centre > 2 * pace.spread / sqrt(len(pace.jobs))


def _counts(tries: int, chance: float) -> tuple[float, float, float]:
    """Return the counts that are reached nine times in ten, on average, and once in a hundred."""
    mean, deviation = tries * chance, sqrt(tries * chance * (1 - chance))
    return mean - 1.3 * deviation, mean, mean + 2.3 * deviation
