"""No output replaces a file of the reader's, and one that fails loses no other."""

import json
import subprocess

import pytest

from harness.tools import VORQ_LAB, vorq_lab
from vorq_lab import InputError
from vorq_lab.outputs import Outputs
from vorq_lab.progress.record import Record

CONFIG = "provider: {}\nmodels: [{model: a, slas: {1h: {}}, backend: {concurrency: 2}}]\n"
SCENARIO = "duration: 10m\nproviders: [{config: vorqd.yaml}]\n"
QUICK = ["--job-time", "60s", "--seeds", "2"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "vorqd.yaml").write_text(CONFIG)
    (tmp_path / "s.yaml").write_text(SCENARIO)
    (tmp_path / "mine.txt").write_text("My own notes.\n")
    (tmp_path / "records").mkdir()
    (tmp_path / "records/a.json").write_text(Record(name="A").to_text())
    (tmp_path / "link.yaml").symlink_to("vorqd.yaml")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("run s.yaml --engine twin --html vorqd.yaml --force", "is an input"),
        ("roster records --output records/a.json --force", "is an input"),
        ("size vorqd.yaml --job-time 60s --write link.yaml --force", "is an input"),
        ("rehearse vorqd.yaml --job-time 60s --log mine.txt", "give --force"),
        ("explain vorqd.yaml --log s.yaml --scenario mine.txt", "give --force"),
        ("measure vorqd.yaml --write mine.txt", "give --force"),
        ("size vorqd.yaml --job-time 60s --write new --html new", "two outputs"),
    ],
)
def test_a_file_of_the_readers_is_refused(folder, command, says):
    before = contents(folder)
    result = vorq_lab(*command.split(), cwd=folder)
    assert result.returncode == 2 and says in result.stderr
    assert contents(folder) == before


def test_only_an_unedited_output_of_the_same_kind_is_replaced_without_force(tmp_path):
    path = tmp_path / "out"
    Outputs(report=path).write("report", "first")
    Outputs(report=path).write("report", "second")
    with pytest.raises(InputError, match="is not a config"):
        Outputs(config=path)
    path.write_text("second, with a note of the reader's")
    with pytest.raises(InputError, match="is not a report"):
        Outputs(report=path)
    Outputs(force=True, report=path).write("report", "third")
    assert path.read_text() == "third"


@pytest.mark.parametrize(
    "command",
    [
        ["size", "vorqd.yaml", *QUICK, "--risk", "30%", "--write", "advised.yaml"],
        ["roster", "records"],
        ["--version"],
        ["--help"],
    ],
    ids=lambda command: command[0],
)
def test_a_full_disk_under_the_result_is_no_verdict_and_loses_no_advice(folder, command):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run(
            [*VORQ_LAB, *command], cwd=folder, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 2 and "No space left" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert (folder / "advised.yaml").exists() == ("--write" in command)


def test_a_file_that_cannot_be_written_loses_no_result(folder):
    result = vorq_lab("forecast", "vorqd.yaml", *QUICK, "--json", "--html", "/dev/full", cwd=folder)
    assert result.returncode == 2 and json.loads(result.stdout)["seeds"] == 2
