"""What `size` returns."""

from dataclasses import asdict
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.advice.edits import api_keys, as_yaml, edits_between, instruction
from vorq_lab.advice.file_rules import health_paths, repeated_keys, stray_keys
from vorq_lab.advice.findings import findings
from vorq_lab.advice.policies import cut_off, share_cut
from vorq_lab.advice.reasons import reason
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import job_length, spoken
from vorq_lab.errors import InputError, in_terminal
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import legend
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.reading import Inputs
from vorq_lab.outputs import Outputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing import figures, tables, trades
from vorq_lab.sizing.forecast_report import PlayedReport
from vorq_lab.sizing.search import Advice
from vorq_lab.words import counted, percent, sentence


class Change(NamedTuple):
    """An edit, or the tidying of a key that vorqd ignores, as the report gives it."""

    model: str | None
    key: str
    old: object
    new: object
    why: str

    @property
    def name(self) -> str:
        return f"{self.model}: {self.key}" if self.model else self.key

    def note(self) -> Note:
        return Note("info", f"{self.model}: {self}." if self.model else f"{self}.", self.why)

    def __str__(self) -> str:
        if self.old == "set":
            return f"{self.key} deleted"
        return f"{self.key} {as_yaml(self.old)} → {as_yaml(self.new)}"


class SizeReport(PlayedReport):
    def __init__(self, inputs: Inputs, advice: Advice) -> None:
        file, found = inputs.file, advice.found
        super().__init__(file, inputs)
        self._advice, self.forecast = advice, found
        # From here on, the findings are those that the copy would still have.
        self._findings = [*health_paths(file), *findings(found.config, inputs.conditions)]
        self.title = f"{'Advice' if advice.met else 'No advice'} for {file.source}"
        self._survived, self._choices = {}, {}
        if advice.met:
            self._survived = {day: trades.survived(found, day) for day in ("outage", "hang")}
            seeds = range(1, len(advice.current.played) + 1)
            self._choices = trades.long_job_choices(found, seeds)

    @property
    def met(self) -> bool:
        """Whether a config was found that meets the target."""
        return self._advice.met

    def write(self, path: str | Path, *, force: bool = False) -> None:
        """Save a copy of the file with the advice in it. Like the original, it holds secrets."""
        text = self.advised_text()
        Outputs(force, self._inputs.files, config=path).write("config", text)

    def to_json(self) -> Json:
        advice, found = self._advice, self.forecast
        limits = _config_json(found.config)
        changes = [
            {"key": change.name, "from": change.old, "to": change.new, "why": change.why}
            for change in self._changes
        ]
        curve = [
            {
                "holds": held,
                "settled_per_hour": point.normal.per_hour.typical,
                "late_failures": point.penalties_on_a_bad_day,
                "collapse": point.risk.typical,
            }
            for held, point in self._curve.items()
        ]
        trade = [
            {"capacity": each.capacity, "taken": each.taken, "outage_s": each.outage.seconds}
            for each in self._trade
        ]
        choices = {
            name: {"limits": _config_json(each.config)} | tables.forecast_json(each)
            for name, each in self._choices.items()
        }
        return {
            "met": self.met,
            "risk": advice.risk,
            "recommended": limits if self.met else None,
            "safest_found": None if self.met else limits,
            "changes": changes,
            "survives_s": {day: each.seconds for day, each in self._survived.items()},
            "given_up": found.normal.share_given_up(found.config.entries),
            "ceiling_worth_asking": trades.ceiling_worth_asking(found.config, found.conditions),
            "taken_each_morning": self._mornings,
            "long_jobs": choices,
            "trade": trade,
            "current": tables.forecast_json(advice.current),
            "advised": tables.forecast_json(found),
            "curve": curve,
            "cliff": self._cliff,
        } | super().to_json()

    def advised_text(self) -> str:
        from vorq_lab.advice.rewrite import rewrite  # Imported late: few runs write a copy.

        if not self.met:
            raise InputError("No config meets the target, so there is no advice to write.")
        strays = [key.place for key in stray_keys(self._file)]
        return rewrite(self._file, self.forecast.config, strays)

    @cached_property
    def _changes(self) -> list[Change]:
        config, conditions = self.forecast.config, self.forecast.conditions
        changes = [
            Change(edit.model, edit.name, edit.old, edit.new, reason(edit, config, conditions))
            for edit in edits_between(self._file.config, config)
        ]
        for stray in stray_keys(self._file):
            why = "vorqd ignores this key, so it is deleted."
            changes.append(Change(None, stray.name, "set", None, why))
        for key in repeated_keys(self._file):
            why = "This key is written twice. The copy has it once."
            changes.append(Change(None, key.name or f"line {key.last_line}", "twice", "once", why))
        return changes

    @cached_property
    def _curve(self) -> dict[int, Forecast]:
        return trades.ever_more_held(self.forecast)

    @cached_property
    def _trade(self) -> list[trades.Holding]:
        found = self.forecast
        return (
            trades.holding_trade(found.config, found.conditions) if found.conditions.bursts else []
        )

    def _is_safe(self, point: Forecast) -> bool:
        return point.is_sound and point.risk.typical <= self._advice.risk

    @property
    def _cliff(self) -> int | None:
        """The fewest jobs held from which on the curve misses the target."""
        safe = max((held for held, point in self._curve.items() if self._is_safe(point)), default=0)
        return next((held for held in self._curve if held > safe), None)

    @property
    def _pair(self) -> dict[str, Forecast]:
        return {
            "current": self._advice.current,
            "advised" if self.met else "safest": self.forecast,
        }

    def _brief(self) -> list[Block]:
        by_model: dict[str, list[str]] = {}
        for change in self._changes:
            by_model.setdefault(change.model or "", []).append(str(change))
        lines = [
            f"{model}: {', '.join(keys)}" if model else ", ".join(keys)
            for model, keys in by_model.items()
        ]
        more = "--verbose" if in_terminal.get() else "`to_text(verbose=True)`"
        return [
            self._verdict(),
            "\n".join(f"• {line}" for line in lines),
            *self._outcome(),
            "\n".join([*self._notes, f"{more} gives each change's reason, and every table."]),
        ]

    def _blocks(self) -> list[Block]:
        found, pair = self.forecast, self._pair
        rows = [
            (day if label == "current" else "", label, *tables.day_cells(each, each.days[day]))
            for day in found.days
            for label, each in pair.items()
        ]
        return [
            self._verdict(),
            *(change.note() for change in self._changes),
            *self._outcome(),
            *tables.restart_alarms(found),
            Table(("day", "", *tables.DAY_HEADER), rows, legend(found)),
            figures.fans(pair),
            tables.lanes(found),
            *self._what_holding_does(),
            self._setting() + " The search used other seeds.",
        ]

    def _verdict(self) -> Note:
        target = (
            f"no penalty on a normal day, and at most a {self._advice.risk:.0%} chance of a "
            "collapse on any kind of bad day."
        )
        if not self.met:
            return Note(
                "bad",
                "No config that was tried meets the target:",
                f"{target} The safest is shown. To meet it you need faster jobs, fewer errors, "
                "more reputation to start from, shorter incidents or a higher risk.",
            )
        title = f"With {counted(len(self._changes), 'change')}," if self._changes else "As it is,"
        return Note("good", f"{title} your config meets the target:", target)

    def _outcome(self) -> list[Block]:
        shown = self._pair
        for name, choice in self._choices.items():
            if choice is self.forecast:
                del shown["advised"]
                name = f"advised: {name}"
            shown[name] = choice
        if self._advice.bolder and not self._choices:
            shown["bolder"] = self._advice.bolder
        said = [self._about_mornings(), self._about_incidents(), self._about_losses()]
        said += [self._about_others(shown), self._about_ceiling()]
        return [
            tables.in_short(shown),
            "\n".join(filter(None, said)),
            *tables.starving(self.forecast),
            *self._warning_notes(),
        ]

    def _about_incidents(self) -> str:
        if not self.met:
            return ""
        said = []
        for day, (seconds, longest_tried) in self._survived.items():
            article = "an" if day == "outage" else "a"
            if longest_tried:
                said.append(
                    f"{article} {day} of {spoken(seconds)}, the longest tried, takes no penalty"
                )
            elif seconds:
                said.append(f"{article} {day} of up to {spoken(seconds)} takes no penalty")
            else:
                said.append(f"{article} {day} of any length can take a penalty")
        return " ".join(map(sentence, said))

    def _about_losses(self) -> str:
        found, config = self.forecast, self.forecast.config
        share = found.normal.share_given_up(config.entries)
        said = f"On a normal day it gives up {percent(share)} of the jobs that it claims."
        for model, entry in config.entries.items():
            sla = entry.shortest_sla
            cut = share_cut(entry, sla, config, found.conditions)
            if cut >= trades.A_LONG_TAIL:
                longer = job_length(cut_off(entry, sla))
                said += f" It loses every job of {model} that takes over {longer}: {percent(cut)}."
        return said

    def _about_others(self, shown: dict[str, Forecast]) -> str:
        said = []
        for name, other in shown.items():
            if other is not self._advice.current and other is not self.forecast:
                edits = edits_between(self.forecast.config, other.config)
                how = instruction(edits, name_models=len(other.config.entries) > 1)
                said.append(f"For the row '{name}', {how} in the advice.")
        return " ".join(said)

    def _about_ceiling(self) -> str:
        if not self.met:
            return ""
        config, conditions = self.forecast.config, self.forecast.conditions
        if config.capacity < conditions.ceiling:
            return (
                "A higher ceiling would gain you nothing: the advice leaves some of yours unused."
            )
        useful = trades.ceiling_worth_asking(config, conditions)
        at_once = ceil(useful * rules.MAX_REPUTATION / conditions.reputation)
        if at_once <= conditions.ceiling:
            return f"A higher ceiling would gain you nothing: you have all {useful} usable slots."
        if useful <= conditions.ceiling:
            return (
                f"Your ceiling covers the {useful} slots that you can use. To have them all at "
                f"your present reputation, ask curation for a ceiling of {at_once}."
            )
        return f"A ceiling of {useful} is worth asking curation for: you could use that many slots."

    def _what_holding_does(self) -> list[Block]:
        if self._trade:
            return [
                tables.trade(self._trade),
                figures.trade(self._trade, self.forecast.config.capacity),
            ]
        curve = self._curve
        missed = [point for point in curve.values() if not self._is_safe(point)]
        return [
            tables.curve(curve, self._cliff),
            figures.curve(curve, missed, self._cliff, self._pair),
        ]


def _config_json(config: Config) -> Json:
    return {
        "capacity": config.capacity,
        "poll_interval_s": config.poll_interval_s,
        "models": {model: _entry_json(entry) for model, entry in config.entries.items()},
    }


def _entry_json(entry: ModelEntry) -> Json:
    keys = {key: value for key, value in asdict(entry.limits).items() if value not in (None, {})}
    keys |= _api_json(entry.api)
    patches = {sla: _api_json(api) for sla, api in entry.sla_apis.items() if _api_json(api)}
    if patches:
        keys["sla_backends"] = patches
    return keys


def _api_json(api: Api) -> Json:
    return {key: value for key, value in api_keys(api).items() if value is not None}
