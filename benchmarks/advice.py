"""Holds the advice against the real vorqd, and prints the table of docs/fidelity.md.

python -m benchmarks.advice [--recorder SCRIPT]
"""

import json
from argparse import ArgumentParser
from random import Random
from types import ModuleType

from benchmarks.recorder import Json, add_recorder_option, case_of, load_recorder
from vorq_lab import Config, make_config, parse_config, size
from vorq_lab.advice.plans import best_load
from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.files import Upload
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.sim.backend import job_times
from vorq_lab.sizing.days import scenario_for
from vorq_lab.sizing.forecast import Forecast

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
    "Two models on one batching curve": (
        parse_config(json.dumps({"provider": {}, "models": TWO_MODELS})),
        {"backend": Upload("backend.yaml", CURVE), "reputation": 1000, "ceiling": 100},
    ),
}


def _rehearsed(advised: Forecast, duration: float) -> tuple[int, int]:
    with Rehearsal(scenario_for(advised.config, advised.conditions, duration, UNSEEN_SEED)) as run:
        run.play_out(duration, lambda done: None)
    you = run.trace.provider()
    return sum(j.outcome == "settled" and j.ended_at <= duration for j in you.ended), len(
        you.penalties
    )


def _recorded(recorder: ModuleType, advised: Forecast, duration: float) -> tuple[int, int]:
    conditions, draw = advised.conditions, Random(UNSEEN_SEED)
    times = job_times(conditions.backends[DEFAULT_MODEL])
    orders = [
        {"id": f"j{i}", "at": 0, "model": DEFAULT_MODEL, "sla": "1h"}
        for i in range(int(advised.normal.per_hour.high * duration / 3000) + conditions.ceiling)
    ]
    standing = {"reputation": conditions.reputation, "ceiling": conditions.ceiling}
    played = recorder.Run(
        case_of(advised.config, orders, duration, **standing),
        lambda job, now: {"takes_s": times.at(draw.random()), "result": "ok"},
    ).play()
    outcomes = [job["outcome"] for job in played["jobs"].values()]
    return outcomes.count("settled"), outcomes.count("failed_late") + outcomes.count("reclaimed")


def row(name: str, recorder: ModuleType | None) -> str:
    config, setting = CASES[name]
    report = size(config, **setting)
    advised = report._forecast
    (backend,) = advised.conditions.backends.values()
    peak = 3600 * best_load(backend) / backend.mean / backend.slowed(best_load(backend))
    duration = min(advised.duration, LONGEST)
    settled, late = (
        _recorded(recorder, advised, duration) if recorder else _rehearsed(advised, duration)
    )
    rate, said = settled * 3600 / duration, advised.normal.per_hour.typical
    cells = (name, setting["reputation"], "yes" if report.met else "no", late)
    return f"| {' | '.join(map(str, cells))} | {rate:,.0f} ({rate / peak:.0%}) | {said:,.0f} |"


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    add_recorder_option(parser)
    path = parser.parse_args().recorder
    for name in list(CASES)[:4] if path else CASES:  # The recorder has plain backends alone.
        print(row(name, path and load_recorder(path)), flush=True)
