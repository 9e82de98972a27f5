"""Controls around some HTML, for a subject that is not a run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic

from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.report.page import card
from vorq_lab.stage.widgets.base import ShownAsWidget, Widget, script
from vorq_lab.stage.widgets.controls import Control, S, describe, find
from vorq_lab.stage.widgets.goals import Checklist, Goal

KEEP_NOTICE = object()  # What a control returns if it reports by itself.


class _FormWidget(Widget):
    _esm = script("form.js")


class Form(ShownAsWidget, Generic[S]):
    """`above` and `below` return HTML. A control that returns a sentence has it confirmed."""

    def __init__(
        self,
        subject: S,
        controls: Sequence[Control[S]],
        *,
        goals: Sequence[Goal[S]] = (),
        above: Callable[[S], str] = lambda _: "",
        below: Callable[[S], str] = lambda _: "",
    ) -> None:
        self._subject, self._controls, self._above, self._below = subject, controls, above, below
        self._goals, self._notice, self._answered = Checklist(goals), "", 0
        self.widget = _FormWidget(self._receive)
        self.draw()

    def draw(self) -> None:
        self.widget.state = {
            "above": self._above(self._subject),
            "goals": self._goals.ticked(self._subject),
            "controls": describe(self._controls, self._subject),
            "notice": self._notice,
            "below": self._below(self._subject),
            "answered": self._answered,
        }

    def _receive(self, request: Json) -> None:
        self._answered = max(self._answered, request.get("serial", 0))
        if request["do"] == "resume":
            self._resume(request)
        else:
            self._report(lambda: self._apply(request))

    def _apply(self, request: Json) -> object:
        control = find(self._controls, self._subject, request["label"])
        return control.apply(self._subject, request.get("value"))

    def _resume(self, earlier: Json) -> None:
        """Make the changes of an earlier visit to a web page again."""
        self._goals.restore(earlier["goals"])
        for change in earlier["changes"]:
            with suppress(LabError):
                self._apply(change)
        self.draw()

    def _report(self, action: Callable[[], object]) -> None:
        """Take an action, and draw the form with what it said or with why it was refused."""
        try:
            said = action()
            if said is not KEEP_NOTICE:
                self._notice = card("good", "", said) if isinstance(said, str) else ""
        except LabError as error:
            self._notice = card("warn", "", str(error))
        self.draw()
