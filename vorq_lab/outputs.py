"""The files that a command writes. None replaces an input, or a file of the reader's own.

The lab keeps a fingerprint of each output. So it knows an earlier output of the same kind, in any
format, from a file that the reader wrote or has edited since.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from platformdirs import user_state_path

from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, is_device, planned_outputs, write_text, writing

PRIVATE_KINDS = ("config",)  # Like the original, a copy holds secrets.


class Outputs:
    """A command's outputs, by their kind. They are checked at once, before any long work.

    Inside the `with` block, reading one of them as an input is refused.
    """

    def __init__(
        self,
        force: bool = False,
        inputs: Iterable[Readable | None] = (),
        **paths: str | Path | None,
    ) -> None:
        """`inputs` are those that were read earlier, or that `files` does not read."""
        self._paths = {kind: Path(path) for kind, path in paths.items() if path is not None}
        self._real = {os.path.realpath(path) for path in self._paths.values()}
        read = {os.path.realpath(path) for path in inputs if isinstance(path, str | Path)}
        for kind, path in self._paths.items():
            if len(self._real) < len(self._paths):
                raise InputError("One file is named for two outputs. Give each its own.")
            if os.path.realpath(path) in read:
                raise InputError(
                    f"{path}: is an input, and would be overwritten. Choose another name."
                )
            check_writable(path)
            if not force and not _may_replace(path, kind):
                raise InputError(
                    f"{path}: exists, and is not a {kind.replace('_', ' ')} as the lab wrote it. "
                    f"Choose another name, or give {option('force')} to replace it."
                )

    def __enter__(self) -> Self:
        self._token = planned_outputs.set(frozenset(self._real))
        return self

    def __exit__(self, *_: object) -> None:
        planned_outputs.reset(self._token)

    def __contains__(self, kind: str) -> bool:
        return kind in self._paths

    def write(self, kind: str, text: str) -> Path:
        path = self._paths[kind]
        write_text(path, text, private=kind in PRIVATE_KINDS)
        if not is_device(path):
            with suppress(OSError):  # Without its fingerprint, the file is only safer.
                fingerprint = _fingerprint(path, kind)
                fingerprint.parent.mkdir(parents=True, exist_ok=True)
                fingerprint.touch()
        return path


def check_writable(path: Path) -> None:
    with writing(path):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: must be a file in a folder that exists.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot be written (it is read-only).")
        if not is_device(path):
            TemporaryFile(dir=path.resolve().parent).close()


def _may_replace(path: Path, kind: str) -> bool:
    with writing(path):
        return not path.is_file() or not path.stat().st_size or _fingerprint(path, kind).exists()


def _fingerprint(path: Path, kind: str) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return user_state_path("vorq-lab") / "outputs" / f"{kind}-{digest}"
