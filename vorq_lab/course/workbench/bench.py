"""Runs a command on the desk's project, and shows its report for as long as that project stands."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from vorq_lab.alerting.report import FILES, AlertsReport, alerts
from vorq_lab.bundled import IN_BROWSER, NOTEBOOKS
from vorq_lab.course.workbench.controls import controls, in_its_own_words
from vorq_lab.course.workbench.desk import Desk
from vorq_lab.course.workbench.lesson_forms import take_over
from vorq_lab.errors import InputError, LabError
from vorq_lab.explaining.report import ExplainReport, explain
from vorq_lab.files import Json, Upload
from vorq_lab.forecasting.forecast import Progress
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.project import NAME, Project
from vorq_lab.report.markup import render
from vorq_lab.report.page import card
from vorq_lab.scenario.file import dump_scenario
from vorq_lab.sizing import api
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.stage.report import Report
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.controls import Button, Control, Heading, Varying, reply_to
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.viewer import Viewer

EXAMPLE = "example.yaml"
SAVED_VERSION = 1
LESSON_FORMS_VERSION = 0  # As a page's `takeOverLessonForms` hands them over.

Command = Callable[[Upload, Project, Progress], Report]


def _explain(config: Upload, project: Project, _: Progress) -> Report:
    if "log" not in project.options:
        raise InputError("Add your log first.")
    return explain(config, project.file(project.options["log"]), project=project)


COMMANDS: dict[str, Command] = {
    "Check": lambda config, project, _: api.check(config, project=project),
    "Forecast": lambda config, project, tell: api.forecast(config, progress=tell, project=project),
    "Size": lambda config, project, tell: api.size(config, progress=tell, project=project),
    "Write my alerts": lambda config, project, tell: alerts(config, progress=tell, project=project),
    "Explain": _explain,
}


def start(config: Source | None = None, **options: object) -> "Workbench":
    """Open the workbench on a config and some options, or else on the example."""
    text = ConfigFile.of(config or NOTEBOOKS / "examples/vorqd.yaml").text
    name = "vorqd.yaml" if config else EXAMPLE
    if not config:
        options = {"job_time": "90s", "reputation": 200, "ceiling": 20} | options
    typed = {name: str(value) for name, value in options.items()}
    return Workbench(Desk(Upload(name, text.encode()), typed))


class _Stopped(Exception):
    pass


class _DeskForm(Form[Desk]):
    def saved(self) -> Json:
        desk = self._subject
        return {"version": SAVED_VERSION, "options": dict(desk.options), "models": desk.models}

    def restore(self, saved: Json) -> None:
        desk = self._subject
        if saved["version"] == LESSON_FORMS_VERSION:
            self._reply = reply_to("Add files", take_over(desk, saved["changes"]))
        else:
            desk.options, desk.models = saved["options"], saved["models"]


class Workbench(ShownAsWidget):
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.report: Report | None = None
        self._asked: Project | None = None  # What the report, or the trouble, is about.
        self._done: float | None = None  # The share of the work that is done, while there is any.
        self._stopping, self._trouble = False, ""
        self._viewer = Viewer()
        everything = [Varying(controls), Varying[Desk](lambda _: self._buttons())]
        self.form = _DeskForm(
            desk, everything, below=lambda _: self._below(), word=in_its_own_words
        )
        self.widget = self._viewer.under(self.form)

    def __repr__(self) -> str:
        return f"The workbench, with this project file:\n{self.desk.project().to_yaml().rstrip()}"

    def _buttons(self) -> Iterator[Control[Any]]:
        is_idle = self._done is None
        yield Heading("Then")
        for label, command in COMMANDS.items():
            yield self._starter(label, command, enabled=is_idle)
        yield Button("Stop", lambda _: self._stop(), enabled=not is_idle, role="stop")
        for what, (name, text) in self._downloads().items():
            yield self._giver(f"Download {what}", name, text)

    def _starter(self, label: str, command: Command, *, enabled: bool) -> Control[Any]:
        return Button(label, lambda _: self._start(command), enabled=enabled, role="work")

    def _giver(self, label: str, name: str, text: Callable[[], str]) -> Control[Any]:
        return Button(label, lambda _: self.form.widget.download(name, text()))

    def _downloads(self) -> Mapping[str, tuple[str, Callable[[], str]]]:
        self._drop_what_is_stale()
        report, stem = self.report, Path(self.desk.options.get("config", "")).stem
        files = {"the project file": (NAME, lambda: self.desk.project().to_yaml())}
        if isinstance(report, SizeReport) and report.met:
            files["the advice"] = f"{stem}.advised.yaml", report.advised_text
        if isinstance(report, SizeReport) and report.chosen(bolder=True) != report.chosen():
            bolder = partial(report.advised_text, bolder=True)
            files["the bolder config"] = f"{stem}.bolder.yaml", bolder
        if isinstance(report, AlertsReport):
            files["the rules"] = FILES["rules"], lambda: report.texts["rules"]
            files["the dashboard"] = FILES["dashboard"], lambda: report.texts["dashboard"]
        if isinstance(report, ExplainReport):
            files["the changed config"] = f"{stem}.changed.yaml", report.changed_text
            files["the night"] = "night.yaml", lambda: dump_scenario(report.scenario)
        return files

    def _drop_what_is_stale(self) -> None:
        if self._asked and self._asked != self.desk.project():
            self._stop()
            self._clear()

    def _clear(self) -> None:
        self._asked, self.report, self._trouble = None, None, ""
        self._viewer.show([])

    def _below(self) -> str:
        return self._trouble if self._done is None else render("progress", self._done)

    def _stop(self) -> None:
        self._stopping = True

    def _start(self, command: Command) -> None:
        if self._done is not None:
            return
        config, project = self.desk.ready()
        self._clear()
        self._asked, self._done, self._stopping = project, 0, False
        self.form.draw()
        if IN_BROWSER:  # There, all of Python runs away from the page.
            self._work(command, config, project)
        else:
            Thread(target=self._work, args=(command, config, project), daemon=True).start()

    def _work(self, command: Command, config: Upload, project: Project) -> None:
        try:
            self._show(command(config, project, self._progress))
        except _Stopped:
            self._trouble = card("info", "Stopped.")
        except Exception as error:  # On this thread, nothing else would show it.
            said = str(error) if isinstance(error, LabError) else repr(error)
            self._trouble = card("warn", "", in_its_own_words(said.removeprefix(f"{NAME}: ")))
        if self._asked is not project:  # The settings have changed meanwhile.
            self._clear()
        self._done = None
        self.form.draw()

    def _progress(self, done: float) -> None:
        if self._stopping or self.form.is_stopped_by_the_page():
            raise _Stopped
        if done >= (self._done or 0) + 0.01:
            self._done = done
            self.form.draw()

    def _show(self, report: Report) -> None:
        parts = [card("info", report.title), *report.drawn()]
        worded = [in_its_own_words(part) if isinstance(part, str) else part for part in parts]
        has_no_night = isinstance(report, ExplainReport) and not report.case.replay
        replay = None if has_no_night else getattr(report, "replay", None)
        self._viewer.show(worded, replay, report.watch)
        self.report = report
