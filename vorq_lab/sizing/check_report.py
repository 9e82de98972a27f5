"""What `check` returns."""

from vorq_lab import rules
from vorq_lab.advice.bottleneck import bottleneck
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.durations import exact
from vorq_lab.errors import option
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import relay_assumed
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing.checkup import Checkup
from vorq_lab.words import counted, printable

MOST_STEPS = 8  # Columns of the table of next slots.


class CheckReport(ConfigReport):
    def __init__(self, inputs: Inputs, checkup: Checkup) -> None:
        super().__init__(inputs.file, inputs)
        self._checkup, self._diagnostics = checkup, checkup.diagnostics
        self._notes += checkup.notes
        self.title = self._titled(f"Check of {inputs.file.source}")

    def to_github(self) -> str:
        """Return each warning and note as an annotation, for a step of GitHub Actions to print."""
        lines = []
        for each in self._diagnostics:
            place = {"file": self._file.source, "line": each.line and each.line.number}
            stated = {key: value for key, value in (place | {"title": each.code}).items() if value}
            keys = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in stated.items())
            said = "\n".join(filter(None, (each.problem, each.cost, each.cure)))
            lines.append(f"::{'warning' if each.warns else 'notice'} {keys}::{_escaped(said)}")
        return "\n".join(lines)

    def to_json(self) -> Json:
        config, pages = self._file.config, self._inputs.pages
        may_hold = {model: entry.may_hold for model, entry in config.entries.items()}
        report = {"capacity": config.capacity, "may_hold": may_hold} | super().to_json()
        if pages:
            keys = ("settled", "failures", "grants", "restarted", "held")
            report["metrics"] = {key: getattr(pages, key) for key in keys}
        return report

    def _brief(self) -> list[Block]:
        deployment = self._inputs.deployment
        said = [self._about_request(), *self._grant()[:1]]
        if deployment.is_timed:
            said.append(f"What limits you: {bottleneck(deployment).words}.")
        said += [*self._notes, relay_assumed(deployment.conditions)]
        return [self._verdict(), *self._diagnostic_notes(), "\n".join(map(str, said))]

    def _blocks(self) -> list[Block]:
        rows = [
            (model, entry.may_hold or "any number", _limited_by(entry))
            for model, entry in self._file.config.entries.items()
        ]
        *blocks, said = self._brief()
        holding = Table(("model", "may hold", "set by"), rows, align_left=True)
        return [*blocks, said, holding, *self._grant()[1:]]

    def _diagnostic_notes(self) -> list[Note]:
        return [each.note() for each in sorted(self._diagnostics, key=lambda each: not each.warns)]

    def _verdict(self) -> Note:
        count = len(self.warnings)
        title = f"{counted(count, 'warning')}." if count else "No warnings about the config."
        return Note("bad" if count else "good", title, self._about_bad_days())

    def _about_bad_days(self) -> str:
        before, after = self._checkup.as_it_is, self._checkup.with_edits
        if not (before and after):
            timed = self._inputs.deployment.is_timed
            return "" if timed else f"With {option('job_time')}, it also plays the bad days."
        said = f"From reputation {before.conditions.reputation}, no bad day collapsed it."
        if before.risk.typical:
            said = (
                f"From reputation {before.conditions.reputation}, the worst day, "
                f"{before.worst_day}, collapses it in {before.risk.typical:.0%} of runs."
            )
        if before.risk.typical and after is not before:
            said += f" With all the edits below, that is {after.risk.typical:.0%}."
        return said

    def _about_request(self) -> str:
        capacity = self._file.config.capacity
        return f"vorqd requests a capacity of {capacity}: {self._origin_of_request()}."

    def _origin_of_request(self) -> str:
        config = self._file.config
        if config.stated_capacity is None:
            terms = " + ".join(str(entry.may_hold) for entry in config.models)
            return f"`provider.capacity` is unset, so it is what the entries may hold ({terms})"
        if "env:" in str(self._file.document["provider"]["capacity"]):
            return "`provider.capacity` takes it from the environment"
        return "`provider.capacity` says so"

    def _grant(self) -> list[Block]:
        if self._inputs.options.keys().isdisjoint({"reputation", "ceiling"}):
            return []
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
        said += f" The next slot takes {counted(settles[0] or 0, 'clean settle')}."
        return [said, Table(("grant", *slots), [("after clean settles", *settles)])]


def _limited_by(entry: ModelEntry) -> str:
    if entry.hold_budget:
        return f"its {exact(entry.shortest_sla)} hold budget"
    return "concurrency" if entry.may_hold else ""


def _escaped(text: str, also: str = "") -> str:
    """Keep a name from a file from ending an annotation, or from starting another command."""
    return "".join(f"%{ord(c):02X}" if c in f"%\n{also}" else c for c in printable(text))
