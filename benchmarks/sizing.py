"""`forecast` and `size` as whole commands, beside the first release's and on a fast backend."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.engines import seconds
from benchmarks.recorder import Json
from benchmarks.release import NO_RELEASE, unpack_release
from tests.tools import ROOT
from vorq_lab import make_config
from vorq_lab.bundled import NOTEBOOKS

EXAMPLE = (NOTEBOOKS / "examples/vorqd.yaml", "--job-time", "90s", "--backend-slots", "4")
EXAMPLE += ("--reputation", "200", "--ceiling", "20")
FAST = ("--job-time", "11.5s", "--backend-slots", "64", "--reputation", "200", "--ceiling", "320")
PROOF_SEEDS = "52"  # What today's `size` plays of its advice, so the release is asked for as many.


def _command(source: Path, *arguments: object, cores: int = 2) -> float:
    def run() -> None:
        subprocess.run(
            [sys.executable, "-m", "vorq_lab", *map(str, arguments)],
            cwd=source,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},  # An installed lab has its bytecode.
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        )

    return seconds(run)


def _beside_release(release: Path, rounds: int, *arguments: object) -> Json:
    for source in (ROOT, release):  # Compiles the bytecode of both.
        _command(source, "check", EXAMPLE[0])
    pairs = [(_command(ROOT, *arguments), _command(release, *arguments)) for _ in range(rounds)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    return {"lab": ours, "baseline": theirs, "unit": "s", "ratio": theirs / ours}


def measure() -> Json:
    with TemporaryDirectory() as folder:
        release, fast = Path(folder, "release"), Path(folder, "fast.yaml")
        fast.write_text(json.dumps(make_config(concurrency=64).to_mapping()))
        results = dict.fromkeys(("forecast_vs_release", "size_vs_release"), NO_RELEASE)
        if unpack_release(release):
            for name, rounds, seeds in (("forecast", 11, "20"), ("size", 1, PROOF_SEEDS)):
                results[f"{name}_vs_release"] = _beside_release(
                    release, rounds, name, *EXAMPLE, "--seeds", seeds
                )
        two = median(_command(ROOT, "size", *EXAMPLE) for _ in range(3))
        one, busy = _command(ROOT, "size", *EXAMPLE, cores=1), _command(ROOT, "size", fast, *FAST)
    return results | {
        "fast_size_vs_example": {"lab": busy, "baseline": two, "unit": "s", "ratio": busy / two},
        "two_cores_vs_one": {"lab": two, "baseline": one, "unit": "s", "ratio": one / two},
    }
