"""The sizing workbench: bring a config, describe the backend, and take the advice home."""

import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from threading import Thread
from typing import Any

from vorq_lab.course.bench_inputs import Inputs
from vorq_lab.errors import LabError
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.report.markup import render
from vorq_lab.report.page import card
from vorq_lab.sizing import api
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.sizing.forecast_report import ForecastReport, PlayedReport
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.controls import Button, Control, Heading
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.viewer import Viewer

HAS_THREADS = sys.platform != "emscripten"  # In a browser, Python has a thread away from the page.


class _Stopped(Exception):
    pass


class Bench(ShownAsWidget, Control[Any]):
    """A result stays on show for as long as the inputs that it was made from."""

    def __init__(self, config: Source) -> None:
        self._inputs = Inputs(ConfigFile.of(config))
        self._result: tuple[object, PlayedReport] | None = None  # With its `_meaning`.
        self._shown: object = None
        self._done: float | None = None  # The share of the work that is done, while there is any.
        self._stopping, self._trouble = False, ""
        self._viewer = Viewer()
        self._form = Form(self, [self], goals=_GOALS, below=Bench._below)
        self._widget = self._viewer.under(self._form)

    def __repr__(self) -> str:
        return (
            f"Sizing workbench for {self._inputs.file.source}, which requests "
            f"{self._inputs.config.capacity} slots.\nWithout JupyterLab, use `vorq-lab size`."
        )

    def leaves(self, subject: object) -> Iterator[Control[Any]]:
        yield from self._inputs.controls()
        idle = self._done is None
        yield Heading("Then")
        yield Button("Forecast", lambda _: self._start(api.forecast), enabled=idle)
        yield Button(
            "Advise", lambda _: self._start(api.size, risk=self._inputs.risk), enabled=idle
        )
        if HAS_THREADS:
            yield Button("Stop", lambda _: setattr(self, "_stopping", True), enabled=not idle)
        yield Button("Download advice", lambda _: self._download(), enabled=self._is_advised())

    def _meaning(self, advice: bool) -> object:
        inputs = self._inputs
        return deepcopy((inputs.file.text, inputs.setting(), inputs.risk if advice else None))

    def _report(self) -> PlayedReport | None:
        meant, report = self._result or (None, None)
        return report if meant == self._meaning(isinstance(report, SizeReport)) else None

    def _is_advised(self) -> bool:
        return isinstance(report := self._report(), SizeReport) and report.met

    def _foresees(self, sign: Callable[[Forecast], object]) -> object:
        return isinstance(report := self._report(), ForecastReport) and sign(report._forecast)

    def _below(self) -> str:
        """Bring the report up to date, and return what stands between it and the controls."""
        wanted = self._report() or self._meaning(False)
        if wanted != self._shown:
            self._shown = wanted
            try:
                report = self._report() or api.check(self._inputs.file, **self._inputs.setting())
                self._viewer.show(
                    [card("info", report._title), *report._drawn()], getattr(report, "replay", None)
                )
            except LabError as error:
                self._viewer.show([card("bad", "", str(error))])
        return self._trouble if self._done is None else render("progress", self._done)

    def _start(self, work: Callable[..., PlayedReport], **more: Any) -> None:
        file, setting, meaning = (
            self._inputs.file,
            deepcopy(self._inputs.setting()),
            self._meaning(bool(more)),
        )

        def progress(done: float) -> None:
            if self._stopping:
                raise _Stopped
            if done >= (self._done or 0) + 0.01:
                self._done = done
                self._form.draw()

        def run() -> None:
            try:
                self._result = meaning, work(file, progress=progress, **setting, **more)
            except _Stopped:
                pass
            except Exception as error:  # On this thread, nothing else would show it.
                self._trouble = card("bad", "That did not work.", str(error))
            self._done = None
            self._form.draw()

        if self._done is None:
            self._done, self._stopping, self._trouble = 0, False, ""
            self._form.draw()
            Thread(target=run, daemon=True).start() if HAS_THREADS else run()

    def _download(self) -> None:
        if isinstance(report := self._report(), SizeReport):
            source = self._inputs.file.source
            stem = Path(source).stem if "." in source else "vorqd"
            self._form._widget.download(f"{stem}.advised.yaml", report._advised_text())


_GOALS = [
    Goal[Bench](
        "Forecast, and find a kind of day that can collapse your reputation",
        lambda bench: bench._foresees(lambda forecast: forecast.risk.typical),
    ),
    Goal[Bench](
        "Make jobs so slow that the forecast has a penalty on a normal day",
        lambda bench: bench._foresees(lambda forecast: forecast.normal.penalties.high),
    ),
    Goal[Bench]("Get advice that stays within your risk", Bench._is_advised),
]
