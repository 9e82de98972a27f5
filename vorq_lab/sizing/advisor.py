"""The search for the config that settles most within a stated risk.

Plans form lines, from the most ambitious down. A plan is dropped at its first bad seed, so the
search spends its time on the few that might be advised.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean

from vorq_lab.advice.changes import changes
from vorq_lab.advice.findings import WARNINGS, of_limits
from vorq_lab.advice.patience import PATIENCES
from vorq_lab.advice.plans import Plan, ever_more_held
from vorq_lab.daemon.config import Config
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import MAX_REPUTATION
from vorq_lab.sizing.days import DAYS
from vorq_lab.sizing.forecast import Forecast, Played, Progress, Spread, forecasts, seeds_played

# Far from the seeds on which the result is shown. The first has the longest incident.
SEARCH_SEEDS = range(10**9 + 1, 10**9 + 4)
CURVE_SEEDS, CURVE_DAYS = range(1, 4), ("outage", "hang")
AS_GOOD = 0.98  # Throughput this close to the best is a tie, and safety breaks it.
QUICK_POLLS_MUST_GAIN = 1.05
LEAST_RISK = 0.01  # No number of seeds shows a chance of 0.
MOST_COLLAPSES = 5  # Past so many, a proof that has not held gets no more seeds.


@dataclass(frozen=True)
class Advice:
    risk: float
    current: Forecast
    found: Forecast  # The advice, or else the safest that was tried.
    curve: dict[int, Forecast]  # By the most jobs held, from full reputation.

    @property
    def met(self) -> bool:
        return self.found.is_sound and self.found.risk.high <= self.risk

    def is_safe(self, rung: Forecast) -> bool:
        return rung.is_sound and rung.risk.typical <= self.risk

    @property
    def cliff(self) -> int | None:
        """The fewest jobs held from which on the curve misses the target."""
        safe = max((held for held, rung in self.curve.items() if self.is_safe(rung)), default=0)
        return next((held for held in self.curve if held > safe), None)


def seeds_to_show(risk: float, collapses: int) -> int:
    """Return the fewest seeds whose interval stays within `risk`, with so many collapses in them.

    >>> seeds_to_show(0.05, 0), seeds_to_show(0.05, 1)
    (52, 87)
    """
    return next(n for n in count(collapses + 1) if Spread.of_chance(collapses, n).high <= risk)


def advise(
    current: Config,
    conditions: Conditions,
    duration: float,
    seeds: int,
    risk: float,
    progress: Progress,
) -> Advice:
    search = _Search(current, conditions, duration, max(risk, LEAST_RISK), progress)
    found = search.best(seeds) or search.forecast(search.safest(), range(1, seeds + 1), 0.8)
    before = (
        found if found.config == current else search.forecast(current, range(1, seeds + 1), 0.9)
    )
    rungs = list(ever_more_held(found.config, conditions))
    trusted = replace(conditions, reputation=MAX_REPUTATION)
    curve = forecasts(rungs, trusted, duration, CURVE_SEEDS, search.up_to(1), CURVE_DAYS)
    return Advice(search.risk, before, found, {rung.config.capacity: rung for rung in curve})


class _Search:
    def __init__(
        self,
        current: Config,
        conditions: Conditions,
        duration: float,
        risk: float,
        progress: Progress,
    ) -> None:
        self._current, self._conditions, self._duration = current, conditions, duration
        self.risk, self._progress, self._done = risk, progress, 0.0
        self._tried: dict[str, Forecast] = {}

    def up_to(self, share: float) -> Progress:
        """Return the progress of a step that ends when `share` of all the work is done."""
        start = self._done

        def tell(part: float) -> None:
            self._done = max(self._done, start + part * (share - start))
            self._progress(self._done)

        return tell

    def forecast(self, config: Config, seeds: Sequence[int], ends_at: float) -> Forecast:
        return forecasts([config], self._conditions, self._duration, seeds, self.up_to(ends_at))[0]

    def best(self, seeds: int) -> Forecast | None:
        lines, refuted = self._lines(), list[Config]()
        while True:
            heads = [
                head
                for line in lines
                if (head := next(filter(self._may_pass, self._trials(line, refuted)), None))
            ]
            if not heads:
                return None
            leader = self._leader(heads)
            if proof := self._prove(leader, seeds):
                return proof
            refuted.append(leader)

    def safest(self) -> Config:
        def harm(trial: Forecast) -> tuple[float, ...]:
            late, rate = trial.normal.late_failures.high, trial.normal.per_hour.typical
            return not rate, late, trial.risk.typical, trial.late_on_a_bad_day, -rate

        return min(self._tried.values(), key=harm).config

    def _lines(self) -> list[list[Config]]:
        current, conditions = self._current, self._conditions
        quick_polls, configs = self._quick_polls_pay(), dict[Plan, Config]()
        for plan in (Plan(patience, quick_polls) for patience in PATIENCES):
            if (config := plan.config(current, conditions)) and config not in configs.values():
                configs[plan] = config
        # Whatever `check` would warn of is ruled out, unless no plan can mend it.
        fewest = min(map(self._warnings, [current, *configs.values()]))
        lines = [[current]] * (self._warnings(current) == fewest)
        for plan, top in configs.items():
            if self._warnings(top) > fewest:
                continue
            days = self._trial(top).played[0].values()
            exposed = {m for day in days for m, each in day.models.items() if each.late_failures}
            running = sum(conditions.running(top, entry) for entry in top.entries.values())
            for lower in (plan.fewer_running(exposed or top.entries), plan.fewer_granted(running)):
                lines.append([top, *filter(None, (p.config(current, conditions) for p in lower))])
        return lines

    def _quick_polls_pay(self) -> bool:
        slow, quick = (
            Plan(quick_polls=q).config(self._current, self._conditions) for q in (False, True)
        )
        if not slow or not quick or slow == quick:
            return False
        both = forecasts(
            [slow, quick], self._conditions, self._duration, SEARCH_SEEDS[:1], kinds=()
        )
        return (
            both[1].normal.per_hour.typical
            > QUICK_POLLS_MUST_GAIN * both[0].normal.per_hour.typical
        )

    def _warnings(self, config: Config) -> int:
        return sum(found.kind in WARNINGS for found in of_limits(config, self._conditions))

    def _trials(self, line: list[Config], refuted: list[Config]) -> Iterator[Forecast]:
        return (self._trial(config) for config in line if config not in refuted)

    def _trial(self, config: Config) -> Forecast:
        if (key := repr(config)) not in self._tried:
            tell = self.up_to(self._done + max(0, 0.4 - self._done) / 6)
            self._tried[key] = self._while_it_may_pass(config, [], SEARCH_SEEDS, tell)
        return self._tried[key]

    def _may_pass(self, trial: Forecast) -> bool:
        return trial.is_sound and trial.risk.low <= self.risk

    def _while_it_may_pass(
        self, config: Config, played: list[Played], seeds: Sequence[int], tell: Progress
    ) -> Forecast:
        with closing(
            seeds_played([config], self._conditions, self._duration, seeds, DAYS)
        ) as results:
            for done, seed in enumerate(results, 1):
                played = [*played, seed]
                trial = Forecast(config, self._conditions, self._duration, played)
                tell(done / len(seeds))
                if any(day.late_failures for day in seed.values()) and not self._may_pass(trial):
                    break
        return trial

    def _prove(self, config: Config, seeds: int) -> Forecast | None:
        """Play fresh seeds until the interval of the chance of a collapse lies within the risk."""
        played, wanted = list[Played](), max(seeds, seeds_to_show(self.risk, 0))
        while True:
            tell = self.up_to(self._done + (0.8 - self._done) * 0.8)
            trial = self._while_it_may_pass(
                config, played, range(len(played) + 1, wanted + 1), tell
            )
            played = list(trial.played)
            collapses = round(trial.risk.typical * len(played))
            if not self._may_pass(trial):
                return None
            if trial.risk.high <= self.risk:
                return trial
            if collapses > MOST_COLLAPSES:
                return None
            wanted = seeds_to_show(self.risk, collapses)

    def _leader(self, trials: list[Forecast]) -> Config:
        def work(trial: Forecast) -> float:
            """Jobs an hour, half on a normal day and half on bad ones."""
            normal, *bad = (day.per_hour.typical for day in trial.days.values())
            return (normal + fmean(bad)) / 2

        enough = AS_GOOD * max(map(work, trials))

        def rank(trial: Forecast) -> tuple[float, ...]:
            jobs = trial.normal.per_hour.typical * trial.duration / 3600
            handed_back = trial.normal.mean(lambda outcome: outcome.free_failures) / jobs
            edits = len(changes(self._current, trial.config))
            late = round(trial.late_on_a_bad_day)
            return -min(work(trial), enough), late, handed_back > 0.003, edits, -work(trial)

        return min(trials, key=rank).config
