"""The twin against the real vorqd, on the work that both do, behind the same relay."""

import re
import signal
from collections import Counter
from collections.abc import Callable
from random import Random
from statistics import median
from time import process_time
from types import FrameType

from benchmarks.engines import DAY, processor_seconds, seconds
from harness.daemon_runs import observed, scenario_of
from vorq_lab import Config, make_config, rehearse, rules, simulate
from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.files import Json
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.sim.tally import tallied

# The twin speaks no HTTP, seals and signs nothing, maps no request and writes no log.
_NOT_SHARED = re.compile(
    r"/(httpx|nacl|eth_\w+|coincurve|jsonpath_ng|logging|sqlite3)/"
    r"|/vorqd/(_crypto|_templates|backend|blob|container|coordinator|escrow|node|opsig|state)\.py"
)


def _shared_seconds(work: Callable[[], object]) -> float:
    """Return the processor time of `work`, less what a sampler finds in code the twin lacks."""
    samples: Counter[bool] = Counter()

    def sample(_: int, frame: FrameType | None) -> None:
        while frame and not _NOT_SHARED.search(frame.f_code.co_filename):
            frame = frame.f_back
        samples[frame is None] += 1

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    began = process_time()
    work()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return (process_time() - began) * samples[True] / samples.total()


def _orders(count: int, sla: str, over: float, takes: tuple[int, int]) -> list[Json]:
    draw = Random(1)
    return [
        {"id": f"j{i}", "at": int(i * over / count), "model": DEFAULT_MODEL, "sla": sla}
        | {"attempts": [{"takes_s": draw.randint(*takes) + 0.125, "result": "ok"}]}
        for i in range(count)
    ]


def _case(config: Config, orders: list[Json], **provider: int) -> Json:
    """Return a day in the format of the daemon's recordings."""
    return {
        "config": config.to_mapping(),
        "provider": provider,
        "relay": {
            "block_s": rules.BLOCK_TIME,
            "send_s": rules.SEND_TIME,
            "depth": rules.RELAY_DEPTH,
        },
        "reclaim_after_s": 60,
        "duration_s": DAY,
        "orders": orders,
    }


def _against_vorqd(name: str, case: Json, rounds: int) -> Json:
    scenario, played = scenario_of(case), []

    def real() -> None:
        with Rehearsal(scenario, every_tick=True) as run:
            played.append(observed(case, run.play())["jobs"])

    ways = {f"twin_vs_vorqd_{name}": simulate, f"tally_vs_vorqd_{name}": tallied}
    baseline, taken = [], {key: [] for key in ways}
    for _ in range(rounds):  # In turns, because a shared machine's speed drifts.
        baseline.append(_shared_seconds(real))
        for key, way in ways.items():
            taken[key] += [processor_seconds(way, scenario) for _ in range(9)]
    trace = simulate(scenario)
    settled = [job.ended_at for job in trace.ledger.jobs.values() if job.outcome == "settled"]
    assert observed(case, trace)["jobs"] == played[0], "the twin did other work than the daemon"
    (counted,) = tallied(scenario).settled.values()
    assert counted == sorted(settled), "the tally did other work"
    theirs, times = median(baseline), {key: median(each) for key, each in taken.items()}
    return {
        key: {"lab": ours, "baseline": theirs, "unit": "s", "ratio": theirs / ours}
        for key, ours in times.items()
    }


def day() -> Json:
    orders = _orders(3000, "1h", DAY, (60, 120))
    case = _case(make_config(concurrency=4), orders, reputation=1000, ceiling=20)
    return _against_vorqd("day", case, rounds=5)


def batch() -> Json:
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 1000})
    case = _case(config, _orders(1000, "24h", 0, (200, 400)), reputation=1000, ceiling=1000)
    return _against_vorqd("batch", case, rounds=1)


def six_hours() -> Json:
    took = seconds(lambda: rehearse(make_config(concurrency=4), job_time="90s", duration="6h"))
    return {"rehearse_six_hours_s": {"value": took}}
