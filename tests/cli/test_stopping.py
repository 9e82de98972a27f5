"""However a command is stopped, it says one sentence, and leaves no process or half a file."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness.tools import VORQ_LAB, eventually, has_ended, vorq_lab
from vorq_lab import InputError
from vorq_lab.files import write_text

pytestmark = pytest.mark.slow

CONFIG = "provider: {}\nmodels: [{model: a, slas: {1h: {}}, backend: {concurrency: 4}}]\n"


def start(tmp_path, command=VORQ_LAB):
    (tmp_path / "c.yaml").write_text(CONFIG)
    return subprocess.Popen(
        [
            *command,
            "forecast",
            tmp_path / "c.yaml",
            "--job-time",
            "90s",
            "--seeds",
            "1000",
            "--duration",
            "7d",
        ],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def gone(processes):
    return all(map(has_ended, processes))


@pytest.mark.parametrize(
    ("stop", "status", "says"),
    [
        (lambda parent, _: os.killpg(parent, signal.SIGINT), 130, "Stopped by Ctrl-C."),
        (lambda parent, _: os.kill(parent, signal.SIGTERM), 143, "Stopped by SIGTERM."),
        (lambda _, workers: workers[-1].kill(), 1, "was killed, perhaps for want of memory"),
        (lambda parent, _: os.kill(parent, signal.SIGKILL), -9, "Forecasting"),
    ],
    ids=["ctrl-c", "sigterm", "killed worker", "sigkill"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="counts forked workers")
def test_a_stopped_forecast(tmp_path, stop, status, says):
    with start(tmp_path) as process:
        cores = len(os.sched_getaffinity(0))
        family = eventually(
            lambda: len(found := psutil.Process(process.pid).children()) == cores and found
        )
        stop(process.pid, family)
        said = process.stderr.read().splitlines()
    assert process.returncode == status and len(said) <= 2 and says in said[-1]
    eventually(lambda: gone(family))


def test_ctrl_c_while_the_command_is_still_loading(tmp_path):
    interrupt_an_import = (
        "import os, sys; from vorq_lab.cli import main;"
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'pydantic' "
        "and os.kill(os.getpid(), 2));"
        "main()"
    )
    with start(tmp_path, [sys.executable, "-c", interrupt_an_import]) as process:
        assert process.stderr.read() == "vorq-lab: Stopped by Ctrl-C.\n"


@pytest.mark.parametrize(
    "command",
    [
        ["size", "--html"],
        ["size", "--write"],
        ["forecast", "--html"],
        ["rehearse", "--log"],
        ["measure", "--write"],
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(tmp_path, command):
    (tmp_path / "c.yaml").write_text(CONFIG)
    result = vorq_lab(command[0], tmp_path / "c.yaml", command[1], "/proc/out.txt")
    assert result.returncode == 2 and result.stderr.startswith("vorq-lab: /proc/out.txt: ")


def test_a_write_that_fails_part_way_leaves_the_earlier_file(tmp_path):
    import resource

    (report := tmp_path / "report.html").write_text("good")
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            write_text(report, "x" * 5000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert report.read_text() == "good" and [*tmp_path.iterdir()] == [report]
