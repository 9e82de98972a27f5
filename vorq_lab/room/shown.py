"""What a seat shows in a notebook."""

from vorq_lab.files import Json
from vorq_lab.report.history import history
from vorq_lab.report.page import Shown, Tone, card, paragraph
from vorq_lab.room.board import ranking_table
from vorq_lab.stage.widgets.base import bundle
from vorq_lab.stage.widgets.screen import Screen
from vorq_lab.trace.trace import Trace

_TOP = 5


class Message(Shown):
    def __init__(self, title: str, text: str, tone: Tone = "info") -> None:
        self.title, self.text, self._tone = title, text, tone

    def __repr__(self) -> str:
        return f"{self.title} {self.text}".rstrip()

    def html(self) -> str:
        return card(self._tone, self.title, self.text)


def config_message(title: str, keys: str, warning: str) -> Message:
    return Message(title, f"`{keys}` {warning}".strip(), "warn" if warning else "info")


class RoundReport:
    """How one seat did. `trace` is the whole round."""

    def __init__(self, trace: Trace, own: Json, rows: list[Json], source: str) -> None:
        self.trace, self._own, self._source = trace, own, source
        rank = f"Your rank is {own['rank']} of {len(rows)}."
        tone: Tone = "warn" if own["penalties"] else "info"
        self._parts = (
            Message(f"Round {own['number']}: {trace.scenario.name}.", rank),
            ranking_table([r for i, r in enumerate(rows) if i < _TOP or r["rank"] == own["rank"]]),
            Message("What cost you most?", own["cost"], tone),
        )

    def to_json(self) -> Json:
        return self._own

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._parts), self._source])

    def _repr_mimebundle_(self, **_: object) -> Json:
        screen, figure = Screen(), history(self.trace, self._own["played_as"], 220)
        screen.draw([*(part.html() for part in self._parts), figure, paragraph(self._source)])
        return bundle(screen.add_class("vq").add_class("vq-report"), repr(self))
