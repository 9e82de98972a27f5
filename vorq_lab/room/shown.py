"""What a seat shows in a notebook."""

from vorq_lab.api.report import Report
from vorq_lab.room.board import Json, ranking_table
from vorq_lab.trace.trace import Trace
from vorq_lab.views.document import Block, Note
from vorq_lab.views.history import history
from vorq_lab.views.page import Shown, Tone, card

_TOP = 5


class Message(Shown):
    def __init__(self, title: str, text: str, tone: Tone = "info") -> None:
        self.title, self.text, self._tone = title, text, tone

    def __repr__(self) -> str:
        return f"{self.title} {self.text}"

    def _html(self) -> str:
        return card(self._tone, self.title, self.text)


def handed_in(round_name: str, keys: str, warning: str) -> Message:
    title = f"Handed in for the {round_name} round."
    return Message(title, f"`{keys}` {warning}".strip(), "warn" if warning else "info")


class RoundReport(Report):
    """How one seat did. `trace` is the whole round."""

    def __init__(self, trace: Trace, own: Json, rows: list[Json], source: str) -> None:
        self.trace, self._own, self._rows, self._source = trace, own, rows, source
        self._title = f"Round {own['number']}: {trace.scenario.name}"

    def to_json(self) -> Json:
        return self._own

    def _blocks(self) -> list[Block]:
        own, providers = self._own, len(self.trace.scenario.providers)
        shown = [row for i, row in enumerate(self._rows) if i < _TOP or row["rank"] == own["rank"]]
        return [
            Note("info", f"Round {own['number']}: your rank is {own['rank']} of {providers}."),
            ranking_table(shown),
            Note("warn" if own["penalties"] else "info", "What cost you most?", own["cost"]),
            history(self.trace, own["name"], 220),
            self._source,
        ]
