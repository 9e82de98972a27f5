"""Lesson 13: its alert is the one that Prometheus would ring, and its deploy is the real one."""

import pytest

from harness.monitoring import SetUp, Watched, modelled_pages
from tests.alerting.test_alerts import pytestmark
from tests.panels import click, drawn, set_value, state
from vorq_lab import simulate
from vorq_lab.alerting.rules import Rules
from vorq_lab.alerting.series import Series
from vorq_lab.course import lesson13

__all__ = ["pytestmark"]


@pytest.mark.parametrize(
    ("ring_after", "reached"),
    [("2m", [True, False, False]), ("45m", [False, True, False]), ("20m", [False, False, True])],
)
def test_each_goal_is_reached_by_its_threshold(ring_after, reached):
    panel = lesson13.panel()
    set_value(panel, "ring after", ring_after)
    panel.advance("150m")
    click(panel, "Hang")
    panel.advance("55m")  # The first job to hang is claimed four minutes in.
    assert "The alert is ringing" in drawn(panel)
    panel.advance("30m")
    assert [goal["reached"] for goal in state(panel)["goals"]] == reached
    panel.close()


def test_the_panels_alert_rings_when_prometheus_would():
    night = lesson13._NIGHT.replace(incidents=[lesson13._HANG], duration="3h")
    (setup,) = night.providers
    you = Watched(setup.config, job_time="8m")
    rules = Rules(you.deployment, Series("vorqd"))
    real = you.rings(modelled_pages(night), SetUp(15, 15))["VorqdJobsStalled"]
    (shown,) = lesson13._rings(simulate(night).provider(), night.duration, rules.silences()[1])
    assert real == pytest.approx(shown, abs=30)


def test_a_second_daemon_runs_the_firsts_jobs_and_loses_its_asks():
    overlapping, in_turn = lesson13.two_daemons().rows
    assert (overlapping[1:], in_turn[1:]) == ((4, "withdrawn"), (0, "published"))
