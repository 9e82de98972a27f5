"""No output replaces a file of the reader's, and one that fails loses no other."""

import json
import os
import shutil
import subprocess
from unittest.mock import Mock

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


@pytest.mark.slow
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


@pytest.mark.parametrize("kind", ["report", "scenario", "config", "roster", "rehearsal_log"])
def test_only_an_unedited_output_of_the_same_kind_is_replaced_without_force(tmp_path, kind):
    path = tmp_path / "out"
    write(kind, path, "first\n")
    write(kind, path, "second\n")
    with pytest.raises(InputError, match="is not a backend file"):
        write("backend_file", path, "other\n")
    path.write_text(f"A note of the reader's\n{path.read_text()}")
    with pytest.raises(InputError, match="as the lab wrote it"):
        write(kind, path, "third\n")
    write(kind, path, "third\n", force=True)
    assert path.read_text().startswith("third\n")


def write(kind, path, text, force=False):
    Outputs(force, **{kind: path}).write(kind, text)


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2, shutil.move])
@pytest.mark.parametrize("name", ["prod.yaml", "records/new.yaml"])
def test_a_written_config_under_another_name_is_the_readers(folder, copy, name):
    write("config", folder / "new.yaml", CONFIG)
    copy(folder / "new.yaml", folder / name)
    with pytest.raises(InputError, match="as the lab wrote it"):
        write("config", folder / name, "other\n")
    write("config", folder / name, CONFIG)  # The same text is no conflict, and adopts no file.
    with pytest.raises(InputError, match="as the lab wrote it"):
        write("config", folder / name, "other\n")
    assert (folder / name).read_text() == CONFIG


def test_a_shared_file_is_known_after_a_checkout_with_other_line_ends(tmp_path):
    write("scenario", tmp_path / "a", SCENARIO)
    (tmp_path / "b").write_bytes((tmp_path / "a").read_bytes().replace(b"\n", b"\r\n"))
    write("scenario", tmp_path / "b", "duration: 1h\n")
    assert (tmp_path / "b").read_text().startswith("duration: 1h\n")


@pytest.mark.parametrize("kind", ["report", "config"])
def test_an_edit_made_during_the_run_is_kept(tmp_path, kind):
    outputs = Outputs(**{kind: tmp_path / "out"})
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="as the lab wrote it"):
        outputs.write(kind, "the lab's")
    assert (tmp_path / "out").read_text() == "mine"


def test_a_read_only_file_is_refused_even_with_force(folder):
    (folder / "mine.txt").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        Outputs(True, report=folder / "mine.txt")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner_and_mode(folder):
    path = folder / "mine.txt"
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    write("report", path, "new", force=True)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode) == (1234, 5678, 0o100640)


@pytest.mark.parametrize("within", [".", "new/monitoring"])
def test_files_that_go_together_are_all_written_or_none(tmp_path, monkeypatch, within):
    folder = tmp_path / within
    outputs = Outputs(folder=folder, rules=folder / "a", dashboard=folder / "b")
    assert not list(tmp_path.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", Mock(side_effect=[None, OSError(28, "No space left")]))
        with pytest.raises(InputError, match="No space left"):
            outputs.write_together({"rules": "1", "dashboard": "2"})
    assert not list(tmp_path.iterdir())
    outputs.write_together({"rules": "1", "dashboard": "2"})
    assert contents(folder) == {folder / "a": b"1", folder / "b": b"2"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_the_file_behind_standard_output_is_added_to(folder, name):
    command = ["run", "s.yaml", "--engine", "twin", "--html", name]
    with (folder / "mine.txt").open("a") as mine:
        subprocess.run([*VORQ_LAB, *command], cwd=folder, stdout=mine, check=True)
    text = (folder / "mine.txt").read_text()
    assert text.startswith("My own notes.") and "</html>" in text


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_file_that_cannot_be_written_loses_no_result(folder):
    result = vorq_lab("forecast", "vorqd.yaml", *QUICK, "--json", "--html", "/dev/full", cwd=folder)
    assert result.returncode == 2 and json.loads(result.stdout)["seeds"] == 2
