"""Reads a vorqd.yaml, and refuses what vorqd's own loader refuses about capacity.

Real configs hold keys and private addresses. Only limits and model names leave this module, and
no message repeats a value that failed a check.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from vorq_lab.daemon.api import DEFAULT_MAX_POLLS, POLLED_PRESETS, Api, patched
from vorq_lab.daemon.config import (
    DEFAULT_MODEL,
    DEFAULT_POLL_INTERVAL_S,
    DEFAULT_SAFETY_MARGIN_S,
    LIMITS,
    Config,
    Limits,
    ModelEntry,
    window_seconds,
)
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.files import load_yaml, read_text

Env = Mapping[str, str]

ENV_REFERENCE = re.compile(r"env:([A-Za-z_][A-Za-z0-9_]*)")
_WINDOW = "digits and then s, m, h or d, such as 1m or 24h"
_API_KEYS = ("preset", "stream", "max_polls", "response", "health")
_Seconds = Annotated[float, Field(strict=True, gt=0, lt=1e300)]


class ConfigError(InputError):
    """vorqd would refuse this config, for the `problem` with the key at `path`."""

    def __init__(self, path: str, problem: str, source: str = "") -> None:
        super().__init__(path, problem, source)
        self.path, self.problem, self.source = path, problem, source

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, f"{self.path} {self.problem}")))


def load_config(path: str | Path) -> Config:
    """Read a vorqd.yaml file."""
    return parse_config(read_text(path), source=str(path))


def parse_config(text: str, *, source: str = "vorqd.yaml", env: Env = os.environ) -> Config:
    """Read the text of a vorqd.yaml. `source` names it in messages."""
    return config_from(load_yaml(text, source), source=source, env=env)


def make_config(
    *, capacity: int | None = None, model: str = DEFAULT_MODEL, sla: str = "1h", **limits: Any
) -> Config:
    """Return the config of one model. `limits` are the keys of its `backend` block.

    >>> make_config(concurrency=4, rate_limit={"1h": 140}).capacity
    140
    """
    unknown = sorted(limits.keys() - {*LIMITS, *_API_KEYS})
    if unknown:
        hint = did_you_mean(unknown[0], (*LIMITS, "capacity"))
        raise InputError(f"{unknown[0]} is not a limit.{hint}")
    entry = {"model": model, "slas": {sla: {}}, "backend": limits}
    return config_from({"provider": {"capacity": capacity}, "models": [entry]})


def config_from(document: object, *, source: str = "", env: Env | None = None) -> Config:
    """Read a vorqd.yaml that is already a mapping. Only the variables in `env` count as set."""
    try:
        return _config(document, env or {})
    except ConfigError as error:
        raise ConfigError(error.path, error.problem, source) from None


def _config(document: object, env: Env) -> Config:
    if not isinstance(document, dict):
        raise ConfigError("the config", "must be a mapping with the keys provider and models.")
    items = document.get("models")
    if not isinstance(items, list) or not items:
        raise ConfigError("models", "must be a list of at least one entry.")
    models = tuple(_entry(item, f"models[{i}]", env) for i, item in enumerate(items))
    provider = _mapping(document.get("provider"), "provider")
    return Config(
        models,
        _capacity(provider.get("capacity"), models, env),
        _timing(provider, "poll_interval_s", DEFAULT_POLL_INTERVAL_S, env),
        _timing(provider, "safety_margin_s", DEFAULT_SAFETY_MARGIN_S, env),
    )


def _capacity(value: object, models: tuple[ModelEntry, ...], env: Env) -> int | None:
    path = "provider.capacity"
    if value is None:
        for i, entry in enumerate(models):
            if entry.may_hold is None:
                raise ConfigError(
                    path,
                    f"must be set, because models[{i}] has neither a concurrency nor a rate_limit "
                    "window as long as its shortest SLA to derive it from.",
                )
        return None
    if isinstance(value, str):
        unset = [name for name in ENV_REFERENCE.findall(value) if name not in env]
        if unset:
            raise ConfigError(path, f"comes from the variable {unset[0]}, which is not set.")
        digits = resolved(value, env).strip()
        value = int(digits) if digits.isdecimal() and len(digits) < 30 else None
    return _integer(value, path, least=1)


def _timing(provider: dict[Any, Any], key: str, default: float, env: Env) -> float:
    value = provider.get(key, default)
    if isinstance(value, str):
        if any(name not in env for name in ENV_REFERENCE.findall(value)):
            return default  # The variable is set where the daemon runs, which need not be here.
        value = resolved(value, env)
    return float(_valid(value, FiniteFloat, f"provider.{key}", "must be a number of seconds."))


def _entry(item: object, path: str, env: Env) -> ModelEntry:
    item = _mapping(item, path)
    name = item.get("model")
    if not isinstance(name, str | int | float):
        raise ConfigError(f"{path}.model", "must name the model.")
    backend = _mapping(item.get("backend"), f"{path}.backend")
    limits, api = _limits(backend, f"{path}.backend"), _api(backend, f"{path}.backend", env)
    slas = item.get("slas")
    if not isinstance(slas, dict) or not slas or None in map(window_seconds, slas):
        raise ConfigError(f"{path}.slas", f"must be a mapping with windows as keys: {_WINDOW}.")
    entry = ModelEntry(resolved(str(name), env), tuple(slas), limits, api)
    _check_pace(entry, f"{path}.backend.rate_limit")
    _check_patches(item.get("sla_backends"), entry, f"{path}.sla_backends")
    patches = item.get("sla_backends") or {}
    for window, patch in patches.items():
        entry.sla_apis[window] = _api(patched(backend, patch), f"{path}.sla_backends.{window}", env)
    health_checked = any(block.get("health") for block in (backend, *patches.values()))
    confidential = bool(item.get("confidential"))
    return replace(entry, health_checked=health_checked, confidential=confidential)


def _api(backend: dict[Any, Any], path: str, env: Env) -> Api:
    preset: Any = resolved(str(backend.get("preset", "")), env)
    stream, response = backend.get("stream", False), backend.get("response")
    if type(stream) is not bool:
        raise ConfigError(f"{path}.stream", "must be true or false, unquoted.")
    if stream:
        if preset not in ("openai-chat", "") or "request" in backend:
            raise ConfigError(f"{path}.stream", "works with the openai-chat preset alone.")
        return Api("streamed")
    if preset in POLLED_PRESETS:
        polls = _integer(backend.get("max_polls", DEFAULT_MAX_POLLS), f"{path}.max_polls", 1)
        return Api(preset, polls, resumable=True)
    if preset or not isinstance(response, dict) or response.get("mode") != "poll":
        return Api()
    path = f"{path}.response.poll"
    poll = _mapping(response.get("poll"), path)
    for key in ("interval_s", "timeout_s"):
        if poll.get(key) is not None:
            _check_seconds(poll[key], f"{path}.{key}")
    polls = _integer(poll.get("max_polls", DEFAULT_MAX_POLLS), f"{path}.max_polls", 1)
    return Api("polled", polls, poll.get("interval_s"), poll.get("timeout_s"), "handle" in poll)


def _limits(backend: dict[Any, Any], path: str) -> Limits:
    if "queue" in backend:
        raise ConfigError(
            f"{path}.queue",
            "is refused by vorqd. To hold more jobs than run at once, give rate_limit a window "
            "as long as the shortest SLA.",
        )
    given = {key: backend[key] for key in LIMITS if key in backend}
    for key, value in given.items():
        limit = LIMITS[key]
        if value is None and limit.optional:
            continue
        if limit.kind == "count":
            _integer(value, f"{path}.{key}", limit.least)
        elif limit.kind == "seconds":
            _check_seconds(value, f"{path}.{key}")
        else:
            given[key] = _windows(value or {}, f"{path}.{key}")
    limits = Limits(**given)
    if limits.retry_backoff_max_s < limits.retry_backoff_s:
        raise ConfigError(
            f"{path}.retry_backoff_max_s", "must be at least retry_backoff_s. It defaults to 900."
        )
    return limits


def _windows(value: object, path: str) -> dict[str, int]:
    windows = _mapping(value, path)
    for window, count in windows.items():
        if window_seconds(window) is None:
            raise ConfigError(path, f"must have windows as keys: {_WINDOW}.")
        _valid(
            count, _whole(1), path, f"must give {window} a whole number of at least 1, unquoted."
        )
    return dict(windows)


def _check_pace(entry: ModelEntry, path: str) -> None:
    sla, counts = entry.shortest_sla, entry.limits.rate_limit
    # Where two windows are as long as the SLA, vorqd checks the one that is spelled like it.
    spelling = entry.slas[entry.sla_seconds.index(sla)]
    budgets = (count for window, count in counts.items() if window_seconds(window) == sla)
    budget = counts.get(spelling) or next(budgets, None)
    for window, count in counts.items():
        length = window_seconds(window) or 0
        if budget and length < sla and (not length or count * sla < budget * length):
            raise ConfigError(
                path,
                f"lets the entry hold {budget} jobs, but {count} per {window} starts only "
                f"{length and count * sla // length} inside the {spelling} SLA. "
                f"Lower the {spelling} count or raise the {window} count.",
            )


def _check_patches(patches: object, entry: ModelEntry, path: str) -> None:
    for window, patch in _mapping({} if patches is None else patches, path).items():
        if window not in entry.slas:
            raise ConfigError(path, f"must spell its windows as in slas: {', '.join(entry.slas)}.")
        for key in (*LIMITS, "retry_statuses", "queue"):
            if key in _mapping(patch, path):
                raise ConfigError(path, f"cannot set {key}. Limits belong in the backend block.")


def _mapping(value: object, path: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise ConfigError(path, "is required." if value is None else "must be a mapping.")
    return value


def _integer(value: object, path: str, least: int) -> int:
    problem = f"must be a whole number of at least {least}, unquoted."
    return int(_valid(value, _whole(least), path, problem))


def _check_seconds(value: object, path: str) -> None:
    _valid(value, _Seconds, path, "must be a number of seconds above 0, unquoted.")


def _valid(value: object, kind: Any, path: str, problem: str) -> Any:
    with suppress(ValidationError):  # Its message would quote the value.
        return _adapter(kind).validate_python(value)
    raise ConfigError(path, problem)


@cache
def _whole(least: int) -> Any:
    return Annotated[int, Field(strict=True, ge=least)]


_adapter = cache(TypeAdapter[Any])


def resolved(text: str, env: Env) -> str:
    return ENV_REFERENCE.sub(lambda reference: env.get(reference[1], reference[0]), text)
