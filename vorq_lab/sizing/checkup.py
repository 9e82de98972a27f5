"""What `check` does: it runs the rules, and with job times it plays the config and the cures."""

from collections.abc import Iterator

from vorq_lab import rules
from vorq_lab.advice.cures import holds_no_more
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.review import Review
from vorq_lab.durations import spoken
from vorq_lab.errors import LabError
from vorq_lab.forecasting.forecast import FEW, Forecast
from vorq_lab.forecasting.preparing import forecasts_of, what_is_lacking
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.reading import Inputs
from vorq_lab.sizing.comparison import Comparison
from vorq_lab.words import counted


class Checkup:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._played = inputs, dict[str, Forecast]()
        self.notes: list[str] = []
        self.as_it_is: Forecast | None = None
        self.with_edits: Forecast | None = None
        deployment, ignored = inputs.deployment, inputs.options["ignore"]
        if not what_is_lacking(inputs):
            try:
                self.as_it_is = self._forecast(deployment)
            except LabError as error:  # A config that is too large to play still gets its warnings.
                self.notes.append(f"No day was played. {error}")
        review = Review(inputs.file, deployment, inputs.pages, ignored)
        self.diagnostics, cured = review.prescribe(
            self._is_safe if self.as_it_is else holds_no_more
        )
        if self.as_it_is:
            self.with_edits = self._forecast(cured)
            missed = self._of_the_target(self.with_edits)
            self.diagnostics += [each for each in missed if each.code not in ignored]

    def _forecast(self, deployment: Deployment) -> Forecast:
        key = repr(deployment.config)
        if key not in self._played:
            (self._played[key],) = forecasts_of([deployment.config], self._inputs, in_full=FEW)
        return self._played[key]

    def _is_safe(self, old: Deployment, new: Deployment) -> bool:
        """Whether a change makes no kind of day worse."""
        if new.config == old.config:
            return True
        try:
            comparison = Comparison(self._forecast(old), self._forecast(new))
        except LabError:
            return False
        collapses = (each for each in comparison.of_risk if each.figure == "collapse")
        return not comparison.riskier and all(each.new <= each.old for each in collapses)

    def _of_the_target(self, forecast: Forecast) -> Iterator[Diagnostic]:
        """Some penalties come of several keys and habits together, and only a run shows them."""
        start = "It" if forecast is self.as_it_is else "Even with the other edits, it"
        cure = "`vorq-lab size` searches for limits that meet the target."
        conditions, risk = forecast.conditions, self._inputs.options["risk"]
        if taken := forecast.penalties_on_a_normal_day:
            if conditions.off or conditions.restarts_per_day:
                cure += " Jobs that a stop cuts off also count, so give the daemon time to finish."
            yield Diagnostic(
                "penalties",
                f"{start} takes up to {counted(taken, 'penalty')} in {spoken(forecast.duration)}, "
                "with no incident at all.",
                f"Each costs {-rules.PENALTY} reputation.",
                cure,
            )
        elif forecast.risk.typical > risk:
            most = round(forecast.days[forecast.worst_day].penalties.high)
            yield Diagnostic(
                "collapse",
                f"{start} collapses in {forecast.risk.typical:.0%} of the runs of its worst day, "
                f"{forecast.worst_day}. The target is {risk:.0%}.",
                f"That day takes up to {counted(most, 'penalty')}. Reputation falls to half its "
                "peak or to the floor, and the grant with it.",
                cure,
            )
