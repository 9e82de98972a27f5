"""Each control must change what happens in its run, and each goal must take some doing."""

from functools import partial
from importlib import import_module

import pytest

from tests.panels import click, request, set_value, state
from vorq_lab import sandbox
from vorq_lab.course import welcome
from vorq_lab.sim.simulation import Simulation

PANELS = {str(n): import_module(f"vorq_lab.course.lesson{n}").panel for n in range(1, 9)}
PANELS |= {"sandbox": sandbox, "welcome": welcome.panel}
# What must be done first, and what afterwards, for a control to have anything to act on.
BEFORE = {
    "Hand one back": ["Claim a job"],
    "Remove window 1": [("window 1 count", 1), ("capacity", 8)],
    "Reclaim one yourself": ["8m"],
    "Add window": [("concurrency", 50), ("capacity", 20), ("orders/hour", 1000), "Remove window 1"],
    "window 1 length": [("job time", 5), ("orders/hour", 1000)],
}
AFTER = {"stop timeout": ["5m", "Send SIGTERM"], "retries": ["Outage"]}
FILE_CONTROLS = {"Load", "Save"}  # tests/unit/test_panel.py has these.

# The moves that reach each goal of a lesson, in their order.
GOALS = {
    "1": [["Claim a job"] * 2, [("request", 17)], ["Claim a job", ("request", 1)]],
    "2": [["2h"], [("capacity", 20), "1h"]],
    "3": [
        [("error after", 300), "30m"],
        [("error after", 1), ("retries", 4), "30m"],
        [("one job in", 3), "2h"],
    ],
    "4": [["5m"], ["Reclaim one yourself"], ["20m"]],
    "6": [
        [("Registry A is authorised", False), "10m"],
        [
            *("reset", ("Registry B is authorised", True), ("New orders go to B", True), "10m"),
            ("Registry A is authorised", False),
        ],
    ],
    "7": [
        [("orders/hour", 500), ("window 1 count", 1), "2m"],
        [("window 1 count", 6), "Outage", "5m"],
        ["30m", ("stop timeout", "never"), "Send SIGTERM", "5m"],
    ],
    "8": [
        [("window 1 count", 240), "25h"],
        [("window 1 length", "12h")],
        [("window 1 length", "24h"), "2h", "Outage", "1h"],
    ],
}
GATES = ("Your only slot is taken", "The client names a rival", "Curation leaves this model out")
GOALS["5"] = [[(gate, True) for gate in (*GATES, "Curation unlists you")]] * 2


@pytest.fixture(autouse=True)
def on_the_twin(monkeypatch):
    monkeypatch.setattr("vorq_lab.stage.run.Simulation", partial(Simulation, engine="twin"))


def make(panel, moves):
    """A move is a duration, "reset", a button's label, or a control's label and its value."""
    labels = {control["label"] for control in state(panel)["controls"]}
    for move in moves:
        if isinstance(move, tuple):
            if move[0] in labels:
                set_value(panel, *move)
        elif move[0].isdigit():
            panel.advance(move)
        elif move == "reset":
            request(panel, "reset")
        elif move in labels:
            click(panel, move)


def what_happens(name, label, move):
    panel = PANELS[name]()
    request(panel, "play")
    make(panel, BEFORE.get(label, ()))
    make(panel, [move, *AFTER.get(label, ()), "100m"])
    return panel.lab.trace.events


@pytest.mark.parametrize("name", PANELS)
def test_every_control_changes_the_run(name):
    idle = []
    for control in state(PANELS[name]())["controls"]:
        label, kind = control["label"], control["kind"]
        if kind == "slider":
            ends = [(label, control["stops"][i]) for i in (1, -1)]
        elif kind == "switch":
            ends = ["0s", (label, not control["on"])]
        elif kind == "button" and label not in FILE_CONTROLS:
            ends = ["0s", label]
        else:
            continue
        if what_happens(name, label, ends[0]) == what_happens(name, label, ends[1]):
            idle.append(label)
    assert idle == []


@pytest.mark.parametrize("name", GOALS)
def test_goals_start_open_and_tick_themselves_off(name):
    panel = PANELS[name]()
    assert [goal["reached"] for goal in state(panel)["goals"]] == [False] * len(GOALS[name])
    for i, moves in enumerate(GOALS[name]):
        make(panel, moves)
        assert state(panel)["goals"][i]["reached"], i
