"""What `forecast` returns."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from vorq_lab.durations import spoken
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing import tables
from vorq_lab.sizing.assumptions import conditions_played, legend
from vorq_lab.sizing.check_report import ConfigReport
from vorq_lab.sizing.figures import fans
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.sizing.week_one import Step
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.stage.widgets.panel import Panel

_STOP_JOBS = ("longer-than-sla", "margin", "short-timeout", "too-many", "quota", "slow-reads")


class PlayedReport(ConfigReport):
    _forecast: Forecast

    def replay(self) -> "Panel":
        """Play the worst run again, in a live panel."""
        from vorq_lab.stage.widgets.sandbox import replay

        return replay(self._forecast.worst())

    def _setting(self) -> str:
        forecast = self._forecast
        seeds, duration = counted(len(forecast.played), "seed"), spoken(forecast.duration)
        runs = f"On the twin: {seeds} of {duration} for each day."
        return "\n".join([*self._notes, *conditions_played(forecast.conditions), runs])


class ForecastReport(PlayedReport):
    def __init__(
        self,
        file: ConfigFile,
        inputs: Inputs,
        forecast: Forecast,
        week: list[Step],
        notice: float | None,
    ) -> None:
        super().__init__(file, inputs)
        self._forecast, self._week, self._notice = forecast, week, notice
        self._title = f"Forecast for {file.source}"

    def to_json(self) -> Json:
        week = [
            tables.finite({"grant": step.grant, "reached_after_s": step.reached_after})
            | {"reputation": step.reputation, "bad_hour": step.bad_hour and asdict(step.bad_hour)}
            for step in self._week
        ]
        said = [f"{note.title} {note.text}" for note in self._alarms()]
        extra = {"week_one": week, "sigterm_notice_s": self._notice, "notes": self._notes + said}
        return tables.forecast_json(self._forecast) | super().to_json() | extra

    def _blocks(self) -> list[Block]:
        forecast = self._forecast
        rows = [(name, *tables.day_cells(forecast, day)) for name, day in forecast.days.items()]
        return [
            self._setting(),
            Table(("day", *tables.DAY_HEADER), rows, legend(forecast)),
            *self._alarms(),
            fans({"median seed": forecast}),
            tables.worst_runs(forecast),
            tables.models(forecast),
            *([tables.first_week(self._week)] if self._week else []),
            *(finding.note() for finding in self._findings if finding.warns),
        ]

    def _alarms(self) -> list[Note]:
        forecast = self._forecast
        notes = (
            []
            if forecast.normal.per_hour.typical
            else [Note("bad", "No job settles.", self._why_none())]
        )
        if forecast.conditions.off:
            notes.append(self._switching_off())
        return [*notes, *tables.alarms(forecast)]

    def _why_none(self) -> str:
        causes = (each for code in _STOP_JOBS for each in self._findings if each.code == code)
        if cause := next(causes, None):
            return f"{cause.problem} {cause.cure}"
        run = self._forecast.normal.worst
        if failed := run.free_failures + run.late_failures:
            return f"Every job that was claimed failed: {failed:,} in one run."
        return "None has finished by the end of a run. Give a longer duration, or more demand."

    def _switching_off(self) -> Note:
        late = f"{self._forecast.normal.late_failures.typical:.0f}"
        if self._notice is None:
            return Note(
                "bad",
                "No notice is long enough to switch off without a penalty.",
                f"With none, a run has {late}. Hold no more jobs than you can finish before night.",
            )
        if not self._notice:
            return Note("good", "Switching off needs no notice:", "it adds no penalty.")
        return Note(
            "warn",
            f"Send SIGTERM {spoken(self._notice)} before you switch off.",
            "The nights then add no penalty. The figures here are with no notice, and "
            f"a run then has {late}.",
        )
