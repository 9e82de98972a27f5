"""Many seeds of each kind of day, summed up."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt
from statistics import fmean, median, stdev

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.forecasting import days, workers
from vorq_lab.forecasting.play import DayPlayed, play_seed
from vorq_lab.inputs.conditions import DAYS, Conditions
from vorq_lab.scenario.model import Scenario

Progress = Callable[[float], object]  # Told the share of the work that is done.
Played = dict[str, DayPlayed]  # One seed, by kind of day.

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

    @cached_property
    def per_hour(self) -> Spread:
        """The mean, and three standard deviations either side: a new day should fall inside."""
        rates = [run.per_hour for run in self.runs]
        mean = fmean(rates)
        if self.runs[0].bad_day:  # These differ by the incident's length, and not by chance.
            return Spread(mean, min(rates), max(rates))
        deviation = stdev(rates) if len(rates) > 1 else 0
        reach = max(3 * deviation, mean / 100)
        return Spread(mean, max(0, min(mean - reach, *rates)), max(mean + reach, *rates))

    @cached_property
    def collapse(self) -> Spread:
        return Spread.of_chance(sum(run.collapsed for run in self.all_runs), len(self.all_runs))

    @property
    def all_runs(self) -> list[DayPlayed]:
        return [*self.runs, *self.short_runs]

    @property
    def penalties(self) -> Spread:
        return Spread.of([run.penalties for run in self.all_runs])

    @property
    def worst(self) -> DayPlayed:
        return max(self.all_runs, key=lambda run: (run.penalties, *run.harm))

    def spread(self, figure: Callable[[DayPlayed], float]) -> Spread:
        return Spread.of([*map(figure, self.runs)])

    def mean(self, figure: Callable[[DayPlayed], float]) -> float:
        return fmean(map(figure, self.runs))

    def per_hour_of(self, model: str) -> float:
        return self.mean(lambda run: run.of([model]).per_hour)

    def share_given_up(self, models: Collection[str]) -> float:
        """Return the share of the jobs claimed that did not settle."""
        counts = [run.of(models) for run in self.runs]
        given_up = sum(each.given_up for each in counts)
        return given_up / max(1, given_up + sum(each.settled for each in counts))


@dataclass(frozen=True)
class Forecast:
    config: Config
    conditions: Conditions
    duration: float
    played: Sequence[Played]
    # More seeds, whose normal day ends before a long window does. They show risk, but no rate.
    short: Sequence[Played] = ()

    @cached_property
    def days(self) -> dict[str, Day]:
        names = [name for name in (*DAYS, *map(days.with_burst, DAYS)) if name in self.played[0]]
        return {
            name: Day([seed[name] for seed in self.played], [seed[name] for seed in self.short])
            for name in names
        }

    @property
    def seeds(self) -> int:
        return len(self.played) + len(self.short)

    @property
    def normal(self) -> Day:
        return self.days["normal"]

    @property
    def normal_days(self) -> dict[str, Day]:
        """The days with no incident: the normal one, and one with the burst if that is assumed."""
        return {name: day for name, day in self.days.items() if not day.runs[0].bad_day}

    @property
    def working_days(self) -> list[Day]:
        """The days on which work is judged, with the normal one first."""
        names = map(days.with_burst, DAYS) if self.conditions.assumed_burst else DAYS
        return [self.days[name] for name in names if name in self.days]

    @property
    def risk(self) -> Spread:
        """The chance of a collapse, on the kind of day where it is highest."""
        return max((day.collapse for day in self.days.values()), key=lambda chance: chance.typical)

    @property
    def collapses(self) -> int:
        """How many runs collapsed, on that kind of day."""
        return round(self.risk.typical * self.seeds)

    @property
    def penalties_on_a_bad_day(self) -> float:
        """The mean number of penalties, on the kind of day that has most."""
        return max(fmean(run.penalties for run in day.all_runs) for day in self.days.values())

    @property
    def is_sound(self) -> bool:
        """Whether a normal day settles jobs, and takes no penalty."""
        normal = self.normal_days.values()
        return all(day.per_hour.typical > 0 and not day.penalties.high for day in normal)

    def full_grant_after(self, run: DayPlayed) -> float:
        """Infinite for a run that never got there."""
        needed = self._full_grant_needs
        at = next((at for at, reputation in run.reputations if reputation >= needed), inf)
        return at if at <= run.closes_at else inf

    @cached_property
    def _full_grant_needs(self) -> int:
        full = min(self.config.capacity, self.conditions.ceiling)
        reputations = range(rules.MAX_REPUTATION + 1)
        return bisect_left(reputations, full, key=lambda each: rules.grant(each, full, full))

    def starved(self) -> Iterator[tuple[str, bool]]:
        """Yield each model that the others crowd out, and whether only in the first hour."""
        config, conditions = self.config, self.conditions
        if len(config.entries) == 1:
            return
        for model, entry in config.entries.items():
            could = conditions.pace(config, entry) * HOUR
            own = [run.of([model]) for run in self.normal.runs]
            if any(each.free_failures > each.settled for each in own):
                continue  # It gets slots, and fails in them.
            quick = conditions.slot_time(config, entry) < HOUR / 3 <= self.duration / 3
            if fmean(each.per_hour for each in own) < STARVED * could:
                yield model, False
            elif quick and could >= 5 and median(each.first_hour for each in own) < STARVED * could:
                yield model, True

    def scenario(self, name: str, run: DayPlayed) -> Scenario:
        """Return one run of a kind of day, to be played again with a trace."""
        conditions = self.conditions if name in DAYS else self.conditions.on_burst()
        return days.scenario_for(self.config, conditions, run.closes_at, run.seed, run.bad_day)

    def worst(self) -> Scenario:
        runs = {name: day.worst for name, day in self.days.items()}
        name = max(runs, key=lambda name: (runs[name].penalties, -runs[name].per_hour))
        return self.scenario(name, runs[name])


def jobs_played(config: Config, conditions: Conditions, duration: float) -> float:
    """Return about how many jobs the days of one seed come to."""
    pace = sum(conditions.pace(config, entry) for entry in config.entries.values())
    return pace * (duration + 2 * days.horizon(config, conditions))


def seeds_played(
    configs: Sequence[Config],
    conditions: Conditions,
    duration: float,
    seeds: Sequence[int],
    kinds: Sequence[str] = DAYS,
) -> Generator[Played, None, None]:
    """Yield each config's seeds in turn. A caller that stops early saves the rest."""
    for config in configs:
        days.check_playable(config, conditions, duration)
    tasks = [(config, conditions, duration, seed, kinds) for config in configs for seed in seeds]
    jobs_a_seed = sum(
        jobs_played(config, conditions, duration + conditions.incident_range(config)[1])
        for config in configs
    )
    return workers.each(play_seed, tasks, len(seeds) * jobs_a_seed)


def forecasts(
    configs: Sequence[Config],
    conditions: Conditions,
    duration: float,
    seeds: Sequence[int],
    progress: Progress = lambda done: None,
    kinds: Sequence[str] = DAYS,
) -> list[Forecast]:
    """Play every config on the same seeds."""
    played: list[Played] = []
    with closing(seeds_played(configs, conditions, duration, seeds, kinds)) as results:
        for seed in results:
            played.append(seed)
            progress(len(played) / (len(configs) * len(seeds)))
    return [
        Forecast(config, conditions, duration, played[i * len(seeds) : (i + 1) * len(seeds)])
        for i, config in enumerate(configs)
    ]
