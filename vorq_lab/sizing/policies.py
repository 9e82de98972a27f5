"""The configs that the advisor tries.

A policy is a few ratios, which each model turns into limits for its own backend. So the search
is as long for ten models as for one.
"""

from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Any, Literal

from vorq_lab.daemon.config import Config, ModelEntry, window_seconds
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.durations import exact
from vorq_lab.rules import FAIL_GRACE, MAX_SLOTS
from vorq_lab.scenario.model import Backend
from vorq_lab.sim.backend import job_times
from vorq_lab.sizing.conditions import Conditions

FULL_BUDGET = 0.98  # Of what the backend finishes in an SLA.
IN_GRACE = FAIL_GRACE - 10
CLIPPED = 0.99  # To stay inside the grace, a timeout may give up the slowest job in a hundred.

Timeout = Literal["kept", "tight", "grace", "clipping", "roomy"]


@dataclass(frozen=True)
class Policy:
    busy: float = 1  # Concurrency, as a share of the backend's slots.
    # A hold budget, as a share of what it finishes in the SLA. 0 is none; None, one if it has one.
    hold: float | None = None
    depth: float | None = None  # Capacity, in jobs per running job. None requests the ceiling.
    retries: int | None = 0  # None keeps the config's own.
    timeout: Timeout = "grace"

    def loads(self) -> list["Policy"]:
        """This policy with each way of taking on work."""
        return [
            replace(self, busy=busy, hold=hold, depth=depth)
            for busy, hold, depth in (
                *((1, None, depth) for depth in (None, 1, 1.5, 2, 2.5, 3)),
                *((busy, None, None) for busy in (0.5, 0.25)),
                *((1, FULL_BUDGET, depth) for depth in (None, 1.5, 2, 4)),
                *((1, hold, None) for hold in (0, 0.8)),
            )
        ]

    def patiences(self) -> list["Policy"]:
        """This policy, with the backend in full use, and each way of meeting trouble."""
        pairs: tuple[tuple[int | None, Timeout], ...] = (
            *((None, "kept"), (None, "grace"), (0, "tight"), (0, "grace"), (0, "roomy")),
            *((1, "tight"), (2, "grace"), (2, "roomy"), (6, "roomy"), (0, "clipping")),
        )
        return [replace(self, busy=1, retries=n, timeout=timeout) for n, timeout in pairs]

    def config(self, current: Config, conditions: Conditions) -> Config | None:
        """Return `current` under this policy, or None if vorqd would refuse that."""
        config = current
        for model, entry in current.entries.items():
            config = config.with_limits(model, **self._limits(entry, conditions.backends[model]))
        entries = config.entries.values()
        running = sum(entry.limits.concurrency or 0 for entry in entries)
        capacity = max(conditions.ceiling, 1)
        if self.depth and any(entry.hold_budget for entry in entries):
            capacity = min(capacity, ceil(running * self.depth))
        elif conditions.ceiling <= config.capacity <= MAX_SLOTS:
            capacity = config.capacity  # Past the ceiling, one request is as good as another.
        try:
            return config_from(replace(config, stated_capacity=capacity).to_mapping())
        except ConfigError:
            return None

    def _limits(self, entry: ModelEntry, backend: Backend) -> dict[str, Any]:
        concurrency = max(1, round((backend.slots or 1) * self.busy))
        sla, windows = entry.shortest_sla, dict(entry.limits.rate_limit)
        if self.hold == 0:
            windows = _without_holding(entry)
        elif self.hold or entry.hold_budget:
            # A window already there may be a vendor's quota, so it is kept and never raised.
            quotas = (n * sla / span for span, n in entry.limits.windows.items() if span <= sla)
            finishes = concurrency * sla / backend.mean * (self.hold or FULL_BUDGET)
            budget = max(1, int(min([finishes, *quotas])))
            spelled = [window for window in windows if window_seconds(window) == sla]
            for window in spelled or [entry.slas[entry.sla_seconds.index(sla)]]:
                windows[window] = int(min(budget, windows.get(window, inf)))
        return {
            "concurrency": concurrency,
            "rate_limit": windows,
            "retries": entry.limits.retries if self.retries is None else self.retries,
            "timeout_s": self._timeout(entry, backend),
        }

    def _timeout(self, entry: ModelEntry, backend: Backend) -> float:
        slowest = slowest_job(backend)
        if self.timeout == "kept" and (entry.limits.timeout_s or 0) >= slowest:
            return entry.limits.timeout_s or 0
        if self.timeout == "clipping" and job_times(backend).at(CLIPPED) <= IN_GRACE:
            return IN_GRACE
        least = {"tight": 0, "roomy": max(IN_GRACE, 2 * slowest)}.get(self.timeout, IN_GRACE)
        return 10 * ceil(max(slowest, least) / 10)


def _without_holding(entry: ModelEntry) -> dict[str, int]:
    """Make a hold budget's window a minute longer. It still keeps the quota, and holds nothing."""
    sla, windows = entry.shortest_sla, dict[str, int]()
    for window, count in entry.limits.rate_limit.items():
        window = exact(sla + 60) if window_seconds(window) == sla else window
        windows[window] = min(count, windows.get(window, count))
    return windows


def slowest_job(backend: Backend) -> float:
    """Return a time that no healthy job should reach. An unmeasured tail gets wide room."""
    if backend.samples:
        return 1.5 * max(backend.samples)
    return 1.2 * job_times(backend).at(0.9999) if backend.p95 else 3 * backend.mean


def ladder(current: Config, advised: Config, conditions: Conditions) -> dict[int, Config]:
    """Return configs that hold ever more jobs, by how many, within any quota."""
    running = sum(backend.slots or 1 for backend in conditions.backends.values())
    finishes = sum(conditions.sustains(m) * e.shortest_sla for m, e in advised.entries.items())
    top = max(1, min(conditions.ceiling, ceil(3 * finishes)))
    rungs = {ceil(running * share) for share in (0.5, 1, 2, 4, 10)}
    rungs |= {ceil(finishes * share) for share in (0.8, 1.3)}
    found = {}
    for held in sorted({min(rung, top) for rung in rungs} | {top}):
        config = advised
        for model, entry in advised.entries.items():
            slots, sla = conditions.backends[model].slots or 1, entry.shortest_sla
            windows = _without_holding(current.entries[model])
            if held > running:
                budget = max(held * slots / running, conditions.sustains(model) * sla * FULL_BUDGET)
                windows[entry.slas[entry.sla_seconds.index(sla)]] = ceil(budget)
            concurrency = max(1, min(slots, held * slots // running))
            config = config.with_limits(model, concurrency=concurrency, rate_limit=windows)
        capacity = held if held > running else max(conditions.ceiling, 1)
        found[held] = replace(config, stated_capacity=capacity)
    return found
