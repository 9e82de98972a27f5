"""The default forecast and size as whole commands, and two cores against one."""

import os
import subprocess
import sys

from benchmarks.engines import seconds
from benchmarks.recorder import Json
from vorq_lab.bundled import NOTEBOOKS

SETTING = ("--job-time", "90s", "--backend-slots", "4", "--reputation", "200", "--ceiling", "20")


def _command(name: str, cores: int) -> float:
    command = [sys.executable, "-m", "vorq_lab", name, NOTEBOOKS / "examples/vorqd.yaml", *SETTING]
    env = os.environ | {"LOKY_MAX_CPU_COUNT": str(cores)}
    return seconds(lambda: subprocess.run(command, env=env, check=True, capture_output=True))


def measure() -> Json:
    two, one = _command("size", 2), _command("size", 1)
    return {
        "forecast_s": {"value": _command("forecast", 2)},
        "size_s": {"value": two},
        "two_cores_vs_one": {"lab": two, "baseline": one, "unit": "s", "ratio": one / two},
    }
