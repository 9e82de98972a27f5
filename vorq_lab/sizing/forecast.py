"""Many seeds of each kind of day, summed up."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt
from statistics import fmean, median, stdev

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.scenario.model import Scenario
from vorq_lab.sizing import days, workers
from vorq_lab.sizing.days import DAYS
from vorq_lab.sizing.play import Outcome, play_seed

Progress = Callable[[float], object]  # Told the share of the work that is done.
Played = dict[str, Outcome]  # One seed, by kind of day.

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

    outcomes: Sequence[Outcome]

    @cached_property
    def per_hour(self) -> Spread:
        """The mean, and three standard deviations either side: a new day should fall inside."""
        rates = [outcome.per_hour for outcome in self.outcomes]
        mean = fmean(rates)
        if self.outcomes[0].strike:  # These differ by the incident's length, and not by chance.
            return Spread(mean, min(rates), max(rates))
        reach = max(3 * stdev(rates * 2 if len(rates) == 1 else rates), mean / 100)
        return Spread(mean, max(0, min(mean - reach, *rates)), max(mean + reach, *rates))

    @cached_property
    def collapse(self) -> Spread:
        return Spread.of_chance(sum(each.collapsed for each in self.outcomes), len(self.outcomes))

    @property
    def late_failures(self) -> Spread:
        return self.spread(lambda outcome: outcome.late_failures)

    @property
    def worst(self) -> Outcome:
        return max(self.outcomes, key=lambda each: (each.late_failures, *each.harm))

    def spread(self, figure: Callable[[Outcome], float]) -> Spread:
        return Spread.of([*map(figure, self.outcomes)])

    def mean(self, figure: Callable[[Outcome], float]) -> float:
        return fmean(map(figure, self.outcomes))


@dataclass(frozen=True)
class Forecast:
    config: Config
    conditions: Conditions
    duration: float
    played: Sequence[Played]

    @cached_property
    def days(self) -> dict[str, Day]:
        return {
            day: Day([seed[day] for seed in self.played]) for day in DAYS if day in self.played[0]
        }

    @property
    def normal(self) -> Day:
        return self.days["normal"]

    @property
    def risk(self) -> Spread:
        """The chance of a collapse, on the kind of day where it is highest."""
        return max((day.collapse for day in self.days.values()), key=lambda chance: chance.typical)

    @property
    def late_on_a_bad_day(self) -> float:
        """The mean number of penalties, on the kind of day that has most."""
        return max(day.mean(lambda each: each.late_failures) for day in self.days.values())

    @property
    def is_sound(self) -> bool:
        """Whether a normal day settles jobs, and fails none late."""
        return not self.normal.late_failures.high and self.normal.per_hour.typical > 0

    def full_grant_after(self, outcome: Outcome) -> float:
        """Infinite for a run that never got there."""
        needed = self._full_grant_needs
        at = next((at for at, reputation in outcome.reputations if reputation >= needed), inf)
        return at if at <= outcome.closes_at else inf

    @cached_property
    def _full_grant_needs(self) -> int:
        full = min(self.config.capacity, self.conditions.ceiling)
        reputations = range(rules.MAX_REPUTATION + 1)
        return bisect_left(reputations, full, key=lambda each: rules.grant(each, full, full))

    def starved(self) -> Iterator[tuple[str, bool]]:
        """Yield each model that the others crowd out, and whether only in the first hour."""
        config, conditions = self.config, self.conditions
        for model, entry in config.entries.items() if len(config.entries) > 1 else ():
            could = conditions.pace(config, entry) * HOUR
            own = [outcome.models[model] for outcome in self.normal.outcomes]
            if any(each.free_failures > each.per_hour * self.duration / HOUR for each in own):
                continue  # It gets slots, and fails in them.
            quick = conditions.slot_time(config, entry) < HOUR / 3 <= self.duration / 3
            if fmean(each.per_hour for each in own) < STARVED * could:
                yield model, False
            elif quick and could >= 5 and median(each.first_hour for each in own) < STARVED * could:
                yield model, True

    def scenario(self, outcome: Outcome) -> Scenario:
        """Return one run, to be played again with a trace."""
        return days.scenario_for(
            self.config, self.conditions, outcome.closes_at, outcome.seed, outcome.strike
        )

    def worst(self) -> Scenario:
        worst = (day.worst for day in self.days.values())
        return self.scenario(max(worst, key=lambda each: (each.late_failures, -each.per_hour)))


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
    jobs = len(seeds) * sum(jobs_played(config, conditions, duration) for config in configs)
    return workers.each(play_seed, tasks, jobs)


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
