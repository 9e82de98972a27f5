"""What a simulation plays: providers, demand, incidents and the keeper."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    ValidationInfo,
    model_validator,
)

from vorq_lab import rules
from vorq_lab.daemon.config import DEFAULT_MODEL, Config
from vorq_lab.daemon.loader import config_from
from vorq_lab.daemon.node import Result
from vorq_lab.durations import exact, parse_duration
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.scenario.checked import Checked

FORMAT_VERSION = 1
MAX_PROVIDERS = 200
MAX_DURATION = 90 * 86_400
MAX_ORDERS = {"twin": 1_000_000, "chain": 100_000}
MIN_POLL_INTERVAL_S = 0.01
MAX_P95_RATIO = 3.5  # No log-normal has a p95 much further above its mean.


def _seconds(value: object, info: ValidationInfo) -> float:
    # In a file a bare number is a guess at the unit, and YAML even reads 1:30 as 90.
    bare = type(value) in (int, float) and (value == 0 or info.context != "file")
    try:
        seconds = float(value) if bare else parse_duration(str(value))  # type: ignore[arg-type]
    except InputError as error:
        raise ValueError(str(error)) from None
    if not 0 <= seconds <= MAX_DURATION:
        raise ValueError("must be between 0s and the limit of 90 days")
    return seconds


def _positive(value: object, info: ValidationInfo) -> float:
    if not (seconds := _seconds(value, info)):
        raise ValueError("must be longer than 0s")
    return seconds


def _sla(value: object, info: ValidationInfo) -> int:
    if (seconds := _positive(value, info)) % 1:
        raise ValueError("must be a whole number of seconds")
    return int(seconds)


def _config(value: object) -> Config:
    if not isinstance(value, Config):
        value = config_from({"provider": {}} | value if isinstance(value, dict) else value)
    if value.poll_interval_s < MIN_POLL_INTERVAL_S:
        raise ValueError(f"needs a poll_interval_s of at least {MIN_POLL_INTERVAL_S} to be played")
    if value.capacity > rules.MAX_SLOTS:
        raise ValueError(
            f"requests more than the {rules.MAX_SLOTS:,} slots that the chain can hold"
        )
    return value


def _as_keeper(value: object) -> object:
    return {} if value is True else None if value is False else value  # YAML's `on` and `off`.


_written = PlainSerializer(exact)
Time = Annotated[float, PlainValidator(_seconds), _written]
Span = Annotated[float, PlainValidator(_positive), _written]
Sla = Annotated[int, PlainValidator(_sla), _written]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\p{Cc}]*$")]
Reputation = Annotated[int, Field(strict=True, ge=rules.MIN_REPUTATION, le=rules.MAX_REPUTATION)]
Slots = Annotated[int, Field(strict=True, ge=0, le=rules.MAX_SLOTS)]
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_ORDERS["twin"])]
Registry = Literal["A", "B"]


class Backend(Checked):
    """What runs one model's jobs. Its job times are log-normal, or drawn from `samples`."""

    job_time: Span = 90.0
    p95: Span | None = None  # Unset, it is a third above the mean.
    samples: tuple[Span, ...] = ()
    slots: Count | None = 4  # Past this many attempts at once, they share the backend's time.
    error_rate: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.0

    @property
    def mean(self) -> float:
        return math.fsum(self.samples) / len(self.samples) if self.samples else self.job_time

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        if self.p95 and not self.job_time <= self.p95 <= MAX_P95_RATIO * self.job_time:
            raise ValueError(f"needs a p95 between its job_time and {MAX_P95_RATIO} times that")
        return self


class ProviderSetup(Checked):
    name: Name = "you"
    reputation: Reputation = rules.MAX_REPUTATION
    ceiling: Slots = 20
    listed: StrictBool = True
    config: Annotated[Config, PlainValidator(_config), PlainSerializer(Config.to_mapping)]
    backend: Backend = Backend()
    backends: dict[Name, Backend] = Field(default_factory=dict)  # For models that differ.

    def backend_for(self, model: str) -> Backend:
        return self.backends.get(model, self.backend)


class _Demand(Checked):
    model: Name = DEFAULT_MODEL
    sla: Sla = 3600
    at: Time = 0.0
    designated: Name | None = None
    registry: Registry = "A"


class Steady(_Demand):
    """Orders that arrive one by one, at random, `per_hour` on average."""

    kind: Literal["steady"] = "steady"
    per_hour: Annotated[float, Field(strict=True, ge=0, le=MAX_ORDERS["twin"])]
    until: Time | None = None


class Bursty(Steady):
    """The same average, `burst` orders at a time."""

    kind: Literal["bursty"] = "bursty"  # type: ignore[assignment]
    burst: Count = 20


class Batch(_Demand):
    """Many orders at once, perhaps again `every` so often."""

    kind: Literal["batch"] = "batch"
    orders: Count
    every: Span | None = None


class Unlimited(_Demand):
    """As many orders as any poll asks for."""

    kind: Literal["unlimited"] = "unlimited"
    until: Time | None = None


class ScriptedAttempt(Checked):
    takes: Time
    result: Result = "ok"
    retry_after: Time = 0.0


class Scripted(_Demand):
    """One order that never expires, with the backend's answer to each attempt. The last repeats."""

    kind: Literal["scripted"] = "scripted"
    job: Name | None = None
    attempts: Annotated[tuple[ScriptedAttempt, ...], Field(min_length=1)]


class _Incident(Checked):
    at: Time = 0.0
    provider: Name | None = None  # Unset, it hits every provider.


class Disturbance(_Incident):
    """An outage makes attempts fail, a hang never answers them, a slowdown stretches them."""

    kind: Literal["outage", "hang", "slowdown"]
    lasts: Span
    factor: Annotated[float, Field(strict=True, ge=1, le=1000)] = 3.0  # Of a slowdown.


class Crash(_Incident):
    kind: Literal["crash"] = "crash"
    lasts: Time


class CurationChange(_Incident):
    kind: Literal["curation"] = "curation"
    reputation: Reputation | None = None
    ceiling: Slots | None = None
    listed: StrictBool | None = None
    models: Literal["all"] | tuple[Name, ...] | None = None


class Authorization(Checked):
    kind: Literal["authorization"] = "authorization"
    at: Time = 0.0
    registry: Registry
    authorized: StrictBool


class Keeper(Checked):
    """Reclaims a job on its first round that is `after` past the SLA. `every: 0s` is at once."""

    every: Time = 60.0
    after: Annotated[Time, Field(ge=1)] = 1.0


def _with_kind(part: object) -> object:
    # A missing kind then gets the message of a wrong one, which lists them all.
    return part | {"kind": str(part.get("kind", "")).lower()} if isinstance(part, dict) else part


_by_kind, _needs_kind = Field(discriminator="kind"), BeforeValidator(_with_kind)
Demand = Annotated[Steady | Bursty | Batch | Unlimited | Scripted, _by_kind, _needs_kind]
Incident = Annotated[Disturbance | Crash | CurationChange | Authorization, _by_kind, _needs_kind]


class Scenario(Checked):
    version: Literal[1] = 1
    name: Name = "scenario"
    about: str = ""
    duration: Span = 4 * 3600.0
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**64)] = 1
    providers: Annotated[tuple[ProviderSetup, ...], Field(max_length=MAX_PROVIDERS)] = ()
    demand: tuple[Demand, ...] = ()
    incidents: tuple[Incident, ...] = ()
    keeper: Annotated[Keeper | None, BeforeValidator(_as_keeper)] = Keeper()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [provider.name for provider in self.providers]
        for i, provider in enumerate(self.providers):
            if provider.name in names[:i]:
                raise ValueError(f"providers[{i}].name is taken: two are called {provider.name!r}")
            for model in provider.backends:
                _check_known(f"providers[{i}].backends", model, list(provider.config.entries))
        jobs = [d.job for d in self.demand if isinstance(d, Scripted) and d.job]
        if len(set(jobs)) < len(jobs):
            raise ValueError("demand gives two scripted orders the same job name")
        for i, demand in enumerate(self.demand):
            _check_known(f"demand[{i}].designated", demand.designated, names)
        for i, incident in enumerate(self.incidents):
            _check_known(f"incidents[{i}].provider", getattr(incident, "provider", None), names)
        return self

    def expected_orders(self) -> float:
        """Return about how many orders a run will see, without running it."""
        return sum(self._orders_from(demand) for demand in self.demand)

    def _orders_from(self, demand: Demand) -> float:
        if demand.kind == "scripted":
            return 1
        until = getattr(demand, "until", None)
        span = max(0, min(self.duration, math.inf if until is None else until) - demand.at)
        match demand:
            case Steady():
                return demand.per_hour * span / 3600
            case Batch():
                return demand.orders * (math.ceil(span / demand.every) if demand.every else 1)
        return span * sum(_pace(provider, demand.model) for provider in self.providers)


def _pace(provider: ProviderSetup, model: str) -> float:
    """Return the most jobs of a model that a provider could finish in a second."""
    if not (entry := provider.config.entries.get(model)):
        return 0
    backend, config = provider.backend_for(model), provider.config
    held = max(1, min(config.capacity, provider.ceiling, entry.may_hold or math.inf))
    running = min(held, entry.limits.concurrency or held, backend.slots or held)
    quotas = (count / length for length, count in entry.limits.windows.items() if length)
    return min(running / backend.mean, held / config.poll_interval_s, *quotas)


def _check_known(path: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        hint = did_you_mean(name, known)
        raise ValueError(f"{path} names {name!r}, which is not one of: {', '.join(known)}.{hint}")
