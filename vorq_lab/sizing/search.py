"""The search for the config that settles most in the long run, within a stated risk.

Each plan gives a ladder of configs. Its top rung holds the most jobs, and each rung below holds
fewer, and so is safer. The search bisects each ladder for its highest rung that looks safe on a
few seeds, ranks those, and has the best one proved on many fresh seeds. If the proof fails, that
rung and those above it are dropped, and the search goes round again.

The bolder config starts from the safe rung that does most work, and changes one thing at a time
for as long as that gains more.

A config's `work` is its jobs an hour in one long run, and its `rate` is the mean of several, as a
report shows it. A `sketch` is its forecast on the search's few seeds.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from vorq_lab.advice import moves, plans
from vorq_lab.advice.bottleneck import most_conceivable
from vorq_lab.advice.cures import Treatment, diagnose
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import accepted
from vorq_lab.advice.plans import Plan
from vorq_lab.advice.policies import hang_costs
from vorq_lab.advice.ranking import NOISE, Score, Trial, ranked
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.forecasting.long_run import LongRun
from vorq_lab.inputs.conditions import DAYS
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.sizing.comparison import Comparison
from vorq_lab.sizing.proving import Prover

BOLDER_MUST_GAIN, STEP_MUST_GAIN = 1 / (1 - NOISE), 1.01
# A rung that holds as many jobs as one that failed is safer only while reputation is low. It is
# worth a proof if its request is this share of the other's, or less.
CLEARLY_SMALLER = 0.7

Ladder = list[Deployment]
Test = Callable[[Deployment], bool]
# Given some kinds of day, it returns those on which a config is riskier than the reader's.
RiskierDays = Callable[[Config, Collection[str]], set[str]]


@dataclass(frozen=True)
class Advice:
    met: bool
    current: Forecast
    found: Forecast  # The advice. With none it is the safest, unless there is a bolder one.
    bolder: Forecast | None  # More work within the risk, but more penalties or a strained backend.

    def chosen(self, *, bolder: bool) -> Config | None:
        if bolder and self.bolder:
            return self.bolder.config
        return self.found.config if self.met else None


class Search:
    def __init__(
        self, current: Deployment, prover: Prover, riskier_days: RiskierDays, *, may_overload: bool
    ) -> None:
        """`may_overload` is for backends whose slots were stated, and not merely assumed."""
        self._current, self._prover, self._riskier_days = current, prover, riskier_days
        # The kinds of day on which the quick test has missed a risk. Later tests play them in full.
        self._watched: set[str] = set()
        self._may_overload = may_overload

    def advice(self) -> Advice:
        current, prover = self._current, self._prover
        cured = Treatment(current).with_cures_of(_open_points(current)).cured
        tops = [cured, *self._planned(plans.usual_plans(current)), current]
        ladders = [*self._ladders(tops), [current]]
        advised = self._advised(ladders)
        bolder = self._bolder(ladders, advised)
        found = advised or (current if bolder else self._safest(ladders))
        return Advice(
            met=bool(advised),
            current=prover.forecast(current),
            found=prover.forecast(found),
            bolder=prover.forecast(bolder) if bolder else None,
        )

    def _planned(self, some: Iterable[Plan]) -> list[Deployment]:
        return list(filter(None, (plan.applied(self._current) for plan in some)))

    def _ladders(self, tops: Iterable[Deployment]) -> Iterator[Ladder]:
        for top in dict.fromkeys(tops):
            yield list(map(top.with_config, moves.smaller_requests(top, self._current.config)))
            # A small request starves every model, where only some may need to be held back.
            exposed = [name for name, model in top.models.items() if hang_costs(model)]
            if exposed and len(top.models) > 1:
                yield list(map(top.with_config, moves.fewer_running(top, exposed)))

    def _advised(self, ladders: list[Ladder]) -> Deployment | None:
        """Return the best config that passes both a quick test and a thorough one."""
        while trials := ranked(self._highest_rungs(ladders, self._looks_advisable)):
            leader = trials[0].score.result
            if not self._is_advisable(leader):
                ladders = without(leader, ladders)
            elif self._is_slower_than_needed(leader):
                ladders = [ladder for ladder in ladders if leader not in ladder]
            else:
                return leader
        return None

    def _is_slower_than_needed(self, leader: Deployment) -> bool:
        """Whether the reader's config meets the target as it is, and settles more."""
        prover, current = self._prover, self._current
        if leader == current or not prover.looks_safe(current):
            return False
        return prover.rate(leader) < prover.rate(current) and bool(prover.proof(current))

    def _bolder(self, ladders: list[Ladder], advised: Deployment | None) -> Deployment | None:
        """Return what does clearly more work within the risk, though it is not advisable."""
        prover, current = self._prover, self._current
        least = BOLDER_MUST_GAIN * prover.rate(advised) if advised else 0
        if least > most_conceivable(current):
            return None
        if self._may_overload:
            tops = self._planned(plans.overloading_plans(current))
            tops += [each for top in tops for each in moves.without_slowest(top)]
            ladders = [*ladders, *self._ladders(tops)]
        work = STEP_MUST_GAIN * prover.work(advised) if advised else 0
        start = self._busiest_safe(ladders, work) or advised or ladders[0][0]
        ladders = [*ladders, *self._ladders(self._steps_from(start))]
        while (leader := self._busiest_safe(ladders, work)) and prover.rate(leader) > least:
            if prover.proof(leader):
                return leader
            ladders = [*without(leader, ladders), *self._ladders(moves.safer_versions(leader))]
        return None

    def _steps_from(self, start: Deployment) -> list[Deployment]:
        """Return `start`, and each step that then gains work, as it is or with fewer jobs held."""
        prover, found, most = self._prover, [start], most_conceivable(start)
        kinds = deque(moves.kinds_of_step(start, may_overload=self._may_overload))
        tried_in_vain = 0
        while tried_in_vain < len(kinds):
            latest = found[-1]
            to_beat = STEP_MUST_GAIN * prover.work(latest) if prover.looks_safe(latest) else 0
            if to_beat > most:
                break
            steps = list(map(latest.with_config, filter(accepted, kinds[0](latest))))
            runs = zip(steps, prover.trial_runs(steps), strict=True)
            gains = [step for step, run in runs if run.per_hour > to_beat]
            if best := self._busiest_safe(list(self._ladders(gains)), to_beat):
                found.append(best)
                tried_in_vain = 0
            else:
                kinds.rotate(-1)
                tried_in_vain += 1
        return found

    def _busiest_safe(self, ladders: list[Ladder], least_work: float) -> Deployment | None:
        trials = self._highest_rungs(ladders, self._prover.looks_safe, least_work, noise=0)
        return ranked(trials, noise=0)[0].score.result if trials else None

    def _highest_rungs(
        self, ladders: list[Ladder], looks_good: Test, least_work: float = 0, noise: float = NOISE
    ) -> list[Trial[Deployment]]:
        """Bisect the ladders that could win, starting with those that would win a tie."""
        tops = [ladder[0] for ladder in ladders]
        runs = self._prover.trial_runs(tops)
        hopes = ranked(list(map(self._hope, ladders, runs)), noise)
        most = max((hope.score.work for hope in hopes), default=0)
        trials: list[Trial[Deployment]] = []
        for hope in hopes:
            to_tie = to_win = least_work
            if trials:
                best = ranked(trials, noise)[0].score
                to_tie = max(least_work, (1 - noise) * best.work)
                # A tie is worth a bisection only if it could spare penalties.
                to_win = to_tie if round(best.penalties) else best.work / (1 - noise)
            if hope.score.work < to_tie:
                continue
            rungs = self._able_to_do(to_win, hope.score.result, hope.score.work)
            if to_win and not looks_good(rungs[-1]):
                continue
            rung = highest_that_passes(rungs, looks_good)
            if rung and self._prover.work(rung) >= least_work:
                trials.append(self._trial(rung))
                score = trials[-1].score
                if (
                    rung is rungs[0]
                    and score.work >= (1 - noise) * most
                    and not round(score.penalties)
                ):
                    break  # No later ladder does more work, and each needs more edits.
        return trials

    def _able_to_do(self, work: float, ladder: Ladder, hope: float) -> Ladder:
        """Return the top rung, and those below it that can do so much work."""
        top, *lower = ladder
        if hope < work:
            return [top]
        if work:
            too_few = bisect_left(lower, True, key=lambda rung: self._falls_short(rung, work))
            lower = lower[:too_few]
        return [top, *lower]

    def _falls_short(self, rung: Deployment, work: float) -> bool:
        """Whether it holds too few jobs to do so much work. One with penalties holds too many."""
        if most_conceivable(rung.under(ceiling=rung.held)) < work:
            return True
        (run,) = self._prover.trial_runs([rung])
        return run.per_hour < work and not run.penalties

    def _hope(self, ladder: Ladder, run: LongRun) -> Trial[Ladder]:
        """Guess the best that a ladder can come to, before any of its bad days is played."""
        top, work = ladder[0], run.per_hour
        if run.penalties:  # They cost work, so a lower rung may well settle more.
            work = max(work, HOUR * top.on_burst.pace)
        least_penalties = 1 if any(map(hang_costs, top.models.values())) else 0
        score = Score(misses_by=0, work=work, penalties=least_penalties, result=ladder)
        return Trial(moves.move_to(top.config, self._current), score, _open_points(top))

    def _trial(self, rung: Deployment) -> Trial[Deployment]:
        penalties = self._prover.sketch(rung).penalties_on_a_bad_day
        score = Score(misses_by=0, work=self._prover.work(rung), penalties=penalties, result=rung)
        return Trial(moves.move_to(rung.config, self._current), score, _open_points(rung))

    def _looks_advisable(self, rung: Deployment) -> bool:
        """Whether it looks safe, and no riskier than the reader's config."""
        prover = self._prover
        if not prover.looks_safe(rung):
            return False
        sketch = prover.sketch(rung)
        if sketch.penalties_on_a_bad_day:
            before = prover.sketch(self._current, whole=True)
            if Comparison(before, sketch).riskier:
                return False
        return not self._riskier_days(rung.config, self._watched)

    def _is_advisable(self, rung: Deployment) -> bool:
        """Whether it meets the target, and is no riskier than the reader's config."""
        proof = self._prover.proof(rung)
        if not proof or rung.config == self._current.config:
            return bool(proof)
        costly = {
            name.removeprefix("burst+") for name, day in proof.days.items() if day.penalties.high
        }
        # For a machine that goes off, the proof assumed an early SIGTERM. `compare` does not.
        if rung.conditions.off:
            costly = set(DAYS)
        riskier = self._riskier_days(rung.config, costly)
        self._watched |= riskier
        return not riskier

    def _safest(self, ladders: list[Ladder]) -> Deployment:
        def harm(sketch: Forecast) -> tuple[float, ...]:
            (run,) = self._prover.trial_runs([sketch.deployment])
            on_normal_days = sketch.penalties_on_a_first_day, run.penalties
            on_bad_days = sketch.risk.typical, sketch.penalties_on_a_bad_day
            return not run.per_hour, *on_normal_days, *on_bad_days, -run.per_hour

        for each in (self._current, *(ladder[-1] for ladder in ladders)):
            self._prover.sketch(each)  # Penalties in the long run rule one out with no sketch.
        return min(self._prover.sketches.values(), key=harm).deployment


def highest_that_passes(ladder: Ladder, passes: Test) -> Deployment | None:
    """A config that holds fewer jobs is safer, so bisect on the jobs held."""
    if ladder and passes(ladder[0]):
        return ladder[0]
    if not ladder or not passes(ladder[-1]):
        return None
    return ladder[bisect_left(ladder, True, 1, len(ladder) - 1, key=passes)]


def below(failed: Deployment, ladder: Ladder) -> Ladder:
    """Return the rungs that are enough safer than one whose proof failed to be worth another."""
    if failed not in ladder:
        return ladder
    smaller = CLEARLY_SMALLER * failed.full_grant
    lower = ladder[ladder.index(failed) + 1 :]
    return [rung for rung in lower if rung.held < failed.held or rung.full_grant <= smaller]


def without(failed: Deployment, ladders: list[Ladder]) -> list[Ladder]:
    return list(filter(None, (below(failed, ladder) for ladder in ladders)))


def _open_points(deployment: Deployment) -> list[Diagnostic]:
    """Return its warnings, and the notes that ask for a change."""
    return [each for each in diagnose(deployment) if each.warns or each.proposals]
