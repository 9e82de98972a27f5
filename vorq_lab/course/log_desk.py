"""Where a reader brings their own log. It stays in the kernel's memory, and is never saved."""

from collections.abc import Iterator
from typing import Any

from vorq_lab.course.brought import Brought
from vorq_lab.errors import InputError
from vorq_lab.explaining.report import ExplainOptions, ExplainReport, explain
from vorq_lab.scenario.file import dump_scenario
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.controls import Button, Control, Files, Remark
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.viewer import Viewer


class LogDesk(ShownAsWidget, Control[Any]):
    """A report stays on show for as long as the inputs that it was made from."""

    def __init__(self) -> None:
        self._brought = Brought(ExplainOptions)
        self._result: tuple[object, ExplainReport] | None = None  # With its arguments.
        self._viewer = Viewer()
        self._form = Form(self, [self], below=LogDesk._drop_stale_report)
        self.widget = self._viewer.under(self._form)

    def __repr__(self) -> str:
        return "Choose your vorqd.yaml and your log, and press Explain."

    def leaves(self, subject: object) -> Iterator[Control[Any]]:
        brought = self._brought
        yield Files("Choose your vorqd.yaml and your log", lambda _, files: brought.receive(files))
        yield Remark(
            f"Config: {brought.config}. Log: {brought.log or 'none yet'}. Give your reputation "
            "and ceiling as they were at the start of the log."
        )
        yield from brought.controls_of_files()
        yield brought.field("reputation")
        yield brought.field("ceiling")
        yield Button("Explain", lambda _: self._explain())
        yield Button("Download the changed config", lambda _: self._give_config())
        yield Button("Download the night", lambda _: self._give_night())

    def _arguments(self) -> object:
        return self._brought.file, self._brought.log, self._brought.options(ExplainOptions)

    def _drop_stale_report(self) -> str:
        if self._result and self._result[0] != self._arguments():
            self._result = None
            self._viewer.show([])
        return ""

    def _explain(self) -> None:
        file, log = self._brought.file, self._brought.log
        if not (file and log):
            raise InputError(f"Choose your {'log' if file else 'vorqd.yaml'} first.")
        report = explain(file, log, **self._brought.options(ExplainOptions))
        self._result = self._arguments(), report
        replay = report.replay if report.case.replay else None
        self._viewer.show(report.drawn(), replay, report.watch)

    def _give_config(self) -> None:
        self._form.widget.download("vorqd.changed.yaml", self._explained().changed_text())

    def _give_night(self) -> None:
        self._form.widget.download("night.yaml", dump_scenario(self._explained().scenario))

    def _explained(self) -> ExplainReport:
        if self._result is None:
            raise InputError("Press Explain first.")
        return self._result[1]
