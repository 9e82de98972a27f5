"""What `size` returns."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from vorq_lab.advice.changes import api_keys, changes, reason
from vorq_lab.advice.finding_words import Finding, dotted
from vorq_lab.advice.findings import of_limits
from vorq_lab.advice.stray_keys import repeated_keys, stray_keys
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.remarks import say
from vorq_lab.outputs import Outputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing import tables
from vorq_lab.sizing.advisor import Advice
from vorq_lab.sizing.assumptions import legend
from vorq_lab.sizing.days import DAYS
from vorq_lab.sizing.figures import curve, fans
from vorq_lab.sizing.forecast_report import PlayedReport
from vorq_lab.words import counted


class SizeReport(PlayedReport):
    def __init__(self, file: ConfigFile, inputs: Inputs, advice: Advice) -> None:
        super().__init__(file, inputs)
        self._advice, self._forecast = advice, advice.found
        self._strays = [stray.facts["place"] for stray in stray_keys(file.document)]
        # From here on, the findings are those that the copy would still have.
        self._findings = [*map(Finding.of, of_limits(advice.found.config, inputs.conditions))]
        self._title = f"{'Advice' if advice.met else 'No advice'} for {file.source}"

    @property
    def met(self) -> bool:
        """Whether a config was found that meets the target."""
        return self._advice.met

    def write(self, path: str | Path, *, force: bool = False) -> None:
        """Save a copy of the file with the advice in it. Like the original, it holds secrets."""
        text = self._advised_text()
        Outputs(force, self._inputs.files, config=path).write("config", text)

    def to_json(self) -> Json:
        advice, config = self._advice, self._forecast.config
        found = {
            "capacity": config.capacity,
            "poll_interval_s": config.poll_interval_s,
            "models": {model: _keys(entry) for model, entry in config.entries.items()},
        }
        return {
            "met": self.met,
            "risk": advice.risk,
            "recommended": found if self.met else None,
            "safest_found": None if self.met else found,
            "changes": self._changes(),
            "current": tables.forecast_json(advice.current),
            "advised": tables.forecast_json(advice.found),
            "curve": [
                {"holds": held, "settled_per_hour": rung.normal.per_hour.typical}
                | {"late_failures": rung.late_on_a_bad_day, "collapse": rung.risk.typical}
                for held, rung in advice.curve.items()
            ],
            "cliff": advice.cliff,
        } | super().to_json()

    def _advised_text(self) -> str:
        from vorq_lab.advice.rewrite import rewrite  # Imported late: few runs write a copy.

        if not self.met:
            raise InputError("No config meets the target, so there is no advice to write.")
        return rewrite(self._file, self._forecast.config, self._strays)

    def _changes(self) -> list[Json]:
        config, conditions = self._forecast.config, self._forecast.conditions
        found = [
            (
                f"{change.model}: " * bool(change.model)
                + f"sla_backends.{change.sla}." * bool(change.sla)
                + ".".join(change.path),
                *(change.old, change.new, reason(change, config, conditions)),
            )
            for change in changes(self._file.config, config)
        ]
        found += [(dotted(place), "set", None, Remark("why-stray")) for place in self._strays]
        found += [
            (
                each.facts["key"] or f"line {each.facts['last']}",
                "twice",
                "once",
                Remark("why-repeated"),
            )
            for each in repeated_keys(self._file)
        ]
        return [
            {"key": key, "from": old, "to": new, "why": say(why)} for key, old, new, why in found
        ]

    def _blocks(self) -> list[Block]:
        advice = self._advice
        pair = {"current": advice.current, "advised" if self.met else "safest": advice.found}
        rows = [
            (day if label == "current" else "", label, *tables.day_cells(each, each.days[day]))
            for day in DAYS
            for label, each in pair.items()
        ]
        return [
            self._verdict(),
            *(
                Note(
                    "info",
                    f"{each['key']} {_yaml(each['from'])} → {_yaml(each['to'])}.",
                    each["why"],
                )
                for each in self._changes()
            ),
            *tables.alarms(advice.found),
            *(finding.note() for finding in self._findings if finding.warns),
            self._setting() + " The search used other seeds.",
            Table(("day", "", *tables.DAY_HEADER), rows, legend(advice.found)),
            fans(pair),
            tables.models(advice.found),
            self._curve(),
            curve(advice),
        ]

    def _verdict(self) -> Note:
        target = (
            f"no penalty on a normal day, and at most a {self._advice.risk:.0%} chance of a "
            "collapse on any kind of bad day."
        )
        if not self.met:
            return Note(
                "bad",
                "No config that was tried meets the target:",
                f"{target} The safest is shown. It takes faster jobs, more reputation to start "
                "from, shorter incidents or a higher risk.",
            )
        edits = len(self._changes())
        title = f"With {counted(edits, 'change')}," if edits else "As it is,"
        return Note("good", f"{title} your config meets the target:", target)

    def _curve(self) -> Table:
        rungs, cliff = self._advice.curve, self._advice.cliff
        figures: dict[str, Any] = {
            "settled an hour": lambda rung: tables.rate(rung.normal.per_hour.typical),
            "penalties on a normal day": lambda rung: rung.normal.late_failures.high,
            "penalties on a bad day": lambda rung: f"{rung.late_on_a_bad_day:.0f}",
            "collapse": lambda rung: f"{rung.risk.typical:.0%}",
        }
        return Table(
            ("if you held up to", *rungs),
            [(name, *map(figure, rungs.values())) for name, figure in figures.items()],
            "What if you claimed more jobs than you can run? Each column has a hold budget, starts "
            "at reputation 1000, and differs from the others in `capacity` alone.\n"
            + (
                f"The cliff is at {cliff} jobs held. From there on, the target is missed."
                if cliff
                else f"There is no cliff between {min(rungs)} and {max(rungs)} held, which is all "
                "that was tried."
            ),
        )


def _keys(entry: ModelEntry) -> Json:
    keys = {key: value for key, value in asdict(entry.limits).items() if value not in (None, {})}
    patches = {window: own for window, api in entry.sla_apis.items() if (own := _api_keys(api))}
    return keys | _api_keys(entry.api) | ({"sla_backends": patches} if patches else {})


def _api_keys(api: Api) -> Json:
    return {".".join(path): value for path, value in api_keys(api).items() if value is not None}


def _yaml(value: object) -> str:
    return (
        "unset"
        if value is None
        else f"{value:g}"
        if isinstance(value, float)
        else str(value).replace("'", "")
    )
