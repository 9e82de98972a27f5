"""What a browser shows in place of the real chain and the real vorqd."""

import json

import pytest

from tests.panels import drawn, lesson_cell, make, reply, state
from vorq_lab.course import lesson11, recordings

pytestmark = pytest.mark.slow


@pytest.fixture
def then_in_a_browser(monkeypatch):
    """Record until the function is called, and from then on have only the recordings."""

    def switch():
        kept = json.loads(json.dumps(taken))
        monkeypatch.setattr(recordings, "kept", lambda: kept)
        monkeypatch.setattr("vorq_lab.rehearsing.virtual.Rehearsal", None)
        for module in (recordings, lesson11):
            monkeypatch.setattr(module, "IN_BROWSER", True)

    with recordings.taking() as taken:
        yield switch


def test_a_step_is_shown_as_a_recording_and_only_for_the_code_that_took_it(then_in_a_browser):
    real = lesson_cell(13, "two_daemons")
    assert [row[1:] for row in real.rows] == [(4, "withdrawn"), (0, "published")]
    then_in_a_browser()
    shown = lesson_cell(13, "two_daemons").html()
    assert "A recording." in shown and real.html() in shown
    assert "only as the lesson wrote it" in repr(lesson11.with_vorqd(lambda: 1))


def test_lesson_11_is_played_and_finished_from_its_recordings(then_in_a_browser):
    lesson11.record()
    then_in_a_browser()
    assert "was recorded" in lesson11.predict().replies()["exactly as many"]["reply"]
    panel = lesson11.panel()
    make(panel, ["Outage", "3m"])
    assert "HTTP 503" in drawn(panel)
    make(panel, ["Crash vorqd", "3m", "Send SIGTERM", "2m"])
    assert all(goal["reached"] for goal in state(panel)["goals"])
    task = lesson11.task()
    make(task, [("max_tokens", "{job.tokens}"), "Check"])
    assert "Not quite." in reply(task) and "job.tokens" in reply(task)
    make(task, [("max_tokens", "{job.units_out}"), "Check"])
    assert "Solved." in reply(task) and "In a recording" in reply(task)


def test_lesson_11_shows_the_real_daemons_lines_and_ticks_its_goals():
    panel = lesson11.panel()
    make(panel, ["2m", "Crash vorqd", "2m", "Outage", "2m", "Send SIGTERM", "10s"])
    assert all(goal["reached"] for goal in state(panel)["goals"])
    panel.close()
