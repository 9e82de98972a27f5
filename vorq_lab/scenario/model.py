"""What a simulation plays: providers, demand, incidents and the keeper."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    ValidationInfo,
    model_validator,
)

from vorq_lab import rules
from vorq_lab.daemon.config import DEFAULT_MODEL, Config, Limits, window_seconds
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


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value  # A key, in JSON.


def _windows(counts: dict[str, int]) -> dict[str, int]:
    if not all(map(window_seconds, counts)):
        raise ValueError("must have windows as keys, such as 1m or 24h")
    return counts


def _share(value: object) -> object:
    percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", value) if isinstance(value, str) else None
    return float(percent[1]) / 100 if percent else value


Factor = Annotated[float, Field(strict=True, ge=0.001, le=100_000)]


class Backend(Checked):
    """What runs jobs. Their times are log-normal, or drawn from `samples`."""

    job_time: Span = 90.0  # The mean on an idle backend.
    p95: Span | None = None  # Unset, it is a third above the mean.
    samples: tuple[Span, ...] = ()
    slots: Count | None = 4  # Past this many attempts at once, they share the backend's time.
    # Up to `slots`, how many times `job_time` a job takes with so many in flight.
    stretch: dict[Annotated[Count, BeforeValidator(_whole)], Factor] = Field(default_factory=dict)
    error_rate: Annotated[float, Field(strict=True, ge=0, le=1), BeforeValidator(_share)] = 0.0
    models: tuple[Name, ...] = ()  # Those that share it. Unset, the one that it is named after.
    sla: Sla | None = None  # If set, it runs its models' jobs of this SLA alone.
    weights: dict[Name, Factor] = Field(default_factory=dict)
    quota: Annotated[dict[str, Count], AfterValidator(_windows)] = Field(default_factory=dict)

    @property
    def mean(self) -> float:
        return math.fsum(self.samples) / len(self.samples) if self.samples else self.job_time

    @property
    def quota_windows(self) -> dict[int, int]:
        return Limits(rate_limit=self.quota).windows

    def slowed(self, in_flight: int) -> float:
        """Return how many times as long as on an idle backend a job takes under this load.

        >>> gpus = Backend(job_time={1: "10s", 5: "20s"})
        >>> gpus.slowed(3), gpus.slowed(5), gpus.slowed(10)
        (1.5, 2.0, 4.0)
        """
        load = min(in_flight, self.slots or in_flight)
        points = sorted(self.stretch.items())
        below = next((point for point in reversed(points) if point[0] <= load), (load, 1.0))
        above = next((point for point in points if point[0] > load), below)
        way = (load - below[0]) / (above[0] - below[0]) if above != below else 0
        return (below[1] + way * (above[1] - below[1])) * (in_flight / load if load else 1)

    def mean_for(self, model: str, in_flight: int) -> float:
        return self.mean * self.weights.get(model, 1) * self.slowed(in_flight)

    @model_validator(mode="before")
    @classmethod
    def _read_curve(cls, given: Any, info: ValidationInfo) -> Any:
        """Take `job_time` as a curve too: the mean with so many jobs in flight."""
        if not isinstance(given, dict) or not isinstance(curve := given.get("job_time"), dict):
            return given
        try:
            times = {int(str(load)): _positive(time, info) for load, time in curve.items()}
            idle = times[min(times)]
        except ValueError:
            raise ValueError(
                "needs a job_time that is a duration, or a curve such as {1: 12s, 16: 18s}"
            ) from None
        if "slots" in given:
            raise ValueError("takes no slots beside a curve, whose last point says the same")
        stretch = {load: time / idle for load, time in sorted(times.items())}
        return given | {"job_time": exact(idle), "slots": max(times), "stretch": stretch}

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        if self.p95 and not self.job_time <= self.p95 <= MAX_P95_RATIO * self.job_time:
            raise ValueError(f"needs a p95 between its job_time and {MAX_P95_RATIO} times that")
        return self


def backend_name(backends: Mapping[str, Backend], model: str, sla: int | None) -> str | None:
    """Return which backend runs a model's jobs. One for that SLA alone outranks the rest."""
    serving = {b.sla: name for name, b in backends.items() if model in (b.models or (name,))}
    return serving.get(sla) or serving.get(None)


def check_backends(backends: Mapping[str, Backend], models: list[str], path: str) -> None:
    served = set()
    for name, backend in backends.items():
        for model in backend.models or (name,):
            _check_known(f"{path}.{name}.models" if backend.models else path, model, models)
            if (model, backend.sla) in served:
                raise ValueError(f"{path} gives {model!r} two backends")
            served.add((model, backend.sla))
        for model in backend.weights:
            _check_known(f"{path}.{name}.weights", model, list(backend.models or (name,)))


class ProviderSetup(Checked):
    name: Name = "you"
    reputation: Reputation = rules.MAX_REPUTATION
    ceiling: Slots = 20
    listed: StrictBool = True
    config: Annotated[Config, PlainValidator(_config), PlainSerializer(Config.to_mapping)]
    backend: Backend = Backend()  # Each model that `backends` leaves out gets one like this.
    backends: dict[Name, Backend] = Field(default_factory=dict)

    def backend_for(self, model: str, sla: int | None = None) -> Backend:
        name = backend_name(self.backends, model, sla)
        return self.backends[name] if name else self.backend

    def with_backend(self, model: str, backend: Backend) -> Self:
        """Return a copy in which `backend` takes the place of the one that runs `model`."""
        name = backend_name(self.backends, model, None)
        if name is None and len(self.config.entries) == 1:
            return self.replace(backend=backend)
        return self.replace(backends=self.backends | {name or model: backend})


class _Demand(Checked):
    model: Name = DEFAULT_MODEL
    sla: Sla = 3600
    at: Time = 0.0
    designated: Name | None = None
    registry: Registry = "A"
    repost: StrictBool = False  # Whether a client posts its order again when it fails.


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
    share: Factor = 1.0  # Its weight among the unlimited demands that one poll could draw on.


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


class Stop(_Incident):
    """SIGTERM. A new daemon starts `lasts` later, or when the old one has gone if that is later."""

    kind: Literal["stop"] = "stop"
    lasts: Time = 0.0
    kill_after: Time | None = None  # Unset, the daemon has as long as it needs.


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
Incident = Annotated[
    Disturbance | Crash | Stop | CurationChange | Authorization, _by_kind, _needs_kind
]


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
    orders_per_poll: Count = rules.ORDERS_PER_POLL

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [provider.name for provider in self.providers]
        for i, provider in enumerate(self.providers):
            if provider.name in names[:i]:
                raise ValueError(f"providers[{i}].name is taken: two are called {provider.name!r}")
            models = list(provider.config.entries)
            check_backends(provider.backends, models, f"providers[{i}].backends")
        jobs = [d.job for d in self.demand if isinstance(d, Scripted) and d.job]
        if len(set(jobs)) < len(jobs):
            raise ValueError("demand gives two scripted orders the same job name")
        for i, demand in enumerate(self.demand):
            _check_known(f"demand[{i}].designated", demand.designated, names)
        for i, incident in enumerate(self.incidents):
            _check_known(f"incidents[{i}].provider", getattr(incident, "provider", None), names)
        return self


def _check_known(path: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        hint = did_you_mean(name, known)
        raise ValueError(f"{path} names {name!r}, which is not one of: {', '.join(known)}.{hint}")
