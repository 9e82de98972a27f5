"""`forecast` and `size` as whole commands: on the README's example, and on harder configs."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.engines import seconds
from vorq_lab import make_config
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.files import Json

HERE = Path(__file__).parent
EXAMPLE = [NOTEBOOKS / "examples/vorqd.yaml", "--job-time", "90s", "--backend-slots", "4"]
EXAMPLE += ["--reputation", "200", "--ceiling", "20"]
FAST = ["--job-time", "11.5s", "--backend-slots", "64", "--reputation", "200", "--ceiling", "320"]
FLEET = [HERE / "fleet.yaml", "--backend", HERE / "fleet-backend.yaml", "--reputation", "200"]
FLEET += ["--ceiling", "40", "--sla-mix", "1h=70%,24h=30%", "--incident-lasts", "10m-2h"]
CASES = HERE.parent / "tests/cases/advice"
RESELLER = [CASES / "reseller.yaml", "--backend", CASES / "reseller-backend.yaml"]
RESELLER += ["--reputation", "200", "--ceiling", "40", "--sla-mix", "1h=60%,24h=40%"]

LAB = ["-m", "vorq_lab"]
# A program that has joblib loaded never forks.
WITH_JOBLIB = ["-c", "import joblib; from vorq_lab.cli import main; main()"]


def _command(*arguments: object, cores: int = 2) -> float:
    def run() -> None:
        subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},  # An installed lab has its bytecode.
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        )

    return seconds(run)


def _median(*arguments: object) -> float:
    return median(_command(*arguments) for _ in range(5))


def measure() -> Json:
    example = _median(*LAB, "size", *EXAMPLE)
    with TemporaryDirectory() as folder:
        fast = Path(folder, "fast.yaml")
        fast.write_text(json.dumps(make_config(concurrency=64).to_mapping()))
        others = {
            "fast_size_vs_example": _command(*LAB, "size", fast, *FAST),
            "fleet_size_vs_example": _command(*LAB, "size", *FLEET),
            "reseller_size_vs_example": _command(*LAB, "size", *RESELLER),
            "one_core_vs_two": _command(*LAB, "size", *EXAMPLE, cores=1),
            "joblib_vs_forks": _median(*WITH_JOBLIB, "size", *EXAMPLE),
        }
    results: Json = {"forecast_s": {"value": _median(*LAB, "forecast", *EXAMPLE)}}
    for key, took in others.items():
        results[key] = {"lab": took, "baseline": example, "unit": "s", "ratio": took / example}
    three, thirty = (_check_of(models) for models in (3, 30))
    results["check_30_models_vs_3"] = {"lab": thirty, "baseline": three, "unit": "s"}
    results["check_30_models_vs_3"]["ratio"] = thirty / three
    return results


def _check_of(count: int) -> float:
    backend = {"concurrency": 2, "retries": 4}
    models = [{"model": f"m{i}", "slas": {"1h": {}}, "backend": backend} for i in range(count)]
    with TemporaryDirectory() as folder:
        config = Path(folder, "vorqd.yaml")
        config.write_text(json.dumps({"provider": {}, "models": models}))
        return _command(*LAB, "check", config, "--job-time", "90s")
