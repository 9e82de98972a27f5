"""What `check` returns, and what every report on a config shares with it."""

from collections.abc import Collection

from vorq_lab import rules
from vorq_lab.advice.finding_words import Finding
from vorq_lab.advice.findings import findings
from vorq_lab.durations import exact
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing.assumptions import read_json, what_was_read
from vorq_lab.stage.report import Report

MOST_STEPS = 8  # Columns of the table of next slots.


class ConfigReport(Report):
    def __init__(self, file: ConfigFile, inputs: Inputs, ignore: Collection[str] = ()) -> None:
        self._file, self._inputs = file, inputs
        found = findings(file, inputs.conditions, inputs.pages)
        self._findings = [Finding.of(remark) for remark in found if remark.kind not in ignore]
        self._notes = [what_was_read(model, read) for model, read in inputs.measured.items()]
        self._notes += inputs.notes

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self._findings if finding.warns]

    def to_json(self) -> Json:
        means = self._inputs.pages.job_times if self._inputs.pages else {}
        times: Json = {
            model: {"mean_s": mean, "source": "metrics"}
            for model, mean in means.items()
            if model in self._inputs.timed_by_pages
        }
        return {
            "warnings": self.warnings,
            "findings": [finding.to_json() for finding in self._findings],
            "job_times": times | {m: read_json(read) for m, read in self._inputs.measured.items()},
            "notes": self._notes,
        }


class CheckReport(ConfigReport):
    def __init__(
        self, file: ConfigFile, inputs: Inputs, ignore: Collection[str], stated: Collection[str]
    ) -> None:
        """`stated` names the options that the reader gave."""
        super().__init__(file, inputs, ignore)
        self._stated, self._title = stated, f"Check of {file.source}"

    def to_json(self) -> Json:
        config, pages = self._file.config, self._inputs.pages
        may_hold = {model: entry.may_hold for model, entry in config.entries.items()}
        keys = ("settled", "failures", "grants", "restarted")
        metrics = {"metrics": {key: getattr(pages, key) for key in keys}} if pages else {}
        return {"capacity": config.capacity, "may_hold": may_hold} | super().to_json() | metrics

    def _blocks(self) -> list[Block]:
        config = self._file.config
        if config.stated_capacity is None:
            terms = " + ".join(str(entry.may_hold) for entry in config.models)
            origin = f"`provider.capacity` is unset, so it is what the entries may hold ({terms})"
        elif "env:" in str(self._file.document["provider"]["capacity"]):
            origin = "`provider.capacity` takes it from the environment"
        else:
            origin = "`provider.capacity` says so"
        rows = [
            (model, entry.may_hold or "any number", f"its {exact(entry.shortest_sla)} hold budget")
            if entry.hold_budget
            else (model, entry.may_hold or "any number", "concurrency" if entry.may_hold else "")
            for model, entry in config.entries.items()
        ]
        return [
            f"vorqd requests a capacity of {config.capacity}: {origin}.",
            Table(("model", "may hold", "set by"), rows, align_left=True),
            *(self._grant() if "reputation" in self._stated else ()),
            "\n".join(self._notes),
            *([] if self.warnings else [Note("good", "No warnings about the config.")]),
            *(each.note() for each in sorted(self._findings, key=lambda each: not each.warns)),
        ]

    def _grant(self) -> list[Block]:
        requested, conditions = self._file.config.capacity, self._inputs.conditions
        reputation, ceiling = conditions.reputation, conditions.ceiling
        standing = {"reputation": reputation, "requested": requested, "ceiling": ceiling}
        grant, full = rules.grant(**standing), max(1, min(requested, ceiling))
        limit = (
            f"ceiling {ceiling}" if "ceiling" in self._stated else "a ceiling that does not bind"
        )
        said = f"At reputation {reputation} and {limit}, the grant is {grant} of {full}."
        said = f"Your ceiling cuts that request to {full}. " * (full < requested) + said
        if grant == full:
            return [said]
        slots = sorted({*range(grant + 1, min(full, grant + MOST_STEPS) + 1), full})
        settles = [rules.settles_to_reach(n, **standing) for n in slots]
        return [said, Table(("grant", *slots), [("after clean settles", *settles)])]
