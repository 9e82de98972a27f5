"""The configs that the advisor tries. Each model gets limits of its own, from its own backend.

No plan holds a job that it cannot start. A queue spends each job's grace, and with orders to spare
it earns no more than a quick poll does.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil, floor
from typing import Any

from vorq_lab.advice.patience import Patience, with_patience
from vorq_lab.daemon.config import DEFAULT_POLL_INTERVAL_S, Config, ModelEntry, window_seconds
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.durations import exact
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import LIVE_AFTER_POLL, MAX_SLOTS
from vorq_lab.scenario.backend import Backend

NEAR_PEAK = 0.97
SHARES = (0.75, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06, 0.03, 0)
REQUESTS = (24, 12, 10, 8, 6, 4, 3, 2, 1)  # At 12 or fewer, one penalty a slot is no collapse.


@dataclass(frozen=True)
class Plan:
    patience: Patience = "quick"
    quick_polls: bool = False
    share: float = 1  # Of their full concurrency, for the models that are `held_back`.
    held_back: Collection[str] = ()
    request: int | None = None  # None requests the ceiling.

    def fewer_running(self, models: Collection[str]) -> list["Plan"]:
        return [replace(self, share=share, held_back=models) for share in SHARES]

    def fewer_granted(self, running: int) -> list["Plan"]:
        return [replace(self, request=n) for n in REQUESTS if n < 2 * running]

    def config(self, current: Config, conditions: Conditions) -> Config | None:
        """Return `current` under this plan, or None if vorqd would refuse that."""
        capacity = max(conditions.ceiling, 1)
        if self.request:
            capacity = min(capacity, self.request)
        elif capacity <= (current.stated_capacity or 0) <= MAX_SLOTS:
            capacity = current.capacity  # Past the ceiling, one request is as good as another.
        config = replace(current, stated_capacity=capacity)
        for model, entry in current.entries.items():
            config = config.with_limits(model, **self._load(entry, current, conditions))
        for entry in config.entries.values():
            config = config.with_entry(with_patience(self.patience, entry, config, conditions))
        config = replace(config, poll_interval_s=self._poll_interval(config, conditions))
        if current.stated_capacity is None and Config(config.models).capacity == capacity:
            config = replace(config, stated_capacity=None)
        with suppress(ConfigError):
            return config_from(config.to_mapping())
        return None

    def _poll_interval(self, config: Config, conditions: Conditions) -> float:
        interval = config.poll_interval_s
        interval = DEFAULT_POLL_INTERVAL_S if interval > LIVE_AFTER_POLL else interval
        quickest = min(
            conditions.job_time(config, e, e.shortest_sla) for e in config.entries.values()
        )
        return min(interval, max(1, floor(quickest / 20))) if self.quick_polls else interval

    def _load(self, entry: ModelEntry, current: Config, conditions: Conditions) -> dict[str, Any]:
        windows, allowed = dict(entry.limits.rate_limit), []
        for name in {conditions.backend_name(entry.model, sla) or "" for sla in entry.sla_seconds}:
            backend, sharers = conditions.backends[name], conditions.sharers(current, name)
            if slots := best_load(backend):
                allowed.append(_part(slots, entry, sharers, conditions))
            for window, quota in backend.quota.items():
                window = next(
                    (w for w in windows if window_seconds(w) == window_seconds(window)), window
                )
                part = _part(quota, entry, sharers, conditions)
                windows[window] = min(part, windows.get(window, part))
        full = min(allowed, default=entry.limits.concurrency or max(1, conditions.ceiling))
        share = self.share if entry.model in self.held_back else 1
        return {
            "concurrency": max(1, round(min(full, max(1, conditions.ceiling)) * share)),
            "rate_limit": _without_holding(windows, entry.shortest_sla),
        }


def best_load(backend: Backend) -> int | None:
    """Return the fewest jobs in flight that get nearly all that a backend can do."""
    rates = {n: n / backend.slowed(n) for n in sorted({*backend.stretch, backend.slots or 0}) if n}
    return next((n for n, rate in rates.items() if rate >= NEAR_PEAK * max(rates.values())), None)


def _part(total: int, entry: ModelEntry, sharers: list[ModelEntry], conditions: Conditions) -> int:
    """Share out a backend by each model's demand, or else as the config does now."""
    by_demand = all(each.model in conditions.demand for each in sharers)
    by_config = all(each.limits.concurrency for each in sharers)
    weights = [
        conditions.demand[e.model] if by_demand else (by_config and e.limits.concurrency) or 1
        for e in sharers
    ]
    spare, i = max(0, total - len(sharers)), sharers.index(entry)
    return (
        1
        + round(spare * sum(weights[: i + 1]) / sum(weights))
        - round(spare * sum(weights[:i]) / sum(weights))
    )


def _without_holding(counts: dict[str, int], sla: int) -> dict[str, int]:
    """Make a hold budget's window a minute longer. It still keeps the quota, and holds nothing."""
    windows: dict[str, int] = {}
    for window, count in counts.items():
        window = exact(sla + 60) if window_seconds(window) == sla else window
        windows[window] = min(count, windows.get(window, count))
    return windows


def ever_more_held(advised: Config, conditions: Conditions) -> Iterator[Config]:
    """Yield configs that differ in `capacity` alone. A hold budget lets each fill its slots."""
    entries, config = advised.entries.values(), advised
    running = sum(conditions.running(advised, entry) for entry in entries)
    finishes = sum(conditions.pace(advised, entry) * entry.shortest_sla for entry in entries)
    top = max(1, min(conditions.ceiling, ceil(3 * finishes), 10_000))
    for entry in entries:
        sla, windows = entry.shortest_sla, entry.limits.windows
        quotas = (n * sla // length for length, n in windows.items() if 0 < length < sla)
        budget = max(1, min([ceil(2 * conditions.pace(advised, entry) * sla) + top, *quotas]))
        config = config.with_limits(
            entry.model, rate_limit=entry.limits.rate_limit | {exact(sla): budget}
        )
    rungs = {ceil(running * times) for times in (0.5, 1, 2, 4, 10)}
    rungs |= {ceil(finishes * times) for times in (0.8, 1.3)}
    for held in sorted({min(rung, top) for rung in rungs} | {top}):
        yield replace(config, stated_capacity=held)
