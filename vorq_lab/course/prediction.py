"""A guess, answered by an experiment that runs only once the reader has committed to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets

from vorq_lab.errors import LabError
from vorq_lab.views.page import card, prose, styled
from vorq_lab.widgets.shown import ShownAsWidget


@dataclass(frozen=True)
class Finding:
    answer: object
    story: str


class Prediction(ShownAsWidget):
    def __init__(
        self, question: str, choices: Sequence[object], experiment: Callable[[], Finding]
    ) -> None:
        self._question, self._choices, self._experiment = question, choices, experiment
        self._reply = widgets.HTML("<span class='vq-faint'>Pick one. The lab then tries it.</span>")
        self._buttons = [widgets.Button(description=str(choice)) for choice in choices]
        for button in self._buttons:
            button.on_click(self._answer)
        asking = widgets.HTML(styled(f"<b>Your guess.</b> {prose(question)}"))
        row = widgets.HBox(self._buttons, layout={"flex_flow": "row wrap"})
        self._widget = widgets.VBox([asking, row, self._reply])
        self._widget.add_class("vq").add_class("vq-prediction")

    def __repr__(self) -> str:
        return f"{self._question}\nChoose: {' | '.join(map(str, self._choices))}"

    def _answer(self, chosen: Any) -> None:
        self._lock(True)
        self._reply.value = "<span class='vq-faint'>Trying it…</span>"
        try:
            finding = self._experiment()
        except LabError as error:
            self._reply.value = card("bad", "The experiment could not run.", str(error))
            self._lock(False)
            return
        chosen.button_style = "primary"
        if chosen.description == str(finding.answer):
            self._reply.value = card("good", f"Yes: {finding.answer}.", finding.story)
        else:
            verdict = f"You said {chosen.description}. The answer: {finding.answer}."
            self._reply.value = card("warn", verdict, finding.story)

    def _lock(self, locked: bool) -> None:
        for button in self._buttons:
            button.disabled = locked
