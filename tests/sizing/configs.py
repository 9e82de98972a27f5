"""Random configs of every kind of backend, each with the options that describe its world."""

import json
from random import Random

from harness.random_scenarios import KINDS, api_keys
from vorq_lab import InputError, parse_config

__all__ = ["KINDS", "random_case"]


def random_case(seed, kind):
    """Return a config's text, and its options."""
    draw = Random(f"advice/{seed}/{kind}")
    while True:
        names = "ab"[: draw.choice([1, 1, 2])]
        provider = {"capacity": draw.choice([None, 4, 20, 60])}
        models = [_entry(name, kind, draw) for name in names]
        text = json.dumps({"provider": provider, "models": models})
        try:
            parse_config(text)
        except InputError:  # vorqd would refuse that config.
            continue
        mean = draw.choice([60, 90, 200, 480])
        return text, {
            "job_time": f"{mean}s,p95={mean * draw.choice([1.2, 2]):.0f}s",
            "backend_slots": draw.choice([2, 4]),
            "reputation": draw.choice([200, 600, 1000]),
            "ceiling": draw.choice([8, 20, 60]),
            "error_rate": draw.choice([None, None, "3%"]),
        }


def _entry(name, kind, draw):
    sla = draw.choice(["1h", "1h", "24h"])
    windows = draw.choice([{}, {}, {"1m": 2}, {"1h": 40}, {sla: 80}, {"1h": 10, "24h": 100}])
    limits = {
        "concurrency": draw.choice([1, 2, 4, 8]),
        "rate_limit": windows,
        "retries": draw.choice([0, 1, 2, 4, 10]),
        "retry_backoff_s": draw.choice([5, 30, 120]),
        "timeout_s": draw.choice([None, 100, 280, 600]),
    }
    return {"model": name, "slas": {sla: {}}, "backend": limits | api_keys(kind, draw)}
