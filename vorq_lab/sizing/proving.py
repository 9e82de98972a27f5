"""Whether a config meets the target: at a glance for the search, and then beyond doubt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from statistics import fmean

from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import FEW, Forecast, Progress, Spread
from vorq_lab.forecasting.long_run import LongRun, long_runs, one_long_run_each
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.deployment import Deployment

# Far from the seeds on which a result is shown. The first has the longest incident.
SEARCH_SEEDS = range(10**9 + 1, 10**9 + 4)
LEAST_RISK = 0.01  # No number of seeds shows a chance of 0.
MOST_SEEDS = 130  # For a proof that has met a collapse, unless the risk itself needs more.
SEEDS_TO_HALFWAY = 80  # How long a search takes is not known, so its progress nears the end slowly.


def seeds_to_show(risk: float, collapses: int) -> int:
    """Return the fewest seeds whose interval stays within `risk`, with so many collapses in them.

    >>> seeds_to_show(0.05, 0), seeds_to_show(0.05, 1)
    (52, 87)
    """
    return next(n for n in count(collapses + 1) if Spread.of_chance(collapses, n).high <= risk)


class Prover:
    """It plays each deployment once. Rates that are shown are for the `stated` conditions."""

    def __init__(
        self,
        risk: float,
        duration: float | None,
        seeds: range,
        stated: Conditions,
        progress: Progress,
    ) -> None:
        self.risk, self._duration, self._seeds = max(risk, LEAST_RISK), duration, seeds
        self._stated, self._progress, self._seeds_played = stated, progress, 0
        self._trial_runs: dict[Deployment, LongRun] = {}
        self.sketches: dict[Deployment, Forecast] = {}
        self._proofs: dict[Deployment, Forecast | None] = {}
        self._bad_seeds: set[int] = set()  # Those on which earlier proofs failed.

    def trial_runs(self, deployments: Sequence[Deployment]) -> list[LongRun]:
        """Play the long run on one of the search's seeds."""
        veterans = [each.on_burst.veteran for each in deployments]
        new = [each for each in dict.fromkeys(veterans) if each not in self._trial_runs]
        self._trial_runs.update(zip(new, one_long_run_each(new, SEARCH_SEEDS[0]), strict=True))
        return [self._trial_runs[each] for each in veterans]

    def work(self, deployment: Deployment) -> float:
        return self.trial_runs([deployment])[0].per_hour

    def rate(self, deployment: Deployment) -> float:
        """Return the rate that a report would show."""
        return fmean(run.per_hour for run in self._long_runs(deployment))

    def _long_runs(self, deployment: Deployment) -> list[LongRun]:
        return long_runs(deployment.under(backends=self._stated.backends).on_burst)

    def sketch(self, deployment: Deployment, *, whole: bool = False) -> Forecast:
        """Play the search's few seeds. Unless `whole`, stop at the first that rules it out."""
        so_far = self.sketches.get(deployment)
        if so_far and not whole:
            return so_far
        so_far = so_far or self._empty(deployment)
        self.sketches[deployment] = so_far.with_seeds(
            SEARCH_SEEDS[so_far.seeds :],
            self._advance,
            in_full=0,
            goes_on=lambda forecast: whole or self._may_meet_target(forecast),
        )
        return self.sketches[deployment]

    def looks_safe(self, deployment: Deployment) -> bool:
        (run,) = self.trial_runs([deployment])
        if run.penalties or not run.per_hour:
            return False
        return self._may_meet_target(self.sketch(deployment))

    def proof(self, deployment: Deployment) -> Forecast | None:
        """Play fresh seeds, until the whole interval of the chance of a collapse is in the risk."""
        if deployment not in self._proofs:
            self._proofs[deployment] = self._prove(deployment)
        return self._proofs[deployment]

    def forecast(self, deployment: Deployment) -> Forecast:
        """Return its proof if it has one, and else at least the seeds that any forecast plays."""
        if proof := self._proofs.get(deployment):
            return proof
        seeds = self._seeds
        if deployment in self._proofs or not any(self._proofs.values()):
            # The report must show why it did not meet the target.
            seeds = range(1, max([*seeds, *self._bad_seeds]) + 1)
        return self._empty(deployment).with_seeds(seeds, self._advance, in_full=FEW)

    def _prove(self, deployment: Deployment) -> Forecast | None:
        most = max(MOST_SEEDS, 2 * len(self._seeds), 2 * seeds_to_show(self.risk, 0))

        def may_hold(so_far: Forecast) -> bool:
            needed = seeds_to_show(self.risk, so_far.collapses)
            return self._may_meet_target(so_far) and needed <= most

        # A config is much like those tried before it, so their bad seeds end most proofs at once.
        if self._bad_seeds:
            known = self._empty(deployment).with_seeds(sorted(self._bad_seeds), in_full=0)
            if known.penalties_on_a_first_day or seeds_to_show(self.risk, known.collapses) > most:
                return None
        if any(run.penalties for run in self._long_runs(deployment)):
            return None
        proof = self._empty(deployment).with_seeds(
            self._seeds, self._advance, in_full=FEW, goes_on=may_hold
        )
        while may_hold(proof) and proof.risk.high > self.risk:
            more = range(proof.seeds + 1, seeds_to_show(self.risk, proof.collapses) + 1)
            proof = proof.with_seeds(more, self._advance, in_full=0, goes_on=may_hold)
        if may_hold(proof) and proof.is_sound:
            return proof
        for day in proof.days_in_target.values():
            bad = (
                each
                for each in day.all_runs
                if each.collapsed or (day.is_normal and each.penalties)
            )
            self._bad_seeds.update(each.seed for each in bad)
        return None

    def _may_meet_target(self, forecast: Forecast) -> bool:
        return not forecast.penalties_on_a_first_day and forecast.risk.low <= self.risk

    def _empty(self, deployment: Deployment) -> Forecast:
        duration = self._duration or days.whole_day(deployment)
        rated_under = replace(deployment.conditions, backends=self._stated.backends)
        return Forecast(deployment, duration, rated_under=rated_under)

    def _advance(self, _: float) -> None:
        self._seeds_played += 1
        self._progress(self._seeds_played / (self._seeds_played + SEEDS_TO_HALFWAY))
