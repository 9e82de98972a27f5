"""What `check`, `forecast` and `size` return."""

import os
from collections.abc import Callable
from dataclasses import asdict
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vorq_lab import rules
from vorq_lab.api.report import Report
from vorq_lab.durations import exact, spoken
from vorq_lab.errors import InputError
from vorq_lab.sizing.advisor import Advice
from vorq_lab.sizing.forecast import DAYS, Day, Forecast, Spread
from vorq_lab.sizing.hazards import Hazard
from vorq_lab.sizing.inputs.config_file import ConfigFile
from vorq_lab.sizing.inputs.metrics_pages import MISLEADING
from vorq_lab.sizing.reasons import changes, reason
from vorq_lab.sizing.rewrite import rewrite
from vorq_lab.views.document import Block, Note
from vorq_lab.views.page import Table
from vorq_lab.views.sizing_figures import curve, fans
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.widgets.panel import Panel

Json = dict[str, Any]

MOST_STEPS = 8  # Rows of the table of next slots.
_LEGEND = (
    "Each figure is the typical run, with its range. A collapse is reputation falling to half its "
    "peak, or to the floor. A bad day has one incident of 10 to 30 minutes, or a 2-minute restart."
)


class CheckReport(Report):
    def __init__(
        self,
        file: ConfigFile,
        hazards: list[Hazard],
        notes: list[str],
        reputation: int | None,
        ceiling: int | None,
    ) -> None:
        self._file, self._hazards, self._notes = file, hazards, notes
        self._reputation, self._ceiling = reputation, ceiling
        self._title = f"Check of {file.source}"

    @property
    def warnings(self) -> list[str]:
        return [str(hazard) for hazard in self._hazards]

    def to_json(self) -> Json:
        config = self._file.config
        may_hold = {model: entry.may_hold for model, entry in config.entries.items()}
        return {"capacity": config.capacity, "may_hold": may_hold, "warnings": self.warnings}

    def _blocks(self) -> list[Block]:
        config = self._file.config
        if config.stated_capacity is None:
            terms = " + ".join(str(entry.may_hold) for entry in config.models)
            origin = f"`provider.capacity` is unset, so it is what the entries may hold ({terms})"
        elif "env:" in str(self._file.document["provider"]["capacity"]):
            origin = "`provider.capacity` takes it from the environment"
        else:
            origin = "`provider.capacity` says so"
        rows = [
            (model, entry.may_hold or "any number", f"its {exact(entry.shortest_sla)} hold budget")
            if entry.hold_budget
            else (model, entry.may_hold or "any number", "concurrency" if entry.may_hold else "")
            for model, entry in config.entries.items()
        ]
        warnings: list[Block] = [
            Note("warn", hazard.problem, f"{hazard.cost} {hazard.cure} [{hazard.code}]")
            for hazard in self._hazards
        ]
        return [
            f"vorqd requests a capacity of {config.capacity}: {origin}.",
            Table(("model", "may hold", "set by"), rows, align_left=True),
            *self._grant(),
            *(Note("bad", "", note) for note in self._notes if MISLEADING in note),
            "\n".join(note for note in self._notes if MISLEADING not in note),
            *(warnings or [Note("good", "No warnings about the config.")]),
        ]

    def _grant(self) -> list[Block]:
        if self._reputation is None:
            return []
        requested = self._file.config.capacity
        ceiling = requested if self._ceiling is None else self._ceiling
        standing = {"reputation": self._reputation, "requested": requested, "ceiling": ceiling}
        grant, full = rules.grant(**standing), max(1, min(requested, ceiling))
        limit = "a ceiling that does not bind" if self._ceiling is None else f"ceiling {ceiling}"
        said = f"At reputation {self._reputation} and {limit}, the grant is {grant} of {full}."
        if grant == full:
            return [said]
        slots = sorted({*range(grant + 1, min(full, grant + MOST_STEPS) + 1), full})
        settles = [rules.settles_to_reach(n, **standing) for n in slots]
        return [said, Table(("grant", *slots), [("after clean settles", *settles)])]


class ForecastReport(Report):
    def __init__(self, file: ConfigFile, forecast: Forecast, notes: list[str]) -> None:
        self._forecast, self._notes = forecast, notes
        self._title = f"Forecast for {file.source}"

    def replay(self) -> "Panel":
        """Play the worst seed on the chain, in a live panel."""
        return _replay(self._forecast)

    def to_json(self) -> Json:
        return _forecast_json(self._forecast) | {"notes": self._notes}

    def _blocks(self) -> list[Block]:
        forecast = self._forecast
        rows = [(name, *_cells(day)) for name, day in forecast.days.items()]
        header = ("day", "settled an hour", "full grant after", "late failures", "collapse")
        return [
            _setting(forecast, self._notes),
            Table(header, rows),
            fans({"median seed": forecast}),
            f"{_LEGEND} The worst run: {forecast.worst().name}.",
        ]


class SizeReport(Report):
    def __init__(self, file: ConfigFile, advice: Advice, notes: list[str]) -> None:
        self._file, self._advice, self._notes = file, advice, notes
        self._title = f"Advice for {file.source}"

    @property
    def met(self) -> bool:
        """Whether a config was found that meets the target."""
        return self._advice.met

    def replay(self) -> "Panel":
        """Play the advised config's worst seed on the chain, in a live panel."""
        return _replay(self._advice.advised)

    def write(self, path: str | Path) -> None:
        """Save a copy of the file with the advice in it. Like the original, it holds secrets."""
        text, original = self._advised_text(), self._file.path
        if original and Path(path).exists() and original.samefile(path):
            raise InputError(f"{path}: is the original, which is never changed. Choose another.")
        try:
            private = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            with os.fdopen(private, "w", encoding="utf-8", newline="") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"{path}: cannot be written ({error.strerror}).") from None

    def to_json(self) -> Json:
        advice, config = self._advice, self._advice.advised.config
        models = {
            model: {key: v for key, v in asdict(entry.limits).items() if v not in (None, {})}
            for model, entry in config.entries.items()
        }
        found = {"capacity": config.capacity, "models": models}
        return {
            "met": self.met,
            "risk": advice.risk,
            "recommended": found if self.met else None,
            "safest_found": None if self.met else found,
            "changes": [
                dict(zip(("key", "from", "to", "why"), c, strict=True)) for c in self._why()
            ],
            "current": _forecast_json(advice.current),
            "advised": _forecast_json(advice.advised),
            "curve": [
                {"holds": held, "settled_per_hour": f.days["normal"].per_hour.typical}
                | {"late_failures": f.late_on_a_bad_day, "collapse": f.risk}
                for held, f in advice.curve.items()
            ],
            "cliff": advice.cliff,
            "notes": self._notes,
        }

    def _advised_text(self) -> str:
        if not self.met:
            raise InputError("No config meets the target, so there is no advice to write.")
        return rewrite(self._file, self._advice.advised.config)

    def _why(self) -> list[tuple[str, object, object, str]]:
        advised = self._advice.advised
        return [
            (
                f"{change.model}: " * bool(change.model) + ".".join(change.path),
                change.old,
                change.new,
                reason(change, advised.config, advised.conditions),
            )
            for change in changes(self._file.config, advised.config)
        ]

    def _blocks(self) -> list[Block]:
        advice, why = self._advice, self._why()
        target = (
            f"no late failure on a normal day, and at most a {advice.risk:.0%} chance of a "
            "collapse on any kind of bad day"
        )
        if not self.met:
            verdict = Note(
                "bad",
                "No config that was tried meets the target:",
                f"{target}. The safest is shown. It takes faster jobs, more reputation to start "
                "from, or a higher risk.",
            )
        else:
            title = f"With {counted(len(why), 'change')}," if why else "As it is,"
            verdict = Note("good", f"{title} your config meets the target:", f"{target}.")
        name = "advised" if self.met else "safest"
        pair = {"current": advice.current, name: advice.advised}
        rows = [
            (day if label == "current" else "", label, *_cells(forecast.days[day]))
            for day in DAYS
            for label, forecast in pair.items()
        ]
        rungs = advice.curve.values()
        cliff = f"The cliff: from {advice.cliff} held, the target is missed."
        return [
            verdict,
            *(
                Note("info", f"{key} {_yaml(old)} → {_yaml(new)}.", sentence)
                for key, old, new, sentence in why
            ),
            _setting(advice.advised, self._notes) + " The search used other seeds.",
            Table(("day", "", "settled an hour", "full grant", "late failures", "collapse"), rows),
            fans(pair),
            Table(
                ("most jobs held", *advice.curve),
                [
                    (
                        "settled an hour",
                        *(f"{f.days['normal'].per_hour.typical:.0f}" for f in rungs),
                    ),
                    ("late on a normal day", *(f.days["normal"].late_failures.high for f in rungs)),
                    ("late on a bad day", *(f"{f.late_on_a_bad_day:.0f}" for f in rungs)),
                    ("collapse", *(f"{f.risk:.0%}" for f in rungs)),
                ],
                cliff if advice.cliff else "There is no cliff under your ceiling.",
            ),
            curve(advice),
            _LEGEND,
        ]


def _yaml(value: object) -> str:
    return "unset" if value is None else str(value).replace("'", "")


def _replay(forecast: Forecast) -> "Panel":
    from vorq_lab.widgets.sandbox import replay

    return replay(forecast.worst())


def _setting(forecast: Forecast, notes: list[str]) -> str:
    seeds = len(forecast.days["normal"].outcomes)
    runs = f"On the twin: {counted(seeds, 'seed')} of {spoken(forecast.duration)} for each day."
    return "\n".join([*notes, *forecast.conditions.describe(), runs])


def _cells(day: Day) -> tuple[str, ...]:
    def cell(spread: Spread, show: Callable[[float], str]) -> str:
        typical, low, high = show(spread.typical), show(spread.low), show(spread.high)
        return typical if low == high else f"{typical} ({low}–{high})"

    def wait(seconds: float) -> str:
        return "never" if seconds == inf else f"{seconds / 60:.0f}m"

    digits = 1 if day.per_hour.typical < 20 else 0
    return (
        cell(day.per_hour, lambda rate: f"{rate:.{digits}f}"),
        cell(day.full_grant_after, wait),
        cell(day.late_failures, "{:.0f}".format),
        cell(day.collapse, "{:.0%}".format),
    )


def _forecast_json(forecast: Forecast) -> Json:
    def plain(spread: Spread) -> Json:
        return {key: None if value == inf else value for key, value in asdict(spread).items()}

    return {
        "engine": "twin",
        "duration_s": forecast.duration,
        "seeds": len(forecast.days["normal"].outcomes),
        "days": {
            name: {
                "settled_per_hour": plain(day.per_hour),
                "full_grant_after_s": plain(day.full_grant_after),
                "late_failures": plain(day.late_failures),
                "collapse": plain(day.collapse),
            }
            for name, day in forecast.days.items()
        },
    }
