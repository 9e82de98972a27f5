"""Demand, backends, incidents and the keeper, which the recordings do not reach."""

from collections import Counter
from statistics import mean, quantiles

import pytest

from vorq_lab import Scenario, make_config, simulate

UNLIMITED = [{"kind": "unlimited"}]


def play(demand=UNLIMITED, backend=None, duration="6h", incidents=(), **limits):
    provider = {"config": make_config(**{"capacity": 4} | limits), "backend": backend or {}}
    return simulate(
        Scenario(duration=duration, providers=[provider], demand=demand, incidents=incidents)
    )


def job_times(trace):
    return [j.ended_at - j.attempt_starts[-1] for j in trace.provider().ended]


def test_job_times_have_the_mean_and_the_p95_asked_for():
    times = job_times(play(backend={"job_time": 60, "p95": 120}, duration="24h"))
    assert mean(times) == pytest.approx(60, rel=0.03)
    assert quantiles(times, n=20)[-1] == pytest.approx(120, rel=0.05)


def test_past_its_slots_a_backend_takes_longer():
    assert mean(job_times(play(capacity=8))) == pytest.approx(180, rel=0.06)


def test_the_error_rate():
    outcomes = play(backend={"error_rate": 0.2}, duration="24h", trip_after=0).provider().outcomes
    assert outcomes["failed_free"] / outcomes.total() == pytest.approx(0.2, abs=0.02)


def test_the_kinds_of_demand():
    def arrivals(**demand):
        jobs = play([demand], duration="48h").ledger.jobs.values()
        return Counter(job.ordered_at for job in jobs)

    assert arrivals(kind="steady", per_hour=50).total() == pytest.approx(2400, rel=0.06)
    assert set(arrivals(kind="bursty", per_hour=50, burst=10).values()) == {10}
    assert arrivals(kind="batch", orders=7, at="8h", every="24h") == {8 * 3600: 7, 32 * 3600: 7}


def test_a_designated_order_goes_to_its_provider_alone():
    providers = [{"name": name, "config": make_config(capacity=4)} for name in "ab"]
    demand = [{"kind": "steady", "per_hour": 60, "designated": "b"}]
    totals = simulate(Scenario(providers=providers, demand=demand)).summary()["providers"]
    assert totals["a"]["claimed"] == 0 < totals["b"]["claimed"]


@pytest.mark.parametrize(
    ("incident", "outcome"),
    [
        ({"kind": "outage", "lasts": "10m"}, "failed_free"),
        ({"kind": "hang", "lasts": "10m"}, "failed_late"),
        ({"kind": "slowdown", "lasts": "10m", "factor": 1000}, "failed_late"),
        ({"kind": "crash", "lasts": "2h"}, "reclaimed"),
    ],
)
def test_what_each_incident_does(incident, outcome):
    outcomes = play(incidents=[incident | {"at": "30m"}]).provider().outcomes
    assert set(+outcomes) == {"settled", outcome}


def test_an_unlisted_provider_claims_again_once_it_is_listed():
    gates = [("1h", False), ("2h", True)]
    trace = play(incidents=[{"kind": "curation", "at": at, "listed": on} for at, on in gates])
    assert {job.claimed_at // 3600 for job in trace.provider().jobs} == {0, 2, 3, 4, 5}


def test_two_configs_meet_the_same_luck():
    demand = [{"kind": "steady", "per_hour": 30}]
    few, many = (play(demand, capacity=n).jobs_table().head(100) for n in (1, 4))
    assert few.ordered_at.equals(many.ordered_at) and not few.claimed_at.equals(many.claimed_at)
    took = [table.ended_at - table.attempt_starts.str[0] for table in (few, many)]
    assert took[0].equals(took[1])


def shared(backend, *orders):
    """Play one job for each (model, moment), each of the backend's mean length."""
    models = [{"model": name, "slas": {"1h": {}}, "backend": {}} for name in "ab"]
    provider = {
        "config": {"provider": {"capacity": 9}, "models": models},
        "backends": {"gpus": backend},
    }
    demand = [{"kind": "batch", "orders": 1, "model": model, "at": at} for model, at in orders]
    return simulate(Scenario(providers=[provider], demand=demand)).provider().jobs


def test_a_running_attempt_slows_down_and_speeds_up_with_the_load_of_another_model():
    gpus = {"models": ["a", "b"], "samples": [100], "slots": 2, "stretch": {1: 1.0, 2: 2.0}}
    first, second = shared(gpus | {"weights": {"b": 0.2}}, ("a", 0), ("b", 50))
    assert (second.ended_at, first.ended_at) == (90, 120)


def test_a_start_past_a_vendors_quota_fails_at_once():
    jobs = shared(
        {"models": ["a", "b"], "quota": {"1m": 2}}, ("a", 0), ("b", 0), ("a", 30), ("a", 65)
    )
    assert [job.outcome for job in jobs] == ["settled", "settled", "failed_free", "settled"]
