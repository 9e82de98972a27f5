"""What `compare` returns."""

import re
from dataclasses import asdict, astuple

from vorq_lab.advice.cures import worsened
from vorq_lab.advice.review import Review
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
    "settled_of_burst": ("jobs settled of a burst", ",.0f"),
    "late_failures": ("penalties", ",.1f"),
    "collapse": ("chance of a collapse", ".0%"),
}
_HEADER = ("day", "", "old", "new", "change (90% interval)", "")
MOST_ROWS = 13


class CompareReport(PlayedReport):
    def __init__(
        self, old: ConfigFile, new: ConfigFile, inputs: Inputs, comparison: Comparison
    ) -> None:
        super().__init__(new, inputs)
        self._comparison, self.forecast = comparison, comparison.new
        before = Review(old, comparison.old.deployment).diagnostics()
        self._diagnostics = worsened(before, self._diagnostics)
        self.title = self._titled(f"{new.source} against {old.source}")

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
            elif isinstance(block, str) and block:
                parts.append(_escaped(block))
        return "\n\n".join(parts) + "\n"

    def _brief(self) -> list[Block]:
        comparison = self._comparison
        rates = [each for each in comparison.of_work if comparison.new.days[each.day].is_normal]
        risks = [each for each in comparison.of_risk if each.old or each.new]
        first = sorted(risks, key=lambda each: (not each.worse, not each.better))[
            : MOST_ROWS - len(rates)
        ]
        table = self._table([*rates, *(each for each in risks if each in first)])
        alarms = [f"{note.title} {note.text}" for note in tables.alarms(self.forecast)]
        remarks = [self._about_unserved(), *alarms, self._warnings_in_a_line()]
        blocks: list[Block] = [self._verdict(), self._what_limits("the new config"), table]
        return self._on_one_screen(blocks, remarks, "the definitions, and every difference")

    def _blocks(self) -> list[Block]:
        comparison = self._comparison
        return [
            self._verdict(),
            self._what_limits("the new config"),
            self._table([each for each in comparison.differences if each.old or each.new]),
            self._about_unserved(),
            *tables.alarms(self.forecast),
            *self._warning_notes(),
            fans({"old": comparison.old, "new": comparison.new}),
            self._setting() + " Both configs played the same seeds.",
            legend(self.forecast),
        ]

    def _table(self, differences: list[Difference]) -> Table:
        unit = tables.RateUnit.of(self._comparison.old, self._comparison.new)
        return Table(_HEADER, [_row(each, unit) for each in differences])

    def _about_unserved(self) -> str:
        if not self._comparison.unserved:
            return ""
        return (
            f"The old config settles few jobs of {joined(self._comparison.unserved)}, if any. So "
            "the penalties that those take on a bad day count only towards a collapse."
        )

    def _verdict(self) -> Note:
        comparison = self._comparison
        faults = [word for word in ("riskier", "slower") if getattr(comparison, word)]
        gains = [word for word in ("safer", "faster") if getattr(comparison, word)]
        margin = f"by more than the margin of {comparison.margin:.0%}."
        if not faults and gains:
            return Note(
                "good",
                f"The new config is {joined(gains)}",
                f"{margin} It is neither riskier nor slower.{self._for_whom()}",
            )
        if not faults:
            return Note(
                "good", "The new config is neither riskier nor slower", margin + self._for_whom()
            )
        said = margin
        if gains:
            said += f" It is also {joined(gains)}, where a row says better."
        return Note(
            "bad",
            f"The new config is {joined(faults)}",
            f"{said} Weigh the rows that say worse.{self._for_whom()}",
        )


def _row(each: Difference, unit: tables.RateUnit) -> tuple[str, ...]:
    name, spec = _FIGURES.get(each.figure, (f"jobs settled {unit.name}", ",.1f"))
    scale = 1 if each.figure in _FIGURES else unit.hours
    old, new = (f"{scale * value:{spec}}" for value in (each.old, each.new))
    typical, low, high = (f"{scale * value:+{spec}}" for value in astuple(each.change))
    verdict = "worse" if each.worse else "better" if each.better else ""
    return each.day, name, old, new, f"{typical} ({low} to {high})", verdict


def _escaped(text: object) -> str:
    """Keep a name from a file from becoming a link, a mention or a cell of its own."""
    plain = printable(str(text)).replace("\n", " ").replace("`", "")
    return re.sub(r"(@|://|www\.|#)", "\\1\u200b", re.sub(r"([\\*_\[\]<>|~&$!])", r"\\\1", plain))
