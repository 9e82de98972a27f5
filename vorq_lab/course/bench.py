"""The sizing workbench: bring a config, describe the backend, and take the advice home."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from vorq_lab.course import bench_inputs
from vorq_lab.course.brought import Brought
from vorq_lab.errors import LabError
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import ForecastOptions, Options, SizeOptions
from vorq_lab.report.markup import render
from vorq_lab.report.page import card
from vorq_lab.sizing import api
from vorq_lab.sizing.forecast_report import ForecastReport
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

    _kind: type = SizeOptions

    def __init__(
        self,
        file: ConfigFile,
        goals: Sequence[Goal["Bench"]],
        at_first: Options,
        **examples: object,
    ) -> None:
        self._brought = Brought(self._kind, file, **examples)
        for name, value in at_first.items():
            self._brought.put(name, value)
        self._result: tuple[type, object, ConfigReport] | None = None  # With its arguments.
        self._shown: object = None
        self._done: float | None = None  # The share of the work that is done, while there is any.
        self._stopping, self._trouble = False, ""
        self._viewer = Viewer()
        self._form = Form(self, [self], goals=goals, below=Bench._below)
        self.widget = self._viewer.under(self._form)

    def __repr__(self) -> str:
        return (
            f"Sizing workbench for {self._file.source}, which requests "
            f"{self._file.config.capacity} slots.\nWithout JupyterLab, use `vorq-lab size`."
        )

    def leaves(self, subject: object) -> Iterator[Control[Any]]:
        yield from bench_inputs.controls(self._brought)
        yield Heading("Then")
        yield from self._buttons(idle=self._done is None)
        if HAS_THREADS:
            yield Button("Stop", lambda _: self._stop(), enabled=self._done is not None)

    def _stop(self) -> None:
        self._stopping = True

    def _buttons(self, *, idle: bool) -> Iterator[Control[Any]]:
        yield Button("Forecast", lambda _: self._start(api.forecast, ForecastOptions), enabled=idle)
        yield Button("Advise", lambda _: self._start(api.size, SizeOptions), enabled=idle)
        yield Button("Download advice", lambda _: self._download(), enabled=self.is_advised())

    @property
    def _file(self) -> ConfigFile:
        assert self._brought.file
        return self._brought.file

    def _arguments(self, kind: type) -> tuple[ConfigFile, dict[str, Any]]:
        return self._file, self._brought.options(kind)

    def _report(self) -> ConfigReport | None:
        if not self._result:
            return None
        kind, arguments, report = self._result
        return report if arguments == self._arguments(kind) else None

    def is_advised(self) -> bool:
        report = self._report()
        return isinstance(report, SizeReport) and report.met

    def foresees(self, sign: Callable[[Forecast], object]) -> object:
        report = self._report()
        return isinstance(report, ForecastReport) and sign(report.forecast)

    def _below(self) -> str:
        """Bring the report up to date, and return what stands between it and the controls."""
        file, options = self._arguments(ForecastOptions)
        wanted = self._report() or (file, options)
        if wanted != self._shown:
            self._shown, self._trouble = wanted, ""
            try:
                report = self._report() or api.check(file, **options)
                parts = [card("info", report.title), *report.drawn()]
                self._viewer.show(parts, getattr(report, "replay", None))
            except LabError as error:
                self._viewer.show([card("bad", "", str(error))])
        return self._trouble if self._done is None else render("progress", self._done)

    def _start(self, work: Callable[..., ConfigReport], kind: type) -> None:
        file, options = self._arguments(kind)

        def progress(done: float) -> None:
            if self._stopping:
                raise _Stopped
            if done >= (self._done or 0) + 0.01:
                self._done = done
                self._form.draw()

        def run() -> None:
            try:
                self._result = kind, (file, options), work(file, progress=progress, **options)
            except _Stopped:
                pass
            except Exception as error:  # On this thread, nothing else would show it.
                self._trouble = card("bad", "That did not work.", str(error))
            self._done = None
            self._form.draw()

        if self._done is not None:
            return
        self._done, self._stopping, self._trouble = 0, False, ""
        self._form.draw()
        if HAS_THREADS:
            Thread(target=run, daemon=True).start()
        else:
            run()

    def _download(self) -> None:
        report, source = self._report(), self._file.source
        if isinstance(report, SizeReport):
            stem = Path(source).stem if "." in source else "example"
            self._form.widget.download(f"{stem}.advised.yaml", report.advised_text())


ADVISED = Goal[Bench]("Get advice that stays within your risk", Bench.is_advised)
GOALS = [
    Goal[Bench](
        "Forecast, and find a kind of day that can collapse your reputation",
        lambda bench: bench.foresees(lambda forecast: forecast.risk.typical),
    ),
    Goal[Bench](
        "Make jobs so slow that the forecast has a penalty on a normal day",
        lambda bench: bench.foresees(lambda forecast: forecast.normal.penalties.high),
    ),
    ADVISED,
]
