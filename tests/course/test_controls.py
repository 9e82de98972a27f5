"""Each control must change what happens in its run, and each goal must take some doing."""

from functools import partial

import pytest

from tests.panels import control, drawn, lesson_cell, lesson_panel, make, request, set_value, state
from vorq_lab import make_config, sandbox, simulate
from vorq_lab.course import lesson10, lesson11, lesson12, lesson13, scenario_for, welcome
from vorq_lab.rules import BLOCK_TIME
from vorq_lab.sim.simulation import Simulation

pytestmark = pytest.mark.slow

PANELS = {str(n): partial(lesson_panel, n) for n in (*range(1, 10), "7b")}
PANELS |= {f"{n} first": partial(lesson_panel, n, 0) for n in (*range(1, 9), "7b")}
PANELS |= {"sandbox": sandbox, "welcome": welcome.panel}
# What must be done first, and what afterwards, for a control to have anything to act on.
BEFORE = {
    "Hand one back": ["Claim a job"],
    "Remove window 1": [("window 1 count", 1), ("capacity", 8)],
    "Settle a job": ["Claim a job"],
    "Reclaim it": ["Wait 70 minutes"],
    "Reclaim one yourself": ["15m"],
    "Add window": [("concurrency", 50), ("capacity", 20), ("orders/hour", 1000), "Remove window 1"],
    "window 1 length": [("job time", 5), ("orders/hour", 1000)],
}
AFTER = {
    "stop timeout": ["5m", "Send SIGTERM"],
    "retries": ["Outage"],
    "Add window": [("window 1 count", 1)],
    "fail after": ["Claim, wait, and fail"],
    "Wait 70 minutes": ["Reclaim it"],
    "Wait 6 minutes": ["Fail a job"],
}
FILE_CONTROLS = {"Load", "Save"}  # tests/stage/test_panel.py has these.

# The moves that reach each goal of a lesson, in their order.
GOALS = {
    "1": [["Claim a job"] * 2, [("request", 17)], ["Claim a job", ("request", 1)]],
    "2": [["2h"], [("capacity", 20), "1h"]],
    "3": [
        [("error after", 300), "30m"],
        [("error after", 1), ("retries", 4), "30m"],
        [("one job in", 3), "2h"],
    ],
    "4": [["12m"], ["Reclaim one yourself"], ["20m"]],
    "6": [
        [("Registry A is authorised", False), "10m"],
        [
            "reset",
            ("Registry B is authorised", True),
            ("New orders go to B", True),
            "10m",
            ("Registry A is authorised", False),
        ],
    ],
    "7 first": [
        [("reputation", 100), "5m"],
        [("reputation", 1000), ("window 1 count", 1), "5m"],
        [("window 1 count", 6), "Outage", "5m"],
    ],
    "7": [[("block time", 2), "5m"]],
    "7b first": [[("stop timeout", "10m"), "Send SIGTERM", "10m"]],
    "7b": [["Crash vorqd", "1m"]],
    "1 first": [[("reputation", 450)]],
    "2 first": [["Settle ten"] * 6],
    "3 first": [[("fail after", 301), "Claim, wait, and fail"]],
    "4 first": [["Wait 70 minutes", "Reclaim it"]],
    "5 first": [["Unlist the provider", "Claim a job"]],
    "6 first": [[("Registry A is authorised", False), "Settle a job"]],
    "8 first": [[("window, hours", 24)]],
    "9": [[("claims an hour", 100), "3h"], [("claims an hour", 35), "6h"]],
    "8": [
        [("window 1 count", 240), "25h"],
        ["reset", "2h", "Outage", "1h"],
    ],
}
GATES = ("Your only slot is taken", "The client names a rival", "Curation leaves this model out")
GOALS["5"] = [[(gate, True) for gate in (*GATES, "Curation unlists you")]] * 2

A_OFF, A_ON = (("Registry A is authorised", on) for on in (False, True))
B_ON, TO_B = ("Registry B is authorised", True), ("New orders go to B", True)
LATER_PANELS = {
    "10": lambda: lesson10.panel(lesson10.join(), make_config(capacity=20, concurrency=3)),
    "11": lesson11.panel,
    "12": lesson12.panel,
    "13": lesson13.panel,
}
# For each goal of a lesson, moves that come close to it and must leave it open.
NEAR_MISSES = [
    ("1", 0, ["Claim a job"]),
    ("1", 1, [("request", 16)]),
    ("1", 2, [("request", 10), "Claim a job", "Claim a job", "Claim a job"]),
    ("2", 0, [("capacity", 20), ("first reputation", 1000), "1h"]),
    ("2", 1, [("first reputation", 210), ("capacity", 20), "1h"]),
    ("3", 0, ["1h"]),
    ("3", 1, [("error after", 1), ("retries", 3), "1h"]),
    ("3", 1, [("retries", 4), "1h"]),
    ("3", 2, [("one job in", 8), "3h"]),
    ("4", 0, ["Reclaim one yourself", "9m"]),
    ("4", 1, ["10m", "Reclaim one yourself", "30m"]),
    ("4", 2, [("comes after", "never"), "12m", "Reclaim one yourself", "30m"]),
    ("5", 0, [(gate, True) for gate in GATES]),
    ("5", 1, [(gate, True) for gate in ("Curation unlists you", *GATES)]),
    ("6", 0, [TO_B, "8m", "20m"]),
    ("6", 0, [A_OFF, "10s", A_ON, "10m"]),
    ("6", 1, [TO_B, "2m", B_ON, "15m", A_OFF, "5m"]),
    ("6", 1, [TO_B, "8m", B_ON, "15m", A_OFF, "5m"]),
    ("6", 1, [B_ON, TO_B, A_OFF, A_ON, "15m", A_OFF, "5m"]),
    ("6", 1, [B_ON, TO_B, "15m"]),
    ("7", 0, [("block time", 0.5), "10m"]),
    ("7b first", 0, ["Send SIGTERM", "10m"]),
    ("7b", 0, ["30m"]),
    ("2 first", 0, ["Settle ten"] * 5),
    ("3 first", 0, [("fail after", 300), "Claim, wait, and fail"]),
    ("5 first", 0, [("ceiling", 0), "Claim a job", "Claim a job"]),
    ("8 first", 0, [("window, hours", 25)]),
    ("8", 0, [("window 1 count", 185), "1385m", "Outage", "2h"]),
    ("8", 1, [("retries", 6), "2h", "Outage", "1h"]),
    ("8", 1, [("window 1 count", 240), "1470m", "Outage", "20m"]),
    ("10", 0, ["20m"]),
    ("10", 1, ["Crash vorqd", "5m", ("timeout_s", 10), "10m"]),
    ("10", 2, [("retries", 4), "5m", "Outage", "80m"]),
    ("11", 0, ["2m", "Crash vorqd", "2m"]),
    ("11", 1, ["2m", "Outage", "2m"]),
    ("11", 2, ["2m", "Crash vorqd", "2m"]),
    ("13", 0, [("ring after", 1200), "3h", "Hang", "30m"]),
    ("13", 1, [("ring after", 1200), "1h", "Hang", "90m"]),
    ("13", 2, [("ring after", 1200), "30m", "Hang", "90m"]),
    ("13", 2, [("ring after", 300), "3h", "Hang", "90m"]),
    ("12", 0, [("down for", 1800), "10m", "Deploy", "90m"]),
    ("12", 1, [("down for", 3500), "1m", "Deploy", "90m"]),
    ("12", 2, [("stop timeout", 60), "10m", "Deploy", "90m"]),
]


@pytest.fixture(autouse=True)
def on_the_twin(monkeypatch):
    monkeypatch.setattr("vorq_lab.stage.run.Simulation", partial(Simulation, engine="twin"))


def make_those_it_has(panel, moves):
    for move in moves:
        label = move[0] if isinstance(move, tuple) else move
        if label[0].isdigit() or label in (shown["label"] for shown in state(panel)["controls"]):
            make(panel, [move])


def what_happens(name, label, move):
    panel = PANELS[name]()
    request(panel, "play")
    make_those_it_has(panel, BEFORE.get(label, ()))
    make_those_it_has(panel, [move, *AFTER.get(label, ()), "100m"])
    return panel.lab.trace.events


@pytest.mark.parametrize("name", PANELS)
def test_every_control_changes_the_run(name):
    idle = []
    for shown in state(PANELS[name]())["controls"]:
        label, kind = shown["label"], shown["kind"]
        if label == "window, hours":
            ends = [(label, 23), (label, 24)]
        elif kind == "slider":
            ends = [(label, shown["stops"][i]) for i in (1, -1)]
        elif kind == "switch":
            ends = ["0s", (label, not shown["on"])]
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


@pytest.mark.parametrize(("name", "goal", "moves"), NEAR_MISSES)
def test_a_near_miss_leaves_its_goal_open(name, goal, moves):
    panel = (PANELS | LATER_PANELS)[name]()
    named = [move[0] if isinstance(move, tuple) else move for move in moves]
    labels = {shown["label"] for shown in state(panel)["controls"]}
    assert labels >= {label for label in named if not label[0].isdigit()}
    make(panel, moves)
    goals = state(panel)["goals"]
    panel.close()
    assert not goals[goal]["reached"]
    assert {miss[1] for miss in NEAR_MISSES if miss[0] == name} == set(range(len(goals)))


def test_a_goal_reads_the_run_and_not_the_slider():
    panel = lesson_cell(3, "lesson.panel(", "demand=orders()", "demand=orders(5, 1)", place=-1)
    make(panel, [("retries", 4), "40m"])
    assert state(panel)["goals"][1]["reached"] and control(panel, "error after")["text"] == "1s"
    set_value(panel, "one job in", 3)
    assert control(panel, "error after")["text"] == "1s"


def test_claims_take_as_long_as_lessons_7_and_8_say():
    panel = PANELS["7"]()
    make(panel, [("block time", 2), "10m"])
    assert "claims an hour<b>1," in drawn(panel)
    assert 1500 < len(panel.lab.trace.provider().jobs) * 6 <= 1800

    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 150})
    day = scenario_for(config, ceiling=150, job_time="30m", duration="10m", block_time=BLOCK_TIME)
    assert simulate(day).provider().jobs[149].claimed_at == pytest.approx(5 * 60, abs=10)
