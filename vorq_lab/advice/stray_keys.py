"""Limit keys that vorqd passes over: misspelt, in the wrong place, or written twice."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import yaml

from vorq_lab.daemon.config import LIMITS, Limits, window_seconds
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.remark import Remark

Place = tuple[str | int, ...]  # The keys and indexes that lead to a value in a config.

PROVIDER_KEYS = ("capacity", "poll_interval_s", "safety_margin_s")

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


def stray_keys(document: dict[Any, Any]) -> Iterator[Remark]:
    provider = document["provider"]
    # Each block, with its place, and the backend block that a limit in it would belong to.
    blocks: list[tuple[Place, Any, Any]] = [((), document, None), (("provider",), provider, None)]
    for i, item in enumerate(document["models"]):
        at, backend = ("models", i), item["backend"]
        blocks += [(at, item, backend), ((*at, "backend"), backend, backend)]
        blocks += [((*at, "slas", sla), rates, backend) for sla, rates in item["slas"].items()]
        blocks += [
            ((*at, "backend", key), backend.get(key), backend) for key in ("params", "request")
        ]
    for place, block, backend in blocks:
        for key, value in block.items() if isinstance(block, dict) else ():
            if not (meant := _meant(key)):
                continue
            home = provider if meant in PROVIDER_KEYS else backend
            # An anchor's home is any spare key at the top, so a mapping there may be innocent.
            if (block is home) if key == meant else (not place and isinstance(value, dict)):
                continue
            yield Remark(
                "misspelt" if block is home else "misplaced",
                place=(*place, key),
                meant=meant,
                in_provider=home is provider,
                already_set=meant in (home or ()),
                default=getattr(Limits(), meant, None) or None,
            )


def repeated_keys(file: ConfigFile) -> Iterator[Remark]:
    """Of a key that is written twice, YAML keeps the later without a word."""
    nodes: list[Any] = [yaml.compose(file.text, yaml.SafeLoader)]
    seen = set()
    for node in nodes:
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
            continue
        lines: dict[str, int] = {}
        for key, value in node.value:
            nodes.append(value)
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":
                shown = name in (*_KEYS, *_STRUCTURE) or window_seconds(
                    name
                )  # Else maybe a secret.
                yield Remark(
                    "repeated-key", key=name if shown else None, first=lines[name], last=line
                )
            lines[name] = line


def _meant(key: object) -> str | None:
    """Return the limit that a key looks like. Only such a key is ever repeated in a message."""
    word = str(key).lower().replace("-", "_").replace(" ", "_")
    if word in _REAL_KEYS or len(word) > 30:
        return None
    close = get_close_matches(word, [*_KEYS, *_OTHER_NAMES], n=1, cutoff=0.8)
    return _OTHER_NAMES.get(close[0], close[0]) if close else None
