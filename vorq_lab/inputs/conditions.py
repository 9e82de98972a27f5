"""What a config is up against: its backends, its standing, the demand, and its owner's habits."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, Self

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.releases import DEFAULT_RELEASE
from vorq_lab.durations import DAY, HOUR
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, OUTAGE_STATUS, ProviderSetup, Scenario

DISTURBANCES = ("outage", "hang", "slowdown")
DAYS = ("normal", *DISTURBANCES, "restart", "deploy")
AWAY = "away"  # The coordinator is. No key prevents what that costs, so no target counts this day.
ALL_DAYS = (*DAYS, AWAY)

BURST_LASTS = 600


@dataclass(frozen=True)
class Off:
    """The hours in which the machine is switched off, each day."""

    starts: int  # Seconds after midnight.
    lasts: int
    notice: float = 0  # How long before that the daemon gets SIGTERM.


@dataclass(frozen=True)
class Conditions:
    backends: dict[str, Backend]  # By name. One that lists no models runs the one of its name.
    reputation: int
    ceiling: int
    demand: dict[str, float] = field(default_factory=dict)  # Orders an hour.
    burst: dict[str, int] = field(default_factory=dict)  # Orders that come at once, each day.
    # For a model that holds on purpose, and was given none. Its days are played with and without.
    assumed_burst: dict[str, int] = field(default_factory=dict)
    burst_lasts: float = BURST_LASTS
    sla_mix: dict[int, float] = field(default_factory=dict)
    incident_lasts: tuple[float, float] | None = None
    stop_timeout: float = DOCKER_STOP_TIMEOUT
    off: Off | None = None
    restarts_per_day: int = 0
    outage_status: int = OUTAGE_STATUS
    release: str = DEFAULT_RELEASE
    block_time: float = rules.BLOCK_TIME
    relay_depth: int = rules.RELAY_DEPTH

    @classmethod
    def of(cls, setup: ProviderSetup, scenario: Scenario) -> Self:
        """Return what one provider of a scenario knows of itself."""
        own = dict.fromkeys(setup.config.entries, setup.backend)
        for name, backend in setup.backends.items():
            for model in backend.models or (name,):
                if backend.sla is None:
                    del own[model]
        return cls(
            own | setup.backends,
            setup.reputation,
            setup.ceiling,
            release=setup.release,
            block_time=scenario.block_time,
            relay_depth=scenario.relay_depth,
        )

    @property
    def relay(self) -> dict[str, Any]:
        """The keys of a scenario that play this relay."""
        return {"block_time": self.block_time, "relay_depth": self.relay_depth}

    @property
    def bursts(self) -> dict[str, int]:
        """Each burst that is played, whether it was stated or assumed."""
        return {model: n for model, n in (self.assumed_burst | self.burst).items() if n}

    @property
    def claims_a_second(self) -> float:
        """A daemon waits for each claim, so it makes at most one a block."""
        return 1 / self.block_time if self.block_time else inf

    def fail_is_late(self, sent_after: float) -> bool:
        """Whether a fail that is sent so long after its claim lands past the grace window."""
        lands_after = sent_after
        if self.block_time and sent_after < inf:
            lands_after = ((sent_after + rules.SEND_TIME) // self.block_time + 1) * self.block_time
        return lands_after > rules.FAIL_GRACE

    def orders_an_hour(self, model: str) -> float:
        stated = self.demand.get(model, 0) + self.burst.get(model, 0) * HOUR / DAY
        return stated or inf

    def backend_name(self, model: str, sla: int | None = None) -> str | None:
        """Return which backend runs a model's jobs. One for that SLA alone outranks the rest."""
        return self._routes.get((model, sla)) or self._routes.get((model, None))

    def backend(self, model: str, sla: int | None = None) -> Backend | None:
        return self.backends.get(self.backend_name(model, sla) or "")

    def backends_of(self, config: Config) -> dict[str, Backend]:
        """Return the backends without the models that only another config has."""
        own, served = {}, config.entries
        for name, backend in self.backends.items():
            models = tuple(model for model in backend.models or (name,) if model in served)
            weights = {model: each for model, each in backend.weights.items() if model in models}
            timings = {model: each for model, each in backend.timings.items() if model in models}
            if models:
                kept = {"models": models, "weights": weights, "timings": timings}
                own[name] = backend.model_copy(update=kept)
        return own

    @cached_property
    def _routes(self) -> dict[tuple[str, int | None], str]:
        return {
            (model, backend.sla): name
            for name, backend in self.backends.items()
            for model in backend.models or (name,)
        }
