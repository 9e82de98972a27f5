"""Puts advice into a vorqd.yaml by editing its text, so that all else stays byte for byte."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.files import load_yaml
from vorq_lab.sizing.inputs.config_file import ConfigFile
from vorq_lab.sizing.reasons import changes

Path = tuple[str | int, ...]


@dataclass
class _Node:
    """A value and where it is written. Unlike PyYAML's nodes, an alias keeps its own place."""

    event: Any
    start: int
    end: int
    children: list["_Node"] = field(default_factory=list)


def rewrite(file: ConfigFile, advised: Config) -> str:
    last_entry = {entry.model: i for i, entry in enumerate(file.config.models)}
    wanted = _unshared(file.document)
    for change in changes(file.config, advised):
        block = wanted["provider"]
        if change.model is not None:
            block = wanted["models"][last_entry[change.model]]["backend"]
        block |= _merged(block, change.path, change.new)
    # An edit under an anchor reaches whatever merges it, so each of those is then set back.
    text, crlf = file.text.replace("\r\n", "\n"), "\r\n" in file.text
    for _ in range(20 * len(wanted["models"]) + 20):
        document = load_yaml(text, f"the copy of {file.source}")
        if not (difference := next(_differences(document, wanted, ()), None)):
            return text.replace("\n", "\r\n") if crlf else text
        text = _edit(text, _tree(yaml.parse(text)), document, *difference)
    raise InputError(
        f"{file.source}: its anchors are too tangled to edit. Make the changes by hand."
    )


def _unshared(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [*map(_unshared, value)] if isinstance(value, list) else value


def _merged(old: Any, path: Sequence[Any], value: Any) -> Any:
    """Return a copy of `old` with `value` at `path`."""
    if not path:
        return value
    if isinstance(old, list):
        return [
            _merged(item, path[1:], value) if i == path[0] else item for i, item in enumerate(old)
        ]
    old = old or {}
    return old | {path[0]: _merged(old.get(path[0]), path[1:], value)}


def _differences(have: Any, want: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """List what to set, in `provider` and `models`: all that vorqd reads."""
    if isinstance(want, dict) and isinstance(have, dict):
        for key in have.keys() - want.keys():
            if have[key] != (unset := 0 if key == "retries" else None):
                # A merged key cannot be taken out again, but it can be given its default.
                yield (path, want) if path[-1] == "rate_limit" else ((*path, key), unset)
        for key in want if path else ("provider", "models"):
            yield from _differences(have.get(key), want[key], (*path, key))
    elif isinstance(want, list) and isinstance(have, list):
        for i, pair in enumerate(zip(have, want, strict=True)):
            yield from _differences(*pair, (*path, i))
    elif have != want and want == want:  # The second test lets a NaN be.
        yield path, want


def _tree(events: Iterator[Any]) -> _Node:
    opened = [_Node(None, 0, 0)]
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.NodeEvent):
            node = _Node(event, start, end)
            opened[-1].children.append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(node)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
            # A block's own end lies past any comments that follow it.
            node.end = end if node.event.flow_style else node.children[-1].end
    return opened[0].children[0]


def _edit(text: str, node: _Node, value: Any, path: Path, new: Any) -> str:
    """Return the text with `new` at `path` under `node`, which now holds `value`."""
    event = node.event
    if not path and node.children and (added := [key for key in new if key not in value]):
        # A window is renamed where it stands, so that its comment stays with it.
        for key in node.children[::2]:
            if key.event.value in value.keys() - new.keys():
                return f"{text[: key.start]}{added[0]}{text[key.end :]}"
    if not path or isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
        if isinstance(event, yaml.AliasEvent) and path and isinstance(value, dict):
            changed = _flow({path[0]: _merged(value.get(path[0]), path[1:], new)})
            written = f"{{<<: *{event.anchor}, {changed[1:]}"
        else:
            anchor = f"&{event.anchor} " * bool(
                event.anchor and not isinstance(event, yaml.AliasEvent)
            )
            written = " " * (node.start == node.end) + anchor + _flow(_merged(value, path, new))
        return text[: node.start] + written + text[node.end :]
    step, rest = path[0], path[1:]
    if isinstance(event, yaml.SequenceStartEvent):
        return _edit(text, node.children[int(step)], value[step], rest, new)
    keys = [getattr(key.event, "value", None) for key in node.children[::2]]
    if step in keys:  # Of a repeated key, the last counts.
        child = node.children[2 * (len(keys) - keys[::-1].index(step)) - 1]
        return _edit(text, child, value[step], rest, new)
    pair = _flow({step: _merged(value.get(step), rest, new)})[1:-1]
    if event.flow_style:
        at = node.children[-1].end if keys else node.end - 1
        return text[:at] + ", " * bool(keys) + pair + text[at:]
    indent = " " * node.children[0].event.start_mark.column
    at = text.find("\n", node.end - 1) + 1
    if not at:
        return f"{text}\n{indent}{pair}"
    return f"{text[:at]}{indent}{pair}\n{text[at:]}"


def _flow(value: Any) -> str:
    listed = yaml.safe_dump(
        [_unshared(value)], default_flow_style=True, sort_keys=False, width=10**9
    )
    return listed.strip()[1:-1]
