"""What a config settles an hour, once its reputation and every window have settled down."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from vorq_lab.clock import collector_paused
from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting import days, workers
from vorq_lab.forecasting.tally_world import TallyWorld
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.sim.tally import Lane

JOBS_A_RUN, JOBS_IN_ALL, MOST_SEEDS = 1000, 6000, 8
LONGEST = 12 * DAY  # For a provider with few jobs.
REPEATS_WITHIN = 6  # Periods. A window can make a burst's mornings differ, in twos or in threes.
# A longer or a larger quota is worked out, and not played.
LONGEST_WINDOW, MOST_JOBS_A_WINDOW = 31 * DAY, 30_000


@dataclass(frozen=True)
class LongRun:
    rates: dict[Lane, float]  # Jobs settled an hour.
    penalties: int
    lasts: float

    @property
    def per_hour(self) -> float:
        return sum(self.rates.values())


def long_runs(deployment: Deployment) -> list[LongRun]:
    """Play seeds that depend on nothing else, so that every command gets the same rate."""
    return _long_runs(deployment.veteran)


@lru_cache(maxsize=32)
def _long_runs(deployment: Deployment) -> list[LongRun]:
    jobs = _jobs(deployment)
    seeds = min(MOST_SEEDS, ceil(JOBS_IN_ALL / jobs))
    tasks = [(deployment, seed) for seed in range(1, seeds + 1)]
    return list(workers.each(play_long_run, tasks, seeds * jobs))


def one_long_run_each(deployments: Sequence[Deployment], seed: int) -> list[LongRun]:
    tasks = [(deployment, seed) for deployment in deployments]
    return list(workers.each(play_long_run, tasks, sum(map(_jobs, deployments))))


def play_long_run(deployment: Deployment, seed: int) -> LongRun:
    """Start at full reputation. A config that cannot keep it loses it before the count begins."""
    deployment = deployment.veteran
    begins, lasts = _span(deployment)
    with collector_paused():
        world = TallyWorld(deployment, seed, begins + lasts)
        world.run_until(begins + lasts)

    def an_hour(times: list[float]) -> float:
        return (len(times) - bisect_left(times, begins)) * HOUR / lasts

    allowed = _shares_allowed(deployment, {m: an_hour(world.starts(m)) for m in deployment.models})
    rates = {lane: an_hour(times) * allowed[lane[0]] for lane, times in world.tally.settled.items()}
    # Fewer jobs may be held at the end of the count than at its start, which is no gain.
    excess = max(1, sum(rates.values()) / (HOUR * deployment.conditions.claims_a_second))
    rates = {lane: rate / excess for lane, rate in rates.items()}
    return LongRun(rates, world.tally.late_failures.total(), begins + lasts)


def _jobs(deployment: Deployment) -> float:
    return deployment.pace * sum(_span(deployment.veteran))


def _span(deployment: Deployment) -> tuple[float, float]:
    """Return when the count begins, and how long it lasts: a whole number of the run's periods."""
    conditions, begins = deployment.conditions, days.horizon(deployment, brief=True)
    windows = [
        length
        for model in deployment.models.values()
        for length, count in model.quotas
        if not _is_worked_out(length, count)
    ]
    period: float = max(windows, default=1)
    if any(conditions.burst.values()) and period >= DAY / 2:
        period = DAY * ceil(period / DAY)
        if period <= 7 * DAY:
            return 2 * period, REPEATS_WITHIN * period
    if conditions.off or any(conditions.burst.values()):
        period = DAY * ceil(period / DAY)
    elif conditions.restarts_per_day:
        period = max(period, DAY / conditions.restarts_per_day)
    return begins, period * ceil(min(JOBS_A_RUN / deployment.pace, LONGEST) / period)


def _shares_allowed(deployment: Deployment, starts_an_hour: dict[str, float]) -> dict[str, float]:
    """Return the share of each model's pace that its windows would let it keep up.

    That is less than all if a quota is too large to be played, or if restarts let it be exceeded.
    """
    shares = {}
    for name, model in deployment.models.items():
        own = [(starts_an_hour[name], window) for window in model.limits.windows.items()]
        for backend_name, backend in model.backends.items():
            together = sum(starts_an_hour[each.name] for each in deployment.sharers[backend_name])
            large = (w for w in backend.quota_windows.items() if _is_worked_out(*w))
            own += [(together, window) for window in large]
        kept_up = (
            count * HOUR / length / starts for starts, (length, count) in own if starts * length
        )
        shares[name] = min([1, *kept_up])
    return shares


def _is_worked_out(length: int, count: int) -> bool:
    return length > LONGEST_WINDOW or count > MOST_JOBS_A_WINDOW
