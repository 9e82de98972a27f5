"""A night played again, as it was and with the change that would have helped."""

from collections.abc import Iterator
from typing import Any

from vorq_lab.advice.edits import instruction
from vorq_lab.advice.ranking import caveat
from vorq_lab.durations import spoken
from vorq_lab.errors import option
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.rebuilding import UNKNOWN_JOB_TIME
from vorq_lab.explaining.remedy import Remedy, troubles_of
from vorq_lab.explaining.replay import Replay, reputations_in
from vorq_lab.explaining.timeline import when
from vorq_lab.forecasting.assumptions import relay_assumed
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.logs.timing import time_between_claims
from vorq_lab.report.document import Block, Note
from vorq_lab.report.history import reputation_axis, time_axis
from vorq_lab.report.page import Table
from vorq_lab.report.theme import COLOURS, Figure, layout
from vorq_lab.words import counted, joined, sentence

MOST_POINTS = 600


def remedy_words(remedy: Remedy) -> str:
    several = len(remedy.scenario.providers[0].config.entries) > 1
    steps = []
    if remedy.graceful:
        steps.append("after SIGTERM, let the daemon finish its jobs before it is killed")
    if remedy.changes:
        steps.append(instruction(remedy.changes, name_models=several))
    return sentence(", and ".join(steps))


def replayed(case: Case) -> Iterator[Block]:
    replay, remedy = case.replay, case.remedy
    if not replay:
        yield f"The night cannot be replayed: {no_replay(case)}"
        return
    rows = [("the log", *replay.logged), ("replayed", *replay.played)]
    if remedy:
        rows.append(("with the change", *remedy.played))
        yield _remedy(remedy, replay.played.late_failures)
    elif not replay.faithful:
        yield Note("warn", "The replay differs too much from the log", "to judge a change by it.")
    elif case.cause == "stranded":
        yield Note("info", "No key prevents this.", "`alerts` writes a rule that rings in time.")
    elif replay.played.late_failures:
        yield Note(
            "warn", "No change of one or two keys would have helped.", "`size` tries more at once."
        )
    end = replay.start + replay.scenario.duration
    stretch = ""
    if not replay.whole:
        stretch = f" from {when(case.night, replay.start)} to {when(case.night, end)}"
    yield Table(
        ("", "settled", "free fails", "penalties", "lowest reputation"),
        rows,
        f"The night{stretch}, rebuilt from the log and played again. {_assumed(case, replay)}",
    )
    yield _figure(case)


def _assumed(case: Case, replay: Replay) -> str:
    scenario, gap = replay.scenario, time_between_claims(case.night)
    said = [relay_assumed(Conditions.of(scenario.providers[0], scenario))]
    if gap is not None and abs(gap - scenario.block_time) > 1:
        said.append(f"Your claims came {gap:.1f}s apart, so try that as {option('block_time')}.")
    if replay.guessed:
        said.append(
            f"No job of {joined(replay.guessed)} settled, so each is taken to need "
            f"{spoken(UNKNOWN_JOB_TIME)}. "
            "Check that a new timeout leaves room for its jobs."
        )
    return " ".join(said)


def no_replay(case: Case) -> str:
    if not case.night.timed:
        return "the log has no times."
    return "the log has no claim for a model of this config."


def _remedy(remedy: Remedy, before: int) -> Note:
    left = remedy.played.late_failures
    said = [remedy_words(remedy)]
    if left:
        said.append(f"In the replay that leaves {left:,} of {counted(before, 'penalty')}.")
    if remedy.graceful:
        said.append(
            "So set the stop timeout above your slowest job. Docker's default is 10 s. If the "
            "daemon crashed, have it restarted at once: a new one recovers its jobs while their "
            "SLA lasts."
        )
    if remedy.changes:
        if remedy.lasting and not troubles_of(remedy.scenario):
            said.append("It also holds with other luck.")
        elif remedy.lasting:
            said.append(
                "It also holds if the trouble lasts twice as long, or comes at the worst moment."
            )
        elif not left:
            said.append(
                "It fits this night alone: at another time, or of another length, the same "
                "trouble still costs."
            )
        said[-1] += caveat(remedy.warnings)
        said.append("`compare` tries it on other bad days.")
    title = "What would have helped most:" if left else "What would have prevented it:"
    return Note("info" if left else "good", title, " ".join(said))


def _figure(case: Case) -> Figure:
    replay, remedy = case.replay, case.remedy
    assert replay
    end = replay.scenario.duration
    logged = [(at - replay.start, r) for at, r in case.cost.course if 0 < at - replay.start <= end]
    lines = [
        ("the log", [(0, case.cost.reputation_at(replay.start)), *logged], "reputation", "solid")
    ]
    lines.append(("replayed", reputations_in(replay.scenario), "reputation", "dot"))
    if remedy:
        lines.append(("with the change", reputations_in(remedy.scenario), "grant", "dash"))
    data: list[dict[str, Any]] = []
    for name, course, colour, dash in lines:
        points = course[:: len(course) // MOST_POINTS + 1]
        data.append(
            {
                "type": "scatter",
                "name": name,
                "x": [*(at for at, _ in points), end],
                "y": [*(reputation for _, reputation in points), course[-1][1]],
                "mode": "lines",
                "line": {"shape": "hv", "width": 2, "color": COLOURS[colour], "dash": dash},
                "hoverinfo": "y+name",
            }
        )
    since = {"title": {"text": f"time since {when(case.night, replay.start)}", "standoff": 4}}
    axes = {"xaxis": time_axis(0, end) | since, "yaxis": reputation_axis()}
    return {"data": data, "layout": layout(260, showlegend=True, **axes)}
