"""Puts a new site in the place of an earlier one, and leaves all else in its folder alone."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from vorq_lab.errors import InputError
from vorq_lab.files import Json, write_text

MARKER = "vorq-lab-site.json"  # Lists the files that the lab built. In version 1 it listed none.


def build_of(target: Path) -> str | None:
    """Return which build a folder holds, if it holds a whole one."""
    return _read(target / MARKER).get("build")


def check_folder(target: Path) -> None:
    """Refuse a folder that is in other use. A repository that is ready for a site is not."""
    if target.exists() and not (target / MARKER).is_file():
        names = (path.name for path in target.iterdir())
        if any(not name.startswith(".") and name != "CNAME" for name in names):
            raise InputError(f"{target}: holds other files. Name a new or an empty folder.")


def replace_site(target: Path, site: Path, build: str) -> None:
    new = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    old = _built_earlier(target, new)
    for name in sorted(new):
        _check_place(target, name, old)
    target.mkdir(exist_ok=True)
    # If this is cut short, the next build must still know every file that is the lab's.
    write_text(target / MARKER, json.dumps({"version": 2, "files": sorted(old | new)}))
    for name in sorted(new, key=lambda name: name.endswith(".html")):  # A page's parts come first.
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(site / name, target / name)
    for name in old - new:
        _remove(target, name)
    marker = {"version": 2, "build": build, "files": sorted(new)}
    write_text(target / MARKER, json.dumps(marker, indent=0))


def _check_place(target: Path, name: str, old: set[str]) -> None:
    path = target / name
    folders = [target / folder for folder in Path(name).parents[:-1]]
    in_the_way = [folder for folder in folders if folder.is_symlink() or folder.is_file()]
    if path.is_symlink() or path.is_dir() or (path.exists() and name not in old):
        in_the_way.append(path)
    if in_the_way:
        raise InputError(
            f"{in_the_way[0]}: the lab did not build this, and the site needs its name. Move it, "
            "and build again."
        )


def _remove(target: Path, name: str) -> None:
    path = target / name
    if path.is_file() and path.resolve() == path and path.is_relative_to(target):
        path.unlink()
        with suppress(OSError):  # A folder goes only once it is empty.
            for folder in Path(name).parents[:-1]:
                (target / folder).rmdir()


def _built_earlier(target: Path, new: set[str]) -> set[str]:
    marker = _read(target / MARKER)
    if marker.get("version") != 1:
        return {str(name) for name in marker.get("files", ())}
    # Such a site has its own lists of its notebooks and its wheels. Any other file may be a host's.
    notebooks = [
        each["name"] for each in _read(target / "api/contents/all.json").get("content", ())
    ]
    stems = [name.removesuffix(".ipynb") for name in notebooks if name.endswith(".ipynb")]
    wheels = _read(target / "pyodide/pyodide-lock.json").get("packages", {}).values()
    return {
        *(name for name in new if not name.endswith(".ipynb")),
        *(f"files/{stem}.ipynb" for stem in stems),
        *(f"read/{stem}.{kind}" for stem in stems for kind in ("html", "film")),
        *(f"pyodide/{wheel['file_name']}" for wheel in wheels),
        "pyodide/pyodide.mjs",
        "pyodide/pyodide.asm.mjs",
    }


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}
