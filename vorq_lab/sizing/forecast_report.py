"""What `forecast` returns."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from itertools import pairwise
from math import ceil, inf
from typing import TYPE_CHECKING

from vorq_lab import rules
from vorq_lab.advice.bottleneck import bottleneck
from vorq_lab.advice.cures import diagnose
from vorq_lab.durations import DAY, spoken
from vorq_lab.errors import in_terminal, option
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import (
    conditions_played,
    legend,
    relay_assumed,
    release_assumed,
)
from vorq_lab.forecasting.config_report import ConfigReport
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.conditions import AWAY
from vorq_lab.inputs.reading import Inputs
from vorq_lab.report.document import Block, Note, on_one_screen
from vorq_lab.report.page import Table, Tone
from vorq_lab.sizing import tables
from vorq_lab.sizing.drift import Drift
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
        runs = f"Each kind of day was played on {seeds}, for {duration}."
        if forecast.short:
            runs += f" The risk also rests on {counted(len(forecast.short), 'shorter run')}."
        return "\n".join([*self._notes, *conditions_played(forecast.conditions), runs])

    def _for_whom(self) -> str:
        """A newcomer who gives no reputation must not take a veteran's risk for their own."""
        if "reputation" in self._inputs.options:
            return ""
        return (
            f" This is for a provider at reputation {rules.MAX_REPUTATION}: give "
            f"{option('reputation')} for yours."
        )

    def _what_limits(self, whom: str = "you") -> str:
        return f"What limits {whom}: {bottleneck(self.forecast.deployment).words}."

    def _on_one_screen(self, blocks: list[Block], remarks: Sequence[str], rest: str) -> list[Block]:
        more = "--verbose" if in_terminal.get() else "`to_text(verbose=True)`"
        last = f"{relay_assumed(self.forecast.conditions)}\n{more} gives {rest}."
        notes = [*self._notes, *release_assumed(self.forecast.conditions)]
        return on_one_screen(blocks, [*filter(None, remarks), *notes], last)

    def _warnings_in_a_line(self) -> str:
        codes = list(dict.fromkeys(each.code for each in self._diagnostics if each.warns))
        if not codes:
            return ""
        count = counted(len(self.warnings), "warning")
        return f"`vorq-lab check` explains {count}: {joined(codes)}."

    @cached_property
    def _mornings(self) -> list[int]:
        forecast = self.forecast
        if not forecast.conditions.bursts:
            return []
        return taken_each_morning(forecast.deployment, ceil(forecast.duration / DAY) + 2)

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
        self,
        inputs: Inputs,
        forecast: Forecast,
        week: list[Milestone],
        notice: float | None,
        drift: Drift | None,
    ) -> None:
        super().__init__(inputs.file, inputs)
        self._drift = drift
        self.forecast, self._week, self._notice = forecast, week, notice
        self.title = self._titled(f"Forecast for {inputs.file.source}")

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
            "drift": self._drift and self._drift.to_json(),
            "sigterm_notice_s": self._notice,
            "taken_each_morning": self._mornings,
            "notes": self._notes + [f"{note.title} {note.text}" for note in self._alarms()],
        }

    def _brief(self) -> list[Block]:
        alarms = [f"{note.title} {note.text}" for note in self._alarms()]
        remarks = [*alarms, self._about_mornings(), self._warnings_in_a_line(), self._about_away()]
        lead = "\n".join(filter(None, (self._what_limits(), self._about_climb())))
        blocks: list[Block] = [self._verdict(), lead, self._days_table(), *self._drifted()]
        return self._on_one_screen(blocks, remarks, "the definitions, and every table")

    def _blocks(self) -> list[Block]:
        forecast = self.forecast
        said = [
            self._what_limits(),
            self._about_climb(),
            self._about_mornings(),
            self._about_away(),
        ]
        blocks: list[Block] = [
            self._verdict(),
            "\n".join(filter(None, said)),
            *self._alarms(),
            replace(self._days_table(), caption=legend(forecast)),
            *self._drifted(),
            fans({"median seed": forecast}),
        ]
        if self._week:
            blocks.append(tables.first_week(self._week))
        blocks += [tables.worst_runs(forecast), tables.lanes(forecast), *self._warning_notes()]
        return [*blocks, self._warnings_in_a_line(), self._setting()]

    def _drifted(self) -> list[Block]:
        return self._drift.blocks() if self._drift else []

    def _days_table(self) -> Table:
        forecast, unit = self.forecast, tables.RateUnit.of(self.forecast)
        rows = [
            (tables.day_name(day), *tables.day_cells(forecast, day, unit)) for day in forecast.days
        ]
        return Table(("day", *tables.day_header(unit)), rows)

    def _verdict(self) -> Note:
        forecast, unit = self.forecast, tables.RateUnit.of(self.forecast)
        normal = forecast.penalties_on_a_normal_day
        taken = f"up to {counted(normal, 'penalty')}" if normal else "no penalty"
        settles = f"{unit.show(forecast.rate)} jobs {unit.name}"
        title = f"It settles {settles}, and a normal day takes {taken}."
        if not forecast.penalties_on_a_bad_day:
            tone: Tone = "good" if forecast.is_sound else "bad"
            said = "No outage, hang, slowdown, restart or deploy that was tried took one."
            return Note(tone, title, said + self._for_whom())
        day = forecast.days[forecast.worst_day]
        most = counted(round(day.penalties.high), "penalty")
        return Note(
            "warn" if forecast.is_sound and not day.collapse.typical else "bad",
            title,
            f"The worst day, {forecast.worst_day}, takes up to {most}, and reputation collapses in "
            f"{day.collapse.typical:.0%} of its runs.{self._for_whom()}",
        )

    def _about_climb(self) -> str:
        if not self._week:
            return ""
        first, last = self._week[0], self._week[-1]
        when = (
            "not within a week"
            if last.reached_after == inf
            else f"after {spoken(last.reached_after)}"
        )
        return (
            f"At reputation {self.forecast.conditions.reputation} you start with a grant of "
            f"{first.grant}, and have all {last.grant} {when}."
        )

    def _about_away(self) -> str:
        if not self.forecast.days[AWAY].penalties.high:
            return ""
        return (
            "No key prevents the penalties of a coordinator that is away. A restart after it does."
        )

    def _alarms(self) -> list[Note]:
        forecast, notes = self.forecast, []
        if not forecast.rate:
            notes.append(Note("bad", "No job settles.", self._why_none()))
        if forecast.conditions.off:
            notes.append(self._switching_off())
        return [*notes, *tables.alarms(forecast)]

    def _why_none(self) -> str:
        found = diagnose(self.forecast.deployment)
        if cause := next(
            (each for code in _STOP_JOBS for each in found if each.code == code), None
        ):
            return f"{cause.problem} {cause.cure}"
        run = self.forecast.normal.worst
        if failed := run.free_failures + run.penalties:
            return f"Every job that was claimed failed: {failed:,} in one run."
        return "None has finished by the end of a run. Give more demand."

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
