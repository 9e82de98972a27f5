"""Seeded providers: a config as its owner might first write it, and the world that it meets."""

import json
from random import Random

from harness.random_scenarios import KINDS, api_keys
from vorq_lab import InputError, parse_config
from vorq_lab.files import Upload


def random_provider(seed):
    """Return a config's text, and its options. The kinds of backend take turns."""
    draw, kind = Random(f"provider/{seed}"), KINDS[seed % len(KINDS)]
    while True:
        text, options = _provider(draw, kind)
        try:
            parse_config(text)
        except InputError:  # vorqd would refuse that config.
            continue
        return text, options


def _provider(draw, kind):
    names = ["acme/chat", "acme/code", "acme/video"][: draw.choice([1, 1, 1, 2, 2, 3])]
    world = draw.choice(["unlimited", "unlimited", "steady", "quota", "burst"])
    sla = "24h" if world == "burst" or draw.random() < 0.25 else "1h"
    job_times = [25, 45, 90, 200, 480] if sla == "1h" else [90, 200, 480, 1200]
    means = {name: draw.choice(job_times) for name in names}
    slots = {name: draw.choice([2, 3, 4, 8, 16] if means[name] > 60 else [2, 4]) for name in names}
    backends = {name: _backend(draw, means[name], slots[name]) for name in names}
    if len(names) > 1 and draw.random() < 0.3:
        backends = _shared(backends, means)
    entries = [_entry(draw, name, kind, sla) for name in names]
    options = {
        "reputation": draw.choice([200, 200, 500, 1000, 1000]),
        "ceiling": draw.choice([200, 600] if world == "burst" else [8, 20, 40]),
    }
    can_do = {name: 3600 * slots[name] / means[name] for name in names}
    if world == "steady":
        options["demand"] = {name: round(draw.uniform(0.3, 0.9) * can_do[name]) for name in names}
    if world == "burst":
        options["burst"] = {names[0]: draw.choice([60, 150, 400])}
        options["demand"] = {name: round(0.2 * can_do[name]) + 1 for name in names[1:]}
    if world == "quota":
        window, hours = draw.choice([("1h", 1), ("24h", 24)])
        count = min(400, round(draw.uniform(0.2, 0.7) * hours * can_do[names[0]]) + 1)
        next(iter(backends.values()))["quota"] = {window: count}
        entries[0]["backend"]["rate_limit"] = draw.choice([{}, {window: count}])
    if sla == "1h" and draw.random() < 0.2:
        entries[0]["slas"]["24h"] = {}
        options["sla_mix"] = "1h=70%,24h=30%"
    provider = {"capacity": draw.choice([None, 4, 20])}
    described = json.dumps({"version": 1, "backends": backends}).encode()
    options["backend"] = Upload("backend.yaml", described)
    return json.dumps({"provider": provider, "models": entries}), options


def _backend(draw, mean, slots):
    timing = {
        "p95": f"{mean * draw.choice([1.2, 1.3, 2, 3]):.0f}s",
        "error_rate": draw.choice([0, 0.01, 0.01, 0.04]),
    }
    if draw.random() < 0.3:
        return timing | {"job_time": {1: f"{mean}s", slots: f"{mean * 1.5}s"}}
    return timing | {"job_time": f"{mean}s", "slots": slots}


def _shared(backends, means):
    first = next(iter(backends))
    weights = {name: mean / means[first] for name, mean in means.items()}
    return {"shared": backends[first] | {"models": list(backends), "weights": weights}}


def _entry(draw, name, kind, sla):
    limits = {
        "concurrency": draw.choice([1, 2, 4, 8]),
        "retries": draw.choice([0, 0, 1, 2, 4]),
        "timeout_s": draw.choice([None, 120, 280, 600, 1800]),
    }
    return {"model": name, "slas": {sla: {}}, "backend": limits | api_keys(kind, draw)}
