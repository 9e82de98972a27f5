"""The reader's own copy of the notebooks, across an upgrade."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from vorq_lab.cli import copies, notebooks


@pytest.fixture
def upgrade(tmp_path, monkeypatch, capsys):
    """Ship a lesson with this code, and return what `vorq-lab init` then says."""
    (tmp_path / "shipped").mkdir()
    monkeypatch.setattr(notebooks, "NOTEBOOKS", tmp_path / "shipped")

    def ship(code):
        write(tmp_path / "shipped/a.ipynb", code)
        notebooks.init(tmp_path / "own")
        return capsys.readouterr().out

    return ship


def write(path, code):
    nbformat.write(new_notebook(cells=[new_code_cell(code)]), path)


def codes(folder):
    return {path.name: nbformat.read(path, 4).cells[0].source for path in folder.glob("*.ipynb")}


def test_a_copy_that_was_only_run_is_refreshed(upgrade, tmp_path):
    upgrade("one")
    own = tmp_path / "own/a.ipynb"
    ran = new_code_cell("one", execution_count=1, outputs=[new_output("stream", text="1")])
    nbformat.write(new_notebook(cells=[ran, new_code_cell("")]), own)
    before = own.read_bytes()
    assert "updated 0" in upgrade("one") and own.read_bytes() == before
    assert "updated 1" in upgrade("two") and codes(own.parent) == {"a.ipynb": "two"}


def test_an_edited_copy_is_kept_and_each_new_version_is_put_beside_it_once(upgrade, tmp_path):
    own = tmp_path / "own"
    upgrade("one")
    write(own / "a.ipynb", "mine")
    assert "edited a.ipynb" not in upgrade("one")
    assert "Its new version is a.new.ipynb" in upgrade("two")
    assert "edited a.ipynb" not in upgrade("two")
    assert codes(own) == {"a.ipynb": "mine", "a.new.ipynb": "two"}
    write(own / "a.new.ipynb", "mine too")
    upgrade("three")
    assert codes(own) == {"a.ipynb": "mine", "a.new.ipynb": "mine too", "a.new-2.ipynb": "three"}


def test_damaged_files_lose_nothing(upgrade, tmp_path):
    upgrade("one")
    for name in ("a.ipynb", copies.LEDGER):
        (tmp_path / "own" / name).write_text("[1")
    assert "a.new.ipynb" in upgrade("two") and (tmp_path / "own/a.ipynb").read_text() == "[1"


def test_a_copy_from_before_the_ledger_is_refreshed(tmp_path):
    released = [
        (
            "markdown",
            "# Share your progress\n\nThe lab keeps a record on this machine, with your first "
            "guess in each lesson, your tries at each exercise, and your last [readiness check]"
            "(readiness.ipynb). A workshop's host can use it to see what the group finds hard.\n\n"
            "Sharing it is your choice. Run the cell to see all that it holds. Nothing leaves "
            "this machine until you press a button.",
        ),
        ("code", "from vorq_lab.course import sharing\n\nsharing.share()"),
    ]
    cells = [getattr(nbformat.v4, f"new_{kind}_cell")(text) for kind, text in released]
    nbformat.write(new_notebook(cells=cells), tmp_path / "share.ipynb")
    done = copies.refresh(notebooks.NOTEBOOKS, tmp_path)
    assert (done.updated, done.beside) == (1, {})


@pytest.mark.parametrize("start", [".", "notebooks"])
def test_a_clone_opens_an_ignored_copy(start, monkeypatch):
    clone = notebooks.NOTEBOOKS.parent
    monkeypatch.chdir(clone / start)
    folder = notebooks._readers_folder().relative_to(clone)
    assert f"/{folder}/" in (clone / ".gitignore").read_text().splitlines()


@pytest.mark.parametrize(
    "added",
    [
        {"metadata": {"tags": ["ask the host"]}},
        {"metadata": {"slideshow": {"slide_type": "slide"}}},
        {"attachments": {"a.png": {"image/png": "AAAA"}}},
    ],
)
def test_a_tag_or_an_attachment_is_an_edit(upgrade, tmp_path, added):
    upgrade("one")
    own = tmp_path / "own/a.ipynb"
    notebook = json.loads(own.read_text())
    notebook["cells"][0] |= added
    own.write_text(json.dumps(notebook))
    assert "a.new.ipynb" in upgrade("two") and json.loads(own.read_text()) == notebook


def test_a_link_to_an_unedited_copy_is_left_as_it_is(upgrade, tmp_path):
    upgrade("one")
    own, elsewhere = tmp_path / "own/a.ipynb", tmp_path / "kept.ipynb"
    own.rename(elsewhere)
    own.symlink_to(elsewhere)
    upgrade("two")
    assert own.is_symlink() and codes(own.parent) == {"a.ipynb": "one", "a.new.ipynb": "two"}
