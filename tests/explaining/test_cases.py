"""Rehearsed nights that are easy to mistake for others."""

import pytest

from harness.nights import play, saved
from harness.tools import ROOT
from vorq_lab import Scenario, explain, forecast, make_config, rehearse
from vorq_lab.files import Upload
from vorq_lab.rehearsing.virtual import Rehearsal

pytestmark = pytest.mark.slow

CASES = ROOT / "tests/cases/advice"


def rehearsed(config, reputation, ceiling, **options):
    standing = {"reputation": reputation, "ceiling": ceiling}
    night = rehearse(config, seeds=2, **standing, **options)
    log = Upload("vorqd.log", "\n".join(night.log).encode())
    return night.trace, explain(config, log, **standing)


def test_a_long_job_after_a_hang_does_not_make_it_a_slowdown():
    backend = CASES / "box-backend.yaml"
    options = {"day": "hang", "incident_lasts": "35m", "duration": "50m", "backend": backend}
    trace, report = rehearsed(CASES / "box.yaml", 200, 32, **options)
    assert trace.provider().penalties and (report.cause, report.case.decided) == ("hang", True)


def test_status_reads_that_fail_are_an_outage():
    options = {"job_time": "8m,p95=10m", "backend_slots": 4, "day": "outage", "duration": "3h"}
    _, report = rehearsed(CASES / "video-as-check-says.yaml", 200, 20, **options)
    assert (report.cause, report.case.decided) == ("outage", True)
    assert any("HTTP 503" in line["text"] for line in report.to_json()["evidence"])


def test_a_model_that_settled_nothing_is_replayed_and_cured_too():
    options = {"job_time": {"acme/chat": "45s", "acme/code": "130s"}, "day": "hang"}
    trace, report = rehearsed(CASES / "two-models.yaml", 1000, 20, duration="1h", **options)
    found, penalties = report.to_json(), len(trace.provider().penalties)
    assert (found["cause"], found["decided"]) == ("hang", True)
    assert found["replay"]["logged"]["late_failures"] == found["late_failures"] == penalties
    assert all(entry.limits.timeout_s for entry in report.config.models)
    setup = trace.scenario.providers[0].replace(config=report.config)
    with Rehearsal(trace.scenario.replace(providers=[setup], duration=7500)) as cured:
        assert not cured.play().provider().penalties


def relayed(config, *incidents, duration=5400, job_time=90, orders=None):
    demand = {"kind": "batch", "orders": orders} if orders else {"kind": "unlimited"}
    backend = {"job_time": job_time, "slots": None}
    provider = {"config": config, "ceiling": 100, "backend": backend}
    keys = {"providers": [provider], "demand": [demand], "incidents": incidents}
    return play(Scenario(duration=duration, block_time=2, **keys), "stranded")


@pytest.mark.parametrize(
    ("concurrency", "trouble", "keys"),
    [
        (4, {"kind": "away", "at": 600, "lasts": 200}, {}),
        (80, {"kind": "outage", "at": 165, "lasts": 30}, {"job_time": 250, "orders": 80}),
    ],
    ids=["away", "full"],
)
def test_jobs_that_the_coordinator_strands_are_a_cause_of_their_own(concurrency, trouble, keys):
    night = relayed(make_config(concurrency=concurrency), trouble, **keys)
    report = night.explained()
    found = report.to_json()
    assert (found["cause"], found["decided"]) == ("stranded", True)
    assert found["late_failures"] + found["stranded_at_end"] == night.truth["late_failures"] > 0
    assert found["between_claims_s"] == pytest.approx(2, abs=0.1)
    if trouble["kind"] == "away":  # What a full relay loses turns on fractions of a second.
        assert found["replay"]["faithful"]
    assert "Assumes 2s blocks" in " ".join(report.to_text().split())


def test_a_log_that_ends_before_the_reclaims_says_to_restart():
    away = {"kind": "away", "at": 600, "lasts": 200}
    config = make_config(concurrency=4)
    report = explain(config, saved(relayed(config, away, duration=1200).lines))
    assert (report.cause, report.to_json()["stranded_at_end"]) == ("stranded", 4)
    assert "restart vorqd" in " ".join(report.to_text().split())


@pytest.mark.parametrize("reputation", [200, 1000])
def test_a_stranded_job_of_a_long_sla_is_no_penalty_yet(reputation):
    slas = {"1h": {}, "24h": {}}
    config = {"models": [{"model": "a", "slas": slas, "backend": {"concurrency": 4}}]}
    config["provider"] = {"capacity": 20}
    provider = {"config": config, "reputation": reputation, "backend": {"job_time": 90}}
    scenario = Scenario(
        duration=5400,
        block_time=2,
        providers=[provider],
        demand=[{"kind": "unlimited", "model": "a", "sla": sla} for sla in slas],
        incidents=[{"kind": "away", "at": 600, "lasts": 200}],
    )
    night = play(scenario, "stranded")
    report = night.explained()
    found, late = report.to_json(), night.truth["late_failures"]
    assert (found["cause"], found["decided"]) == ("stranded", True)
    assert 0 < late == found["late_failures"] == 4 - found["stranded_at_end"] < 4
    assert f"There were {late} to 4 penalties" in found["doubts"][0]
    assert found["replay"]["played"]["late_failures"] < 4
    assert "restart vorqd" in " ".join(report.to_text().split())


def test_a_cure_that_fails_at_the_worst_moment_is_not_said_to_hold():
    """With four-minute jobs, some job is always near the end of its grace window."""
    outage = {"kind": "outage", "at": 600, "lasts": 1500}
    night = relayed(make_config(concurrency=8, retries=4), outage, duration=3000, job_time=270)
    report = night.explained()
    remedy, config = report.to_json()["remedy"], report.config
    worst = forecast(config, job_time="270s", incident_lasts="25m", seeds=3).to_json()
    assert remedy["holds"] == (not worst["days"]["outage"]["late_failures"]["high"])
