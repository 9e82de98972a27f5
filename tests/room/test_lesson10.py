"""Lesson 10's practice panel, and its game against the bots."""

import subprocess
import sys

import pytest

from harness.hosting import SAFE, room_in_a_thread
from tests.panels import click, control, reply, set_value, state
from vorq_lab import make_config
from vorq_lab.course import lesson10
from vorq_lab.room.link import Link

pytestmark = pytest.mark.slow

STARTER = make_config(capacity=4, concurrency=4)


@pytest.fixture
def practise(monkeypatch):
    monkeypatch.setattr(lesson10, "_practice", None)
    panels = []
    yield lambda *given: panels.append(lesson10.panel(*given)) or panels[-1]
    for panel in panels:
        panel.close()


def test_the_sliders_are_kept_and_scaled_to_the_next_round(practise, tmp_path):
    with room_in_a_thread(tmp_path, ["outage", "day-batch"]) as room:
        seat = lesson10.join(address=room.url, code=room.code, name="ada")
        first = practise(seat, STARTER)
        set_value(first, "retries", 3)
        room.order("choose/1")
        again = practise(seat, STARTER)
        assert again.scenario.name == "day-batch" and again.config.models[0].limits.retries == 3
        stops = [lesson10._timeout_slider(panel.scenario).values for panel in (first, again)]
        assert max(stops[0]) < 2400 and sum(stop > 2400 for stop in stops[1]) >= 3
        assert control(again, "timeout_s")
        assert practise(seat, make_config(**SAFE)).config.models[0].limits.retries == 0


def test_the_lesson_uses_the_seat_and_the_config_from_the_form(practise, room, monkeypatch):
    token = room.join("ada", SAFE | {"retries": 2, "trip_after": 5})
    before = room.seat(token)["hand_in"]
    monkeypatch.setattr("vorq_lab.room.client.serving_room", lambda: Link(room.url, token))
    seat = lesson10.join(address="", code="", name="")
    panel = practise(seat)
    assert "Handed in" in repr(seat.hand_in(panel.config))
    assert room.seat(token)["hand_in"] == before

    set_value(panel, "retries", 3)
    seat.hand_in(panel.config)
    assert room.seat(token)["hand_in"] == before | {"retries": 3}
    set_value(panel, "retries", 4)
    assert control(practise(seat), "retries")["text"] == "4"
    room.ask("PUT", "seat/config", token, SAFE | {"retries": 1})
    assert control(practise(seat), "retries")["text"] == "1"


def test_a_seat_with_the_bots_does_not_claim_to_have_handed_in():
    said = repr(lesson10.join().hand_in(STARTER))
    assert "Handed in" not in said and "Nothing was sent to a room" in said


def test_each_goal_can_be_reached_and_none_is_at_the_start(practise):
    panel = practise(lesson10.join(), make_config(capacity=2, concurrency=4))

    def reached():
        return [goal["reached"] for goal in state(panel)["goals"]]

    assert reached() == [False, False, False]
    set_value(panel, "capacity", 20)
    panel.advance("40m")
    assert reached() == [True, False, True]
    click(panel, "Outage")
    panel.advance("5m")
    assert all(reached())


def test_a_solo_seat_is_warned_and_told_what_cost_it_most():
    seat = lesson10.join()
    assert "No result yet" in repr(seat.result())
    assert "shorter than a job" in repr(seat.hand_in(make_config(**SAFE | {"timeout_s": 60})))
    assert "Your timeout was shorter than a job. With `timeout_s: 280`" in repr(seat.result())


def test_playing_the_bots_loads_no_server_and_no_figure():
    code = """
import sys
from vorq_lab import make_config
from vorq_lab.course import lesson10
seat = lesson10.join()
seat.hand_in(make_config(capacity=4))
seat.result()
print(*{"uvicorn", "fastapi", "httpx", "web3", "plotly"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_exercise_advises_fewer_penalties_before_more_jobs():
    said = repr(lesson10.check(make_config(concurrency=4, rate_limit={"1h": 110}, retries=4)))
    assert "With `capacity: 55` you would have settled 102 with 12 penalties" in said


def test_the_hint_points_to_a_hung_job_that_has_cost_no_penalty_yet():
    assert "a hung job kept its slot" in lesson10.check(make_config(concurrency=4))._repr_html_()


def test_the_sliders_refuse_what_the_room_would(practise):
    panel = practise(lesson10.join())
    set_value(panel, "retries", 50)
    assert "retries" in reply(panel) and control(panel, "retries")["text"] == "0"


def test_nothing_goes_on_calling_a_past_round_the_next(practise, tmp_path):
    with room_in_a_thread(tmp_path, ["outage", "day-batch"]) as room:
        seat = lesson10.join(address=room.url, code=room.code, name="ada")
        room.order("choose/1")
        assert "outage" not in repr(seat)
        assert "day-batch" in state(practise(seat))["headline"]
