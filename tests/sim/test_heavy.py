"""A run's cost follows its work, and one that outgrows a limit keeps what it has."""

import pytest

from vorq_lab import InputError, Scenario, make_config, simulate
from vorq_lab.scenario import size
from vorq_lab.scenario.file import dump_scenario, parse_scenario

pytestmark = pytest.mark.slow


def busy(config, duration="24h", **keys):
    providers = [{"ceiling": config.capacity, "config": config}]
    return Scenario(duration=duration, providers=providers, demand=[{"kind": "unlimited"}], **keys)


def fast_failures(slots, lasts):
    outage = {"kind": "outage", "at": "1h", "lasts": lasts}
    return busy(make_config(concurrency=slots, trip_after=0), incidents=[outage])


def test_a_reclaim_that_reverts_is_not_tried_again_on_every_round():
    revoked = {"kind": "authorization", "at": "30m", "registry": "A", "authorized": False}
    config = make_config(concurrency=4, rate_limit={"1h": 140})
    trace = simulate(busy(config, keeper={"every": "1s"}, incidents=[revoked]))
    assert len(trace.events) < 20 * len(trace.ledger.jobs) < 10_000


def test_the_estimate_counts_fast_failures():
    scenario = fast_failures(20, "2h")
    assert 1 <= size.expected_orders(scenario) / simulate(scenario).summary()["orders"] < 1.5
    with pytest.raises(InputError, match="past the limit of 1,000,000"):
        simulate(fast_failures(2000, "20h"))


def test_a_run_that_meets_the_limit_on_events_reports_what_it_has(monkeypatch):
    monkeypatch.setitem(size.MAX_EVENTS, "twin", 1000)
    with pytest.warns(UserWarning, match="limit of 1,000 events"):
        summary = simulate(fast_failures(20, "2h")).summary()
    assert summary["cut_short"] and summary["duration_s"] < 86_400
    assert summary["providers"]["you"]["settled"] > 100


def test_a_scenario_with_a_curve_a_quota_and_a_stop_reads_back_as_it_was_saved():
    curve = {"models": ["example/chat"], "job_time": {1: "12s", 16: "18s"}, "quota": {"1m": 30}}
    provider = {
        "config": make_config(concurrency=4, preset="openai-batch"),
        "backends": {"gpus": curve},
    }
    scenario = Scenario(providers=[provider], incidents=[{"kind": "stop", "kill_after": "10s"}])
    assert parse_scenario(dump_scenario(scenario), source="saved") == scenario
