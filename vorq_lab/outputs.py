"""The files that a command writes. None replaces an input, or a file of the reader's own.

An output carries its own checksum, so the lab knows one that nobody has edited. A file that people
share has it in its text, where it survives a copy or a commit. A config, a table and a log have no
room for a line of ours. Theirs is the fraction of a second in the file's time, and it covers the
path too, so a copy of such a file is the reader's own.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, is_stream, planned_outputs, write_texts, writing

PRIVATE_KINDS = ("config",)  # Like the original, a copy holds secrets.
BLANK_CHECKSUM = f"vorq-lab checksum 1:{'0' * 16}"  # The 1 is the format's version.

_CHECKSUM = re.compile(r"vorq-lab checksum 1:[0-9a-f]{16}")
_LAST_LINES = {"report": "<!-- {} -->\n", "scenario": "# {}\n", "backend_file": "# {}\n"}
_SHARED_KINDS = (*_LAST_LINES, "rules", "dashboard")  # These two come with their checksum in them.
_MICROSECONDS = 1_000_000


class Outputs:
    """A command's outputs, by their kind. They are checked before any long work, and again after.

    Inside the `with` block, reading one of them as an input is refused.
    """

    def __init__(
        self,
        force: bool = False,
        inputs: Iterable[Readable | None] = (),
        *,
        folder: str | Path | None = None,
        **paths: str | Path | None,
    ) -> None:
        """`inputs` are those that were read earlier, or that `files` does not read.

        `folder` need not exist. It is made when something is written in it.
        """
        self._force, self._folder = force, folder and Path(folder)
        self._paths = {kind: Path(path) for kind, path in paths.items() if path is not None}
        self._real = {os.path.realpath(path) for path in self._paths.values()}
        if len(self._real) < len(self._paths):
            raise InputError("One file is named for two outputs. Give each its own.")
        read = {os.path.realpath(path) for path in inputs if isinstance(path, str | Path)}
        for kind, path in self._paths.items():
            if os.path.realpath(path) in read:
                raise InputError(
                    f"{path}: is an input, and would be overwritten. Choose another name."
                )
            check_writable(next(reversed(self._new_folders(path)), path))
            if kind in _SHARED_KINDS:  # Any other file may turn out to hold the same text.
                self._check_replaceable(kind)

    def __enter__(self) -> Self:
        self._token = planned_outputs.set(frozenset(self._real))
        return self

    def __exit__(self, *_: object) -> None:
        planned_outputs.reset(self._token)

    def __contains__(self, kind: str) -> bool:
        return kind in self._paths

    def write(self, kind: str, text: str) -> Path:
        (path,) = self.write_together({kind: text})
        return path

    def write_together(self, texts: Mapping[str, str]) -> list[Path]:
        """Write all of these kinds, or none."""
        changed: dict[str, str] = {}
        for kind, text in texts.items():
            if kind in _LAST_LINES:
                text = with_checksum(kind, text + _LAST_LINES[kind].format(BLANK_CHECKSUM))
            if not holds(self._paths[kind], text):
                self._check_replaceable(kind)
                changed[kind] = text
        self._save(changed)
        return [self._paths[kind] for kind in texts]

    def _save(self, texts: Mapping[str, str]) -> None:
        by_path = {self._paths[kind]: text for kind, text in texts.items()}
        new_folders = [folder for path in by_path for folder in self._new_folders(path)]
        try:
            for path in by_path:
                if self._new_folders(path):
                    with writing(path):
                        path.parent.mkdir(parents=True)
                check_writable(path)
            write_texts(by_path, private=any(kind in PRIVATE_KINDS for kind in texts))
        except BaseException:
            for folder in new_folders:
                with suppress(OSError):
                    folder.rmdir()
            raise
        for kind in texts:
            if kind not in _SHARED_KINDS:
                _mark_time(self._paths[kind], kind)

    def _new_folders(self, path: Path) -> list[Path]:
        """Return the folders to make for a path, with the innermost first."""
        if path.parent != self._folder:
            return []
        return [folder for folder in path.parents if not os.path.lexists(folder)]

    def _check_replaceable(self, kind: str) -> None:
        path = self._paths[kind]
        with writing(path):
            is_blank = is_stream(path) or not path.exists() or not path.stat().st_size
            if self._force or is_blank or _is_untouched(path, kind):
                return
        raise InputError(
            f"{path}: exists, and is not a {kind.replace('_', ' ')} file as the lab wrote it. "
            f"Choose another name, or give {option('force')} to replace it."
        )


def with_checksum(kind: str, text: str) -> str:
    """Fill in the checksum that a text has a place for.

    >>> with_checksum("rules", f"# {BLANK_CHECKSUM}")
    '# vorq-lab checksum 1:92666f2bcbfbd170'
    """
    digest = _digest(kind, _CHECKSUM.sub(BLANK_CHECKSUM, text).encode())
    return _CHECKSUM.sub(f"{BLANK_CHECKSUM[:-16]}{digest[:16]}", text)


def holds(path: Path, text: str) -> bool:
    """Whether a file has this text already, whichever line ends git gave it."""
    with writing(path):
        return path.is_file() and not is_stream(path) and _text(path) == text.replace("\r\n", "\n")


def check_writable(path: Path) -> None:
    with writing(path):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: must be a file in a folder that exists.")
        if is_stream(path):
            return
        # Root may write to any file, so its mode is asked too.
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise InputError(f"{path}: cannot be written (it is read-only).")
        TemporaryFile(dir=path.resolve().parent).close()


def _is_untouched(path: Path, kind: str) -> bool:
    if kind not in _SHARED_KINDS:
        return path.stat().st_mtime_ns // 1000 % _MICROSECONDS == _fraction(path, kind)
    text = _text(path)
    return bool(_CHECKSUM.search(text)) and with_checksum(kind, text) == text


def _mark_time(path: Path, kind: str) -> None:
    with suppress(OSError):  # Without its mark, the file is only safer.
        if not is_stream(path):
            written = path.stat().st_mtime_ns // 1000
            marked = written - (written - _fraction(path, kind)) % _MICROSECONDS
            os.utime(path, ns=(1000 * marked, 1000 * marked))


def _fraction(path: Path, kind: str) -> int:
    return int(_digest(f"{kind} {path.resolve()!a}", path.read_bytes()), 16) % _MICROSECONDS


def _digest(name: str, content: bytes) -> str:
    return hashlib.sha256(f"{name}\n".encode() + content).hexdigest()


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
