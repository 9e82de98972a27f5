"""Puts new limits into a copy of a vorqd.yaml, which keeps its comments and every other key."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any

import yaml as pyyaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from vorq_lab.advice.edits import api_keys, edits_between
from vorq_lab.advice.file_rules import Place
from vorq_lab.daemon.api import patched
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.files import load_yaml
from vorq_lab.inputs.config_file import ConfigFile


def rewrite(file: ConfigFile, new: Config, delete: Iterable[Place] = ()) -> str:
    """Return the file's text with the limits of `new`, and without the keys at `delete`."""
    wanted = _wanted(file, new, delete)
    try:
        old = file.text.replace("\r\n", "\n")
        if _is_json(old):
            indent = _indent_of(old) if "\n" in old.strip() else None
            text = json.dumps(wanted, indent=indent, ensure_ascii=False) + "\n"
        else:
            text = _with_lost_comments(old, _edited(old, file, wanted))
        if "\r\n" in file.text:
            text = text.replace("\n", "\r\n")
        copy = ConfigFile.parse(text)
        if not edits_between(copy.config, new) and _same(copy.document, wanted):
            return text
    except (YAMLError, pyyaml.YAMLError, InputError):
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
    for edit in edits_between(file.config, new):
        if edit.sla is None:
            block = items[edit.model]["backend"] if edit.model else wanted["provider"]
            _put(block, edit.path, edit.new)
    # A patch inherits from the backend block, so it is given only what it would not inherit.
    for model, item in items.items():
        for window, api in new.entries[model].sla_apis.items():
            patch = item["sla_backends"][window]
            for key, value in api_keys(api).items():
                path = key.split(".")
                whole = _unshared(patched(item["backend"], patch))
                if _get(whole, path, api_keys(type(api)(api.kind))[key]) != value:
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


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _indent_of(text: str) -> int:
    first_indented_key = re.search(r"^( +)[^ #\n-]", text, re.MULTILINE)
    return min(len(first_indented_key[1]), 4) if first_indented_key else 2


def _edited(text: str, file: ConfigFile, wanted: dict[Any, Any]) -> str:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.allow_duplicate_keys = True
    yaml.width = 2**20

    def dumped(tree: Any) -> str:
        out = io.StringIO()
        yaml.dump(tree, out)
        return out.getvalue()

    with warnings.catch_warnings(action="ignore"):  # They would quote the file.
        tree, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
        offset = offset or 0
        yaml.indent(mapping=_indent_of(text), sequence=max(indent or 2, offset + 2), offset=offset)
        tree = _brought_to(tree, file.document, wanted)
        # Of a repeated key, vorqd keeps the last and ruamel.yaml the first.
        tree = _brought_to(tree, load_yaml(dumped(tree), file.source), wanted)
        return dumped(tree)


def _with_lost_comments(old: str, new: str) -> str:
    """ruamel.yaml hangs a comment on the key above it, so it goes when that key is deleted."""
    comments = _comments(old)
    lost = Counter(comments.values()) - Counter(_comments(new).values())
    old_lines, new_lines, lines = old.split("\n"), new.split("\n"), []
    matcher = SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    for change, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        lines += new_lines[new_from:new_to]
        if change == "equal":
            continue
        for number in range(old_from, old_to):
            if lost[comments.get(number, "")]:
                lost[comments[number]] -= 1
                indent = len(old_lines[number]) - len(old_lines[number].lstrip())
                lines.append(" " * indent + comments[number])
    return "\n".join(lines).rstrip("\n") + "\n" if lines != new_lines else new


def _comments(text: str) -> dict[int, str]:
    """Return each comment, by the number of its line. A # inside a value is none."""
    blanked = list(text)
    for token in pyyaml.scan(text):
        if isinstance(token, pyyaml.ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            blanked[start:end] = re.sub(r"[^\n]", "x", text[start:end])
    found = (re.search(r"(?:^|\s)(#.*)", line) for line in "".join(blanked).split("\n"))
    return {number: match[1].rstrip() for number, match in enumerate(found) if match}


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
    gone = [key for key in have if key not in want]
    added = [key for key in want if key not in have]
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
