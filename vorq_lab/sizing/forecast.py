"""Many seeded runs on the twin, on a normal day and on four bad ones."""

import signal
import threading
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import sqrt
from operator import attrgetter
from random import Random
from statistics import fmean, median, stdev
from typing import Any

from joblib import Parallel, delayed

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import check_size, collector_paused, simulate
from vorq_lab.sizing.conditions import Conditions
from vorq_lab.trace.trace import Trace

DAYS = ("normal", "outage", "hang", "slowdown", "restart")
STRIKES_BETWEEN = (0.25, 0.45)  # Shares of the run. The moment differs from seed to seed.
LASTS_BETWEEN = (600, 1800)
RESTART_LASTS = 120
SAMPLES = 60  # Points in a fan chart.
JOBS_A_RUN = 500

Progress = Callable[[float], object]  # Told the share of the work that is done.


@dataclass(frozen=True)
class Outcome:
    """What one run came to."""

    seed: int
    per_hour: float
    full_grant_after: float | None
    late_failures: int
    lowest_reputation: int
    collapsed: bool
    reputations: list[int]


@dataclass(frozen=True)
class Spread:
    typical: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(median(values), min(values), max(values))


@dataclass(frozen=True)
class Day:
    """One kind of day, over all its seeds."""

    outcomes: Sequence[Outcome]

    @property
    def per_hour(self) -> Spread:
        """The mean, and three standard deviations either side: a new day should fall inside."""
        rates = [outcome.per_hour for outcome in self.outcomes]
        mean = fmean(rates)
        reach = max(3 * stdev(rates), mean / 100)  # Under a quota, every seed is the same.
        return Spread(mean, max(0, min(mean - reach, *rates)), max(mean + reach, *rates))

    @property
    def full_grant_after(self) -> Spread:
        """Infinite for a run that never got there."""
        waits = (outcome.full_grant_after for outcome in self.outcomes)
        return Spread.of([float("inf") if wait is None else wait for wait in waits])

    @property
    def late_failures(self) -> Spread:
        return Spread.of([outcome.late_failures for outcome in self.outcomes])

    @property
    def collapse(self) -> Spread:
        """The share of runs that collapsed, with its 90% Wilson interval."""
        n, seen = len(self.outcomes), fmean(outcome.collapsed for outcome in self.outcomes)
        z2 = 1.645**2
        centre, reach = seen + z2 / (2 * n), sqrt(z2 * (seen * (1 - seen) / n + z2 / (4 * n * n)))
        low, high = ((centre + side * reach) / (1 + z2 / n) for side in (-1, 1))
        return Spread(seen, max(0, round(low, 9)), min(1, round(high, 9)))


@dataclass(frozen=True)
class Forecast:
    config: Config
    conditions: Conditions
    duration: float
    days: dict[str, Day]

    @property
    def risk(self) -> float:
        """The chance of a collapse, on the kind of day where it is highest."""
        return max(day.collapse.typical for day in self.days.values())

    @property
    def late_on_a_bad_day(self) -> float:
        """The mean number of late failures, on the kind of day that has most."""
        return max(fmean(o.late_failures for o in day.outcomes) for day in self.days.values())

    def meets(self, risk: float) -> bool:
        normal = self.days["normal"]
        return self.risk <= risk and not normal.late_failures.high and normal.per_hour.typical > 0

    def worst(self) -> Scenario:
        """Return the run that went worst, to be played again."""
        runs = [(name, outcome) for name, day in self.days.items() for outcome in day.outcomes]
        day, outcome = max(runs, key=lambda run: (run[1].late_failures, -run[1].per_hour))
        return scenario_for(self.config, self.conditions, self.duration, day, outcome.seed)


def default_duration(config: Config, conditions: Conditions) -> float:
    """Return whole hours, from 1 to 24: some 500 jobs, and every window in full."""
    pace = sum(map(conditions.sustains, config.entries))
    windows = [length for entry in config.entries.values() for length in entry.limits.windows]
    return 3600 * min(24, max(1, round(max([JOBS_A_RUN / pace, *windows]) / 3600)))


def scenario_for(
    config: Config, conditions: Conditions, duration: float, day: str, seed: int
) -> Scenario:
    """Orders stop at `duration`. The run goes on until every job that is held has ended."""
    luck = Random(f"{seed}/incident")
    at, lasts = round(duration * luck.uniform(*STRIKES_BETWEEN)), luck.randint(*LASTS_BETWEEN)
    incident = {"kind": day, "at": at, "lasts": lasts}
    if day == "restart":
        incident = {"kind": "crash", "at": at, "lasts": RESTART_LASTS}
    demand = []
    for model, entry in config.entries.items():
        rate = conditions.demand.get(model)
        kind = {"kind": "steady", "per_hour": rate} if rate else {"kind": "unlimited"}
        demand.append({"model": model, "sla": entry.shortest_sla, "until": duration, **kind})
    provider = {
        "config": config,
        "reputation": conditions.reputation,
        "ceiling": conditions.ceiling,
        "backends": conditions.backends,
    }
    closing = {"kind": "curation", "at": duration, "listed": False}  # Ends the claiming.
    keys: dict[str, Any] = {
        "name": f"{day}, seed {seed}",
        "duration": duration + max(entry.shortest_sla for entry in config.models) + 120,
        "providers": [provider],
        "demand": demand,
        "incidents": [closing] if day == "normal" else [incident, closing],
    }
    return Scenario(seed=seed, **keys)


def forecasts(
    configs: Sequence[Config],
    conditions: Conditions,
    duration: float,
    seeds: Sequence[int],
    progress: Progress,
) -> list[Forecast]:
    """Play every config on the same seeds, across all cores."""
    for config in configs:
        check_size(scenario_for(config, conditions, duration, "normal", 0), "twin")
    tasks = [(config, conditions, duration, seed) for config in configs for seed in seeds]
    played: list[dict[str, Outcome]] = []
    with _deaf_to_ctrl_c():
        results = Parallel(n_jobs=-1, return_as="generator")(delayed(_play)(*t) for t in tasks)
    with warnings.catch_warnings(), closing(results):
        warnings.filterwarnings("ignore", ".*tasks.*", UserWarning)  # Those that a stop cancels.
        for outcomes in results:
            played.append(outcomes)
            progress(len(played) / len(tasks))
    found = []
    for i, config in enumerate(configs):
        runs = played[i * len(seeds) : (i + 1) * len(seeds)]
        days = {day: Day([run[day] for run in runs]) for day in DAYS}
        found.append(Forecast(config, conditions, duration, days))
    return found


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started in here inherit the deafness, so Ctrl-C reaches the parent alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _play(config: Config, conditions: Conditions, duration: float, seed: int) -> dict[str, Outcome]:
    outcomes = {}
    for day in DAYS:
        scenario = scenario_for(config, conditions, duration, day, seed)
        with collector_paused():  # Until the trace is garbage, so that it is looked at only once.
            outcomes[day] = outcome_of(simulate(scenario), duration)
    return outcomes


def outcome_of(trace: Trace, duration: float) -> Outcome:
    you = trace.provider()
    settled = sum(job.outcome == "settled" and (job.ended_at or 0) <= duration for job in you.ended)
    full = rules.grant(rules.MAX_REPUTATION, you.requested, you.ceiling)
    reached = (s.at for s in you.standings if s.grant >= full and s.at <= duration)
    peak, collapsed = 0, False
    for standing in you.standings:
        collapsed |= standing.reputation < peak and (
            standing.reputation <= max(peak / 2, rules.MIN_REPUTATION)
        )
        peak = max(peak, standing.reputation)
    # Each point is the lowest since the one before, so that no short dip is missed.
    moments = (duration * i / SAMPLES for i in range(SAMPLES + 1))
    ends = [bisect_right(you.standings, at, key=attrgetter("at")) for at in moments]
    lows = [
        min(standing.reputation for standing in you.standings[min(start, end - 1) : end])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    return Outcome(
        seed=trace.scenario.seed,
        per_hour=settled * 3600 / duration,
        full_grant_after=next(reached, None),
        late_failures=len(you.penalties),
        lowest_reputation=you.lowest_reputation,
        collapsed=collapsed,
        reputations=lows,
    )
