"""What each release of vorqd makes of a backend's answer."""

import pytest

from harness.random_scenarios import both, story
from vorq_lab import InputError, Scenario, forecast, make_config, simulate
from vorq_lab.daemon.events import Tripped
from vorq_lab.daemon.loader import config_from
from vorq_lab.daemon.releases import STATUSES
from vorq_lab.scenario.file import dump_scenario, parse_scenario

pytestmark = pytest.mark.slow

BACKEND = {"concurrency": 1, "retries": 1, "rate_limit": {"1h": 50}}
MODELS = [{"model": name, "slas": {"1h": {}}, "backend": BACKEND} for name in "ab"]


def outage(status, release="0.1.0rc1"):
    """Five jobs of one model are held when it strikes."""
    config = config_from({"provider": {}, "models": MODELS})
    return Scenario(
        duration=400,
        providers=[{"config": config, "release": release}],
        demand=[{"kind": "batch", "orders": 5, "model": "a"}],
        incidents=[{"kind": "outage", "at": 10.5, "lasts": 600, "status": status}],
    )


@pytest.mark.parametrize("status", STATUSES)
def test_the_default_release_reacts_as_the_real_daemon_does(status):
    model, real = both(outage(status))
    assert story(model) == story(real) and real.provider().ended


@pytest.mark.parametrize(
    ("release", "status", "reason", "tripped", "attempts"),
    [
        ("0.1.0rc1", 404, "backend_error", "", 5),
        ("0.1.0rc1", 402, "backend_error", "", 5),
        ("0.2.0", 404, "backend_gone", "a", 5),
        ("0.2.0", 410, "backend_gone", "a", 5),
        ("0.2.0", 402, "backend_unfunded", "ab", 1),
    ],
)
def test_a_later_release_trips_its_breakers(release, status, reason, tripped, attempts):
    trace = simulate(outage(status, release))
    jobs = trace.provider().ended
    assert [job.reason for job in jobs] == [reason] * 5
    assert "".join(event.model for event in trace.events if isinstance(event, Tripped)) == tripped
    assert sum(len(job.attempt_starts) for job in jobs) == attempts


def test_a_forecast_says_that_a_release_was_not_run():
    options = {"job_time": "90s", "seeds": 2, "outage_status": 404}
    report = forecast(make_config(concurrency=2), release="0.2.0", **options)
    assert "were not run" in " ".join(repr(report).split())
    with pytest.raises(InputError, match=r"0\.1\.0rc1, 0\.2\.0"):
        forecast(make_config(concurrency=2), release="9", **options)


@pytest.mark.parametrize(
    ("result", "reason", "attempts"),
    [("ok", None, 1), ("retryable", "backend_exhausted", 2), ("refused", "backend_error", 1)],
)
def test_the_words_of_a_stored_scenario_mean_the_same(result, reason, attempts):
    text = f"""
    version: 1
    providers:
      - config: {{models: [{{model: a, slas: {{1h: {{}}}}, backend: {BACKEND}}}]}}
    demand: [{{kind: scripted, model: a, attempts: [{{takes: 1s, result: {result}}}]}}]
    """
    scenario = parse_scenario(text, source="stored.yaml")
    (job,) = simulate(parse_scenario(dump_scenario(scenario), source="again.yaml")).provider().jobs
    assert (job.reason, len(job.attempt_starts)) == (reason, attempts)
