"""The settings of a vorqd.yaml that bear on capacity. No key, address or price is kept."""

import re
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

from vorq_lab.daemon.api import Api
from vorq_lab.durations import UNITS

DEFAULT_MODEL = "example/chat"
DEFAULT_POLL_INTERVAL_S = 5.0
DEFAULT_SAFETY_MARGIN_S = 60.0
CONNECTIONS = 100  # In the one pool that all backends and the coordinator share.
_ANY_HEALTH_PATH = "http://backend.invalid/health"  # The reader's own address is not kept.


def window_seconds(window: object) -> int | None:
    """Return a window's length, or None if vorqd would not read it as one.

    >>> window_seconds("1d"), window_seconds("1H")
    (86400, None)
    """
    return _window_seconds(str(window))


@lru_cache(maxsize=1000)
def _window_seconds(window: str) -> int | None:
    spelled = re.fullmatch(r"(\d{1,30})([smhd])", window.strip())
    return int(spelled[1]) * UNITS[spelled[2]] if spelled else None


@dataclass(frozen=True)
class LimitKey:
    """What one key of a `backend` block means, and the values that vorqd takes for it."""

    about: str
    kind: Literal["count", "seconds", "windows"]
    least: int = 0  # Of a count. Seconds must be above 0.
    optional: bool = False  # Whether it may be left blank.


@dataclass(frozen=True)
class Limits:
    """The limit keys of a `backend` block, with vorqd's defaults."""

    concurrency: Annotated[
        int | None,
        LimitKey("How many jobs vorqd sends to the backend at once.", "count", 1, optional=True),
    ] = None
    rate_limit: Annotated[
        dict[str, int], LimitKey("The most attempts that vorqd starts in each window.", "windows")
    ] = field(default_factory=dict)
    retries: Annotated[
        int, LimitKey("How often vorqd tries a job again after an error.", "count")
    ] = 0
    retry_backoff_s: Annotated[
        float, LimitKey("The wait before the first retry. It doubles each time.", "seconds")
    ] = 30
    retry_backoff_max_s: Annotated[float, LimitKey("The longest wait for a retry.", "seconds")] = (
        900
    )
    timeout_s: Annotated[
        float | None, LimitKey("How long vorqd waits for one attempt.", "seconds", optional=True)
    ] = None
    trip_after: Annotated[
        int, LimitKey("After this many failed jobs in a row, the breaker stops claims.", "count")
    ] = 3
    trip_cooldown_s: Annotated[float, LimitKey("How long the breaker stops claims.", "seconds")] = (
        60
    )

    @property
    def windows(self) -> dict[int, int]:
        """Each window's count by its length. Of two spellings of one length, the later counts."""
        return {window_seconds(window) or 0: count for window, count in self.rate_limit.items()}

    def backoff(self, attempt: int) -> float:
        """Return the wait after attempt number `attempt`, counted from 1, has failed."""
        return min(self.retry_backoff_s * 2.0 ** min(attempt - 1, 64), self.retry_backoff_max_s)

    @property
    def total_backoff(self) -> float:
        """The wait of a job that uses all its retries. Past the 64th, each waits the same."""
        rest = max(0, self.retries - 64) * self.backoff(64)
        return sum(map(self.backoff, range(1, min(self.retries, 64) + 1))) + rest

    def to_mapping(self) -> dict[str, Any]:
        """Return the keys that differ from their defaults."""
        defaults = vars(Limits())
        return {key: copy(value) for key, value in vars(self).items() if value != defaults[key]}


LIMITS: dict[str, LimitKey] = {key.name: get_args(key.type)[1] for key in fields(Limits)}


@dataclass(frozen=True)
class ModelEntry:
    """One item of `models`."""

    model: str
    slas: tuple[str, ...]
    limits: Limits
    api: Api = field(default_factory=Api)
    sla_apis: dict[str, Api] = field(default_factory=dict)  # For each of `sla_backends`.
    health_checked: bool = False  # Whether vorqd probes any of its backends before each poll.
    confidential: bool = False

    def api_for(self, sla: int) -> Api:
        own = (api for window, api in self.sla_apis.items() if window_seconds(window) == sla)
        return next(own, self.api)

    @property
    def read_intervals(self) -> list[float]:
        """The time between two reads of a job's status, for each SLA whose jobs are polled."""
        apis = {sla: self.api_for(sla) for sla in self.sla_seconds}
        return [api.interval(sla) for sla, api in apis.items() if api.polled]

    def to_mapping(self) -> dict[str, Any]:
        patches = {window: api.to_patch() for window, api in self.sla_apis.items()}
        backend = self.api.to_mapping() | self.limits.to_mapping()
        if self.health_checked:
            backend["health"] = {"path": _ANY_HEALTH_PATH}
        item: dict[str, Any] = {
            "model": self.model,
            "slas": {sla: {} for sla in self.slas},
            "backend": backend,
        }
        if patches:
            item["sla_backends"] = patches
        if self.confidential:
            item["confidential"] = True
        return item

    @property
    def sla_seconds(self) -> tuple[int, ...]:
        return tuple(window_seconds(sla) or 0 for sla in self.slas)

    @property
    def shortest_sla(self) -> int:
        return min(self.sla_seconds)

    @property
    def hold_budget(self) -> int | None:
        """The count of the window that is exactly as long as the shortest SLA, if there is one."""
        return self.limits.windows.get(self.shortest_sla)

    @property
    def keeps_connection(self) -> bool:
        """Whether an attempt can take a connection for as long as it runs."""
        return not all(self.api_for(sla).polled for sla in self.sla_seconds)

    @property
    def may_hold(self) -> int | None:
        """How many jobs the entry may hold at once. None is any number."""
        return self.hold_budget or self.limits.concurrency


@dataclass(frozen=True)
class Config:
    """A daemon's settings. Make one with `load_config`, `parse_config` or `make_config`."""

    models: tuple[ModelEntry, ...]
    stated_capacity: int | None = None
    poll_interval_s: float = DEFAULT_POLL_INTERVAL_S
    safety_margin_s: float = DEFAULT_SAFETY_MARGIN_S

    @property
    def capacity(self) -> int:
        """The slots that the daemon requests: as stated, or else what its entries may hold."""
        return self.stated_capacity or sum(entry.may_hold or 0 for entry in self.models)

    @property
    def entries(self) -> dict[str, ModelEntry]:
        """The entry whose limits apply to each model: the last one that lists it."""
        return {entry.model: entry for entry in self.models}

    @property
    def confidential(self) -> bool:
        """Whether each start makes a new key, which cannot open what was sealed to the last."""
        return any(entry.confidential for entry in self.models)

    @property
    def most_connections(self) -> int:
        """How many connections its attempts can keep at once. A polled job keeps none."""
        keeping = (
            entry.limits.concurrency or entry.may_hold or self.capacity
            for entry in self.entries.values()
            if entry.keeps_connection
        )
        return min(self.capacity, sum(keeping))

    def queues(self, entry: ModelEntry) -> bool:
        """Whether an entry claims jobs that it cannot start yet."""
        return min(entry.hold_budget or 0, self.capacity) > (entry.limits.concurrency or 0)

    def with_limits(self, model: str, **changes: Any) -> "Config":
        """Return a copy in which one model's limits are changed. The loader has not checked it."""
        entry = self.entries[model]
        return self.with_entry(replace(entry, limits=replace(entry.limits, **changes)))

    def with_entry(self, entry: ModelEntry) -> "Config":
        old = self.entries[entry.model]
        return replace(self, models=tuple(entry if each is old else each for each in self.models))

    def to_mapping(self) -> dict[str, Any]:
        """Return these settings laid out as in a vorqd.yaml."""
        provider = (
            ("capacity", self.stated_capacity, None),
            ("poll_interval_s", self.poll_interval_s, DEFAULT_POLL_INTERVAL_S),
            ("safety_margin_s", self.safety_margin_s, DEFAULT_SAFETY_MARGIN_S),
        )
        return {
            "provider": {key: value for key, value, default in provider if value != default},
            "models": [entry.to_mapping() for entry in self.models],
        }
