"""Rules about the file as it was written, and the lines at which its keys stand."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import yaml

from vorq_lab import files
from vorq_lab.advice.diagnostic import Diagnostic, WarningCode
from vorq_lab.advice.edits import PROVIDER_KEYS, Edit, as_yaml, edited
from vorq_lab.daemon.config import LIMITS, Config, Limits, window_seconds
from vorq_lab.daemon.loader import resolved
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.yaml_tree import Place, YamlNode
from vorq_lab.report.document import SourceLine

_KEYS = (*LIMITS, *PROVIDER_KEYS)
# What other tools call these limits, and real keys that merely look like one.
_OTHER_NAMES = {
    "timeout": "timeout_s",
    "retry": "retries",
    "max_retries": "retries",
    "max_concurrency": "concurrency",
    "max_concurrent": "concurrency",
    "backoff_s": "retry_backoff_s",
    "cooldown_s": "trip_cooldown_s",
}
_REAL_KEYS = {"retry_statuses"}
_STRUCTURE = ("provider", "models", "model", "slas", "backend", "sla_backends", "stream", "preset")


class KeyLines:
    """Shows a limit's own key and value. The rest of its line could be a secret."""

    def __init__(self, file: ConfigFile) -> None:
        self._file = file

    def of_key(self, model: str | None, name: str) -> SourceLine | None:
        """Return a key's line, or that of the block in which it is missing."""
        if not name:
            return None
        if model is None:
            return self.at(("provider", name))
        item, path = ("models", self._file.index(model)), name.split(".")
        return self.at((*item, *path) if name in _STRUCTURE else (*item, "backend", *path))

    def at(self, place: Place) -> SourceLine:
        _, key, value = self._file.tree.along(place)[-1]
        before = self._file.text[key.start - key.column : key.start]
        indent = " " * key.column if not before.strip(" -") else "… "
        shown = f"{indent}{key.text}: {_harmless(value)}".rstrip()
        return SourceLine(self._file.source, key.line, key.column, shown)


def _harmless(value: YamlNode) -> str:
    value = value.target or value
    if value.text is not None:
        return value.text if re.fullmatch(r"[\d_.]{0,9}", value.text) else "…"
    if not value.is_flow:
        return ""
    if value.is_mapping and all(window_seconds(pair.key.text) for pair in value.pairs):
        windows = (f"{pair.key.text}: {_harmless(pair.value)}" for pair in value.pairs)
        return f"{{{', '.join(windows)}}}"
    return "…"


@dataclass(frozen=True)
class StrayKey:
    """A limit that vorqd passes over, because it is misspelt or in the wrong place."""

    place: Place
    meant: str
    value: Any
    model: str | None
    code: WarningCode
    already_set: bool

    @property
    def name(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)
        return "".join(steps).removeprefix(".")

    @property
    def edit(self) -> Edit:
        return Edit(self.meant, None, self.value, self.model)

    def diagnostic(self, config: Config, lines: KeyLines) -> Diagnostic:
        """Its cure is to write it as it was meant, if `config` has that, and else to delete it."""
        default = getattr(Limits(), self.meant, None)
        result = f"runs with no `{self.meant}`"
        if self.already_set:
            result = f"uses the `{self.meant}` that is also set"
        elif default:
            result = f"runs with the default of {as_yaml(default)}"
        fault = "is not a key" if self.code == "misspelt" else "is in the wrong place"
        found = Diagnostic(
            self.code,
            f"`{self.place[-1]}` {fault}.",
            f"vorqd ignores it, and {result}.",
            "Delete it.",
            self.model,
            line=lines.at(self.place),
        )
        if self.already_set:
            return found
        home = "`provider`" if self.meant in PROVIDER_KEYS else "the model's `backend`"
        cure = f"Put `{self.meant}` under {home}."
        if self.code == "misspelt":
            cure = f"Write `{self.meant}`."
        with_it = edited(config, [self.edit])
        if not with_it:
            return replace(found, cure=f"{cure} It then needs a value that vorqd takes.")
        if with_it != config:
            return replace(found, cure=f"Delete it. As `{self.meant}`, its value would add risk.")
        windows = self.value.items() if self.meant == "rate_limit" else ()
        edits = [Edit(self.meant, None, count, self.model, window) for window, count in windows]
        return replace(found, cure=cure, key=self.meant, edits=tuple(edits or [self.edit]))


def as_meant(config: Config, strays: Sequence[StrayKey]) -> Config:
    for stray in strays:
        if not stray.already_set:
            config = edited(config, [stray.edit]) or config
    return config


def stray_keys(file: ConfigFile) -> Iterator[StrayKey]:
    provider = file.document["provider"]
    for place, block, model, backend in _blocks(file):
        for key, value in block.items():
            meant = _meant(key)
            if not meant:
                continue
            home = provider if meant in PROVIDER_KEYS else backend
            if key == meant and block is home:
                continue
            # An anchor's home is any spare key at the top, so a mapping there may be innocent.
            if key != meant and not place and isinstance(value, dict):
                continue
            owner = None if home is provider else model or file.config.models[0].model
            code: WarningCode = "misspelt" if block is home else "misplaced"
            is_set = meant in (file.item(owner)["backend"] if owner else provider)
            yield StrayKey((*place, key), meant, value, owner, code, is_set)


def _blocks(file: ConfigFile) -> Iterator[tuple[Place, dict[Any, Any], str | None, Any]]:
    """Yield each block with its place, and the model and backend block that it belongs to."""
    document = file.document
    yield (), document, None, None
    yield ("provider",), document["provider"], None, None
    for i, (item, entry) in enumerate(zip(document["models"], file.config.models, strict=True)):
        backend = item["backend"]
        blocks: dict[Place, Any] = {(): item, ("backend",): backend}
        blocks |= {("slas", sla): rates for sla, rates in item["slas"].items()}
        blocks |= {("backend", key): backend.get(key) for key in ("params", "request")}
        for place, block in blocks.items():
            if isinstance(block, dict):
                yield ("models", i, *place), block, entry.model, backend


def _meant(key: object) -> str | None:
    """Return the limit that a key looks like. Only such a key is ever repeated in a message."""
    word = str(key).lower().replace("-", "_").replace(" ", "_")
    if word in _REAL_KEYS or len(word) > 30:
        return None
    close = get_close_matches(word, [*_KEYS, *_OTHER_NAMES], n=1, cutoff=0.8)
    return _OTHER_NAMES.get(close[0], close[0]) if close else None


def repeated_keys(file: ConfigFile) -> Iterator[Diagnostic]:
    """Of a key that is written twice, YAML keeps the later without a word."""
    for first, last in files.repeated_keys(yaml.compose(file.text, yaml.SafeLoader)):
        is_known = last.value in (*_KEYS, *_STRUCTURE) or window_seconds(last.value)
        name = f"`{last.value}`" if is_known else "A key"  # Any other could be a secret.
        lost, kept, column = (
            first.start_mark.line + 1,
            last.start_mark.line + 1,
            first.start_mark.column,
        )
        yield Diagnostic(
            "repeated-key",
            f"{name} is written twice, on lines {lost} and {kept}.",
            "The second wins, and vorqd says nothing.",
            f"Delete the one on line {lost}.",
            line=SourceLine(file.source, lost, column, ""),
        )


def health_paths(file: ConfigFile) -> Iterator[Diagnostic]:
    for model in file.config.entries:
        backend = file.item(model)["backend"]
        health, base_url = backend.get("health"), backend.get("base_url")
        if not (backend.get("preset") and isinstance(health, dict) and isinstance(base_url, str)):
            continue
        path = resolved(str(health.get("path", "")), os.environ)
        version = re.search(r"/(v\d)/?$", resolved(base_url, os.environ))
        # The list of models is the one route under a version that suits a health check.
        if version and path and not re.match(r"http|/?models", path):
            shown = path if re.fullmatch(r"/[a-z1_/]{1,24}", path) else "/…"  # It may hold a key.
            yield Diagnostic(
                "health-path",
                f"{model}: vorqd glues the health check's path to the end of `base_url`, so it "
                f"probes `/{version[1]}{shown}`.",
                "Most servers answer that with 404. vorqd then publishes no ask for the model, and "
                "logs nothing.",
                "Write `health.path` as a whole address, starting with http.",
                model=model,
                line=KeyLines(file).of_key(model, "health.path"),
            )
