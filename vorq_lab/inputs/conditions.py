"""What a config is up against: its backends, its standing, the demand, and its owner's habits."""

from dataclasses import dataclass, field, replace
from math import ceil, inf
from typing import Any, Self

from vorq_lab import rules
from vorq_lab.daemon.config import CONNECTIONS, Config, ModelEntry
from vorq_lab.daemon.releases import DEFAULT_RELEASE
from vorq_lab.durations import DAY, HOUR
from vorq_lab.scenario.backend import Backend, backend_name
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, OUTAGE_STATUS, ProviderSetup, Scenario

DISTURBANCES = ("outage", "hang", "slowdown")
DAYS = ("normal", *DISTURBANCES, "restart", "deploy")
AWAY = "away"  # The coordinator is. No key prevents what that costs, so no target counts this day.
ALL_DAYS = (*DAYS, AWAY)

BURST_LASTS = 600
SHORTEST_INCIDENT, LONGEST_INCIDENT = 600.0, 4.0 * HOUR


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

    def on_burst(self) -> Self:
        return replace(self, burst=self.bursts, assumed_burst={})

    def orders_an_hour(self, model: str) -> float:
        stated = self.demand.get(model, 0) + self.burst.get(model, 0) * HOUR / DAY
        return stated or inf

    def holds_on_purpose(self, config: Config, entry: ModelEntry) -> bool:
        """Whether a queue is meant. Under a short SLA and no burst, it is a quota gone wrong."""
        meant = self.burst.get(entry.model, entry.shortest_sla > HOUR)
        return bool(meant) and config.queues(entry)

    def slas(self, entry: ModelEntry) -> dict[int, float]:
        """Return the share of a model's orders at each SLA. With no mix, all have the shortest."""
        quoted = {sla: part for sla, part in self.sla_mix.items() if sla in entry.sla_seconds}
        total = sum(quoted.values())
        return {sla: part / total for sla, part in quoted.items()} or {entry.shortest_sla: 1.0}

    def longest_sla(self, config: Config) -> int:
        return max(sla for entry in config.entries.values() for sla in self.slas(entry))

    def incident_range(self, config: Config) -> tuple[float, float]:
        longest = min(self.longest_sla(config), LONGEST_INCIDENT)
        return self.incident_lasts or (SHORTEST_INCIDENT, max(SHORTEST_INCIDENT, longest))

    def backend_name(self, model: str, sla: int | None = None) -> str | None:
        return backend_name(self.backends, model, sla)

    def backend(self, model: str, sla: int | None = None) -> Backend | None:
        return self.backends.get(self.backend_name(model, sla) or "")

    def backends_for(self, entry: ModelEntry) -> dict[str, Backend]:
        names = (self.backend_name(entry.model, sla) for sla in entry.sla_seconds)
        return {name: self.backends[name] for name in names if name}

    def backends_of(self, config: Config) -> dict[str, Backend]:
        """Return the backends without the models that only another config has."""
        own = {}
        for name, backend in self.backends.items():
            models = tuple(model for model in backend.models or (name,) if model in config.entries)
            weights = {model: each for model, each in backend.weights.items() if model in models}
            timings = {model: each for model, each in backend.timings.items() if model in models}
            if models:
                kept = {"models": models, "weights": weights, "timings": timings}
                own[name] = backend.model_copy(update=kept)
        return own

    def sharers(self, config: Config, name: str) -> list[ModelEntry]:
        """Return the entries that send some of their jobs to one backend."""
        return [entry for entry in config.entries.values() if name in self.backends_for(entry)]

    def held(self, config: Config, entry: ModelEntry) -> int:
        """Return the most jobs that an entry can hold, at full reputation."""
        grant = self._full_grant(config)
        return min(grant, entry.may_hold or grant)

    def running(self, config: Config, entry: ModelEntry) -> int:
        """Return the most attempts that an entry can have in flight, at full reputation."""
        held = self.held(config, entry)
        return min(held, entry.limits.concurrency or held)

    def load(self, config: Config, name: str) -> int:
        """Return the most attempts that all entries together can have at one backend."""
        running = sum(self.running(config, each) for each in self.sharers(config, name))
        return min(self._full_grant(config), running)

    def connections(self, config: Config) -> int:
        """Return the most connections that attempts would keep open at once."""
        return min(self._full_grant(config), config.most_connections)

    def slowed(self, config: Config, entry: ModelEntry, sla: int) -> float:
        """Return how many times its idle time a job takes, at a load that the backend sustains."""
        name = self.backend_name(entry.model, sla) or ""
        backend, load = self.backends[name], self.load(config, name)
        return backend.weights.get(entry.model, 1) * backend.slowed(
            min(load, backend.slots or load)
        )

    def job_time(self, config: Config, entry: ModelEntry, sla: int) -> float:
        """Return a job's mean time when the config is at full stretch."""
        name = self.backend_name(entry.model, sla) or ""
        return self.backends[name].mean_for(entry.model, self.load(config, name))

    def slot_time(self, config: Config, entry: ModelEntry) -> float:
        """Return how long a job keeps its slot: to the status read, and the poll, after its end."""
        total = 0 if config.queues(entry) else config.poll_interval_s / 2
        for sla, part in self.slas(entry).items():
            takes, api = self.job_time(config, entry, sla), entry.api_for(sla)
            if api.polled:
                takes = ceil(takes / api.interval(sla)) * api.interval(sla)
            total += part * takes
        return total

    def full_pace(self, config: Config, entry: ModelEntry) -> float:
        """Return how many jobs a second an entry's slots can run, whatever its windows allow."""
        running = self.running(config, entry)
        if entry.keeps_connection:
            running = min(running, CONNECTIONS)
        return running / self.slot_time(config, entry)

    def pace(self, config: Config, entry: ModelEntry) -> float:
        """Return roughly how many jobs a second an entry settles, with the grant to itself."""
        return min(
            self.full_pace(config, entry),
            self.orders_an_hour(entry.model) / HOUR,
            rules.ORDERS_PER_POLL / config.poll_interval_s,
            *(count / length for length, count in entry.limits.windows.items() if length),
        )

    def can_finish(self, config: Config, entry: ModelEntry) -> int | None:
        """Return how many jobs an entry can run within its shortest SLA, if that is known."""
        if not all(self.backend(entry.model, sla) for sla in self.slas(entry)):
            return None
        time = max(0, entry.shortest_sla - config.safety_margin_s)
        return int(self.full_pace(config, entry) * time)

    def quotas(self, config: Config, entry: ModelEntry) -> list[tuple[int, int]]:
        """Return the length and count of each window, or vendor's quota, that an entry can fill."""
        pace = self.full_pace(config, entry)
        vendors = [backend.quota_windows for backend in self.backends_for(entry).values()]
        windows = [window for each in (entry.limits.windows, *vendors) for window in each.items()]
        return [(length, count) for length, count in windows if count < 1.5 * pace * length]

    def _full_grant(self, config: Config) -> int:
        return rules.grant(rules.MAX_REPUTATION, config.capacity, self.ceiling)
