"""The sizing workbench: bring a config, describe the backend, and take the advice home."""

from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from typing import Any

import ipywidgets as widgets

from vorq_lab import rules
from vorq_lab.api import sizing as api
from vorq_lab.api.forecast_report import ForecastReport
from vorq_lab.api.preparing import Source
from vorq_lab.api.size_report import SizeReport
from vorq_lab.durations import exact, spoken
from vorq_lab.errors import LabError
from vorq_lab.files import decode
from vorq_lab.sizing.inputs.config_file import ConfigFile
from vorq_lab.views.document import Document
from vorq_lab.views.page import card
from vorq_lab.widgets import knobs
from vorq_lab.widgets.base import ShownAsWidget
from vorq_lab.widgets.file_box import FileBox
from vorq_lab.widgets.panel import Panel
from vorq_lab.widgets.screen import Screen
from vorq_lab.widgets.viewer import Replay, button


def slider(label: str, values: Any, value: Any, show: Callable[[Any], str] = str) -> Any:
    options = [(show(choice), choice) for choice in values]
    return widgets.SelectionSlider(options=options, value=value, description=label)


class _Stopped(Exception):
    pass


class Bench(ShownAsWidget):
    def __init__(self, config: Source) -> None:
        self._file = ConfigFile.of(config)
        self._report: Document | None = None
        self._stop = Event()
        self._worker: Thread | None = None
        self._sliders = {
            "job_time": slider("job time", knobs.JOB_TIME.values, 90, spoken),
            "backend_slots": slider("at a time", (*knobs.COUNTS[:14], 24, 32, 48, 64), 4),
            "reputation": slider("reputation", knobs.REPUTATION.values, 2 * rules.MIN_REPUTATION),
            "ceiling": slider("ceiling", knobs.COUNTS, 20),
            "risk": slider("risk", (0, 0.05, 0.1, 0.25, 0.5), 0.05, "{:.0%}".format),
        }
        for control in self._sliders.values():
            control.continuous_update = False
            control.observe(lambda _: self._check(), "value")
        self._file_box, self._screen = FileBox(self._receive), Screen()
        self._forecast = button("Forecast", lambda: self._start(api.forecast))
        self._advise = button("Advise", lambda: self._start(api.size, risk=self._value("risk")))
        self._halt = button("Stop", self._stop.set)
        self._download = button("Download advice", self._send_advice)
        self._replay = Replay(self._worst)
        self._bar = widgets.FloatProgress(max=1, layout={"width": "90px"})

        def column(heading: str, *children: Any) -> Any:
            title = widgets.HTML(heading).add_class("vq-heading")
            return widgets.VBox([title, *children]).add_class("vq-controls")

        job_time, slots, reputation, ceiling, risk = self._sliders.values()
        settings = [
            column("Your vorqd.yaml, and the risk you accept", self._file_box, risk),
            column("Your backend", job_time, slots),
            column("Your standing", reputation, ceiling),
        ]
        actions = [self._forecast, self._advise, self._download, self._replay.button]
        toolbar = widgets.HBox([*actions, self._halt, self._bar]).add_class("vq-toolbar")
        top = widgets.HBox(settings).add_class("vq-settings")
        frame = widgets.VBox([top, toolbar, self._screen.add_class("vq-report")])
        self._widget = widgets.VBox([frame.add_class("vq-panel"), self._replay.place])
        self._widget.add_class("vq")
        self._check()

    def __repr__(self) -> str:
        return (
            f"Sizing workbench for {self._file.source}, which requests "
            f"{self._file.config.capacity} slots.\nWithout JupyterLab, use `vorq-lab size`."
        )

    def _value(self, name: str) -> Any:
        return self._sliders[name].value

    def _setting(self) -> dict[str, Any]:
        plain = {name: self._value(name) for name in ("backend_slots", "reputation", "ceiling")}
        return plain | {"job_time": exact(self._value("job_time"))}

    def _receive(self, name: str, data: bytes) -> None:
        if self._worker and self._worker.is_alive():
            self._stop.set()
            self._worker.join()
        try:
            self._file = ConfigFile.parse(decode(data, name), name)
        except LabError as error:
            self._show(None, card("bad", str(error), f"Still using {self._file.source}."))
        else:
            self._check()

    def _check(self) -> None:
        self._show(api.check(self._file, **self._setting()))

    def _start(self, work: Callable[..., Document], **more: Any) -> None:
        def progress(done: float) -> None:
            if self._stop.is_set():
                raise _Stopped
            self._bar.value = done

        def run() -> None:
            try:
                self._show(work(self._file, progress=progress, **self._setting(), **more))
            except _Stopped:
                self._check()
            except Exception as error:  # On this thread, nothing else would show it.
                self._show(None, card("bad", "That did not work.", str(error)))

        self._stop.clear()
        self._bar.value = 0
        self._set_busy(True)
        self._worker = Thread(target=run, daemon=True)
        self._worker.start()

    def _set_busy(self, busy: bool) -> None:
        for widget in (self._forecast, self._advise, *self._sliders.values()):
            widget.disabled = busy
        for widget in (self._halt, self._bar):
            widget.layout.visibility = "visible" if busy else "hidden"
        report = None if busy else self._report
        self._download.disabled = not (isinstance(report, SizeReport) and report.met)
        self._replay.button.disabled = not isinstance(report, ForecastReport | SizeReport)

    def _show(self, report: Document | None, notice: str = "") -> None:
        self._report = report
        self._screen.draw([card("info", report._title), *report._drawn()] if report else [notice])
        self._set_busy(False)

    def _worst(self) -> Panel:
        assert isinstance(self._report, ForecastReport | SizeReport)
        return self._report.replay()

    def _send_advice(self) -> None:
        assert isinstance(self._report, SizeReport)
        stem = Path(self._file.source).stem if "." in self._file.source else "vorqd"
        try:
            self._file_box.download(f"{stem}.advised.yaml", self._report._advised_text())
        except LabError as error:
            self._screen.draw([card("bad", str(error)), *self._report._drawn()])
