"""A config in its conditions, and the figures that follow from the two without playing a day.

Each figure is worked out once, for full reputation.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import Any, Self

from vorq_lab import rules
from vorq_lab.daemon.config import CONNECTIONS, Config, ModelEntry
from vorq_lab.durations import HOUR
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import ProviderSetup, Scenario

SHORTEST_INCIDENT, LONGEST_INCIDENT = 600.0, 4.0 * HOUR
NEAR_PEAK = 0.97


@dataclass(frozen=True)
class Deployment:
    config: Config
    conditions: Conditions

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(repr(self.config))  # A config has dicts in it.

    @classmethod
    def of(cls, setup: ProviderSetup, scenario: Scenario) -> Self:
        return cls(setup.config, Conditions.of(setup, scenario))

    def with_config(self, config: Config) -> Self:
        return replace(self, config=config)

    def with_capacity(self, capacity: int) -> Self:
        return self.with_config(replace(self.config, stated_capacity=capacity))

    def with_models(self, changed: Iterable["Model"]) -> Self:
        new = {id(self.models[model.name].entry): model.entry for model in changed}
        entries = tuple(new.get(id(entry), entry) for entry in self.config.models)
        return self.with_config(replace(self.config, models=entries))

    def under(self, **conditions: Any) -> Self:
        return replace(self, conditions=replace(self.conditions, **conditions))

    @cached_property
    def on_burst(self) -> Self:
        """The same, on a day when each assumed burst arrives."""
        if not self.conditions.assumed_burst:
            return self
        return self.under(burst=self.conditions.bursts, assumed_burst={})

    @cached_property
    def veteran(self) -> Self:
        """The same, at full reputation."""
        return self.under(reputation=rules.MAX_REPUTATION)

    @cached_property
    def models(self) -> dict[str, "Model"]:
        return {name: Model(self, entry) for name, entry in self.config.entries.items()}

    @cached_property
    def capacity(self) -> int:
        return self.config.capacity

    def grant_at(self, reputation: int) -> int:
        return rules.grant(reputation, self.capacity, self.conditions.ceiling)

    @cached_property
    def full_grant(self) -> int:
        return self.grant_at(rules.MAX_REPUTATION)

    @cached_property
    def running(self) -> int:
        """The most attempts that it can have in flight."""
        return min(self.full_grant, sum(model.running for model in self.models.values()))

    @cached_property
    def held(self) -> int:
        return min(self.full_grant, sum(model.held for model in self.models.values()))

    @property
    def connections(self) -> int:
        """The most connections that attempts would keep open at once."""
        return min(self.full_grant, self.config.most_connections)

    @cached_property
    def sharers(self) -> dict[str, list["Model"]]:
        """For each backend, the models that send it some of their jobs."""
        sharers: dict[str, list[Model]] = {}
        for model in self.models.values():
            for name in model.backends:
                sharers.setdefault(name, []).append(model)
        return sharers

    @cached_property
    def loads(self) -> dict[str, int]:
        """For each backend, the most attempts that all its models can have there at once."""
        return {
            name: min(self.full_grant, sum(model.running for model in models))
            for name, models in self.sharers.items()
        }

    @cached_property
    def longest_sla(self) -> int:
        return max(sla for model in self.models.values() for sla in model.slas)

    @cached_property
    def incident_range(self) -> tuple[float, float]:
        longest = max(SHORTEST_INCIDENT, min(self.longest_sla, LONGEST_INCIDENT))
        return self.conditions.incident_lasts or (SHORTEST_INCIDENT, longest)

    @property
    def is_timed(self) -> bool:
        return all(model.is_timed for model in self.models.values())

    @cached_property
    def pace(self) -> float:
        """Roughly how many jobs a second it settles."""
        return min(self._pace_with(self.turnaround), self.conditions.claims_a_second)

    @cached_property
    def turnaround(self) -> float:
        """How long a slot stands idle between jobs: for a settle, for a sweep and for a claim.

        The more blocks carry a claim, the longer each sweep lasts, and so the fewer claims there
        are. This finds the share of blocks at which the two agree.
        """
        interval, block = self.config.poll_interval_s, self.conditions.block_time
        if not block:
            return interval / 2
        pause = interval // block * block  # The blocks that go by between two sweeps.
        low, high = 0.0, 1.0
        for _ in range(16):
            share = (low + high) / 2
            sweep = pause / (1 - share)
            idle = block + max(interval, sweep * (1 + share)) / 2
            if self._pace_with(idle) * block > share:
                low = share
            else:
                high = share
        return idle

    def _pace_with(self, turnaround: float) -> float:
        timed = [model for model in self.models.values() if model.is_timed]
        slot_times = [model.busy_time + (0 if model.queues else turnaround) for model in timed]
        slots = [
            min(model.attempts_at_once, model.most_starts * slot_time)
            for model, slot_time in zip(timed, slot_times, strict=True)
        ]
        granted = min(1, self.full_grant / sum(slots)) if any(slots) else 0
        return granted * sum(n / slot_time for n, slot_time in zip(slots, slot_times, strict=True))


class Model:
    """One model's entry, within its deployment."""

    def __init__(self, deployment: Deployment, entry: ModelEntry) -> None:
        self.deployment, self.entry = deployment, entry
        self.name, self.limits = entry.model, entry.limits
        self.config, self.conditions = deployment.config, deployment.conditions

    def with_entry(self, entry: ModelEntry) -> "Model":
        """Return a draft of a change. What it shares with other models is still as it was."""
        return Model(self.deployment, entry)

    def with_limits(self, **limits: Any) -> "Model":
        return self.with_entry(replace(self.entry, limits=replace(self.limits, **limits)))

    @property
    def in_config(self) -> Config:
        return self.config.with_entry(self.entry)

    @cached_property
    def slas(self) -> dict[int, float]:
        """The share of its orders at each SLA. With no mix, all have the shortest."""
        mix, quoted = self.conditions.sla_mix, self.entry.sla_seconds
        parts = {sla: part for sla, part in mix.items() if sla in quoted}
        total = sum(parts.values())
        return {sla: part / total for sla, part in parts.items()} or {self.entry.shortest_sla: 1.0}

    @cached_property
    def backends(self) -> dict[str, Backend]:
        names = (self.conditions.backend_name(self.name, sla) for sla in self.entry.sla_seconds)
        return {name: self.conditions.backends[name] for name in names if name}

    def backend(self, sla: int) -> Backend | None:
        return self.conditions.backend(self.name, sla)

    @cached_property
    def is_timed(self) -> bool:
        return all(map(self.backend, self.slas))

    @cached_property
    def queues(self) -> bool:
        """Whether it claims jobs that it cannot start yet."""
        return bool(self.entry.hold_budget) and self.config.queues(self.entry)

    @property
    def holds_on_purpose(self) -> bool:
        """Whether a queue is meant. Under a short SLA and no burst, it is a quota gone wrong."""
        meant = self.conditions.burst.get(self.name, self.entry.shortest_sla > HOUR)
        return bool(meant) and self.queues

    @cached_property
    def held(self) -> int:
        """The most jobs that it can hold."""
        grant = self.deployment.full_grant
        return min(grant, self.entry.may_hold or grant)

    @cached_property
    def running(self) -> int:
        """The most attempts that it can have in flight."""
        return min(self.held, self.limits.concurrency or self.held)

    @cached_property
    def attempts_at_once(self) -> int:
        """The same, as far as there are connections for them."""
        return min(self.running, CONNECTIONS) if self.entry.keeps_connection else self.running

    def slowed(self, sla: int) -> float:
        """Return how many times its idle time a job takes, at a load that the backend sustains."""
        name = self.conditions.backend_name(self.name, sla) or ""
        backend, load = self.backends[name], self.deployment.loads[name]
        return backend.weights.get(self.name, 1) * backend.slowed(min(load, backend.slots or load))

    @cached_property
    def overload(self) -> float:
        """How many times the load that its backends sustain the config can give them."""
        loads = self.deployment.loads
        return max([1, *(loads[name] / (b.slots or inf) for name, b in self.backends.items())])

    def job_time(self, sla: int) -> float:
        """Return a job's mean time when the config is at full stretch."""
        name = self.conditions.backend_name(self.name, sla) or ""
        return self.backends[name].mean_for(self.name, self.deployment.loads[name])

    @cached_property
    def busy_time(self) -> float:
        """How long a mean attempt lasts: for a polled job, to the status read after its end."""
        total = 0.0
        for sla, part in self.slas.items():
            takes, api = self.job_time(sla), self.entry.api_for(sla)
            if api.polled:
                takes = max(takes + api.interval(sla) / 2, api.interval(sla))
            total += part * takes
        return total

    @property
    def slot_time(self) -> float:
        """The time from one job to the next in the same slot."""
        return self.busy_time + (0 if self.queues else self.deployment.turnaround)

    @cached_property
    def full_pace(self) -> float:
        """How many jobs a second its slots can run, whatever its windows allow."""
        pace = self.attempts_at_once / self.slot_time
        return pace if self.queues else min(pace, self.conditions.claims_a_second)

    @cached_property
    def most_starts(self) -> float:
        """How many jobs a second its demand, its polls and its windows allow."""
        return min(
            self.conditions.orders_an_hour(self.name) / HOUR,
            rules.ORDERS_PER_POLL / self.config.poll_interval_s,
            *(count / length for length, count in self.windows),
        )

    @property
    def pace(self) -> float:
        """Roughly how many jobs a second it settles, with the grant to itself."""
        return min(self.full_pace, self.most_starts, self.conditions.claims_a_second)

    @property
    def can_finish(self) -> int | None:
        """How many jobs it can run within its shortest SLA, if that is known."""
        if not self.is_timed:
            return None
        return int(self.full_pace * max(0, self.entry.shortest_sla - self.config.safety_margin_s))

    @cached_property
    def windows(self) -> list[tuple[int, int]]:
        """The length and the count of each of its windows, and of each vendor's quota."""
        vendors = [backend.quota_windows for backend in self.backends.values()]
        windows = (window for each in (self.limits.windows, *vendors) for window in each.items())
        return [(length, count) for length, count in windows if length]

    @cached_property
    def quotas(self) -> list[tuple[int, int]]:
        """Those of the windows that it can fill."""
        return [(length, n) for length, n in self.windows if n < 1.5 * self.full_pace * length]

    def time_to_spend(self, length: int, count: int) -> float:
        """Return how long one of its quotas lasts, at the pace that all else allows."""
        paces = [n / shorter for shorter, n in self.windows if shorter < length]
        demand = self.conditions.demand.get(self.name, inf) / HOUR
        return count / min(self.full_pace, demand, *paces)

    @property
    def burst_claimed(self) -> int:
        """How many orders of its burst there is time to claim."""
        conditions = self.conditions
        orders = conditions.bursts.get(self.name, 0)
        return ceil(min(orders, conditions.burst_lasts * conditions.claims_a_second))


def best_load(backend: Backend) -> int | None:
    """Return the fewest jobs in flight that get nearly all that a backend can do."""
    loads = sorted({*backend.stretch, backend.slots or 0} - {0})
    rates = {load: load / backend.slowed(load) for load in loads}
    return next((n for n, rate in rates.items() if rate >= NEAR_PEAK * max(rates.values())), None)
