"""Many seeds of each kind of day, summed up."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, sqrt
from statistics import fmean, median, stdev

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.forecasting import days, workers
from vorq_lab.forecasting.long_run import LongRun, long_runs
from vorq_lab.forecasting.play import DayPlayed, Shortcuts, play_seed
from vorq_lab.inputs.conditions import ALL_DAYS, AWAY, DAYS, Conditions
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.tally import Lane

Progress = Callable[[float], object]  # Told the share of the work that is done.
SeedPlayed = dict[str, DayPlayed]  # By kind of day.

MANY_PENALTIES = 4  # By the time that a large quota is spent, a collapse takes 13.
SEEDS_THAT_SPEND = 2  # A large quota. The rest are left brief.
FEW = 5  # Seeds in full, for a command that needs the risk more than a bad day's rate.
Z_90 = 1.645
STARVED = 0.1  # Of what a model would settle with the grant to itself.


@dataclass(frozen=True)
class Spread:
    typical: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(median(values), min(values), max(values))

    @classmethod
    def of_chance(cls, times: int, runs: int) -> "Spread":
        """Return a share of runs, with its 90% Wilson interval.

        >>> round(Spread.of_chance(0, 52).high, 4)
        0.0495
        """
        seen, z2 = times / runs, Z_90**2
        centre = seen + z2 / (2 * runs)
        reach = sqrt(z2 * (seen * (1 - seen) / runs + z2 / (4 * runs * runs)))
        low, high = ((centre + side * reach) / (1 + z2 / runs) for side in (-1, 1))
        return cls(seen, max(0, round(low, 9)), min(1, round(high, 9)))


@dataclass(frozen=True)
class Day:
    """One kind of day, over all its seeds."""

    runs: Sequence[DayPlayed]
    short_runs: Sequence[DayPlayed] = ()

    @property
    def all_runs(self) -> list[DayPlayed]:
        return [*self.runs, *self.short_runs]

    @property
    def is_normal(self) -> bool:
        return not self.all_runs[0].bad_day

    @cached_property
    def collapse(self) -> Spread:
        return Spread.of_chance(sum(run.collapsed for run in self.all_runs), len(self.all_runs))

    @property
    def penalties(self) -> Spread:
        return Spread.of([run.penalties for run in self.all_runs])

    @property
    def worst(self) -> DayPlayed:
        return max(self.all_runs, key=lambda run: (run.penalties, *run.harm))

    def spread(self, figure: Callable[[DayPlayed], float]) -> Spread:
        return Spread.of([*map(figure, self.runs)])

    def share_given_up(self, models: Collection[str]) -> float:
        """Return the share of the jobs claimed that did not settle."""
        counts = [run.of(models) for run in self.all_runs]
        given_up = sum(each.given_up for each in counts)
        return given_up / max(1, given_up + sum(each.settled for each in counts))


@dataclass(frozen=True)
class Forecast:
    """It starts with no seeds, and `with_seeds` returns one that has more."""

    deployment: Deployment
    duration: float  # Of a normal day.
    kinds: Sequence[str] = DAYS
    played: Sequence[SeedPlayed] = ()
    short: Sequence[SeedPlayed] = ()  # More seeds, with shorter days. They show risk alone.
    rated_under: Conditions | None = None  # If its rate is not for the conditions of its days.

    @property
    def config(self) -> Config:
        return self.deployment.config

    @property
    def conditions(self) -> Conditions:
        return self.deployment.conditions

    @property
    def seeds(self) -> int:
        return len(self.played) + len(self.short)

    def with_seeds(
        self,
        seeds: Sequence[int],
        progress: Progress = lambda done: None,
        *,
        in_full: float = inf,
        goes_on: Callable[["Forecast"], bool] = lambda so_far: True,
    ) -> "Forecast":
        """Play more seeds. Once it has so many `in_full`, the rest show risk alone.

        After each seed that takes a penalty, `goes_on` can stop the rest.
        """
        deployment, so_far, left = self.deployment, self, list(seeds)
        days.check_playable(deployment, self.duration)
        is_large = days.has_large_quota(deployment)
        in_full = min(in_full, SEEDS_THAT_SPEND if is_large else inf)
        while left:
            full = int(max(0, min(len(left), in_full - so_far.seeds)))
            batch, left = (left[:full], left[full:]) if full else (left, [])
            brief = is_large and not full and not so_far.restarts_cost_much
            duration = self.duration if full else days.horizon(deployment, brief=brief)
            shortcuts = Shortcuts(stops_early=not full, brief=brief)
            tasks = [(deployment, duration, seed, self.kinds, shortcuts) for seed in batch]
            jobs = len(batch) * jobs_played(deployment, duration + deployment.incident_range[1])
            with closing(workers.each(play_seed, tasks, jobs)) as results:
                for seed in results:
                    so_far = so_far.with_seed(seed, short=not full)
                    progress((so_far.seeds - self.seeds) / len(seeds))
                    if any(day.penalties for day in seed.values()) and not goes_on(so_far):
                        return so_far
        return so_far

    def with_seed(self, seed: SeedPlayed, *, short: bool) -> "Forecast":
        if short:
            return replace(self, short=[*self.short, seed])
        return replace(self, played=[*self.played, seed])

    @property
    def restarts_cost_much(self) -> bool:
        """Whether a restart, which also strikes at a spent quota, comes near a collapse."""
        runs = (run for seed in self.played for run in seed.values() if run.bad_day)
        restarts = (run for run in runs if run.bad_day and run.bad_day.day in days.RESTARTS)
        return any(run.penalties >= MANY_PENALTIES for run in restarts)

    @cached_property
    def days(self) -> dict[str, Day]:
        first = [*self.played, *self.short][0]
        names = [name for name in (*ALL_DAYS, *map(days.with_burst, ALL_DAYS)) if name in first]
        return {
            name: Day([seed[name] for seed in self.played], [seed[name] for seed in self.short])
            for name in names
        }

    @property
    def days_in_target(self) -> dict[str, Day]:
        return {name: day for name, day in self.days.items() if not name.endswith(AWAY)}

    @property
    def normal(self) -> Day:
        return self.days["normal"]

    @property
    def normal_days(self) -> dict[str, Day]:
        """The days with no incident: the normal one, and one with the burst if that is assumed."""
        return {name: day for name, day in self.days.items() if day.is_normal}

    @property
    def working_day(self) -> str:
        """The kind of day whose rate is the config's own."""
        return days.with_burst("normal") if self.conditions.assumed_burst else "normal"

    @property
    def rate(self) -> float:
        """The jobs that it settles an hour, in the long run."""
        return fmean(run.per_hour for run in self.long_runs_of(self.working_day))

    def per_hour(self, day: str, models: Collection[str] | None = None) -> Spread:
        lanes = [
            lane for lane in self.days[day].all_runs[0].lanes if not models or lane[0] in models
        ]
        rates = self.rates(day, lanes)
        if self.days[day].is_normal:
            return _with_room(rates, most=HOUR * self.conditions.claims_a_second)
        return Spread(fmean(rates), min(rates), max(rates))  # By the incident's length, not chance.

    def rates(self, day: str, lanes: Collection[Lane]) -> list[float]:
        """Return the rate of each long run, or what each run of a bad day keeps of their mean."""
        runs = self.long_runs_of(day)
        if self.days[day].is_normal:
            return [sum(run.rates[lane] for lane in lanes) for run in runs]
        normal = {lane: fmean(run.rates[lane] for run in runs) for lane in lanes}
        return [
            sum(rate * run.lanes[lane].share_kept for lane, rate in normal.items())
            for run in self.days[day].runs
        ]

    def long_runs_of(self, day: str) -> list[LongRun]:
        return self._steady_runs if day in ALL_DAYS else self._burst_runs

    @cached_property
    def _steady_runs(self) -> list[LongRun]:
        return long_runs(Deployment(self.config, self.rated_under or self.conditions))

    @cached_property
    def _burst_runs(self) -> list[LongRun]:
        return long_runs(Deployment(self.config, self.rated_under or self.conditions).on_burst)

    @property
    def worst_day(self) -> str:
        """The kind of day with the highest chance of a collapse, and then with most penalties."""
        among = self.days_in_target
        return max(
            among, key=lambda name: (among[name].collapse.typical, among[name].penalties.high)
        )

    @property
    def risk(self) -> Spread:
        """The chance of a collapse, on the worst day."""
        return self.days[self.worst_day].collapse

    @property
    def collapses(self) -> int:
        """How many runs of that day collapsed."""
        return round(self.risk.typical * self.seeds)

    @property
    def penalties_on_a_bad_day(self) -> float:
        """The mean number of penalties, on the kind of day that has most."""
        among = self.days_in_target.values()
        return max(fmean(run.penalties for run in day.all_runs) for day in among)

    @property
    def penalties_on_a_first_day(self) -> int:
        """The most that a normal day took, as it started from the stated reputation."""
        return round(max(day.penalties.high for day in self.normal_days.values()))

    @property
    def penalties_on_a_normal_day(self) -> int:
        """The same, or as many as the long run takes in that time."""
        runs = (run for day in self.normal_days for run in self.long_runs_of(day))
        later = max(ceil(run.penalties * min(1, self.duration / run.lasts)) for run in runs)
        return self.penalties_on_a_first_day or later

    @property
    def is_sound(self) -> bool:
        """Whether a normal day settles jobs, and takes no penalty."""
        settles = all(self.per_hour(day).typical for day in self.normal_days)
        return settles and not self.penalties_on_a_normal_day

    def full_grant_after(self, run: DayPlayed) -> float:
        """Infinite for a run that never got there."""
        needed = self._full_grant_needs
        at = next((at for at, reputation in run.reputations if reputation >= needed), inf)
        return at if at <= run.closes_at else inf

    @cached_property
    def _full_grant_needs(self) -> int:
        reputations = range(rules.MAX_REPUTATION + 1)
        return bisect_left(reputations, self.deployment.full_grant, key=self.deployment.grant_at)

    def starved(self) -> Iterator[tuple[str, bool]]:
        """Yield each model that the others crowd out, and whether only in the first hour."""
        models = self.deployment.models
        if len(models) == 1:
            return
        # The chain's claims, too, are shared among the models.
        fair = min(1, self.conditions.claims_a_second / sum(m.pace for m in models.values()))
        for name, model in models.items():
            could = fair * model.pace * HOUR
            own = [run.of([name]) for run in self.normal.runs]
            if any(each.free_failures > each.settled for each in own):
                continue  # It gets slots, and fails in them.
            quick = model.slot_time < HOUR / 3 <= self.duration / 3
            if self.per_hour("normal", [name]).typical < STARVED * could:
                yield name, False
            elif quick and could >= 5 and median(each.first_hour for each in own) < STARVED * could:
                yield name, True

    def scenario(self, name: str, run: DayPlayed) -> Scenario:
        """Return one run of a kind of day, to be played again with a trace."""
        deployment = self.deployment if name in ALL_DAYS else self.deployment.on_burst
        return days.scenario_for(deployment, run.closes_at, run.seed, run.bad_day)

    def worst(self) -> Scenario:
        runs = {name: day.worst for name, day in self.days_in_target.items()}
        name = max(runs, key=lambda name: (runs[name].penalties, *runs[name].harm))
        return self.scenario(name, runs[name])


def _with_room(rates: Sequence[float], most: float) -> Spread:
    """The mean, and three standard deviations either side: a new run should fall inside."""
    mean = fmean(rates)
    deviation = stdev(rates) if len(rates) > 1 else 0
    reach = max(3 * deviation, mean / 100)
    low, high = min(mean - reach, *rates), max(mean + reach, *rates)
    return Spread(mean, max(0, low), max(mean, min(most, high)))


def jobs_played(deployment: Deployment, duration: float) -> float:
    """Return about how many jobs the days of one seed come to."""
    return deployment.pace * (duration + 2 * min(duration, days.horizon(deployment)))
