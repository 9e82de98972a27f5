"""Reading the files that people bring. They may hold secrets, so no message quotes a value."""

import io
import json
import os
import re
import secrets
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import yaml

from vorq_lab.errors import InputError

Json = dict[str, Any]

MAX_FILE_BYTES = 1_000_000  # Of YAML. Other kinds of file bring limits of their own.
MAX_DEPTH = 40
MAX_VALUES = 200_000

# Python in a browser has no libyaml.
FastLoader: Any = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader

_EASILY_MISSED = {
    "\t": "found a tab; use spaces",
    "\xa0": "found a non-breaking space; use a plain one",
    "```": "found a Markdown fence; remove that line",
}
# A non-breaking space where YAML needs a plain one: in an indent, or after a dash or a key.
_BROKEN_SPACE = re.compile(r"""^([ -]*|[^#]*?(?:^|[{,])[ -]*["']?[\w.-]+["']? ?:)\xa0""")


@dataclass(frozen=True)
class Upload:
    """A file from the reader's browser. It stands for a path, and never reaches the disk."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Readable = str | Path | Upload

# The real paths that the running command will write to, none of which it may read.
planned_outputs = ContextVar("planned_outputs", default=frozenset[str]())


def read_text(path: Readable, limit: int = MAX_FILE_BYTES) -> str:
    """Return a UTF-8 file's text, refusing one past the size limit without reading it."""
    with open_bytes(path, limit) as file:
        data = file.read(limit + 1)
    _check_size(len(data), str(path), limit)  # A pipe has no size until it is read.
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def open_bytes(path: Readable, limit: int) -> Iterator[IO[bytes]]:
    if isinstance(path, Upload):
        _check_size(len(path.data), path.name, limit)
        yield io.BytesIO(path.data)
        return
    try:
        with Path(path).open("rb") as file:
            if os.path.realpath(path) in planned_outputs.get():
                raise InputError(
                    f"{path}: is an input, and would be overwritten. Choose another name."
                )
            _check_size(os.fstat(file.fileno()).st_size, str(path), limit)
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def write_text(path: str | Path, text: str, *, private: bool = False) -> None:
    """Replace a file whole, or not at all. A `private` one is readable by its owner alone."""
    write_texts({Path(path): text}, private=private)


def write_texts(texts: Mapping[Path, str], *, private: bool = False) -> None:
    """Replace several files, but none until all the new ones are on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            with writing(path):
                if is_stream(path):
                    _write_to_stream(path, text)
                    continue
                drafts[path] = path.resolve().with_name(f".vorq-lab-{secrets.token_hex(6)}")
                _write_draft(drafts[path], text, like=path, private=private)
        for path, draft in drafts.items():
            with writing(path):
                draft.replace(path.resolve())  # So that a link stays a link.
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write_draft(draft: Path, text: str, *, like: Path, private: bool) -> None:
    draft.touch(0o600 if private else 0o666, exist_ok=False)
    if like.exists():
        old, new = like.stat(), draft.stat()
        if not private:
            draft.chmod(stat.S_IMODE(old.st_mode))
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            try:
                os.chown(draft, old.st_uid, old.st_gid)
            except PermissionError:
                raise InputError(
                    f"{like}: has another owner or group, which a new file could not keep. "
                    "Choose another name, or run the command as its owner."
                ) from None
    with draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which is written to and never replaced, even with a file behind it."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """Return the number under which the shell gave us this file, if it did."""
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    for number in (1, 2):
        with suppress(OSError):  # It may be closed.
            if os.path.samestat(path.stat(), os.fstat(number)):
                return number
    return None


def _write_to_stream(path: Path, text: str) -> None:
    number = _descriptor(path)
    with path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream:
        stream.write(text.encode())


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None


def json_values(text: str, source: str) -> list[Any]:
    """Read one JSON value, or several in a row as a tool appends them. Lists are spread out."""
    values: list[Any] = []
    decoder, blank, end = json.JSONDecoder(), re.compile(r"\s*"), 0
    try:
        while (gap := blank.match(text, end)) and gap.end() < len(text):
            value, end = decoder.raw_decode(text, gap.end())
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}"
    except RecursionError:
        problem = "nests too deeply"
    else:
        return values
    raise InputError(f"{source}: {problem}.")


class UniqueKeys:
    """Makes a loader refuse a repeated key. YAML would keep the later one without a word."""

    def get_single_node(self) -> Any:
        root = super().get_single_node()  # type: ignore[misc]
        for keys in repeated_keys(root):
            raise yaml.MarkedYAMLError(None, None, "a key is repeated", keys[1].start_mark)
        return root


def repeated_keys(root: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the two nodes of each key that a mapping has twice."""
    nodes, seen = [root], set()
    for node in nodes:
        if id(node) in seen or not isinstance(node, yaml.CollectionNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
            continue
        earlier: dict[str, Any] = {}
        for key, value in node.value:
            nodes.append(value)
            name = str(key.value)
            if name in earlier and name != "<<":
                yield earlier[name], key
            earlier[name] = key


def load_yaml(text: str, source: str, loader: Any = yaml.SafeLoader) -> Any:
    """Return what a YAML text holds. The default loader is vorqd's, which is strict on tabs."""
    _check_size(len(text), source, MAX_FILE_BYTES)
    try:
        _check_expansion(text, source)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        lines = text.split("\n")[: mark.line + 1] if mark else []
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        unseen = (cure for part, cure in _EASILY_MISSED.items() if part in "".join(lines[-1:]))
        problem = next(unseen, _without_quotes(error.problem or ""))
        # The parser reads on past such a space, and stumbles on a later line.
        for number, line in enumerate(lines, 1):
            if found := _BROKEN_SPACE.match(line):
                place, problem = f" at line {number}, column {found.end()}", _EASILY_MISSED["\xa0"]
    except (yaml.YAMLError, ValueError, LookupError, AttributeError):
        # PyYAML lets these escape for a control character, a wrong date or a wrong !!tag.
        place, problem = "", "it holds a character or a value that YAML cannot read"
    # Raised out here, so that the parser's error, with its excerpt, is not chained to ours.
    raise InputError(f"{source}: is not valid YAML{place}: {problem}.")


def _check_size(size: int, source: str, limit: int) -> None:
    if size > limit:
        raise InputError(f"{source}: is larger than the limit of {limit:,} bytes.")


def _without_quotes(problem: str) -> str:
    return re.split(r"""(?:, but (?:found|got))? ['"](?![<:,\]}]|\w+ end)""", problem)[0]


def _check_expansion(text: str, source: str) -> None:
    """Measure the document as it would be with its aliases written out, without building it."""
    values = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # The values and the depth that each names.
    opened: list[tuple[str | None, int]] = []
    depths = [0]  # The deepest child so far, of the document and of each open collection.
    for event in yaml.parse(text, FastLoader):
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
