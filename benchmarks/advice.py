"""Holds the advice against the real vorqd, and prints the table of docs/fidelity.md.

python -m benchmarks.advice --recorder SCRIPT
"""

from argparse import ArgumentParser
from random import Random
from types import ModuleType

from benchmarks.recorder import Json, add_recorder_option, case_of, load_recorder
from vorq_lab import make_config, size
from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.sim.backend import job_times

# Job time, backend slots, reputation, ceiling, SLA, and the limits that the config starts with.
BACKENDS = (
    ("90s", 4, 200, 20, "1h", {"concurrency": 4}),
    ("90s", 4, 1000, 400, "1h", {"concurrency": 4, "rate_limit": {"1h": 400}, "retries": 4}),
    ("90s", 4, 200, 20, "1h", {"concurrency": 4, "rate_limit": {"1h": 400}, "retries": 4}),
    ("45s,p95=90s", 8, 500, 40, "1h", {"concurrency": 2}),
    ("12s", 2, 1000, 20, "1h", {"concurrency": 2}),
    ("3m,p95=4m", 16, 600, 64, "1h", {"concurrency": 32}),
    ("10m", 4, 1000, 500, "24h", {"concurrency": 4, "rate_limit": {"24h": 2000}}),
)


def row(
    recorder: ModuleType,
    job_time: str,
    slots: int,
    reputation: int,
    ceiling: int,
    sla: str,
    limits: Json,
) -> str:
    standing = {"reputation": reputation, "ceiling": ceiling}
    report = size(
        make_config(sla=sla, **limits), job_time=job_time, backend_slots=slots, **standing
    )
    advised = report._advice.advised
    backend, hours = advised.conditions.backends[DEFAULT_MODEL], advised.duration / 3600
    sustains = 3600 * advised.conditions.sustains(DEFAULT_MODEL)
    orders = [
        {"id": f"j{i}", "at": 0, "model": DEFAULT_MODEL, "sla": sla}
        for i in range(int(1.2 * sustains * hours) + ceiling)
    ]
    # The advice never runs more at once than the backend sustains, so no job is slowed.
    assert advised.config.models[0].limits.concurrency <= slots
    luck, quantile = Random(job_time), job_times(backend)
    played = recorder.Run(
        case_of(advised.config, orders, advised.duration, **standing),
        lambda job, now: {"takes_s": quantile(luck.random()), "result": "ok"},
    ).play()
    outcomes = [job["outcome"] for job in played["jobs"].values()]
    rate, spread = outcomes.count("settled") / hours, advised.days["normal"].per_hour
    advice = advised.config.models[0].limits.to_mapping()
    cells = (
        f"{job_time} × {slots}, {sla} SLA",
        f"{reputation}, {ceiling}",
        f"`capacity: {advised.config.capacity}, {str(advice)[1:-1]}`".replace("'", ""),
        "yes" if report.met else "no",
        outcomes.count("failed_late") + outcomes.count("reclaimed"),
        f"{rate:.1f} ({rate / sustains:.0%})",
        f"{spread.low:.1f}–{spread.high:.1f}"
        + ", missed" * (not spread.low <= rate <= spread.high),
    )
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    add_recorder_option(parser)
    recorder = load_recorder(parser.parse_args().recorder or parser.error("name the --recorder"))
    for backend in BACKENDS:
        print(row(recorder, *backend), flush=True)
