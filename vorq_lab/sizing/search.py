"""The search for the config that does most work within a stated risk.

Plans form lines, from the most ambitious down. A plan is dropped at its first bad seed, so the
search spends its time on the few that might be advised.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean

from vorq_lab.advice.edits import edits_between
from vorq_lab.advice.findings import warnings_of
from vorq_lab.advice.moves import Move, whole_plans
from vorq_lab.advice.plans import Plan
from vorq_lab.advice.ranking import AS_GOOD, Score, Trial, ranked
from vorq_lab.daemon.config import Config
from vorq_lab.forecasting.days import horizon
from vorq_lab.forecasting.forecast import Forecast, Progress, Spread, forecasts, seeds_played
from vorq_lab.inputs.conditions import DAYS, Conditions
from vorq_lab.sizing.comparison import Comparison

# Far from the seeds on which the result is shown. The first has the longest incident.
SEARCH_SEEDS = range(10**9 + 1, 10**9 + 4)
SEARCH_SHARE = 0.85  # Of the progress bar. The rest is for the forecasts that are shown beside it.
QUICK_POLLS_MUST_GAIN = 1.05
BOLDER_MUST_GAIN = 1.15
LEAST_RISK = 0.01  # No number of seeds shows a chance of 0.
MOST_SEEDS = 130  # For a proof that has met a collapse, unless the risk itself needs more.
# The share of jobs that a config may give up, and still count as losing none.
TOLERATED_LOSS = 0.003
# Penalties in a mean run. Fewer than the first are luck, and not worth giving up any work for.
# A leader keeps its place until its proof shows as many as the second.
STRAY, PLAIN = 0.5, 1.5


@dataclass(frozen=True)
class Advice:
    risk: float
    met: bool
    current: Forecast
    found: Forecast  # The advice, or else the safest that was tried.
    bolder: Forecast | None  # Within the risk too, and with more work for more penalties.


def seeds_to_show(risk: float, collapses: int) -> int:
    """Return the fewest seeds whose interval stays within `risk`, with so many collapses in them.

    >>> seeds_to_show(0.05, 0), seeds_to_show(0.05, 1)
    (52, 87)
    """
    return next(n for n in count(collapses + 1) if Spread.of_chance(collapses, n).high <= risk)


class Search:
    """`is_riskier` says whether `compare` would call a config riskier on some kinds of day."""

    def __init__(
        self,
        current: Config,
        conditions: Conditions,
        duration: float,
        risk: float,
        is_riskier: Callable[[Config, Sequence[str]], bool],
        progress: Progress,
    ) -> None:
        self._current, self._conditions, self._duration = current, conditions, duration
        self._risk, self._is_riskier = max(risk, LEAST_RISK), is_riskier
        self._progress, self._done = progress, 0.0
        self._tried: dict[str, Forecast] = {}
        self._refuted: list[Config] = []
        self._most_work: dict[str, float] = {}  # Jobs an hour, by model.

    def advice(self, seeds: Sequence[int]) -> Advice:
        proof = self._best(len(seeds))
        found = proof or self._forecast(self._safest(), seeds, self._up_to(SEARCH_SHARE))
        current = found
        if found.config != self._current:
            current = self._forecast(self._current, seeds, self._up_to(0.95))
        bolder = self._bolder(found.config) if proof else None
        shown = self._forecast(bolder, seeds, self._up_to(1)) if bolder else None
        return Advice(self._risk, bool(proof), current, found, shown)

    def _best(self, seeds: int) -> Forecast | None:
        lines = self._lines()
        while trials := ranked([self._judged(trial) for trial in self._heads(lines)]):
            leader = trials[0].score.result
            if proof := self._prove(leader, seeds):
                return proof
        return None

    def _lines(self) -> list[list[Config]]:
        current, conditions = self._current, self._conditions
        tops: dict[str, tuple[Plan, Config]] = {}
        for plan in whole_plans(conditions, quick_polls=self._quick_polls_pay()):
            if config := plan.config(current, conditions):
                tops.setdefault(repr(config), (plan, config))
        lines = [[current]]
        for plan, top in tops.values():
            running = sum(conditions.running(top, entry) for entry in top.entries.values())
            if plan.holds:
                humbler = [list(plan.fewer_held(top.capacity, running))]
            else:
                humbler = [plan.fewer_running(self._exposed(top)), plan.fewer_granted(running)]
            for plans in humbler:
                lines.append([top, *filter(None, (p.config(current, conditions) for p in plans))])
        days = [self._trial(line[0]).working_days[0] for line in lines]
        for model in current.entries:
            self._most_work[model] = max(day.per_hour_of(model) for day in days)
        return lines

    def _exposed(self, config: Config) -> list[str]:
        """Return the models that take the penalties, or else all."""
        days = self._trial(config).played[0].values()
        exposed = [model for model in config.entries if any(d.of([model]).penalties for d in days)]
        return exposed or list(config.entries)

    def _heads(self, lines: list[list[Config]]) -> list[Forecast]:
        """Return each line's first config that may pass, and its first with no penalty at all."""
        lines = [[config for config in line if config not in self._refuted] for line in lines]
        tops = [self._trial(line[0]) for line in lines if line]
        most = max(map(self._work, tops), default=0)
        spotless = [
            top
            for top in tops
            if self._is_clean(top) and self._work(top) >= AS_GOOD * most and not self._warnings(top)
        ]
        if spotless:  # Nothing humbler could outrank these.
            return spotless
        heads = (
            self._first(line, test) for line in lines for test in (self._passes, self._is_clean)
        )
        return list(filter(None, heads))

    def _first(self, line: list[Config], test: Callable[[Forecast], bool]) -> Forecast | None:
        """The further down a line, the safer. So if its top fails, halve it."""
        if line and test(self._trial(line[0])):
            return self._trial(line[0])
        if not line or not test(self._trial(line[-1])):
            return None
        place = bisect_left(line, True, 1, len(line) - 1, key=lambda each: test(self._trial(each)))
        return self._trial(line[place])

    def _is_within_risk(self, trial: Forecast) -> bool:
        return trial.is_sound and trial.risk.low <= self._risk

    def _passes(self, trial: Forecast) -> bool:
        if not self._is_within_risk(trial):
            return False
        if not trial.penalties_on_a_bad_day:
            return True
        current = self._trial(self._current, whole=True)
        return not Comparison(current, trial).riskier

    def _is_clean(self, trial: Forecast) -> bool:
        return self._is_within_risk(trial) and trial.penalties_on_a_bad_day < STRAY

    def _warnings(self, trial: Forecast) -> int:
        return len(warnings_of(trial.config, self._conditions))

    def _work(self, trial: Forecast) -> float:
        """Each model counts alike. A normal day weighs as much as all the bad ones together."""
        shares = []
        for model, most in self._most_work.items():
            normal, *bad = (day.per_hour_of(model) for day in trial.working_days)
            shares.append((normal + fmean(bad)) / 2 / most if most else 0)
        return fmean(shares)

    def _judged(self, trial: Forecast) -> Trial[Forecast]:
        given_up = trial.normal.share_given_up(trial.config.entries)
        penalties = 0 if self._is_clean(trial) else trial.penalties_on_a_bad_day
        score = Score(0, self._work(trial), penalties, trial, given_up > TOLERATED_LOSS)
        move = Move(edits_between(self._current, trial.config), trial.config)
        return Trial(move, score, self._warnings(trial))

    def _prove(self, leader: Forecast, seeds: int) -> Forecast | None:
        """Play fresh seeds until the interval of the chance of a collapse lies within the risk."""
        config, wanted = leader.config, max(seeds, seeds_to_show(self._risk, 0))
        most = max(MOST_SEEDS, 2 * wanted)

        def pooled(proof: Forecast) -> Forecast:
            return replace(leader, short=[*proof.played, *proof.short])

        def outranked(proof: Forecast) -> bool:
            """Whether it led for having no penalties, and has some after all."""
            return self._is_clean(leader) and pooled(proof).penalties_on_a_bad_day >= PLAIN

        def may_hold(proof: Forecast) -> bool:
            within = self._is_within_risk(proof) and not outranked(proof)
            return within and seeds_to_show(self._risk, proof.collapses) <= most

        proof = replace(leader, played=(), short=())
        shorter = horizon(config, self._conditions) < self._duration
        proof = self._while(may_hold, proof, range(1, (seeds if shorter else wanted) + 1))
        while may_hold(proof) and proof.risk.high > self._risk:
            more = range(proof.seeds + 1, seeds_to_show(self._risk, proof.collapses) + 1)
            proof = self._while(may_hold, proof, more, short=shorter)
        if outranked(proof):
            self._tried[repr(config)] = pooled(proof)
        elif not may_hold(proof) or self._is_worse(proof):
            self._refuted.append(config)
        else:
            return proof
        return None

    def _is_worse(self, proof: Forecast) -> bool:
        costly = [name for name, day in proof.days.items() if day.penalties.high]
        kinds = {name.removeprefix("burst+") for name in costly}
        if self._conditions.off:  # The proof counted on a notice that `compare` does not.
            kinds = set(DAYS)
        return bool(kinds) and self._is_riskier(proof.config, sorted(kinds))

    def _safest(self) -> Config:
        def harm(trial: Forecast) -> tuple[float, ...]:
            rate = trial.normal.per_hour.typical
            on_a_normal_day = max(day.penalties.high for day in trial.normal_days.values())
            return (
                not rate,
                on_a_normal_day,
                trial.risk.typical,
                trial.penalties_on_a_bad_day,
                -rate,
            )

        return min(self._tried.values(), key=harm).config

    def _bolder(self, advised: Config) -> Config | None:
        """Return what does clearly more work within the risk, though with more penalties."""
        ours = self._trial(advised)
        others = [
            trial
            for trial in self._tried.values()
            if self._is_within_risk(trial)
            and self._warnings(trial) <= self._warnings(ours)
            and self._work(trial) > BOLDER_MUST_GAIN * self._work(ours)
        ]
        return max(others, key=self._work).config if others else None

    def _quick_polls_pay(self) -> bool:
        slow, quick = (
            Plan(quick_polls=each).config(self._current, self._conditions) for each in (False, True)
        )
        if not slow or not quick or slow == quick:
            return False
        pair = forecasts(
            [slow, quick], self._conditions, self._duration, SEARCH_SEEDS[:1], kinds=()
        )
        slow_rate, quick_rate = (each.normal.per_hour.typical for each in pair)
        return quick_rate > QUICK_POLLS_MUST_GAIN * slow_rate

    def _trial(self, config: Config, *, whole: bool = False) -> Forecast:
        """Play the search's seeds, and unless `whole`, stop at the first that rules it out."""
        trial = self._tried.get(repr(config))
        if trial and not (whole and len(trial.played) < len(SEARCH_SEEDS)):
            return trial
        trial = trial or Forecast(config, self._conditions, self._duration, ())
        test = (lambda _: True) if whole else self._is_within_risk
        self._tried[repr(config)] = self._while(test, trial, SEARCH_SEEDS[len(trial.played) :])
        return self._tried[repr(config)]

    def _while(
        self,
        test: Callable[[Forecast], bool],
        so_far: Forecast,
        seeds: Sequence[int],
        *,
        short: bool = False,
    ) -> Forecast:
        """Add seeds to a forecast for as long as it passes the test."""
        config, conditions = so_far.config, self._conditions
        duration = horizon(config, conditions) if short else self._duration
        # How long the search will take is not known, so each step takes a share of what is left.
        share = min(0.8, len(seeds) / 60)
        tell = self._up_to(self._done + share * (SEARCH_SHARE - self._done))
        with closing(seeds_played([config], conditions, duration, seeds)) as results:
            for done, seed in enumerate(results, 1):
                if short:
                    so_far = replace(so_far, short=[*so_far.short, seed])
                else:
                    so_far = replace(so_far, played=[*so_far.played, seed])
                tell(done / len(seeds))
                if any(day.penalties for day in seed.values()) and not test(so_far):
                    break
        return so_far

    def _forecast(self, config: Config, seeds: Sequence[int], tell: Progress) -> Forecast:
        return forecasts([config], self._conditions, self._duration, seeds, tell)[0]

    def _up_to(self, share: float) -> Progress:
        """Return the progress of a step that ends when `share` of all the work is done."""
        start = self._done

        def tell(part: float) -> None:
            self._done = max(self._done, start + part * (share - start))
            self._progress(self._done)

        return tell
