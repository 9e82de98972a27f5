"""Random scenarios of every kind of backend, and what the two daemons must agree on in each."""

from random import Random

from vorq_lab import InputError, Scenario, simulate
from vorq_lab.daemon.events import Booted, Crashed, Stopped
from vorq_lab.rehearsing.virtual import Rehearsal

KINDS = ("plain", "streamed", "polled", "openai-responses", "openai-batch")


def random_limits(draw):
    windows = draw.sample(["30s", "2m", "10m", "1h"], draw.randint(0, 2))
    return {
        "concurrency": draw.choice([None, 1, 2, 4]),
        "rate_limit": {window: draw.randint(2, 20) for window in windows},
        "retries": draw.randint(0, 4),
        "timeout_s": draw.choice([None, 100, 400]),
        "trip_after": draw.randint(0, 3),
    }


def api_keys(kind, draw):
    if kind == "polled":
        poll = {
            "interval_s": draw.choice([None, 7, 45]),
            "timeout_s": draw.choice([None, 100, 400]),
        } | draw.choice([{}, {"handle": "$.id"}])
        return {"response": {"mode": "poll", "poll": poll}}
    if kind in ("plain", "streamed"):
        return {"preset": "openai-chat", "stream": kind == "streamed"}
    return {"preset": kind, "max_polls": draw.choice([20, 60, 120])}


def with_random_relay(scenario, seed):
    """Give a scenario a relay that may be slow, shallow, or away for a while."""
    draw = Random(f"{seed}/relay")
    away = {"kind": "away", "at": draw.randint(1, 2400) + 0.3125, "lasts": draw.randint(5, 600)}
    return scenario.replace(
        block_time=draw.choice([0.5, 2, 2, 4, 12]),
        relay_depth=draw.choice([1, 2, 4, 32]),
        send_time=draw.choice([0.0625, 0.75]),
        incidents=[*scenario.incidents, *draw.choice([[], [away]])],
    )


def random_scenario(seed, kind):
    draw = Random(f"{seed}/{kind}")
    while True:
        try:
            return _scenario(draw, kind)
        except InputError:  # vorqd would refuse that config.
            continue


def _scenario(draw, kind):
    def entry(model):
        limits = random_limits(draw)
        item = {"model": model, "slas": {draw.choice(["10m", "20m"]): {}}}
        if draw.random() < 0.25:
            cleared = dict.fromkeys(("preset", "stream", "response", "max_polls"))
            item["slas"]["1h"] = {}
            item["sla_backends"] = {"1h": cleared | api_keys(draw.choice(KINDS), draw)}
        return item | {"backend": limits | api_keys(kind, draw)}

    def incident():
        kind = draw.choice(["outage", "hang", "slowdown", "crash", "stop"])
        kill = {"kill_after": draw.choice([None, 10, 200])} if kind == "stop" else {}
        return {
            "kind": kind,
            "at": draw.randint(1, 2400) + 0.3125,
            "lasts": draw.randint(1, 900),
        } | kill

    models = [entry(name) for name in "ab"[: draw.randint(1, 2)]]
    backend = {
        "models": [item["model"] for item in models],
        "job_time": {
            1: (idle := draw.randint(20, 200)),
            draw.randint(2, 4): idle * draw.choice([1, 2]),
        },
        "error_rate": draw.choice([0, 0.2]),
        "quota": draw.choice([{}, {}, {"5m": 5}]),
    }
    provider = {
        "config": {"provider": {"capacity": draw.randint(1, 12)}, "models": models},
        "reputation": draw.randint(100, 1000),
        "ceiling": draw.randint(1, 20),
        "backends": {"shared": backend},
    }
    return Scenario(
        seed=draw.randrange(10**6),
        duration=3600,
        providers=[provider],
        demand=[
            {"kind": "steady", "per_hour": 30, "model": item["model"], "sla": sla}
            for item in models
            for sla in item["slas"]
        ],
        incidents=[incident() for _ in range(draw.randint(0, 3))],
    )


def story(trace):
    """Each job's times, outcome and reason, and each boot and exit, to a millisecond."""
    jobs = [
        (
            j.job,
            j.outcome,
            j.reason,
            j.claimed_at,
            [round(at, 3) for at in [*j.attempt_starts, j.ended_at or 0]],
        )
        for j in trace.ledger.jobs.values()
    ]
    lives = [e for e in trace.events if isinstance(e, Booted | Crashed | Stopped)]
    return jobs, [(type(e).__name__, round(e.at, 3)) for e in lives]


def both(scenario, engine="twin", every_tick=True):
    with Rehearsal(scenario, engine, every_tick=every_tick) as rehearsal:
        return simulate(scenario), rehearsal.play()
