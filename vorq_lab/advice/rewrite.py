"""Puts new limits into a copy of a vorqd.yaml, and changes only the lines that it must."""

from collections.abc import Iterable, Sequence
from typing import Any

from vorq_lab.advice.edits import api_keys, edits_between
from vorq_lab.advice.yaml_patch import patched_text
from vorq_lab.daemon.api import patched
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.yaml_tree import Place

_READ_BY_VORQD = ("provider", "models")  # Any other key at the top is a home for anchors.


def rewrite(file: ConfigFile, new: Config, delete: Iterable[Place] = ()) -> str:
    """Return the file's text with the limits of `new`, and without the keys at `delete`."""
    text = patched_text(file.text, _wanted(file, new, delete), _READ_BY_VORQD)
    if text is None or edits_between(ConfigFile.parse(text).config, new):
        raise InputError(
            f"{file.source}: a copy with these changes would not load as intended, so none was "
            "written. Make the changes by hand."
        )
    return text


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
