"""The config that the real daemon is given. Nothing in it leads to the real network.

The `provider` block is built anew from a few harmless keys, so no address, key or state file of
the reader's can come through, however it is spelled.
"""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import yaml

from vorq_lab.daemon.loader import ENV_REFERENCE
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing.real_daemon import ConfigError, VorqdConfig, load_config_text

STAND_IN = "http://stand-in.invalid"
_HARMLESS = ("fail_grace_s", "max_input_bytes_per_unit", "pricing")
_PROMPT = "In three sentences, explain why the sky is blue."


@dataclass(frozen=True)
class Keys:
    wallet: str = field(default_factory=lambda: f"0x{secrets.token_hex(32)}", repr=False)
    box: str = field(default_factory=lambda: secrets.token_hex(32), repr=False)


def stand_in_models(file: ConfigFile) -> list[Json]:
    """Return the config's models with every backend pointed at the stand-in, and no variable."""
    models = _models(file, lambda name: name)
    for item in models:
        if "url" in (item.get("load") or {}):
            item["load"]["url"] = f"{STAND_IN}/load"
        item["slas"] = {sla: {"rate_out": "1"} | (r or {}) for sla, r in item["slas"].items()}
        _complete(item["backend"])
        for patch in (item.get("sla_backends") or {}).values():
            if "preset" in patch and patch["preset"] is None and "request" not in patch:
                _complete(patch)
        for block in _backend_blocks(item):
            _point_at_stand_in(block)
    return models


def live_models(file: ConfigFile) -> list[Json]:
    """Return the config's models with their variables filled in. They hold secrets."""

    def value(name: str) -> str:
        if name not in os.environ:
            raise InputError(f"{file.source}: needs the variable {name}, which is not set.")
        return os.environ[name]

    return _models(file, value)


def config_text(file: ConfigFile, models: list[Json], keys: Keys, url: str, state: str) -> str:
    config, given = file.config, file.document["provider"]
    provider = {key: given[key] for key in _HARMLESS if "env:" not in str(given.get(key, "env:"))}
    provider |= {
        "capacity": config.capacity,
        "poll_interval_s": config.poll_interval_s,
        "safety_margin_s": config.safety_margin_s,
        "api_url": url,
        "escrow_url": url,
        "wallet_key": keys.wallet,
        "box_key": None if any(item.get("confidential") for item in models) else keys.box,
        "state_db": state,
        "metrics_port": 0,
    }
    return yaml.safe_dump({"provider": provider, "models": models}, sort_keys=False)


def load(text: str, models: list[Json], source: str) -> VorqdConfig:
    """Read a config with vorqd's own loader, which checks every key."""
    try:
        config = load_config_text(text)
    except (ConfigError, ValueError, TypeError, AttributeError) as error:
        problem = redacted(str(error), models)
    else:
        presets = ("openai-chat", "openai-embeddings", "openai-responses", "openai-batch")
        backends = [b for m in config.models for b in (m.backend, *m.sla_backends.values())]
        if all(
            b.preset is None or (b.preset in presets and {"base_url", "model"} <= b.params.keys())
            for b in backends
        ):
            return config
        problem = f"a preset needs base_url and model, and must be one of {', '.join(presets)}"
    raise InputError(f"{source}: vorqd refuses it: {problem}.")


def addresses(models: list[Json]) -> list[str]:
    """Return the servers that the models name. A path or a query could hold a key."""
    found = (urlsplit(text) for _, text in _strings(models) if re.match("https?://", text, re.I))
    return sorted({f"{url.scheme}://{url.netloc.rpartition('@')[2]}" for url in found})


def redacted(message: str, models: list[Json]) -> str:
    """Blank out each address, and each value of the models that could be a key."""
    hidden: set[str] = set()
    for path, text in _strings(models):
        if re.search("key|token(?!s)|secret|password|auth|headers", path, re.I):
            hidden |= {text, *text.split()}
        if "://" in text:
            url = urlsplit(text)
            hidden |= {url.password or "", *(value for _, value in parse_qsl(url.query))}
    for secret in sorted((text for text in hidden if len(text) > 3), key=len, reverse=True):
        message = message.replace(secret, "…")
    return re.sub(r"https?://\S+", "its address", message)


def sample_input(backend: Any) -> Json:
    """Return a small request with every field that a backend's mapping reads."""
    messages = [{"role": "user", "content": _PROMPT}]
    if backend.preset:
        return (
            {"input": _PROMPT} if backend.preset == "openai-embeddings" else {"messages": messages}
        )
    fields = re.findall(r"\{\s*input\.(\w+)[^{}?]*\}", json.dumps(backend.request))
    known = {"messages": messages, "width": 512, "height": 512, "seed": 1, "num_images": 1}
    known |= {"duration": 5, "duration_secs": 5, "max_tokens": 128, "temperature": 1}
    sample = {name: known.get(name, _PROMPT) for name in fields}
    resolutions = backend.params.get("resolutions")
    if resolutions:
        sample["resolution"] = resolutions[0]
    return sample


def _models(file: ConfigFile, value: Callable[[str], str]) -> list[Json]:
    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: filled(item) for key, item in node.items()}
        if isinstance(node, list):
            return [*map(filled, node)]
        return ENV_REFERENCE.sub(lambda ref: value(ref[1]), node) if isinstance(node, str) else node

    pairs = zip(file.document["models"], file.config.models, strict=True)
    return [filled(item | {"model": entry.model}) for item, entry in pairs]


def _backend_blocks(item: Json) -> list[Json]:
    return [item["backend"], *(item.get("sla_backends") or {}).values()]


def _complete(block: Json) -> None:
    """A `Config` has limits and a kind of backend, but no mapping. Give it a plain one."""
    if "request" in block:
        return
    response = block.get("response")
    if not response:
        block["preset"] = block.get("preset") or "openai-chat"
        return
    block["request"] = {"url": STAND_IN}
    response["result"] = {"text": "$.text", "completion_tokens": "$.tokens"}
    response["poll"] |= {"request": {"url": STAND_IN}, "status_field": "$.status"}
    response["poll"] |= {"done_values": ["done"], "failed_values": ["failed"]}


def _point_at_stand_in(block: Json) -> None:
    def move(request: Any, role: str) -> None:
        if isinstance(request, dict):
            # Its template tokens stay, so that one which cannot be filled still fails.
            tokens = re.findall(r"\{[^{}]+\}", str(request.get("url")))
            request["url"] = "/".join([STAND_IN, role, *tokens])

    if block.get("preset") or "base_url" in block:
        block |= {"base_url": f"{STAND_IN}/v1", "api_key": None, "model": "stand-in"}
    if isinstance(block.get("health"), dict):
        block["health"] = {"path": f"{STAND_IN}/health"}
    request, response = block.get("request"), block.get("response")
    move(request, "submit")
    steps = request.get("prepare") if isinstance(request, dict) else None
    if isinstance(steps, list):
        for i, step in enumerate(steps):
            move(step, f"prepare/{i}")
    if isinstance(response, dict):
        move((response.get("poll") or {}).get("request"), "status")


def _strings(node: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, str):
        yield path, node
    elif isinstance(node, dict | list):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _strings(item, f"{path}.{key}")
