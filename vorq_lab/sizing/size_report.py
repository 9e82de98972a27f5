"""What `size` returns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from vorq_lab.advice.cures import diagnose, warnings_of, worsened
from vorq_lab.advice.edits import edits_between, instruction
from vorq_lab.advice.file_rules import health_paths, stray_keys
from vorq_lab.advice.moves import A_LONG_TAIL
from vorq_lab.advice.policies import cut_off, share_cut
from vorq_lab.advice.ranking import caveat
from vorq_lab.advice.rewrite import rewrite
from vorq_lab.daemon.config import Config
from vorq_lab.durations import job_length, spoken
from vorq_lab.errors import InputError, in_terminal
from vorq_lab.files import Json
from vorq_lab.forecasting.assumptions import legend
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.forecasting.preparing import DEFAULT_SEEDS
from vorq_lab.inputs.reading import Inputs
from vorq_lab.outputs import Outputs
from vorq_lab.report.document import Block, Note
from vorq_lab.report.page import Table
from vorq_lab.sizing import climb, figures, tables, trades
from vorq_lab.sizing.changes import changes_to, config_json, in_a_few_lines
from vorq_lab.sizing.forecast_report import PlayedReport
from vorq_lab.sizing.proving import Prover
from vorq_lab.sizing.search import Advice
from vorq_lab.words import counted, joined, percent, sentence


class SizeReport(PlayedReport):
    def __init__(self, inputs: Inputs, advice: Advice, prover: Prover) -> None:
        file, found = inputs.file, advice.found
        super().__init__(file, inputs)
        self._advice, self.forecast, self._risk = advice, found, prover.risk
        # These are the ones that the copy would still have. What was played has outranked them.
        kept = (replace(each, cure="") for each in diagnose(found.deployment))
        self._diagnostics = [*health_paths(file), *kept]
        self.title = self._titled(f"{'Advice' if advice.met else 'No advice'} for {file.source}")
        self._changes = changes_to(file, found.deployment)
        self._survived, self._choices, self._raises, self._ceiling = {}, {}, [], None
        if advice.met:
            self._survived = {day: trades.survived(found, day) for day in ("outage", "hang")}
            self._choices = trades.long_job_choices(
                found, range(1, advice.current.seeds + 1)[:DEFAULT_SEEDS]
            )
            self._raises = climb.later_requests(found.deployment, prover)
            self._ceiling = climb.ceiling_for_all_at_once(found.deployment, prover)

    @property
    def met(self) -> bool:
        """Whether a config was found that meets the target."""
        return self._advice.met

    def write(self, path: str | Path, *, force: bool = False, bolder: bool = False) -> None:
        """Save a copy of the file with the advice in it. Like the original, it holds secrets."""
        text = self.advised_text(bolder=bolder)
        Outputs(force, self._inputs.files, config=path).write("config", text)

    def to_json(self) -> Json:
        advice, found = self._advice, self.forecast
        limits = config_json(found.config)
        changes = [
            {"key": change.name, "from": change.old, "to": change.new, "why": change.why}
            for change in self._changes
        ]
        curve = [
            {
                "holds": held,
                "settled_per_hour": point.rate,
                "late_failures": point.penalties_on_a_bad_day,
                "collapse": point.risk.typical,
            }
            for held, point in self._curve.items()
        ]
        trade = [
            {"capacity": each.capacity, "taken": each.taken, "outage_s": each.outage.seconds}
            for each in self._trade
        ]
        choices = {name: _choice_json(each) for name, each in self._choices.items()}
        return {
            "met": self.met,
            "risk": self._risk,
            "recommended": limits if self.met else None,
            "safest_found": None if self.met else limits,
            "changes": changes,
            "survives_s": {day: each.seconds for day, each in self._survived.items()},
            "given_up": found.normal.share_given_up(found.config.entries),
            "ceiling_worth_asking": climb.usable_slots(found.deployment),
            "later": [step._asdict() for step in self._raises],
            "bolder": advice.bolder and _choice_json(advice.bolder),
            "taken_each_morning": self._mornings,
            "long_jobs": choices,
            "trade": trade,
            "current": tables.forecast_json(advice.current),
            "advised": tables.forecast_json(found),
            "curve": curve,
            "cliff": self._cliff,
        } | super().to_json()

    def chosen(self, *, bolder: bool = False) -> Config | None:
        """Return the advice. With `bolder`, return the config of that row if there is one."""
        return self._advice.chosen(bolder=bolder)

    def advised_text(self, *, bolder: bool = False) -> str:
        config = self.chosen(bolder=bolder)
        if not config:
            raise InputError("No config meets the target, so there is no advice to write.")
        return rewrite(self._file, config, [key.place for key in stray_keys(self._file)])

    @cached_property
    def _curve(self) -> dict[int, Forecast]:
        return trades.holding_curve(self.forecast)

    @cached_property
    def _trade(self) -> list[trades.Holding]:
        found = self.forecast
        return trades.holding_trade(found.deployment) if found.conditions.bursts else []

    def _is_safe(self, point: Forecast) -> bool:
        return point.is_sound and point.risk.typical <= self._risk

    @property
    def _cliff(self) -> int | None:
        """The fewest jobs held from which on the curve misses the target."""
        safe = max((held for held, point in self._curve.items() if self._is_safe(point)), default=0)
        return next((held for held in self._curve if held > safe), None)

    @property
    def _pair(self) -> dict[str, Forecast]:
        pair = {"current": self._advice.current}
        if self.met or not self._advice.bolder:
            pair["advised" if self.met else "safest"] = self.forecast
        return pair

    def _brief(self) -> list[Block]:
        changes = in_a_few_lines(self._changes)
        alarms = [*tables.starving(self.forecast), *self._warning_notes()]
        remarks = [*(f"{note.title} {note.text}" for note in alarms), *self._outcome()]
        blocks: list[Block] = [self._verdict(), changes, self._table]
        return self._on_one_screen(blocks, remarks, "each change's reason, and every table")

    def _blocks(self) -> list[Block]:
        found, pair = self.forecast, self._pair
        unit = tables.RateUnit.of(*pair.values())
        rows = [
            (day if label == "current" else "", label, *tables.day_cells(each, day, unit))
            for day in found.days
            for label, each in pair.items()
        ]
        return [
            self._verdict(),
            *(change.note() for change in self._changes),
            self._table,
            "\n".join(filter(None, self._outcome())),
            *tables.alarms(found),
            *self._warning_notes(),
            Table(("day", "", *tables.day_header(unit)), rows, legend(found)),
            figures.fans(pair),
            tables.lanes(found),
            *self._what_holding_does(),
            self._setting() + " The search used other seeds.",
        ]

    def _verdict(self) -> Note:
        target = (
            f"no penalty on a normal day, and at most a {self._risk:.0%} chance of a "
            "collapse on any kind of bad day."
        )
        if not self.met and self._advice.bolder:
            return Note(
                "bad",
                "Only a config that is riskier than yours on some bad day meets the target:",
                f"{target} It is the row 'bolder'." + self._for_whom(),
            )
        if not self.met:
            return Note(
                "bad",
                "No config that was tried meets the target:",
                f"{target} The safest is shown. To meet it you need faster jobs, fewer errors, "
                "more reputation to start from, shorter incidents or a higher risk."
                + self._for_whom(),
            )
        title = f"With {counted(len(self._changes), 'change')}," if self._changes else "As it is,"
        return Note("good", f"{title} your config meets the target:", target + self._for_whom())

    @cached_property
    def _shown(self) -> dict[str, Forecast]:
        shown, bolder = self._pair, self._advice.bolder
        for name, choice in self._choices.items():
            if choice is self.forecast:
                shown[f"advised: {name}"] = shown.pop("advised")
            elif not (bolder and choice.config == bolder.config):
                shown[name] = choice
        return shown | {"bolder": bolder} if bolder else shown

    @property
    def _table(self) -> Table:
        """The rate of all models together would hide that the bolder row gives some of them up."""
        table, bolder = tables.in_short(self._shown), self._advice.bolder
        if not bolder:
            return table

        def rate(forecast: Forecast, model: str) -> float:
            return forecast.per_hour(forecast.working_day, [model]).typical

        models = bolder.config.entries
        less = [name for name in models if rate(bolder, name) < rate(self.forecast, name) / 2]
        if not less:
            return table
        said = f"The row 'bolder' settles under half as many jobs of {joined(less)}."
        return replace(table, caption=said)

    def _outcome(self) -> list[str]:
        """The most needed come first, since a screen may not have room for all."""
        return [
            self._what_limits(),
            *self._about_others(),
            self._about_climb(),
            self._about_mornings(),
            self._about_incidents(),
            self._about_losses(),
            self._about_ceiling(),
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
        said = []
        for name, model in self.forecast.deployment.models.items():
            sla = model.entry.shortest_sla
            cut = share_cut(model, sla)
            if cut >= A_LONG_TAIL:
                longer = job_length(cut_off(model.entry, sla))
                loses = f"It loses every job of {name} that takes over {longer}"
                said.append(f"{loses}: {percent(cut)} at full load.")
        return " ".join(said)

    def _about_others(self) -> Iterator[str]:
        advised = self.forecast
        for name, other in self._shown.items():
            if other is self._advice.current or other is advised:
                continue
            edits = edits_between(advised.config, other.config)
            how = instruction(edits, name_models=len(other.config.entries) > 1) if edits else ""
            base = "the advice" if self.met else "your config"
            said = f"For the row '{name}', {how} in {base}."
            if other is self._advice.bolder:
                flag = "--bolder" if in_terminal.get() else "`write(path, bolder=True)`"
                brought = worsened(warnings_of(advised.deployment), warnings_of(other.deployment))
                said += f" {flag} writes that.{caveat(brought)}"
            yield said

    def _about_climb(self) -> str:
        advised = self.forecast.deployment
        reputation = advised.conditions.reputation
        now = min(advised.held, advised.grant_at(reputation))
        if not self.met or (now == advised.held and not self._raises):
            return ""
        said = f"At reputation {reputation} it has {counted(now, 'slot')}"
        if not self._raises:
            return f"{said}, and at 1000 it has {advised.held}. Nothing needs to change on the way."
        steps = [
            f"to {step.capacity} at {step.reputation} ({counted(step.slots, 'slot')})"
            for step in self._raises
        ]
        return f"{said}. As reputation grows, you can raise `capacity` {joined(steps)}."

    def _about_ceiling(self) -> str:
        if not self.met:
            return ""
        advised = self.forecast.deployment
        ceiling, useful = advised.conditions.ceiling, climb.usable_slots(advised)
        if advised.capacity < ceiling:
            return (
                "A higher ceiling would gain you nothing: the advice leaves some of yours unused."
            )
        if useful > ceiling:
            return (
                f"A ceiling of {useful} is worth asking curation for. To use it, `capacity` must "
                f"be {useful} too: run `size` again with that ceiling."
            )
        if self._ceiling:
            return (
                f"To have all {advised.held} slots now, ask curation for a ceiling of "
                f"{self._ceiling}, and then set `capacity` to {self._ceiling}."
            )
        return "A higher ceiling would gain you nothing in the long run."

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


def _choice_json(choice: Forecast) -> Json:
    return {"limits": config_json(choice.config)} | tables.forecast_json(choice)
