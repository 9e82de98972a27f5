"""No anvil outlives its owner, and the reader is told when one is missing or dies."""

import io
import json
import os
import signal
import subprocess
import sys
import tarfile
from contextlib import ExitStack

import psutil
import pytest

from harness.tools import VORQ_LAB, eventually, need, vorq_lab
from vorq_lab import Lab, LabError
from vorq_lab.network import GENESIS
from vorq_lab.network.chain.anvil import Anvil
from vorq_lab.network.chain.binary import find_anvil

pytestmark = pytest.mark.slow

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
        anvil = Anvil(wallets=1, genesis=GENESIS)
        family += psutil.Process(anvil.pid).parent().children()
        anvil.close()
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


def test_a_chain_starts_under_a_long_tmpdir(tmp_path, monkeypatch):
    (folder := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with Lab.start() as lab:
        assert lab.onboard(requested=4).grant == 4


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux alone")
def test_an_anvil_that_cannot_load_shows_the_loaders_error_and_then_path_is_tried(tmp_path):
    working = find_anvil()
    (broken := tmp_path / "vorq-lab" / working.name).parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'Library not loaded: libusb' >&2; exit 127\n")
    broken.chmod(0o755)
    env = with_empty_cache(tmp_path, PATH=str(tmp_path))
    said = vorq_lab("doctor", env=env).stdout
    assert "Library not loaded: libusb" in said and "glibc" not in said
    (tmp_path / "anvil").symlink_to(working)
    assert "Ready" in vorq_lab("doctor", env=env).stdout


def test_doctor_names_a_kernelspec_that_cannot_import_the_lab(tmp_path):
    (folder := tmp_path / "kernels/python3").mkdir(parents=True)
    spec = {"argv": ["/bin/false"], "display_name": "Other", "language": "python"}
    (folder / "kernel.json").write_text(json.dumps(spec))
    result = vorq_lab("doctor", env=os.environ | {"JUPYTER_PATH": str(tmp_path)})
    assert result.returncode == 1 and f"the kernelspec in {folder}" in result.stdout


def test_a_revert_past_the_labs_own_transactions_is_explained():
    with Lab.start() as lab:
        you, rpc = lab.onboard(requested=4), lab.w3.provider.make_request
        snapshot, providers = rpc("evm_snapshot", [])["result"], lab.provider_registry().functions
        providers.setListed(you.id, False).transact({"from": providers.curation().call()})
        rpc("evm_revert", [snapshot])
        snapshot = rpc("evm_snapshot", [])["result"]
        assert you.claim().events == ["Claimed"]
        rpc("evm_revert", [snapshot])
        with pytest.raises(LabError, match="taken back, as by evm_revert"):
            you.claim()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_command_whose_anvil_is_killed_says_so_in_a_sentence(victim):
    with subprocess.Popen(
        [*VORQ_LAB, "run", "overclaim"], stderr=subprocess.PIPE, text=True
    ) as run:
        parent = psutil.Process(run.pid)
        family = eventually(lambda: len(found := parent.children(recursive=True)) == 3 and found)
        eventually(lambda: sum(family[-1].cpu_times()[:2]) + sum(family[-2].cpu_times()[:2]) > 0.5)
        family[1 + victim].kill()
        said = run.stderr.read().splitlines()[-1]
    assert said.endswith("has stopped, and this run went with it. Start it again.")
    eventually(lambda: gone(family))
