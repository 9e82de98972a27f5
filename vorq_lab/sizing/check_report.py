"""What `check` returns."""

from vorq_lab import rules
from vorq_lab.advice.finding import Finding
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.durations import exact, spoken
from vorq_lab.files import Json
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.words import counted

MOST_STEPS = 8  # Columns of the table of next slots.


class CheckReport(ConfigReport):
    def __init__(self, inputs: Inputs, normal_day: Forecast | None) -> None:
        super().__init__(inputs.file, inputs)
        if normal_day:
            self._findings += _penalties(normal_day)
        ignored = inputs.options.get("ignore", ())
        self._findings = [finding for finding in self._findings if finding.code not in ignored]
        self.title = f"Check of {inputs.file.source}"

    def to_json(self) -> Json:
        config, pages = self._file.config, self._inputs.pages
        may_hold = {model: entry.may_hold for model, entry in config.entries.items()}
        report = {"capacity": config.capacity, "may_hold": may_hold} | super().to_json()
        if pages:
            keys = ("settled", "failures", "grants", "restarted", "held")
            report["metrics"] = {key: getattr(pages, key) for key in keys}
        return report

    def _blocks(self) -> list[Block]:
        config = self._file.config
        rows = [
            (model, entry.may_hold or "any number", _limited_by(entry))
            for model, entry in config.entries.items()
        ]
        blocks: list[Block] = [
            self._verdict(),
            *self._warning_notes(),
            *(finding.note() for finding in self._findings if not finding.warns),
            f"vorqd requests a capacity of {config.capacity}: {self._origin_of_request()}.",
            Table(("model", "may hold", "set by"), rows, align_left=True),
        ]
        if self._inputs.options.keys() & {"reputation", "ceiling"}:
            blocks += self._grant()
        return [*blocks, "\n".join(self._notes)]

    def _verdict(self) -> Note:
        if not self.warnings:
            return Note("good", "No warnings about the config.")
        return Note(
            "bad",
            f"{counted(len(self.warnings), 'warning')}.",
            "Each ends with its cure. `vorq-lab size` tests a whole config, and can write it.",
        )

    def _origin_of_request(self) -> str:
        config = self._file.config
        if config.stated_capacity is None:
            terms = " + ".join(str(entry.may_hold) for entry in config.models)
            return f"`provider.capacity` is unset, so it is what the entries may hold ({terms})"
        if "env:" in str(self._file.document["provider"]["capacity"]):
            return "`provider.capacity` takes it from the environment"
        return "`provider.capacity` says so"

    def _grant(self) -> list[Block]:
        requested, conditions = self._file.config.capacity, self._inputs.conditions
        reputation, ceiling = conditions.reputation, conditions.ceiling
        standing = {"reputation": reputation, "requested": requested, "ceiling": ceiling}
        grant, full = rules.grant(**standing), max(1, min(requested, ceiling))
        limit = "a ceiling that does not bind"
        if "ceiling" in self._inputs.options:
            limit = f"ceiling {ceiling}"
        said = f"At reputation {reputation} and {limit}, the grant is {grant} of {full}."
        if full < requested:
            said = f"Your ceiling cuts that request to {full}. {said}"
        if grant == full:
            return [said]
        slots = sorted({*range(grant + 1, min(full, grant + MOST_STEPS) + 1), full})
        settles = [rules.settles_to_reach(n, **standing) for n in slots]
        return [said, Table(("grant", *slots), [("after clean settles", *settles)])]


def _limited_by(entry: ModelEntry) -> str:
    if entry.hold_budget:
        return f"its {exact(entry.shortest_sla)} hold budget"
    return "concurrency" if entry.may_hold else ""


def _penalties(forecast: Forecast) -> list[Finding]:
    """Some penalties come of several keys and habits together, and only a run shows them."""
    runs = [run for day in forecast.normal_days.values() for run in day.runs]
    worst = max(runs, key=lambda run: run.penalties)
    if not worst.penalties:
        return []
    conditions = forecast.conditions
    cure = "`vorq-lab size` searches for limits that take none."
    if conditions.off or conditions.restarts_per_day:
        cure += " Jobs that are cut off by a stop also count, so give the daemon time to finish."
    finding = Finding(
        "penalties",
        f"With no incident at all, a run of {spoken(worst.closes_at)} takes up to "
        f"{counted(worst.penalties, 'penalty')}.",
        f"Each costs {-rules.PENALTY} reputation. {sum(run.penalties > 0 for run in runs)} of the "
        f"{len(runs)} runs that were played took any.",
        cure,
    )
    return [finding]
