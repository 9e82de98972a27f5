"""What `forecast` returns."""

from dataclasses import asdict
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import TYPE_CHECKING

from vorq_lab.durations import DAY, spoken
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import conditions_played, legend
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table, Tone
from vorq_lab.sizing import tables
from vorq_lab.sizing.figures import fans
from vorq_lab.sizing.trades import taken_each_morning
from vorq_lab.sizing.week_one import Milestone
from vorq_lab.words import counted, joined

if TYPE_CHECKING:
    from vorq_lab.stage.widgets.panel import Panel

_STOP_JOBS = ("longer-than-sla", "margin", "short-timeout", "too-many", "quota", "slow-reads")


class PlayedReport(ConfigReport):
    forecast: Forecast

    def replay(self) -> "Panel":
        """Play the worst run again, in a live panel."""
        from vorq_lab.stage.widgets.sandbox import replay

        return replay(self.forecast.worst())

    def _setting(self) -> str:
        forecast = self.forecast
        seeds, duration = counted(len(forecast.played), "seed"), spoken(forecast.duration)
        runs = f"On the twin: {seeds} of {duration} for each day."
        if forecast.short:
            runs += f" The risk also rests on {counted(len(forecast.short), 'shorter run')}."
        return "\n".join([*self._notes, *conditions_played(forecast.conditions), runs])

    @cached_property
    def _mornings(self) -> list[int]:
        forecast = self.forecast
        if not forecast.conditions.bursts:
            return []
        mornings = ceil(forecast.duration / DAY) + 2
        return taken_each_morning(forecast.config, forecast.conditions, mornings)

    def _about_mornings(self) -> str:
        if not self._mornings:
            return ""
        orders, mornings = sum(self.forecast.conditions.bursts.values()), self._mornings
        said = f"Of a burst of {orders:,}, it takes {mornings[0]:,} on the first morning."
        if max(mornings) - min(mornings) > 0.1 * max(mornings):
            said += f" On the next ones it takes {joined([f'{n:,}' for n in mornings[1:]])}."
        falls = any(after < 0.75 * before for before, after in pairwise(mornings))
        if falls and self.forecast.is_sound:
            said += " A day's window slides, so at dawn it still counts most of yesterday's starts."
        return said


class ForecastReport(PlayedReport):
    def __init__(
        self, inputs: Inputs, forecast: Forecast, week: list[Milestone], notice: float | None
    ) -> None:
        super().__init__(inputs.file, inputs)
        self.forecast, self._week, self._notice = forecast, week, notice
        self.title = f"Forecast for {inputs.file.source}"

    def to_json(self) -> Json:
        week = [
            {
                "grant": step.grant,
                "reached_after_s": tables.finite(step.reached_after),
                "reputation": step.reputation,
                "bad_hour": step.bad_hour and asdict(step.bad_hour),
            }
            for step in self._week
        ]
        report = tables.forecast_json(self.forecast) | super().to_json()
        return report | {
            "week_one": week,
            "sigterm_notice_s": self._notice,
            "taken_each_morning": self._mornings,
            "notes": self._notes + [f"{note.title} {note.text}" for note in self._alarms()],
        }

    def _blocks(self) -> list[Block]:
        forecast = self.forecast
        rows = [(name, *tables.day_cells(forecast, day)) for name, day in forecast.days.items()]
        blocks: list[Block] = [
            self._verdict(),
            self._about_mornings(),
            *self._alarms(),
            *self._warning_notes(),
            Table(("day", *tables.DAY_HEADER), rows, legend(forecast)),
            fans({"median seed": forecast}),
            tables.worst_runs(forecast),
            tables.lanes(forecast),
        ]
        if self._week:
            blocks.append(tables.first_week(self._week))
        return [*blocks, self._setting()]

    def _verdict(self) -> Note:
        forecast = self.forecast
        normal = max(day.penalties.high for day in forecast.normal_days.values())
        taken = f"up to {counted(round(normal), 'penalty')}" if normal else "no penalty"
        rate = tables.rate(forecast.normal.per_hour.typical)
        title = f"A normal day settles {rate} jobs an hour, and takes {taken}."
        if not forecast.penalties_on_a_bad_day:
            tone: Tone = "good" if forecast.is_sound else "bad"
            return Note(tone, title, "No bad day that was tried took a penalty.")
        name, day = max(
            forecast.days.items(),
            key=lambda each: (each[1].collapse.typical, each[1].penalties.high),
        )
        most = counted(round(day.penalties.high), "penalty")
        return Note(
            "warn" if forecast.is_sound and not day.collapse.typical else "bad",
            title,
            f"The worst kind of day, {name}, takes up to {most}, and reputation collapses in "
            f"{day.collapse.typical:.0%} of its runs. `vorq-lab size` searches for safer limits.",
        )

    def _alarms(self) -> list[Note]:
        forecast, notes = self.forecast, []
        if not forecast.normal.per_hour.typical:
            notes.append(Note("bad", "No job settles.", self._why_none()))
        if forecast.conditions.off:
            notes.append(self._switching_off())
        return [*notes, *tables.alarms(forecast)]

    def _why_none(self) -> str:
        causes = (each for code in _STOP_JOBS for each in self._findings if each.code == code)
        if cause := next(causes, None):
            return f"{cause.problem} {cause.cure}"
        run = self.forecast.normal.worst
        if failed := run.free_failures + run.penalties:
            return f"Every job that was claimed failed: {failed:,} in one run."
        return "None has finished by the end of a run. Give a longer duration, or more demand."

    def _switching_off(self) -> Note:
        taken = counted(round(self.forecast.normal.penalties.typical), "penalty")
        if self._notice is None:
            return Note(
                "bad",
                "No notice is long enough to switch off without a penalty.",
                f"With none, a run has {taken}. Hold only what you can finish before night.",
            )
        if not self._notice:
            return Note("good", "Switching off needs no notice:", "it adds no penalty.")
        return Note(
            "warn",
            f"Send SIGTERM {spoken(self._notice)} before you switch off.",
            "The nights then add no penalty. The figures here are with no notice, and "
            f"a run then has {taken}.",
        )
