"""Building a site again replaces what the lab built, and nothing else."""

import json

import pytest

from vorq_lab import InputError
from vorq_lab.site.replacing import MARKER, build_of, check_folder, replace_site

OWN = {".git/HEAD": "main", "CNAME": "lab.example", "files/slides.pdf": "%", "read/notes.html": "n"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def held(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != MARKER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


@pytest.fixture
def build(tmp_path):
    target = tmp_path / "public"

    def build(files):
        check_folder(target)
        replace_site(target, write(tmp_path / "new", files), "b2")
        return target

    return build


def test_only_the_labs_own_files_are_replaced_or_removed(build):
    site = write(build({"index.html": "1", "read/old.html": "1", "gone/a.js": "1"}), OWN)
    build({"index.html": "2", "read/new.html": "2"})
    assert held(site) == OWN | {"index.html": "2", "read/new.html": "2"}
    assert not (site / "gone").exists() and build_of(site) == "b2"


def test_a_site_of_the_release_that_listed_no_files_loses_none_of_the_hosts(build, tmp_path):
    released = {
        MARKER: '{"version": 1}',
        "index.html": "1",
        "api/contents/all.json": json.dumps({"content": [{"name": "Withdrawn.ipynb"}]}),
        "files/Withdrawn.ipynb": "1",
        "read/Withdrawn.html": "1",
        "pyodide/pyodide-lock.json": json.dumps({"packages": {"a": {"file_name": "a.whl"}}}),
        "pyodide/a.whl": "1",
    }
    write(tmp_path / "public", released | OWN)
    new = dict.fromkeys(["index.html", "api/contents/all.json", "pyodide/pyodide-lock.json"], "2")
    assert held(build(new)) == OWN | new


@pytest.mark.parametrize("is_link", [False, True])
def test_a_file_of_the_hosts_that_is_in_the_way_stops_the_build(build, tmp_path, is_link):
    site = build({"index.html": "1"})
    elsewhere = write(tmp_path / "elsewhere" if is_link else site / "read", {"new.html": "mine"})
    if is_link:
        (site / "read").symlink_to(elsewhere)
    with pytest.raises(InputError, match="the lab did not build this"):
        build({"index.html": "2", "read/new.html": "2"})
    assert (site / "index.html").read_text() == "1" and held(elsewhere) == {"new.html": "mine"}


def test_a_list_that_names_a_file_outside_the_folder_removes_nothing_there(build, tmp_path):
    listed = {"version": 2, "files": ["../mine.txt", str(tmp_path / "mine.txt")]}
    write(tmp_path, {"mine.txt": "mine", f"public/{MARKER}": json.dumps(listed)})
    build({"index.html": "2"})
    assert (tmp_path / "mine.txt").exists()


def test_a_repository_may_get_its_first_site_but_a_folder_in_use_may_not(build, tmp_path):
    write(tmp_path / "public", {".git/HEAD": "main", "CNAME": "lab.example"})
    assert held(build({"index.html": "1"})).keys() == {".git/HEAD", "CNAME", "index.html"}
    with pytest.raises(InputError, match="holds other files"):
        check_folder(write(tmp_path / "home", {"notes.txt": "mine"}))
