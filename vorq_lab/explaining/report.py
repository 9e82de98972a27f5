"""`explain`, and the report that it returns."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from vorq_lab.advice.rewrite import rewrite
from vorq_lab.daemon.config import Config
from vorq_lab.errors import LabError
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.replay import Replay
from vorq_lab.explaining.replay_words import no_replay, remedy_words, replayed
from vorq_lab.explaining.timeline import (
    evidence,
    evidence_table,
    sentence,
    timeline,
    timeline_table,
)
from vorq_lab.explaining.verdict import basis, cost_table, doubts, verdict_notes
from vorq_lab.files import Json, Readable
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import (
    InProject,
    RelayOptions,
    StandingOptions,
    TimingOptions,
    declared,
)
from vorq_lab.inputs.reading import Inputs, read_inputs
from vorq_lab.logs.fold import read_night
from vorq_lab.logs.timing import time_between_claims
from vorq_lab.outputs import Outputs
from vorq_lab.report.document import Block, Note
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import Scenario
from vorq_lab.stage.report import Report

if TYPE_CHECKING:
    from vorq_lab.stage.widgets.side_by_side import SideBySide


_STANDING = declared(StandingOptions)
_REPUTATION = replace(
    _STANDING["reputation"], help="Your reputation at the start of the log. Inferred if unset."
)


class ExplainOptions(InProject, TimingOptions, RelayOptions, total=False):
    reputation: Annotated[int | None, _REPUTATION]
    ceiling: Annotated[int | None, _STANDING["ceiling"]]


def explain(config: Source, log: Readable, **options: Unpack[ExplainOptions]) -> "ExplainReport":
    """Read a daemon's log, and say what happened, what it cost and what would have prevented it.

    `reputation` and `ceiling` are those at the start of the log. A job time is that of a healthy
    backend. It is used only where the log leaves a doubt.
    """
    inputs = read_inputs(ConfigFile.of(config), ExplainOptions, options)
    night = read_night(log, inputs.file.config, _stated_backends(inputs))
    return ExplainReport(inputs, Case(night, inputs.options, inputs.pages), log)


def _stated_backends(inputs: Inputs) -> dict[str, Backend]:
    """Pages from a bad night do not show a healthy backend, nor does a log give a job's SLA."""
    return {
        name: next(iter(model.backends.values()))
        for name, model in inputs.deployment.models.items()
        if model.is_timed and len(model.backends) == 1 and name not in inputs.timed_by_pages
    }


class ExplainReport(Report):
    watch = "Watch the night"

    def __init__(self, inputs: Inputs, case: Case, log: Readable) -> None:
        self._file, self.case, self.title = inputs.file, case, f"What happened in {log}"
        self._inputs = [*inputs.files, log]
        self._project = inputs.options.get("project")

    @property
    def cause(self) -> str:
        """The cause that cost most, such as `hang`, or else `none`."""
        return self.case.cause

    @property
    def config(self) -> Config | None:
        """The config with the smallest change that helps, or None if no change of it does."""
        remedy = self.case.remedy
        return remedy.scenario.providers[0].config if remedy and remedy.changes else None

    @property
    def scenario(self) -> Scenario:
        """The night, as it is replayed."""
        return self._replay().scenario

    def write(self, path: str | Path, *, force: bool = False) -> None:
        """Save a copy of the file with the change in it. Like the original, it holds secrets."""
        text = self.changed_text()
        Outputs(force, self._inputs, config=path).write("config", text)

    def replay(self) -> "SideBySide":
        """Play the night on the stage, beside the same night with the change."""
        from vorq_lab.stage.widgets.side_by_side import SideBySide

        scenarios = {"The night as it was.": self.scenario}
        remedy = self.case.remedy
        if remedy:
            scenarios[remedy_words(remedy)] = remedy.scenario
        return SideBySide(scenarios)

    def to_json(self) -> Json:
        case = self.case
        night, cost, replay, remedy = case.night, case.cost, case.replay, case.remedy

        def place(line: int, at: float) -> Json:
            return {"line": line, "seconds": round(at - night.first.at, 3) if night.timed else None}

        return {
            "cause": self.cause,
            "settled": cost.settled,
            "free_failures": len(cost.free),
            "late_failures": len(cost.late),
            "lowest_reputation": cost.lowest,
            "reclaimed_while_down": len(cost.vanished),
            "held_at_end": len(cost.held),
            "stranded_at_end": len(cost.still_stranded),
            "between_claims_s": time_between_claims(night),
            "restarts": len(night.restarts),
            "causes": dict(case.inquiry.blame),
            "has_times": night.timed,
            "decided": case.decided,
            "doubts": doubts(case),
            "evidence": [place(q.line, q.at) | {"text": q.text} for q, _ in evidence(case)],
            "timeline": [
                place(m.line, m.at) | {"inferred": not m.read, "text": sentence(m)}
                for m in timeline(case)
            ],
            "replay": replay
            and {
                "whole": replay.whole,
                "faithful": replay.faithful,
                "logged": replay.logged._asdict(),
                "played": replay.played._asdict(),
            },
            "remedy": remedy
            and {
                "changes": [asdict(change) for change in remedy.changes],
                "holds": remedy.lasting,
                "graceful_stop": remedy.graceful,
                "played": remedy.played._asdict(),
            },
        }

    def _blocks(self) -> list[Block]:
        case = self.case
        blocks: list[Block] = list(verdict_notes(case))
        blocks += [Note("warn", "", doubt) for doubt in doubts(case)]
        blocks.append(cost_table(case))
        quotes = evidence(case)
        if quotes:
            blocks.append(evidence_table(case.night, quotes))
        blocks += [timeline_table(case), *replayed(case), basis(case)]
        if self._project:
            blocks.append(f"Options were read from {self._project.source}.")
        return blocks

    def _replay(self) -> Replay:
        if self.case.replay:
            return self.case.replay
        raise LabError(f"The night cannot be replayed: {no_replay(self.case)}")

    def changed_text(self) -> str:
        if self.config:
            return rewrite(self._file, self.config)
        raise LabError("No change of the config was found that would have prevented a penalty.")
