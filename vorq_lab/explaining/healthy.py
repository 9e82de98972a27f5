"""What the night's orders cost on a backend that is as the reader describes it, with no trouble.

They are played, so that the load, retries, other models and polled jobs that run on all count.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil, sqrt

from vorq_lab.explaining.cost import Charge, Cost
from vorq_lab.explaining.excerpt import LogExcerpt
from vorq_lab.files import Json
from vorq_lab.logs.demand import orders_an_hour
from vorq_lab.logs.diagnosis import LIKELY_HANG, Diagnosis
from vorq_lab.logs.lulls import UNLIKELY
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.scenario.backend import Backend
from vorq_lab.sim.simulation import simulate

JOBS_TO_PLAY, MOST_SEEDS = 4000, 100


class HealthyNight:
    def __init__(self, night: Night, cost: Cost, relay: Json) -> None:
        self._night, self._cost, self._relay = night, cost, relay
        self._penalised = {penalty.job for penalty in cost.late}
        self._shares: dict[tuple[str, bool], float] = {}

    def judge(self, jobs: Sequence[LoggedJob], penalties: Sequence[Charge]) -> Diagnosis | None:
        """Return why some of one model's `jobs` were cut off, if a healthy backend shows that.

        `penalties` are those of one episode among them.
        """
        model = jobs[0].model
        if model not in self._night.backends:
            return None
        tried = [job for job in jobs if job.end and _was_worked_on(job)]
        cut = sum(job.symptom == "silence" and job in self._penalised for job in tried)
        share = self._share_cut(model, penalties, crowds=True)
        fewest, usual, most = _counts(len(tried), share)
        if not cut or fewest > 2 * cut:  # The log shows a quicker backend than that.
            return None
        costs_much = 2 * usual >= cut and 3 * round(fewest) >= cut
        # One incident cannot explain the jobs that were lost at other times.
        recurs = 2 * len(penalties) <= cut <= most
        if costs_much or recurs:
            if 2 * self._share_cut(model, penalties, crowds=False) < share:
                return Diagnosis("overclaim", "crowded")
            return Diagnosis("timeout", "stated")
        if any(job.settled for job in jobs):
            return None
        return LIKELY_HANG if share**cut < UNLIKELY else None

    def _share_cut(self, model: str, around: Sequence[Charge], *, crowds: bool) -> float:
        """Return the share of a model's jobs that are cut off late. One play serves all models."""
        if (model, crowds) not in self._shares:
            excerpt = LogExcerpt(self._night, self._cost, self._relay, around)
            backends = _without_errors(self._night.backends, crowds=crowds)
            for each, share in _shares_cut(excerpt, backends).items():
                self._shares[each, crowds] = share
        return self._shares.setdefault((model, crowds), 0)


def _shares_cut(excerpt: LogExcerpt, backends: Json) -> dict[str, float]:
    stated = excerpt.night.backends
    jobs = [job for job in excerpt.jobs if job.model in stated and _was_worked_on(job)]
    if not jobs:
        return {}
    scenario = excerpt.scenario(backends, _orders(excerpt, jobs), incidents=[])
    tried: Counter[str] = Counter()
    cut: Counter[str] = Counter()
    for seed in range(min(ceil(JOBS_TO_PLAY / len(jobs)), MOST_SEEDS)):
        you = simulate(scenario.replace(seed=seed), "twin").provider()
        tried.update(job.model for job in you.ended if job.attempt_starts)
        cut.update(job.model for job in you.penalties if job.attempt_starts)
    return {model: cut[model] / count for model, count in tried.items()}


def _orders(excerpt: LogExcerpt, jobs: list[LoggedJob]) -> list[Json]:
    """A daemon that was always full would have claimed whenever it could, with other luck too."""
    night, block_time = excerpt.night, excerpt.relay["block_time"]
    entries = night.config.models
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
        backends[name] = backend.model_copy(update={"quota": {}, "slots": slots})
    return backends


def _was_worked_on(job: LoggedJob) -> bool:
    """A job that met only errors was no load on the backend, and had no chance to be cut off."""
    return job.settled or job.symptom in (None, "silence")


def _counts(tries: int, chance: float) -> tuple[float, float, float]:
    """Return the counts that are reached nine times in ten, on average, and once in a hundred."""
    mean, deviation = tries * chance, sqrt(tries * chance * (1 - chance))
    return mean - 1.3 * deviation, mean, mean + 2.3 * deviation
