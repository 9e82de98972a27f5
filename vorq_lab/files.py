"""Reading the files that people bring. They may hold secrets, so no message quotes a value."""

import re
from pathlib import Path
from typing import Any

import yaml

from vorq_lab.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_VALUES = 200_000

_EASILY_MISSED = {
    "\t": "found a tab; use spaces",
    "\xa0": "found a non-breaking space; use a plain one",
    "```": "found a Markdown fence; remove that line",
}


def read_text(path: str | Path) -> str:
    """Return a UTF-8 file's text, refusing one past the size limit without reading it all."""
    try:
        with Path(path).open("rb") as file:
            return decode(file.read(MAX_FILE_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def write_text(path: str | Path, text: str) -> None:
    try:
        Path(path).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None


def decode(data: bytes, source: str) -> str:
    """Return the text of a file or an upload."""
    _check_size(len(data), source)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{source}: is not UTF-8 text. Save it as UTF-8.") from None


def load_yaml(text: str, source: str, loader: Any = yaml.SafeLoader) -> Any:
    """Return what a YAML text holds. The default loader is vorqd's, which is strict on tabs."""
    _check_size(len(text), source)
    try:
        _check_expansion(text, source)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        line = "".join(text.split("\n")[mark.line : mark.line + 1]) if mark else ""
        unseen = (cure for character, cure in _EASILY_MISSED.items() if character in line)
        problem = next(unseen, _without_quotes(error.problem or ""))
    except (yaml.YAMLError, ValueError, LookupError, AttributeError):
        # PyYAML lets these escape for a control character, a wrong date or a wrong !!tag.
        place, problem = "", "it holds a character or a value that YAML cannot read"
    # Raised out here, so that the parser's error, with its excerpt, is not chained to ours.
    raise InputError(f"{source}: is not valid YAML{place}: {problem}.")


def _check_size(size: int, source: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source}: is larger than the limit of {MAX_FILE_BYTES:,} bytes.")


def _without_quotes(problem: str) -> str:
    return re.split(r"""(?:, but (?:found|got))? ['"](?![<:,\]}]|\w+ end)""", problem)[0]


def _check_expansion(text: str, source: str) -> None:
    """Measure the document as it would be with its aliases written out, without building it."""
    values = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # The values and the depth that each names.
    opened: list[tuple[str | None, int]] = []
    depths = [0]  # The deepest child so far, of the document and of each open collection.
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            depths.append(0)
            anchors[event.anchor] = (MAX_VALUES, 0)  # An alias inside its own anchor never ends.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = opened.pop(), depths.pop() + 1
            anchors[anchor] = (values - before, depth)
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchors.get(event.anchor, (1, 0))
            values += size
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if len(opened) + depths[-1] > MAX_DEPTH:
            raise InputError(f"{source}: nests deeper than the limit of {MAX_DEPTH} levels.")
        if values > MAX_VALUES:
            raise InputError(
                f"{source}: with its aliases expanded, holds more than the limit of "
                f"{MAX_VALUES:,} values."
            )
