"""The forecast's jobs an hour, beside the real vorqd's behind the same relay.

python -m benchmarks.rates
"""

import json

from joblib import Parallel, delayed

from vorq_lab import forecast
from vorq_lab.durations import HOUR
from vorq_lab.forecasting.days import open_scenario
from vorq_lab.rehearsing.virtual import Rehearsal

UNSEEN_SEED, JOBS, WITHIN = 777, 500, 0.05
WARM_UP = 600  # The real daemon's count begins then, or after three job times.
# Each model's job time in seconds and its concurrency, and then the block time.
CASES = [
    ([(5, 16)], 2),
    ([(5, 16)], 4),
    ([(5, 2)], 0.5),
    ([(18, 24)], 2),
    ([(25, 32)], 4),
    ([(90, 4)], 2),
    ([(200, 90)], 2),
    ([(480, 4)], 2),
    ([(5, 4), (90, 8)], 2),
    ([(18, 12), (45, 12), (480, 6)], 2),
]


def rates(models: list[tuple[int, int]], block_time: float) -> tuple[float, float]:
    """Return the forecast's rate, and the real daemon's."""
    entries = [
        {"model": f"m{i}", "slas": {"1h": {}}, "backend": {"concurrency": slots}}
        for i, (_, slots) in enumerate(models)
    ]
    times = {f"m{i}": f"{seconds}s" for i, (seconds, _) in enumerate(models)}
    config = json.dumps({"provider": {}, "models": entries})
    options = {"job_time": times, "block_time": block_time, "seeds": 2, "incident_lasts": "1m"}
    said = forecast(config, **options).forecast
    begins = max(WARM_UP, 3 * max(seconds for seconds, _ in models))
    lasts = JOBS * HOUR / said.rate
    with Rehearsal(open_scenario(said.deployment, begins + lasts, UNSEEN_SEED)) as run:
        ended = run.play().provider().ended
    settled = sum(job.outcome == "settled" and job.ended_at >= begins for job in ended)
    return said.rate, settled * HOUR / lasts


if __name__ == "__main__":
    found = Parallel(n_jobs=-1)(delayed(rates)(*case) for case in CASES)
    errors = [ours / real - 1 for ours, real in found]
    for (models, block_time), (ours, real), error in zip(CASES, found, errors, strict=True):
        jobs = " and ".join(f"{seconds}s × {slots}" for seconds, slots in models)
        print(
            f"{jobs}, {block_time}s blocks: forecast {ours:,.0f}, vorqd {real:,.0f}, {error:+.1%}"
        )
    raise SystemExit(max(map(abs, errors)) > WITHIN)
