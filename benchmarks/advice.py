"""Plays the advice for several backends on the real vorqd: `python -m benchmarks.advice`."""

import json

from vorq_lab import Config, Scenario, make_config, parse_config, size
from vorq_lab.files import Json, Upload
from vorq_lab.forecasting.days import scenario_for
from vorq_lab.inputs.deployment import best_load
from vorq_lab.rehearsing.virtual import Rehearsal

UNSEEN_SEED, LONGEST = 777, 3 * 3600
TWO_MODELS = [{"model": name, "slas": {"1h": {}}, "backend": {"concurrency": 4}} for name in "ab"]
CURVE = b"backends: {gpus: {models: [a, b], job_time: {1: 12s, 16: 18s, 64: 45s}}}"
POLLED = {"mode": "poll", "poll": {"interval_s": 120}}


def _case(
    job_time: str, slots: int, reputation: int, ceiling: int, **keys: object
) -> tuple[Config, Json]:
    standing = {"reputation": reputation, "ceiling": ceiling}
    return make_config(**keys), {"job_time": job_time, "backend_slots": slots} | standing


CASES = {
    "90s × 4": _case("90s", 4, 200, 20, concurrency=4, rate_limit={"1h": 400}, retries=4),
    "12s × 2": _case("12s", 2, 1000, 20, concurrency=2),
    "3m,p95=4m × 16": _case("3m,p95=4m", 16, 600, 64, concurrency=32),
    "10m × 4": _case("10m", 4, 1000, 20, concurrency=4),
    "3m × 4, streamed": _case("3m", 4, 200, 20, concurrency=4, stream=True),
    "90s × 4, polled": _case("90s", 4, 200, 20, concurrency=4, response=POLLED),
    "90s × 4, `openai-responses`": _case(
        "90s", 4, 1000, 20, concurrency=4, preset="openai-responses"
    ),
    "10m × 4, `openai-batch`": _case(
        "10m", 4, 1000, 20, concurrency=4, preset="openai-batch", retries=2
    ),
    "A day's batch of 30m jobs": (
        make_config(sla="24h", concurrency=4, rate_limit={"24h": 250}),
        {"job_time": "30m", "burst": 240, "ceiling": 1000},
    ),
    "Two models on one batching curve": (
        parse_config(json.dumps({"provider": {}, "models": TWO_MODELS})),
        {"backend": Upload("backend.yaml", CURVE), "reputation": 1000, "ceiling": 100},
    ),
}


def _rehearsed(scenario: Scenario, closes_at: float) -> tuple[int, int]:
    """Return the jobs settled by the close, and the penalties."""
    with Rehearsal(scenario) as run:
        run.play_out(closes_at, lambda done: None)
    you = run.trace.provider()
    settled = [job for job in you.ended if job.outcome == "settled" and job.ended_at <= closes_at]
    return len(settled), len(you.penalties)


def row(name: str) -> str:
    config, setting = CASES[name]
    report = size(config, **setting)
    advised = report.forecast
    duration = advised.duration if "burst" in setting else min(advised.duration, LONGEST)
    normal = scenario_for(advised.deployment, duration, UNSEEN_SEED)
    settled, penalties = _rehearsed(normal, duration)
    outage = advised.days["outage"].worst
    _, in_outage = _rehearsed(advised.scenario("outage", outage), outage.closes_at)
    (backend,) = advised.conditions.backends.values()
    load = best_load(backend)
    rate, peak = settled * 3600 / duration, 3600 * load / backend.mean / backend.slowed(load)
    expected = advised.rate
    if "burst" in setting:  # A first morning meets an empty window, which the long run does not.
        first_days = advised.normal.spread(lambda run: run.of(config.entries).settled)
        expected = first_days.typical * 3600 / duration
    return (
        f"{name}: target met {report.met}. A normal day settles {rate:,.1f} an hour, which is "
        f"{rate / peak:.0%} of the backend's peak (forecast {expected:,.1f})"
        f", with {penalties} penalties. The worst outage takes {in_outage} "
        f"(forecast {outage.penalties})."
    )


if __name__ == "__main__":
    for name in CASES:
        print(row(name), flush=True)
