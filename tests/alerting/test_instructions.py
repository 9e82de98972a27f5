"""What an alert says to do, done to the real daemon. `benchmarks.alerts` plays every drill."""

from dataclasses import replace

import pytest

from harness import on_call
from harness.monitoring import Watched
from harness.on_call import DRILLS
from tests.alerting.test_alerts import pytestmark
from vorq_lab import forecast, simulate
from vorq_lab.rehearsing.virtual import Rehearsal

__all__ = ["pytestmark"]

CONFIDENTIAL = DRILLS["confidential hang"].provider[0]


@pytest.mark.parametrize("name", ["hang", "polled hang", "coordinator away", "confidential hang"])
def test_an_alert_that_is_obeyed_five_minutes_later_prevents_every_penalty(name):
    asleep, obeyed = on_call.penalties(DRILLS[name])
    assert asleep > 0 == obeyed


@pytest.mark.parametrize("name", ["polled hang", "confidential hang"])
def test_the_plain_instruction_would_not_do_for_these(name):
    assert on_call.penalties(replace(DRILLS[name], follow=on_call.kill_mend_start))[1] > 0


def test_a_confidential_provider_is_never_told_to_kill_its_daemon():
    rules = Watched(CONFIDENTIAL, job_time="2m").rules
    assert "SIGKILL" not in rules and "Leave vorqd running" in rules


def test_a_restart_loses_a_confidential_providers_jobs():
    you = Watched(CONFIDENTIAL, job_time="8m")
    day = you.scenario(1200, {"kind": "crash", "at": 250, "lasts": 120})
    with Rehearsal(day) as run:
        real = run.play().provider()
    assert simulate(day).provider().outcomes == real.outcomes and len(real.penalties) == 2
    for config, loses in ((CONFIDENTIAL, True), (CONFIDENTIAL.replace("true", "false"), False)):
        days = forecast(config.replace("600", "3000"), job_time="8m", seeds=2).to_json()["days"]
        lost = (days["restart"][kind]["high"] for kind in ("free_failures", "late_failures"))
        assert any(lost) == loses


def test_a_prometheus_server_that_scrapes_the_vorqd_program_rings_when_its_backend_hangs():
    assert on_call.hang_under_prometheus(speed=15) == ({"VorqdJobsStalled"}, on_call.ANSWERED)
