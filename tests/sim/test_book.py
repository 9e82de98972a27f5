"""The order book wakes few daemons. The run must be the same as if all swept on every tick."""

from dataclasses import replace
from random import Random

import pytest

from vorq_lab import Scenario, make_config, simulate
from vorq_lab.daemon.sweep import Sweeper


def crowd(seed):
    draw = Random(seed)
    names = [f"p{i}" for i in range(draw.choice([1, 2, 3, 6, 12]))]
    providers = [
        {
            "name": name,
            "reputation": draw.choice([200, 1000]),
            "backend": {"error_rate": draw.choice([0, 0.3]), "job_time": draw.choice([4, 40])},
            "config": replace(
                make_config(
                    concurrency=draw.randint(1, 5), rate_limit=draw.choice([{}, {"1m": 3}])
                ),
                poll_interval_s=draw.choice([5, 5, 5, 2]),
            ),
        }
        for name in names
    ]
    demand = [
        {"kind": "steady", "per_hour": draw.choice([30, 200]) * len(names), "repost": seed % 2 > 0},
        {"kind": "bursty", "per_hour": 100, "burst": 7, "sla": draw.choice(["1h"] * 4 + ["24h"])},
        {"kind": "steady", "per_hour": 20, "designated": names[0]},
    ]
    kinds = [{"kind": kind, "lasts": 40} for kind in ("crash", "stop", "outage")]
    incidents = [
        {"at": draw.uniform(0, 600), "provider": draw.choice(names)} | incident
        for incident in draw.choices([*kinds, {"kind": "curation", "listed": False}], k=3)
    ]
    return Scenario(
        seed=seed,
        duration=900,
        providers=providers,
        demand=demand,
        incidents=incidents,
        block_time=2 * (seed % 3 == 0),
    )


def claims(trace):
    return [
        (job.job, job.provider, job.claimed_at, job.outcome) for job in trace.ledger.jobs.values()
    ]


@pytest.mark.parametrize("seed", range(40))
def test_no_skipped_sweep_would_have_claimed(seed, monkeypatch):
    sparing, sweep = claims(simulate(crowd(seed))), Sweeper._end
    monkeypatch.setattr(Sweeper, "_end", lambda sweeper: sweeper.wake() or sweep(sweeper))
    assert sparing == claims(simulate(crowd(seed)))
