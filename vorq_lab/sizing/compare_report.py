"""What `compare` returns."""

import re
from dataclasses import asdict

from vorq_lab.advice.file_rules import all_findings
from vorq_lab.advice.findings import worsened
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import legend
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import MARKS, Table
from vorq_lab.sizing import tables
from vorq_lab.sizing.comparison import Comparison, Difference
from vorq_lab.sizing.figures import fans
from vorq_lab.sizing.forecast_report import PlayedReport
from vorq_lab.words import joined, printable

_FIGURES = {
    "settled_per_hour": ("settled an hour", ",.1f"),
    "settled_of_burst": ("settled of a burst", ",.0f"),
    "late_failures": ("penalties", ",.1f"),
    "collapse": ("collapse", ".0%"),
}


class CompareReport(PlayedReport):
    def __init__(
        self, old: ConfigFile, new: ConfigFile, inputs: Inputs, comparison: Comparison
    ) -> None:
        super().__init__(new, inputs)
        self._comparison, self.forecast = comparison, comparison.new
        self._findings = worsened(all_findings(old, inputs.conditions, None), self._findings)
        self.title = f"{new.source} against {old.source}"

    @property
    def slower(self) -> bool:
        return self._comparison.slower

    @property
    def riskier(self) -> bool:
        return self._comparison.riskier

    def to_json(self) -> Json:
        comparison = self._comparison
        return {
            "riskier": comparison.riskier,
            "slower": comparison.slower,
            "safer": comparison.safer,
            "faster": comparison.faster,
            "margin": comparison.margin,
            "differences": [asdict(each) for each in comparison.differences],
            "old": tables.forecast_json(comparison.old),
            "new": tables.forecast_json(comparison.new),
        } | super().to_json()

    def to_markdown(self) -> str:
        """Return the report as a comment for a pull request."""
        parts = [f"### {_escaped(self.title)}"]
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
        comparison = self._comparison
        rows = [_row(each) for each in comparison.differences if each.old or each.new]
        blocks: list[Block] = [
            self._verdict(),
            Table(("day", "", "old", "new", "change (90% interval)", ""), rows),
        ]
        if comparison.unserved:
            blocks.append(
                f"The old config settles few jobs of {joined(comparison.unserved)}, if any. So the "
                "penalties that those take on a bad day count only towards a collapse."
            )
        return [
            *blocks,
            *tables.alarms(self.forecast),
            *self._warning_notes(),
            fans({"old": comparison.old, "new": comparison.new}),
            self._setting() + " Both configs played the same seeds.",
            legend(self.forecast),
        ]

    def _verdict(self) -> Note:
        comparison = self._comparison
        faults = [word for word in ("riskier", "slower") if getattr(comparison, word)]
        gains = [word for word in ("safer", "faster") if getattr(comparison, word)]
        margin = f"by more than the margin of {comparison.margin:.0%}."
        if not faults and gains:
            return Note(
                "good",
                f"The new config is {joined(gains)}",
                f"{margin} It is neither riskier nor slower.",
            )
        if not faults:
            return Note("good", "The new config is neither riskier nor slower", margin)
        said = margin
        if gains:
            said += f" It is also {joined(gains)}, where a row says better."
        return Note(
            "bad", f"The new config is {joined(faults)}", f"{said} Weigh the rows that say worse."
        )


def _row(each: Difference) -> tuple[str, ...]:
    name, spec = _FIGURES[each.figure]
    change = each.change
    interval = f"{change.typical:+{spec}} ({change.low:+{spec}} to {change.high:+{spec}})"
    verdict = "worse" if each.worse else "better" if each.better else ""
    return each.day, name, f"{each.old:{spec}}", f"{each.new:{spec}}", interval, verdict


def _escaped(text: object) -> str:
    """Keep a name from a file from becoming a link, a mention or a cell of its own."""
    plain = printable(str(text)).replace("\n", " ").replace("`", "")
    return re.sub(r"(@|://|www\.|#)", "\\1\u200b", re.sub(r"([\\*_\[\]<>|~&$!])", r"\\\1", plain))
