"""A reader's own copy of the notebooks, which an upgrade refreshes and never overwrites.

A file counts as unedited while it matches some version that the lab has put in its folder. Of a
notebook only the cells' text, tags and attachments are compared, because merely running one changes
the rest.
"""

import json
import os
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from pathlib import Path

from boltons.fileutils import atomic_save

from vorq_lab.files import Json

LEDGER = ".vorq-lab-copies.json"
FORMAT_VERSION = 1
# What earlier releases shipped. 0.1.0 wrote no ledger, and that of 0.2.0 leaves out the tags.
_EARLIER = Path(__file__).with_name("earlier_copies.json")


@dataclass
class Refreshed:
    copied: int = 0
    updated: int = 0
    left: int = 0
    beside: dict[Path, Path] = field(default_factory=dict)  # An edited file, and its new version.


def refresh(source: Path, folder: Path) -> Refreshed:
    """Bring `folder` up to date with the shipped files in `source`."""
    done, earlier, ledger = Refreshed(), _read(_EARLIER), _read(folder / LEDGER)
    for shipped in sorted(source.rglob("*")):
        relative = shipped.relative_to(source)
        if shipped.is_dir() or any(part.startswith(".") for part in relative.parts):
            continue
        name, target, latest = relative.as_posix(), folder / relative, fingerprint(shipped)
        offered = {*earlier.get(name, ()), *ledger.get(name, ())}
        own = fingerprint(target) if target.is_file() and not target.is_symlink() else None
        if not os.path.lexists(target):
            _copy(shipped, target)
            done.copied += 1
        elif own != latest and own in offered:
            _copy(shipped, target)
            done.updated += 1
        elif own == latest or latest in offered:
            done.left += 1
        else:
            done.beside[target] = _free_name_beside(target)
            _copy(shipped, done.beside[target])
        ledger[name] = sorted({*ledger.get(name, ()), latest})
    if ledger != _read(folder / LEDGER):
        text = json.dumps({"version": FORMAT_VERSION, "files": ledger}, indent=1)
        _write(folder / LEDGER, text.encode())
    return done


def fingerprint(path: Path) -> str:
    content = path.read_bytes()
    if path.suffix == ".ipynb":
        try:
            cells = [_as_edited(cell) for cell in json.loads(content)["cells"]]
        except (ValueError, LookupError, TypeError, AttributeError):
            pass  # A damaged notebook matches no version, and so is kept.
        else:
            # Running the last cell adds an empty one.
            content = json.dumps([cell for cell in cells if any(cell[1:])]).encode()
    return sha256(content).hexdigest()[:16]


def _as_edited(cell: Json) -> list[object]:
    """Return the parts of a cell that only a person changes."""
    metadata = cell.get("metadata", {})
    slide = metadata.get("slideshow", {}).get("slide_type")
    extras = (metadata.get("tags"), cell.get("attachments"), slide)
    return [cell["cell_type"], "".join(cell["source"]).strip(), *filter(None, extras)]


def _read(ledger: Path) -> dict[str, list[str]]:
    """Without a ledger that can be read, more files count as edited, and nothing is lost."""
    try:
        return {
            name: list(known) for name, known in json.loads(ledger.read_bytes())["files"].items()
        }
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _free_name_beside(path: Path) -> Path:
    marks = ("new" if n == 1 else f"new-{n}" for n in count(1))
    names = (path.with_suffix(f".{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not os.path.lexists(name))


def _copy(shipped: Path, target: Path) -> None:
    _write(target, shipped.read_bytes())


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_save(str(path), overwrite_part=True) as file:
        file.write(content)
