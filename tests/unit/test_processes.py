"""No anvil outlives its owner, and the reader is told when one is missing or dies."""

import io
import os
import signal
import subprocess
import sys
import tarfile
from contextlib import ExitStack

import psutil
import pytest

from tests.tools import eventually, need, vorq_lab
from vorq_lab import Lab, LabError

OWNER = """
import sys, time
from vorq_lab import Lab
lab = Lab.start()
try:
    print(lab.rpc_url, flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    print(lab.onboard(requested=4).grant, flush=True)
"""


def start_owner(stack, env=None):
    owner = stack.enter_context(
        subprocess.Popen(
            [sys.executable, "-c", OWNER],
            stdout=subprocess.PIPE,
            text=True,
            env=env,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    )
    stack.callback(owner.kill)
    return owner


def gone(processes):
    return not any(p.is_running() and p.status() != "zombie" for p in processes)


def with_empty_cache(folder, **more):
    env = {key: value for key, value in os.environ.items() if key != "VORQ_LAB_ANVIL"}
    return env | {"XDG_CACHE_HOME": str(folder)} | more


def test_labs_started_at_once_share_one_fetch_and_leave_nothing_when_killed(tmp_path):
    need("npm")
    with ExitStack() as stack:
        owners = [start_owner(stack, with_empty_cache(tmp_path)) for _ in range(4)]
        urls = {owner.stdout.readline() for owner in owners}
        assert len(urls) == 4 and all(url.startswith("http://127.0.0.1:") for url in urls)
        family = [p for o in owners for p in psutil.Process(o.pid).children(recursive=True)]
        listening = {
            c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"
        }
        assert len(family) == 12 and listening == {"127.0.0.1"}
        for owner in owners:
            os.killpg(owner.pid, signal.SIGKILL)
        eventually(lambda: gone(family))


def test_the_chain_survives_an_interrupt_of_the_whole_process_group():
    with ExitStack() as stack:
        owner = start_owner(stack)
        owner.stdout.readline()
        os.killpg(owner.pid, signal.SIGINT)
        assert owner.stdout.readline() == "4\n"


def test_a_killed_anvil_is_explained_and_takes_its_helpers_along():
    with Lab.start() as lab:
        anvil = psutil.Process(lab._chain.anvil.pid)
        family = [anvil.parent(), *anvil.parent().children()]
        anvil.kill()
        with pytest.raises(LabError, match=r"anvil\) has stopped"):
            lab.onboard()
        eventually(lambda: gone(family))


def test_closing_leaves_nothing_however_the_signals_fall():
    family = []
    for _ in range(30):
        with Lab.start() as lab:
            family += psutil.Process(lab._chain.anvil.pid).parent().children()
    assert len(family) == 60 and gone(family)


def tampered_package(folder):
    with tarfile.open(folder / "anvil.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("package/bin/anvil"), io.BytesIO())
    return f"/bin/cp {folder}/anvil.tgz ."


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux alone")
@pytest.mark.parametrize(
    ("npm", "says"),
    [
        (None, "Install Node.js"),
        (lambda _: "exit 1", "The first start needs the network"),
        (tampered_package, "does not match its pinned hash"),
    ],
)
@pytest.mark.parametrize("command", [["doctor"], ["--no-browser"], ["run", "ramp"]])
def test_without_anvil_the_message_says_what_to_do(tmp_path, npm, says, command):
    if npm:
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{npm(tmp_path)}\n")
        (tmp_path / "npm").chmod(0o755)
    result = vorq_lab(*command, env=with_empty_cache(tmp_path, PATH=str(tmp_path)))
    assert result.returncode == 1
    assert says in result.stdout + result.stderr and "Traceback" not in result.stderr
