"""Rehearsed days whose true values are known, and what `--log` reads from their logs alone."""

from random import Random

from harness.nights import play, saved
from harness.random_scenarios import KINDS, api_keys
from vorq_lab import Scenario, make_config
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import ForecastOptions
from vorq_lab.inputs.reading import read_inputs

MODEL = "example/chat"


def rehearsed_log(config, backend, demand, *incidents, duration, block_time=2, seed=1):
    scenario = Scenario(
        seed=seed,
        duration=duration,
        block_time=block_time,
        providers=[{"config": config, "ceiling": 100, "backend": backend}],
        demand=[demand],
        incidents=incidents,
    )
    return saved(play(scenario, "none").lines, "journalctl -o short-iso")


def read(config, log, **options):
    return read_inputs(ConfigFile.of(config), ForecastOptions, {"log": log, **options})


def random_day(seed, jobs=300):
    """Return the true figures of a day, and those that are read. None is one that is not given."""
    draw = Random(f"month/{seed}")
    job_time, slots = draw.choice([20, 45, 90, 240]), draw.choice([3, 4, 8])
    kind = draw.choice(KINDS[:3] if job_time > 45 else KINDS[:2])
    keys = api_keys(kind, draw)
    if kind == "polled":
        keys["response"]["poll"] |= {"interval_s": 15, "timeout_s": None}
    config = make_config(concurrency=slots, retries=draw.choice([0, 1]), **keys)
    most = 3600 * slots / (job_time + 15)
    truth = {
        "job_time": job_time,
        "error_rate": draw.choice([0.01, 0.05, 0.1]),
        "demand": draw.choice([None, 0.2 * most, 0.5 * most]),
        "block_time": draw.choice([1, 2, 4]),
    }
    p95 = job_time * draw.choice([1.3, 2])
    backend = {"job_time": job_time, "p95": p95, "slots": slots, "error_rate": truth["error_rate"]}
    demand = {"kind": "unlimited"}
    if truth["demand"]:
        demand = {"kind": "steady", "per_hour": truth["demand"]}
    duration = round(3600 * jobs / (truth["demand"] or most))
    trouble = {"kind": draw.choice(["outage", "slowdown"]), "at": duration // 3}
    incidents = draw.choice([[], [trouble | {"lasts": duration // 10}]])
    keys = {"duration": duration, "block_time": truth["block_time"], "seed": seed}
    log = read(config, rehearsed_log(config, backend, demand, *incidents, **keys)).log
    own = log.models[MODEL]
    return truth, {
        "job_time": own.measured and own.measured.whole.mean,
        "error_rate": own.error_rate,
        "demand": own.demand,
        "block_time": log.block_time,
    }


def misread(truth, found, jobs=300):
    """Return the figures that are further off than chance explains."""
    room = {
        "job_time": 0.1 * truth["job_time"],
        "error_rate": 3.5 * (truth["error_rate"] / jobs) ** 0.5,
        "demand": 3.5 * (truth["demand"] or 0) / jobs**0.5,
        "block_time": 0.5,
    }
    return [
        name
        for name, value in found.items()
        if value is not None and abs(value - (truth[name] or 0)) > room[name]
    ]
