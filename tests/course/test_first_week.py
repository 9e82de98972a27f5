"""Doing nothing loses the week, following the alerts wins it, and the real daemon agrees."""

import re
from functools import cache

import pytest

from harness.monitoring import Watched, modelled_pages
from harness.tools import need
from tests.panels import click, control, drawn, make, reply, request, state, upload
from vorq_lab import explain, make_config
from vorq_lab.course import first_week
from vorq_lab.course.first_week import debrief, plan
from vorq_lab.course.first_week.log import journal
from vorq_lab.course.first_week.week import BACKEND_BOOTS_IN, Week, follow_the_alerts
from vorq_lab.durations import clock_time
from vorq_lab.files import Upload
from vorq_lab.rehearsing.virtual import Rehearsal

pytestmark = pytest.mark.slow

PLAIN, RETRYING, _ = plan.CONFIGS.values()
SLOW_TO_GIVE_UP = make_config(capacity=20, concurrency=4, timeout_s=400)
CAN_WAIT = ("VorqdGrantFalling", "VorqdAsksWithdrawn")  # Warnings that come after another alert.
STRIKES_AT = 25 * 60
SAFE_ORDER = ["kill_daemon", "restart_backend", BACKEND_BOOTS_IN, "start_daemon"]


class RealWeek(Week, Rehearsal):
    pass


def hours_with(kind, config=PLAIN):
    """Return the first two hours of a week, with one of its troubles in them."""
    week = plan.plan_week(config, 1)
    (trouble,) = (each for each in week.incidents if each.kind == kind)
    return week.replace(duration="2h", incidents=[trouble.replace(at=STRIKES_AT)])


def until_it_rings(week):
    while not week.ringing:
        week.run_until(week.clock.now + 60)
    return week


def played(week, moves):
    with until_it_rings(week):
        for move in [120, *moves]:
            week.run_until(week.clock.now + move) if isinstance(move, int) else getattr(
                week, move
            )()
        week.play()
    return week


@cache
def untouched(name, seed):
    week = Week(plan.plan_week(plan.CONFIGS[name], seed))
    week.play()
    return week


@pytest.mark.parametrize(("name", "seed"), [*zip(plan.CONFIGS, (3, 41, 500), strict=True)])
def test_doing_nothing_loses_and_following_the_alerts_wins(name, seed):
    idle = untouched(name, seed)
    alert = follow_the_alerts(Week(idle.scenario), reacts_in=120)
    assert {debrief.DOWNTIME, debrief.STRANDED} <= debrief.causes(idle).keys()
    assert not alert.trace.provider().penalties
    assert debrief.score(alert.trace) > debrief.score(idle.trace) + 1000


@pytest.mark.parametrize(
    ("kind", "config", "moves", "cause"),
    [
        ("hang", PLAIN, [], debrief.HANG),
        ("hang", PLAIN, SAFE_ORDER, None),
        (
            "hang",
            PLAIN,
            ["restart_backend", 60, "kill_daemon", "start_daemon"],
            debrief.WRONG_ORDER,
        ),
        ("hang", PLAIN, ["kill_daemon", "restart_backend", "start_daemon"], debrief.WRONG_ORDER),
        ("hang", PLAIN, ["stop_daemon", 60, "restart_backend"], debrief.WRONG_ORDER),
        ("outage", RETRYING, [], debrief.OUTAGE),
        ("outage", RETRYING, SAFE_ORDER, None),
        ("stop", PLAIN, [], debrief.DOWNTIME),
        ("stop", PLAIN, ["start_daemon"], None),
        ("away", PLAIN, [], debrief.STRANDED),
        ("away", PLAIN, [300, "kill_daemon", "start_daemon"], None),
    ],
)
def test_a_decisive_move_plays_out_the_same_on_the_real_daemon(kind, config, moves, cause):
    model, real = (played(each(hours_with(kind, config)), moves) for each in (Week, RealWeek))
    assert [*debrief.causes(model)] == [*filter(None, [cause])]
    modelled, found = model.trace.provider(), real.trace.provider()
    assert len(found.penalties) == len(modelled.penalties)
    assert found.outcomes["settled"] == pytest.approx(modelled.outcomes["settled"], abs=1)


TROUBLES = [("hang", PLAIN), ("outage", RETRYING), ("stop", PLAIN), ("away", PLAIN)]


@pytest.mark.parametrize(("kind", "config"), [*TROUBLES, ("hang", SLOW_TO_GIVE_UP)])
def test_the_weeks_log_tells_explain_what_the_real_daemons_does(kind, config):
    model, real = (played(each(hours_with(kind, config)), []) for each in (Week, RealWeek))
    lines = [f"{clock_time(each.at)} {each.line}" for each in real.log]
    real_log = Upload("vorqd.log", "\n".join([*lines, "2:00:00 The end."]).encode())
    modelled, found = (explain(config, each).case for each in (journal(model), real_log))
    assert modelled.inquiry.diagnoses == found.inquiry.diagnoses
    assert modelled.inquiry.blame.total() == len(model.trace.provider().penalties) > 0
    assert [cause.name for cause in debrief.causes(model)] == [debrief.CAUSES[found.cause]]


def test_a_daemon_that_is_started_while_the_backend_still_hangs_loses_its_jobs_to_the_hang():
    week = Week(hours_with("hang", plan.ADVISED))
    week.run_until(STRIKES_AT + 900)
    week.kill_daemon()
    week.run_until(STRIKES_AT + 2100)
    week.start_daemon()
    week.play()
    assert [*debrief.causes(week)] == [debrief.HANG]


def test_a_timeout_that_cuts_off_healthy_jobs_is_put_down_to_the_config():
    config = make_config(capacity=20, concurrency=4, timeout_s=170, retries=2)
    week = Week(hours_with("hang", config).replace(incidents=[]))
    week.play()
    assert [*debrief.causes(week)] == [debrief.OWN_LIMITS]


@pytest.mark.parametrize(
    ("kind", "config"), [*TROUBLES, ("hang", plan.ADVISED), ("hang", RETRYING), ("outage", PLAIN)]
)
def test_each_alert_rings_when_prometheus_would_ring_it(kind, config):
    need("promtool")
    hours = hours_with(kind, config)
    week, paged = Week(hours), {}
    for at in range(60, int(hours.duration), 60):
        week.run_until(at)
        paged = dict.fromkeys((alert.name for alert in week.ringing), at) | paged
    watched, pages = Watched(config, job_time="3m", backend_slots=4), modelled_pages(hours)
    rings = watched.rings(pages) | watched.rings(pages, severity="warning")
    expected = {name: at for name, at in rings.items() if name not in CAN_WAIT}
    assert paged and paged == pytest.approx(expected, abs=150)


def started(seed, *moves):
    panel = first_week.play()
    make(panel, [("seed", str(seed)), *moves, "Start the week"])
    return panel


def run_to_the_next_alert(panel):
    while state(panel)["speed"] > 100 and state(panel)["play"] == "Pause":
        panel._frame(0.5)


def test_time_slows_for_an_alert_and_nothing_tells_its_cause():
    panel = started(1)
    run_to_the_next_alert(panel)
    assert "VorqdDown" in state(panel)["headline"] and control(panel, "Start vorqd")["enabled"]
    click(panel, "Start vorqd")
    panel.advance("5m")
    run_to_the_next_alert(panel)
    shown = state(panel)
    assert "VorqdJobsStalled" in shown["headline"] and shown["stage"]["clock"].startswith("Fri 03")
    assert not re.search(r"\bhang\b|\bhung\b", drawn(panel))
    click(panel, "Ping them")
    assert "does not answer. The coordinator answers." in reply(panel)
    click(panel, "Wait")
    calm = state(panel)["speed"]
    click(panel, "Skip ahead")
    assert state(panel)["speed"] > calm > 100


def test_a_changed_config_takes_a_restart():
    panel = started(1)
    make(panel, [("timeout_s", 240), "10m"])
    assert panel.config.models[0].limits.timeout_s is None
    make(panel, ["Stop vorqd", "10m", "Start vorqd", "1m"])
    assert panel.config.models[0].limits.timeout_s == 240


def test_a_reloaded_week_is_the_same_week_and_ends_in_a_debrief():
    hang = next(each for each in plan.plan_week(PLAIN, 1).incidents if each.kind == "hang")
    moves = [
        ("seed", "1", 0),
        ("Start the week", None, 0),
        ("Restart the backend", None, hang.at + 900),
    ]
    changes = [
        {"do": "set", "label": label, "value": value, "at": at} for label, value, at in moves
    ]
    panel = first_week.play()
    request(panel, "resume", changes=changes, goals=[], at=plan.WEEK, playing=True)
    said = state(panel)["headline"]
    assert "from the order of your moves" in said and 'href="13_going_live.html"' in said
    assert said.count("−40") == len(panel.lab.trace.provider().penalties)
    assert control(panel, "Challenge a friend")["query"] == {"seed": 1}


def test_a_readers_own_config_plays_and_a_bad_one_is_refused():
    panel = first_week.play()
    upload(panel, "Use my vorqd.yaml", Upload("bad.yaml", b"models: 3"))
    panel.advance("0s")
    assert "bad.yaml" in reply(panel)
    entries = (
        f"- {{model: {name}, slas: {{24h: {{}}}}, backend: {{concurrency: 2}}}}" for name in "ab"
    )
    text = "\n".join(["provider: {}", "models:", *entries])
    upload(panel, "Use my vorqd.yaml", Upload("mine.yaml", text.encode()))
    make(panel, ["0s", "Start the week", "1h"])
    assert {job.model for job in panel.lab.trace.provider().jobs} == {"a", "b"}
