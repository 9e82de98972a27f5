"""Where a reader brings their own log. It stays in the kernel's memory, and is never saved."""

from collections.abc import Sequence
from typing import Any

from vorq_lab.errors import InputError
from vorq_lab.explaining.report import ExplainReport, explain
from vorq_lab.files import Upload
from vorq_lab.scenario.file import dump_scenario
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.controls import Button, Field, Files, Row
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.viewer import Viewer


class LogDesk(ShownAsWidget):
    def __init__(self) -> None:
        self._config: Upload | None = None
        self._log: Upload | None = None
        self._pages: list[Upload] = []
        self._standing = {"reputation": "", "ceiling": ""}
        self._report: ExplainReport | None = None
        self._viewer = Viewer()
        controls = [
            Files[LogDesk]("Choose your vorqd.yaml and your log", LogDesk._take),
            Row(
                [
                    _field("reputation", "900, at the start of the log"),
                    _field("ceiling", "8"),
                ]
            ),
            Row(
                [
                    Button[LogDesk]("Explain", LogDesk._explain),
                    Button[LogDesk]("Download the changed config", LogDesk._give_config),
                    Button[LogDesk]("Download the night", LogDesk._give_night),
                ]
            ),
        ]
        self._form = Form(self, controls)
        self._widget = self._viewer.under(self._form)

    def __repr__(self) -> str:
        return "Choose your vorqd.yaml and your log, and press Explain."

    def _take(self, files: list[Upload]) -> str:
        for file in files:
            if b"vorqd_jobs_settled_total" in file.data:
                self._pages = [*self._pages, file][-2:]
            elif file.name.lower().endswith((".yaml", ".yml")) or (
                b"models:" in file.data and b"logger" not in file.data
            ):
                self._config = file
            else:
                self._log = file
        named: dict[str, Sequence[Upload | None]] = {
            "Config": [self._config],
            "Log": [self._log],
            "Pages": self._pages,
        }
        return " ".join(
            f"{what}: {', '.join(str(file or 'none yet') for file in given)}."
            for what, given in named.items()
            if given
        )

    def _explain(self) -> None:
        self._report = None
        self._viewer.show([])
        if not (self._config and self._log):
            raise InputError(f"Choose your {'log' if self._config else 'vorqd.yaml'} first.")
        standing: dict[str, Any] = {key: text or None for key, text in self._standing.items()}
        report = self._report = explain(self._config, self._log, metrics=self._pages, **standing)
        self._viewer.show(
            report._drawn(), report.replay if report._case.replay else None, report._watch
        )

    def _give_config(self) -> None:
        self._form._widget.download("vorqd.changed.yaml", self._explained()._changed_text())

    def _give_night(self) -> None:
        self._form._widget.download("night.yaml", dump_scenario(self._explained().scenario))

    def _explained(self) -> ExplainReport:
        if self._report is None:
            raise InputError("Press Explain first.")
        return self._report


def _field(name: str, example: str) -> Field[LogDesk]:
    return Field(
        name,
        example,
        lambda desk: desk._standing[name],
        lambda desk, text: desk._standing.update({name: text}),
    )
