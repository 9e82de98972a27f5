"""The stage's frames, against the run that they describe."""

import json

import pytest

from vorq_lab import Lab, load_scenario, make_config
from vorq_lab.course import start_daemon
from vorq_lab.scenario.file import shipped_scenarios
from vorq_lab.stage.picture import frame


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_past_moment_looks_as_it_did_and_agrees_with_the_network(name):
    lab, seen = Lab.start(load_scenario(name), engine="twin"), []
    for _ in range(12):
        lab.advance(seconds=431.3)
        you, now = lab.provider(), frame(lab.trace)
        assert (now["reputation"], now["grant"]) == (you.reputation, you.grant)
        assert sum(now["held"].values()) == you.active_jobs
        seen.append(json.dumps(now, allow_nan=False))
    assert [json.dumps(frame(lab.trace, at=json.loads(then)["at"])) for then in seen] == seen


def test_a_window_fills_drains_and_is_forgotten_as_the_daemon_counts_it():
    config = make_config(capacity=20, concurrency=20, rate_limit={"10m": 7})
    lab = start_daemon(config, incidents=[{"kind": "crash", "at": "13m", "lasts": "1m"}])
    lab.advance("40m")
    polls = lab.trace.provider().polls["example/chat"]
    assert len(polls) > 6 and {poll.limit for poll in polls} == {"window"}
    for poll in polls:
        (window,) = frame(lab.trace, at=poll.at)["entries"][0]["windows"]
        assert window["started"] == poll.used + poll.free  # The poll's claims start at once.
    down = frame(lab.trace, at=13.5 * 60)
    assert down["daemon"] == "down" and down["entries"][0]["windows"][0]["started"] == 0


def test_grace_lasts_through_the_300th_second_and_each_ending_has_its_points():
    lab = Lab.start(engine="twin")
    you = lab.onboard(requested=4)
    jobs = [you.claim() for _ in range(4)]
    lab.attempt(you.claim)
    lab.advance("300s")
    assert frame(lab.trace)["jobs"][0]["grace"] == 0
    you.settle(jobs[0]), you.fail(jobs[1])
    lab.advance("1s")
    assert frame(lab.trace)["jobs"][0]["grace"] is None
    you.fail(jobs[2])
    lab.advance("1h")
    lab.reclaim(jobs[3])
    last = frame(lab.trace, job="job-3")
    assert [
        (step["kind"], step.get("points", step.get("revert"))) for step in last["steps"][4:]
    ] == [
        ("revert", "AtCapacity"),
        ("settled", 5),
        ("failed_free", 0),
        ("failed_late", -40),
        ("reclaimed", -40),
    ]
    assert last["orders"] == 1
    assert "5m 1s after the claim, past the grace" in last["life"]["lines"][-1]["text"]
    assert "milli=960" in last["life"]["lines"][-1]["transaction"]


def test_a_revert_is_on_show_only_until_what_caused_it_may_have_changed():
    def on_show():
        return [step["revert"] for step in frame(lab.trace)["shut"]]

    lab = Lab.start(engine="twin")
    you = lab.onboard(reputation=200, ceiling=16, requested=4)
    job = you.claim()
    for change in (lambda: you.request(5), lambda: you.fail(job)):
        lab.attempt(you.claim)
        assert on_show() == ["AtCapacity"]
        change()
        assert on_show() == []


@pytest.mark.slow
def test_a_frame_is_small_at_400_slots():
    lab = start_daemon(make_config(concurrency=4, rate_limit={"1h": 400}), ceiling=400)
    lab.advance("50m")
    now = frame(lab.trace)
    assert now["held"]["waiting"] > 200 and len(json.dumps(now)) < 5000
