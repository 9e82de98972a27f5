"""What `compare` returns."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from vorq_lab.advice.findings import findings
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import MARKS, Table
from vorq_lab.sizing import tables
from vorq_lab.sizing.assumptions import legend
from vorq_lab.sizing.comparison import Difference, differences
from vorq_lab.sizing.figures import fans
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.sizing.forecast_report import PlayedReport
from vorq_lab.words import printable

_FIGURES = {
    "settled_per_hour": ("settled an hour", ",.1f"),
    "late_failures": ("penalties", ",.1f"),
    "collapse": ("collapse", ".0%"),
}


class CompareReport(PlayedReport):
    def __init__(
        self, files: Sequence[ConfigFile], inputs: Inputs, pair: Sequence[Forecast], margin: float
    ) -> None:
        old, new = files
        super().__init__(new, inputs)
        self._old, self._forecast = pair
        self._margin, self._differences = (
            margin,
            [*differences(self._old, self._forecast, margin=margin)],
        )
        before = {
            (each.kind, each.facts.get("model")) for each in findings(old, inputs.conditions, None)
        }
        self._findings = [each for each in self._findings if (each.code, each.model) not in before]
        self._title = f"{new.source} against {old.source}"

    @property
    def slower(self) -> bool:
        return any(each.worse and each.figure == "settled_per_hour" for each in self._differences)

    @property
    def riskier(self) -> bool:
        return any(each.worse and each.figure != "settled_per_hour" for each in self._differences)

    def to_json(self) -> Json:
        return {
            "riskier": self.riskier,
            "slower": self.slower,
            "margin": self._margin,
            "differences": [asdict(each) for each in self._differences],
            "old": tables.forecast_json(self._old),
            "new": tables.forecast_json(self._forecast),
        } | super().to_json()

    def to_markdown(self) -> str:
        """Return the report as a comment for a pull request."""
        parts = [f"### {_escaped(self._title)}"]
        for block in self._blocks():
            if isinstance(block, Note):
                parts.append(
                    f"{MARKS[block.tone]} **{_escaped(block.title)}** {_escaped(block.text)}"
                )
            elif isinstance(block, Table):
                header, *rows = ([*map(_escaped, row)] for row in (block.header, *block.rows))
                lines = (header, ["---"] * len(header), *rows)
                parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
            elif isinstance(block, str):
                parts.append(_escaped(block))
        return "\n\n".join(parts) + "\n"

    def _blocks(self) -> list[Block]:
        faults = [word for word in ("riskier", "slower") if getattr(self, word)]
        margin = f"by more than the margin of {self._margin:.0%}."
        shown = [each for each in self._differences if each.old or each.new]
        return [
            Note("bad", f"The new config is {' and '.join(faults)}", margin)
            if faults
            else Note("good", "The new config is neither riskier nor slower", margin),
            Table(("day", "", "old", "new", "change (90% interval)", ""), [*map(_row, shown)]),
            *tables.alarms(self._forecast),
            *(each.note() for each in self._findings if each.warns),
            fans({"old": self._old, "new": self._forecast}),
            self._setting() + " Both configs played the same seeds.",
            legend(self._forecast),
        ]


def _row(each: Difference) -> tuple[str, ...]:
    name, spec = _FIGURES[each.figure]
    change = (
        f"{each.change.typical:+{spec}} ({each.change.low:+{spec}} to {each.change.high:+{spec}})"
    )
    return each.day, name, f"{each.old:{spec}}", f"{each.new:{spec}}", change, "worse" * each.worse


def _escaped(text: object) -> str:
    """Keep a name from a file from becoming a link, a mention or a cell of its own."""
    plain = printable(str(text)).replace("\n", " ").replace("`", "")
    return re.sub(r"(@|://|www\.|#)", "\\1\u200b", re.sub(r"([\\*_\[\]<>|~&$!])", r"\\\1", plain))
