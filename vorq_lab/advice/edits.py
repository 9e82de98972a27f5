"""What differs between two configs, key by key."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log
from typing import Any

from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import LIMITS, Config, ModelEntry
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.words import joined

PROVIDER_KEYS = ("capacity", "poll_interval_s", "safety_margin_s")
WORTH_AN_EDIT = 0.015  # So much more work pays for one more edit.

_API_FIELDS = {
    "max_polls": "max_polls",
    "response.poll.max_polls": "max_polls",
    "response.poll.interval_s": "interval_s",
    "response.poll.timeout_s": "poll_timeout_s",
}


@dataclass(frozen=True)
class Edit:
    """One key with a new value. A value of None is a key that is left out."""

    key: str  # Under `provider`, or under the model's `backend`.
    old: Any
    new: Any
    model: str | None = None  # None for a key of the provider.
    window: str | None = None  # If only one window of `rate_limit` changes.
    sla: str | None = None  # If the key is in `sla_backends`.

    @property
    def path(self) -> tuple[str, ...]:
        return (self.key, self.window) if self.window else tuple(self.key.split("."))

    @property
    def name(self) -> str:
        """The key in full, without its model."""
        above = ("sla_backends", self.sla) if self.sla else ()
        return ".".join((*above, *self.path))

    @property
    def reach(self) -> float:
        """How far it moves a number, in ratios. Setting a key that was unset counts as nothing."""
        if not (isinstance(self.old, int | float) and isinstance(self.new, int | float)):
            return 0
        return abs(log((self.new + 1) / (self.old + 1)))

    @property
    def raises(self) -> bool:
        return not isinstance(self.new, dict) and (self.new or 0) > (self.old or 0)


def edits_between(old: Config, new: Config) -> tuple[Edit, ...]:
    edits = []
    # An unset capacity follows the limits, so it must be stated if they move and it should not.
    if Config(new.models, old.stated_capacity).capacity != new.capacity or (
        new.stated_capacity and None in (entry.may_hold for entry in new.models)
    ):
        edits.append(Edit("capacity", old.stated_capacity, new.capacity))
    for key in ("poll_interval_s", "safety_margin_s"):
        edits.append(Edit(key, getattr(old, key), getattr(new, key)))
    before = old.entries
    for model, entry in new.entries.items():
        if entry != before[model]:
            edits += _of_entry(before[model], entry)
    return tuple(edit for edit in edits if edit.old != edit.new)


def edited(config: Config, edits: Iterable[Edit]) -> Config | None:
    """Return the config with these edits, or None if vorqd would refuse it."""
    for edit in edits:
        config = _with_edit(config, edit)
    return accepted(config)


def accepted(config: Config) -> Config | None:
    """Return the config as vorqd would load it, or None if it would not."""
    with suppress(ConfigError):
        return config_from(config.to_mapping())
    return None


def api_keys(api: Api) -> dict[str, Any]:
    """Return the keys that set how often a polled backend is read, and for how long."""
    if api.kind == "polled":
        keys = [key for key in _API_FIELDS if key.startswith("response")]
    else:
        keys = ["max_polls"] if api.polled else []
    return {key: getattr(api, _API_FIELDS[key]) for key in keys}


def instruction(edits: Sequence[Edit], *, name_models: bool) -> str:
    """Say what to do, as part of a sentence.

    >>> edits = [Edit("retries", 4, 0, "a"), Edit("timeout_s", None, 280.0, "a")]
    >>> instruction(edits, name_models=False)
    'set `retries` to 0 and `timeout_s` to 280'
    """
    steps = []
    for edit in edits:
        whose = f" of {edit.model}" if name_models and edit.model else ""
        if edit.window:
            steps.append(f"the `{edit.window}` window{whose} to {edit.new}")
        else:
            steps.append(f"`{edit.name}`{whose} to {as_yaml(edit.new)}")
    return f"set {joined(steps)}"


def as_yaml(value: object) -> str:
    if value is None:
        return "unset"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("'", "")


def _of_entry(old: ModelEntry, new: ModelEntry) -> Iterator[Edit]:
    model, was, now = new.model, old.limits, new.limits
    for key in LIMITS:
        if key == "rate_limit" and was.rate_limit.keys() <= now.rate_limit.keys():
            for window, count in now.rate_limit.items():
                yield Edit(key, was.rate_limit.get(window), count, model, window)
        else:
            yield Edit(key, getattr(was, key), getattr(now, key), model)
    pairs: dict[str | None, tuple[Api, Api]] = {None: (old.api, new.api)}
    for sla, api in new.sla_apis.items():
        pairs[sla] = (old.sla_apis[sla], api)
    for patch, (before, after) in pairs.items():
        for key, value in api_keys(after).items():
            yield Edit(key, api_keys(before).get(key), value, model, sla=patch)


def _with_edit(config: Config, edit: Edit) -> Config:
    if edit.model is None:
        field = "stated_capacity" if edit.key == "capacity" else edit.key
        return replace(config, **{field: edit.new})
    entry = config.entries[edit.model]
    if edit.window:
        windows = entry.limits.rate_limit | {edit.window: edit.new}
        return config.with_limits(edit.model, rate_limit=windows)
    if edit.key in LIMITS:
        return config.with_limits(edit.model, **{edit.key: edit.new})
    change = {_API_FIELDS[edit.key]: edit.new}
    if edit.sla:
        api = replace(entry.sla_apis[edit.sla], **change)
        return config.with_entry(replace(entry, sla_apis=entry.sla_apis | {edit.sla: api}))
    return config.with_entry(replace(entry, api=replace(entry.api, **change)))
