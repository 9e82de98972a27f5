"""How near `measure` comes to a server's true peak, and what reading a million times costs.

python -m benchmarks.measuring [peak] [memory]
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter

from harness.mock_server import Habits, serving
from vorq_lab.scenario.file import parse_backends

SEEDS, NEAR, ROWS = range(1, 11), 0.2, 1_000_000
TOKENS = (100, 150, 80, 120, 200, 100, 900, 1200, 700, 1500, 1000, 800)

# Each server's job times vary too, so that the seed matters. Run it on an idle machine: a
# busy one adds its delays to each job.
_VARIED = partial(Habits, seconds=0.5, spread=0.3)
SERVERS = {
    "16 slots, job times vary widely": _VARIED(slots=16, spread=0.8),
    "4 slots, job times vary widely": _VARIED(slots=4, spread=0.8),
    "a prompt cache": _VARIED(slots=4, seconds=0.1, prefill=0.4),
    "short and long requests": _VARIED(slots=16, seconds=0.1, per_token=0.001),
    "a model that loads slowly": _VARIED(slots=4, loading=3),
    "4% errors": _VARIED(slots=16, seconds=2, flaky=25),
    "503 past 12 in flight": _VARIED(slots=12, seconds=2, healthy=12),
    "errors inside a 200 past 4": _VARIED(slots=4, healthy=4, fault="error"),
    "empty answers past 4": _VARIED(slots=4, healthy=4, fault="empty"),
    "a quota of 20 a minute": _VARIED(slots=16, quota=20),
}


def true_peak(habits: Habits) -> float:
    job = habits.seconds + habits.prefill + habits.per_token * fmean(TOKENS)
    return min(habits.slots / job, habits.quota / 60)


def measured_peak(habits: Habits) -> float:
    with TemporaryDirectory() as name, serving(habits) as server:
        folder = Path(name)
        messages = [{"role": "user", "content": "Summarise the report."}]
        lengths = TOKENS if habits.per_token else TOKENS[:1]
        requests = [{"messages": messages, "max_tokens": tokens} for tokens in lengths]
        (folder / "input.json").write_text(json.dumps(requests))
        config = server.write_config(folder)
        command = [sys.executable, "-m", "vorq_lab", "measure", str(config), "--yes", "--json"]
        command += ["--input", "input.json"]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    (backend,) = parse_backends(ran.stdout, "measure").values()
    served = max(load / backend.mean / backend.slowed(load) for load in backend.stretch)
    return min([served, *(starts / window for window, starts in backend.quota_windows.items())])


def peaks() -> None:
    for name, habits in SERVERS.items():
        with ThreadPoolExecutor(len(SEEDS)) as threads:  # A run mostly waits.
            found = threads.map(measured_peak, [replace(habits, seed=seed) for seed in SEEDS])
            errors = [peak / true_peak(habits) - 1 for peak in found]
        near = sum(abs(error) <= NEAR for error in errors)
        print(f"{name}: {near} of {len(errors)}, from {min(errors):+.0%} to {max(errors):+.0%}")


def _jmeter(draw: Random) -> Iterator[str]:
    yield (
        "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,"
        "failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect"
    )
    for row in range(ROWS):
        elapsed = draw.randrange(20_000, 40_000)
        yield (
            f"{1_790_000_000_000 + 470 * row},{elapsed},chat,200,OK,Thread Group 1-{row % 64},text,"
            f"true,,2100,420,64,64,http://127.0.0.1/v1/chat/completions,{elapsed - 9},0,3"
        )


def _records(draw: Random) -> Iterator[str]:
    for row in range(ROWS):
        yield json.dumps({"id": f"{row:064x}", "seconds": draw.uniform(20, 40), "status": 200})


_READ = """
import resource, sys
from vorq_lab import check, make_config
report = check(make_config(concurrency=4), job_time=sys.argv[1]).to_json()
(read,) = report["job_times"].values()
print(read["rows"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def memory() -> None:
    """Print the peak resident memory of a whole `check`, as Linux counts it."""
    files = {
        "ten rows": iter(["seconds", *["30"] * 10]),
        "JMeter's CSV": _jmeter(Random(1)),
        "JSON lines": _records(Random(1)),
    }
    for name, lines in files.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, "times.txt")
            with path.open("w") as file:
                file.writelines(f"{line}\n" for line in lines)
            started = perf_counter()
            output = subprocess.check_output([sys.executable, "-c", _READ, str(path)], text=True)
            rows, kilobytes = map(int, output.split())
            print(
                f"{name}: {rows:,} rows in {path.stat().st_size / 1e6:.0f} MB took "
                f"{kilobytes / 1024:.0f} MB and {perf_counter() - started:.0f} s"
            )


if __name__ == "__main__":
    parts = {"peak": peaks, "memory": memory}
    for part in sys.argv[1:] or parts:
        parts[part]()
