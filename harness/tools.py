"""Finds, runs and waits for the programs that a test or a benchmark needs."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
VORQ_LAB = [sys.executable, "-m", "vorq_lab"]


def missing(what):
    """Skip for want of a tool, except in CI, which must run everything."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI may not skip")
    pytest.skip(f"{what} is missing")


def need(*programs):
    return next(filter(None, map(shutil.which, programs)), None) or missing(programs[0])


def vorq_lab(*arguments, **options):
    command = [*VORQ_LAB, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result
