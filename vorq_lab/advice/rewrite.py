"""Puts new limits into a copy of a vorqd.yaml, which keeps its comments and every other key."""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from vorq_lab.advice.changes import api_keys, changes
from vorq_lab.advice.stray_keys import Place
from vorq_lab.daemon.api import patched
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.files import load_yaml
from vorq_lab.inputs.config_file import ConfigFile


def rewrite(file: ConfigFile, new: Config, delete: Iterable[Place] = ()) -> str:
    """Return the file's text with the limits of `new`, and without the keys at `delete`."""
    wanted = _wanted(file, new, delete)
    try:
        text = _edited(file, wanted)
        copy = ConfigFile.parse(text)
        if not changes(copy.config, new) and _same(copy.document, wanted):
            return text
    except (YAMLError, InputError):
        pass  # The parser's message would quote the file, secrets and all.
    raise InputError(
        f"{file.source}: a copy with these changes would not load as intended, so none was "
        "written. Make the changes by hand."
    )


def _wanted(file: ConfigFile, new: Config, delete: Iterable[Place]) -> dict[Any, Any]:
    wanted = _unshared(file.document)
    items = {entry.model: item for entry, item in zip(new.models, wanted["models"], strict=True)}
    for place in delete:
        _put(wanted, place, None)
    for change in changes(file.config, new):
        if change.sla is None:
            block = items[change.model]["backend"] if change.model else wanted["provider"]
            _put(block, change.path, change.new)
    # A patch inherits from the backend block, so it is given only what it would not inherit.
    for model, item in items.items():
        for window, api in new.entries[model].sla_apis.items():
            patch = item["sla_backends"][window]
            for path, value in api_keys(api).items():
                whole = _unshared(patched(item["backend"], patch))
                if _get(whole, path, api_keys(type(api)(api.kind))[path]) != value:
                    _put(whole, path, value)
                    patch[path[0]] = whole[path[0]]
    return wanted  # type: ignore[no-any-return]


def _unshared(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [*map(_unshared, value)] if isinstance(value, list) else value


def _get(block: Any, path: Sequence[Any], default: Any) -> Any:
    return _get(block[path[0]], path[1:], default) if path[1:] else block.get(path[0], default)


def _put(block: Any, path: Sequence[Any], value: Any) -> None:
    *above, key = path
    for step in above:
        if isinstance(block, dict) and not block.get(step):
            block[step] = {}
        block = block[step]
    if value is None:
        block.pop(key, None)
    else:
        block[key] = _unshared(value)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other or repr(one) == repr(other))  # The second test lets a NaN be.


def _edited(file: ConfigFile, wanted: dict[Any, Any]) -> str:
    text, out = file.text.replace("\r\n", "\n"), io.StringIO()
    yaml = YAML()
    yaml.preserve_quotes = yaml.allow_duplicate_keys = True
    yaml.width = 2**20
    with warnings.catch_warnings(action="ignore"):  # They would quote the file.
        tree, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
        step = next(
            (
                len(s) - len(t)
                for s in text.splitlines()
                if (t := s.lstrip(" ")) != s and t[:1] not in "#-"
            ),
            2,
        )
        yaml.indent(
            mapping=min(step, 4), sequence=max(indent or 2, (offset or 0) + 2), offset=offset or 0
        )
        tree = _brought_to(tree, file.document, wanted)
        yaml.dump(tree, out)
        # Of a repeated key, vorqd keeps the last and ruamel.yaml the first.
        tree = _brought_to(tree, load_yaml(out.getvalue(), file.source), wanted)
        yaml.dump(tree, out := io.StringIO())
    return out.getvalue().replace("\n", "\r\n") if "\r\n" in file.text else out.getvalue()


def _brought_to(node: Any, have: Any, want: Any) -> Any:
    """Return `node`, which reads as `have`, changed to read as `want`.

    What changes is copied first, so that no edit reaches another place through an anchor.
    """
    if _same(have, want):
        return node
    if isinstance(node, CommentedSeq) and isinstance(want, list) and len(node) == len(want):
        items = CommentedSeq(map(_brought_to, node, have, want))
        node.copy_attributes(items)
        items.yaml_set_anchor(None)
        return items
    if not (isinstance(node, CommentedMap) and isinstance(want, dict)):
        return want
    gone, added = [key for key in have if key not in want], [key for key in want if key not in have]
    own = dict(node.non_merged_items())
    inherits = bool(node.merge) and not any(key in each for each in node.merge for key in gone)
    copy = CommentedMap()
    copy.ca.comment, copy.ca.end = node.ca.comment, node.ca.end
    if node.fa.flow_style():
        copy.fa.set_flow_style()
    for key in own if inherits else node:
        name = added.pop(0) if key in gone and added else key  # A renamed window keeps its place.
        if name in want:
            copy[name] = _brought_to(node[key], have.get(key), want[name])
            if key in node.ca.items:
                copy.ca.items[name] = node.ca.items[key]
    for key in want:
        if key not in copy and not (inherits and _same(have.get(key), want[key])):
            copy[key] = _brought_to(node.get(key), have.get(key), want[key])
    if inherits:
        copy.add_yaml_merge(node.merge)
    return copy
