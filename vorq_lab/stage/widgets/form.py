"""Controls above some HTML, for a subject that is not a run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Generic

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.stage.widgets.base import ShownAsWidget, Widget, script
from vorq_lab.stage.widgets.controls import Control, S, describe, find, reply_to
from vorq_lab.stage.widgets.goals import Checklist, Goal

KEEP_REPLY = object()  # What a control returns if it replies by itself.


class _FormWidget(Widget):
    _esm = script("form.js")


class Form(ShownAsWidget, Generic[S]):
    """`below` returns HTML. What a control returns, or why it refuses, is shown under it.

    `word` puts a refusal in the words of the form's own labels.
    """

    watches = False  # Whether `look` is called now and then, while the form is on the screen.

    def __init__(
        self,
        subject: S,
        controls: Sequence[Control[S]],
        *,
        goals: Sequence[Goal[S]] = (),
        below: Callable[[S], str] = lambda _: "",
        word: Callable[[str], str] = str,
    ) -> None:
        self._word = word
        self._subject, self._controls, self._below = subject, controls, below
        self._goals, self._answered = Checklist(goals), 0
        self._reply: Json = {}
        self._label = self._ticket = ""  # Of the last request.
        self.widget = _FormWidget(self._receive)
        self.draw()

    def __repr__(self) -> str:
        shown = self.widget.state["controls"]
        return "Controls: " + ", ".join(filter(None, (control["label"] for control in shown)))

    def draw(self) -> None:
        self.widget.state = {
            "goals": self._goals.ticked(self._subject),
            "controls": describe(self._controls, self._subject),
            "reply": self._reply,
            "below": self._below(self._subject),
            "answered": self._answered,
            "watches": self.watches,
            "saved": self.saved(),
        }

    def look(self) -> None:
        """Catch up with what has changed elsewhere."""

    def saved(self) -> Json | None:
        """Return all that a web page keeps of this form, if it is not to keep the changes made."""
        return None

    def restore(self, saved: Json) -> None:
        """Take back what `saved` returned on an earlier visit."""

    def is_stopped_by_the_page(self) -> bool:
        """Whether the reader has pressed Stop in a browser, where busy Python hears no request."""
        if not (IN_BROWSER and self._ticket):
            return False
        request = import_module("js").XMLHttpRequest.new()
        request.open("GET", self._ticket, False)
        try:
            request.send()
        except import_module("pyodide.ffi").JsException:
            return True
        return bool(request.status != 200)

    def report(self, action: Callable[[], object]) -> None:
        """Take an action, and draw the form with what it said or with why it was refused."""
        try:
            said = action()
        except LabError as error:
            said = LabError(self._word(str(error)))
        if said is not KEEP_REPLY:
            self._reply = reply_to(self._label, said)
        self.draw()

    def _receive(self, request: Json) -> None:
        self._answered = max(self._answered, request.get("serial", 0))
        if request["do"] == "resume":
            self._resume(request)
        elif request["do"] == "look":
            self.look()
        else:
            self._label, self._ticket = request["label"], request.get("ticket") or ""
            self.report(lambda: self._apply(request))

    def _apply(self, request: Json) -> object:
        control = find(self._controls, self._subject, request["label"])
        return control.apply(self._subject, request.get("value"))

    def _resume(self, earlier: Json) -> None:
        """Make the changes of an earlier visit to a web page again."""
        self._goals.restore(earlier["goals"])
        self._reply = earlier.get("reply") or {}
        if earlier.get("saved"):
            self.restore(earlier["saved"])
        for change in earlier["changes"]:
            with suppress(LabError):
                self._apply(change)
        self.draw()
