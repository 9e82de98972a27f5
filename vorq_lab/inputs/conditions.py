"""What a config is up against: its backends, its standing, the demand, and its owner's habits."""

from dataclasses import dataclass, field
from math import ceil, inf

from vorq_lab import rules
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.daemon.releases import DEFAULT_RELEASE
from vorq_lab.scenario.backend import Backend, backend_name
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, OUTAGE_STATUS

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
    demand: dict[str, float] = field(default_factory=dict)  # Orders an hour. Absent, unlimited.
    burst: dict[str, int] = field(default_factory=dict)  # Orders that come at once, each day.
    burst_lasts: float = BURST_LASTS
    sla_mix: dict[int, float] = field(default_factory=dict)
    incident_lasts: tuple[float, float] | None = None
    stop_timeout: float = DOCKER_STOP_TIMEOUT
    off: Off | None = None
    restarts_per_day: int = 0
    outage_status: int = OUTAGE_STATUS
    release: str = DEFAULT_RELEASE

    def slas(self, entry: ModelEntry) -> dict[int, float]:
        """Return the share of a model's orders at each SLA. With no mix, all have the shortest."""
        quoted = {sla: part for sla, part in self.sla_mix.items() if sla in entry.sla_seconds}
        total = sum(quoted.values())
        return {sla: part / total for sla, part in quoted.items()} or {entry.shortest_sla: 1.0}

    def backend_name(self, model: str, sla: int | None = None) -> str | None:
        return backend_name(self.backends, model, sla)

    def backend(self, model: str, sla: int | None = None) -> Backend | None:
        return self.backends.get(self.backend_name(model, sla) or "")

    def backends_of(self, config: Config) -> dict[str, Backend]:
        """Return the backends without the models that only another config has."""
        own = {}
        for name, backend in self.backends.items():
            if models := [model for model in backend.models or (name,) if model in config.entries]:
                weights = {
                    model: backend.weights[model] for model in backend.weights.keys() & models
                }
                own[name] = backend.model_copy(update={"models": tuple(models), "weights": weights})
        return own

    def sharers(self, config: Config, name: str) -> list[ModelEntry]:
        """Return the entries that send some of their jobs to one backend."""
        return [
            entry
            for model, entry in config.entries.items()
            if any(self.backend_name(model, sla) == name for sla in entry.sla_seconds)
        ]

    def running(self, config: Config, entry: ModelEntry) -> int:
        """Return the most attempts that an entry can have in flight, at full reputation."""
        held = self.held(config, entry)
        return min(held, entry.limits.concurrency or held)

    def load(self, config: Config, name: str) -> int:
        """Return the most attempts that all entries together can have at one backend."""
        grant = self._full_grant(config)
        return min(grant, sum(self.running(config, each) for each in self.sharers(config, name)))

    def slowed(self, config: Config, entry: ModelEntry, sla: int) -> float:
        """Return how many times its idle time a job takes when the config is at full stretch."""
        name = self.backend_name(entry.model, sla) or ""
        backend = self.backends[name]
        return backend.weights.get(entry.model, 1) * backend.slowed(self.load(config, name))

    def job_time(self, config: Config, entry: ModelEntry, sla: int) -> float:
        name = self.backend_name(entry.model, sla) or ""
        return self.backends[name].mean * self.slowed(config, entry, sla)

    def slot_time(self, config: Config, entry: ModelEntry) -> float:
        """Return how long a job keeps its slot: to the status read, and the poll, after its end."""
        total = config.poll_interval_s / 2
        for sla, part in self.slas(entry).items():
            takes, api = self.job_time(config, entry, sla), entry.api_for(sla)
            reads = api.interval(sla)
            total += part * (ceil(takes / reads) * reads if api.polled else takes)
        return total

    def quotas(self, config: Config, entry: ModelEntry) -> list[int]:
        """Return the lengths of the windows, its own or a vendor's, that an entry could fill."""
        pace = self.running(config, entry) / self.slot_time(config, entry)
        backends = filter(None, (self.backend(entry.model, sla) for sla in self.slas(entry)))
        windows = [entry.limits.windows, *(backend.quota_windows for backend in backends)]
        return [length for each in windows for length, n in each.items() if n < 1.5 * pace * length]

    def held(self, config: Config, entry: ModelEntry) -> int:
        """Return the most jobs that an entry can hold, at full reputation."""
        grant = self._full_grant(config)
        return min(grant, entry.may_hold or grant)

    def pace(self, config: Config, entry: ModelEntry) -> float:
        """Return roughly how many jobs a second an entry settles, with the grant to itself."""
        return min(
            self.running(config, entry) / self.slot_time(config, entry),
            self.demand.get(entry.model, inf) / 3600,
            rules.ORDERS_PER_POLL / config.poll_interval_s,
            *(count / length for length, count in entry.limits.windows.items() if length),
        )

    def _full_grant(self, config: Config) -> int:
        return rules.grant(rules.MAX_REPUTATION, config.capacity, self.ceiling)
