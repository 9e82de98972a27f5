"""What a simulation plays: providers, demand, incidents and the keeper."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    model_validator,
)

from vorq_lab import rules
from vorq_lab.daemon.config import DEFAULT_MODEL, Config
from vorq_lab.daemon.loader import config_from
from vorq_lab.daemon.releases import DEFAULT_RELEASE, RELEASES, STATUSES, Answer
from vorq_lab.scenario.backend import Backend, backend_name, check_backends
from vorq_lab.scenario.checked import Checked
from vorq_lab.scenario.values import (
    MAX_ORDERS,
    Count,
    Factor,
    Name,
    Registry,
    Reputation,
    Sla,
    Slots,
    Span,
    Time,
    check_known,
)

FORMAT_VERSION = 1
MAX_PROVIDERS = 200
MIN_POLL_INTERVAL_S = 0.01
OUTAGE_STATUS = 503
MAX_BLOCK_TIME = 60
DOCKER_STOP_TIMEOUT = 10.0  # How long after SIGTERM Docker kills, unless it is told otherwise.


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


def _release(name: str) -> str:
    if name not in RELEASES:
        raise ValueError(f"must be one of {', '.join(RELEASES)}")
    return name


def _status(status: int) -> int:
    if status not in STATUSES:
        raise ValueError(f"must be one of {', '.join(map(str, STATUSES))}")
    return status


def _answer(word: object) -> object:
    """Stored files may name vorqd's reaction, and mean the usual answer that brings it."""
    return {"retryable": "error", "refused": "rejected"}.get(str(word), word)


class ProviderSetup(Checked):
    name: Name = "you"
    reputation: Reputation = rules.MAX_REPUTATION
    ceiling: Slots = 20
    listed: StrictBool = True
    config: Annotated[Config, PlainValidator(_config), PlainSerializer(Config.to_mapping)]
    release: Annotated[str, AfterValidator(_release)] = DEFAULT_RELEASE  # Of vorqd.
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
    open_for: Span = float(rules.MAX_EXPIRY)  # After this, rivals have taken what is left.


class Unlimited(_Demand):
    """As many orders as any poll asks for."""

    kind: Literal["unlimited"] = "unlimited"
    until: Time | None = None
    share: Factor = 1.0  # Its weight among the unlimited demands that one poll could draw on.


class ScriptedAttempt(Checked):
    takes: Time
    result: Annotated[Answer, BeforeValidator(_answer)] = "ok"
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
    status: Annotated[int, AfterValidator(_status)] = OUTAGE_STATUS  # Of an outage's answers.
    model: Name | None = None  # If set, it hits only the backends that run this model.


class Crash(_Incident):
    kind: Literal["crash"] = "crash"
    lasts: Time


class Stop(_Incident):
    """SIGTERM. A new daemon starts `lasts` later, or when the old one has gone if that is later."""

    kind: Literal["stop"] = "stop"
    lasts: Time = 0.0
    kill_after: Time | None = None  # Unset, the daemon has as long as it needs.


class Away(Checked):
    """The coordinator answers no provider. Ops that it had already taken still land."""

    kind: Literal["away"] = "away"
    at: Time = 0.0
    lasts: Span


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
    Disturbance | Crash | Stop | Away | CurationChange | Authorization, _by_kind, _needs_kind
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
    block_time: Annotated[Time, Field(le=MAX_BLOCK_TIME)] = 0.0  # At 0, each op lands at once.
    relay_depth: Count = rules.RELAY_DEPTH
    send_time: Annotated[Span, Field(le=MAX_BLOCK_TIME)] = rules.SEND_TIME

    def with_config(self, config: Config) -> Self:
        """Return a scenario of one provider, with another config of the same models."""
        (setup,) = self.providers
        return self.model_copy(update={"providers": (setup.replace(config=config),)})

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
            check_known(f"demand[{i}].designated", demand.designated, names)
        served = sorted({model for each in self.providers for model in each.config.entries})
        for i, incident in enumerate(self.incidents):
            check_known(f"incidents[{i}].provider", getattr(incident, "provider", None), names)
            check_known(f"incidents[{i}].model", getattr(incident, "model", None), served)
        return self
