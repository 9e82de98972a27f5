"""The artifacts are fresh, and the lab opens when it is installed away from the checkout."""

import re
import subprocess
import sys
import sysconfig
import venv

import pytest

from harness.jupyter import jupyterlab
from harness.tools import ROOT, missing, need, vorq_lab
from vorq_lab import rules

pytestmark = pytest.mark.slow


def test_the_artifacts_are_not_stale():
    if not (ROOT / "contracts/node_modules/solc").exists():
        missing("the Solidity compiler (make contracts)")
    subprocess.run([need("node"), "compile.js", "--check"], cwd=ROOT / "contracts", check=True)


def test_the_rules_repeat_the_contracts_constants():
    source = "".join(path.read_text() for path in (ROOT / "contracts/src").glob("*.sol"))
    constants = dict(re.findall(r"public constant (\w+) = (-?\d+);", source))
    assert len(constants) == 8
    assert constants == {name: str(getattr(rules, name)) for name in constants}


def test_init_keeps_a_readers_edits(tmp_path):
    vorq_lab("init", tmp_path, check=True)
    (tmp_path / "sandbox.ipynb").write_text("edited")
    (tmp_path / "00_welcome.ipynb").unlink()
    assert "copied 1 files" in vorq_lab("init", tmp_path, check=True).stdout
    assert (tmp_path / "sandbox.ipynb").read_text() == "edited"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_elsewhere_it_opens_the_lab(tmp_path, route):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if route == "git":
        if not (ROOT / ".git").exists():
            missing("a git checkout")
        source = f"git+{ROOT.as_uri()}"
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        source = next(tmp_path.glob("*.whl"))
    # The new environment borrows the dependencies, but not the checkout's editable install.
    env = tmp_path / "env"
    venv.create(env)
    packages = next(env.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (env / "share").symlink_to(f"{sys.prefix}/share")
    install = ["--python", env / "bin/python", "install", "--no-deps", "--ignore-installed", source]
    subprocess.run([*pip, *install], check=True)

    command = [env / "bin/vorq-lab"]
    assert "Ready" in subprocess.check_output([*command, "doctor"], cwd=tmp_path, text=True)
    with jupyterlab(tmp_path, command, own_copy=False) as server:
        assert server.api("GET", "contents/00_welcome.ipynb").status_code == 200
        server.token = "wrong"
        assert server.api("GET", "contents").status_code == 403
    assert (tmp_path / "vorq-lab-notebooks/sandbox.ipynb").exists()
