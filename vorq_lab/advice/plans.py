"""Whole configs to try. Each model gets limits of its own, from its own backend.

No plan raises or removes a window, which may be a vendor's quota.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from math import ceil, floor

from vorq_lab.advice.edits import accepted
from vorq_lab.advice.policies import Policy, attempts_in, with_policy, with_quick_reads
from vorq_lab.daemon.config import (
    CONNECTIONS,
    DEFAULT_POLL_INTERVAL_S,
    Config,
    ModelEntry,
    window_seconds,
)
from vorq_lab.durations import HOUR, exact
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import LIVE_AFTER_POLL, MAX_SLOTS
from vorq_lab.scenario.backend import Backend

NEAR_PEAK = 0.97
MOST_CONNECTIONS = CONNECTIONS - 5  # The rest are for polls, settles and health checks.
SHARES = (0.75, 0.5, 0.35, 0.25, 0.18, 0.12, 0.06, 0.03, 0)
REQUESTS = (24, 12, 10, 8, 6, 4, 3, 2, 1)  # At 12 or fewer, one penalty a slot is no collapse.
HOLD_STEP = 0.98  # From one capacity that a holder tries to the next.
PACE_TO_SPARE = 1.5  # A pacing window lets a budget start this many times over in its SLA.


@dataclass(frozen=True)
class Plan:
    policy: Policy = "quick"
    quick_polls: bool = False
    holds: bool = False  # Whether the models that meet a burst get a hold budget.
    paced: bool = False  # Whether those get an hourly window as well.
    share: float = 1  # Of their full concurrency, for the models that are `held_back`.
    held_back: Collection[str] = ()
    request: int | None = None  # None requests all that is of use.

    def fewer_running(self, models: Collection[str]) -> list["Plan"]:
        return [replace(self, share=share, held_back=models) for share in SHARES]

    def fewer_granted(self, running: int) -> list["Plan"]:
        return [replace(self, request=n) for n in REQUESTS if n < 2 * running]

    def fewer_held(self, most: int, running: int) -> Iterator["Plan"]:
        request = floor(most * HOLD_STEP)
        while request > running:
            yield replace(self, request=request)
            request = floor(request * HOLD_STEP)

    def config(self, current: Config, conditions: Conditions) -> Config | None:
        """Return `current` under this plan, or None if vorqd would refuse that."""
        holders = conditions.bursts.keys() & current.entries.keys() if self.holds else set()
        config = replace(current, stated_capacity=max(conditions.ceiling, 1))
        config = with_spare_connections(self._with_concurrency(config, conditions), conditions)
        for model in current.entries:
            policy = "patient" if model in holders and self.policy != "kept" else self.policy
            config = with_quick_reads(model, config, conditions)
            config = with_policy(policy, model, config, conditions)
            config = within_quotas(model, config, conditions)
            if model in holders:
                config = self._with_budget(model, config, conditions)
            else:
                config = without_holding(model, config)
        capacity = self._request(current, config, conditions)
        unstated = None not in (entry.may_hold for entry in config.models)
        if unstated and not current.stated_capacity and Config(config.models).capacity == capacity:
            config = replace(config, stated_capacity=None)
        else:
            config = replace(config, stated_capacity=capacity)
        return accepted(replace(config, poll_interval_s=self._poll_interval(config, conditions)))

    def _request(self, current: Config, config: Config, conditions: Conditions) -> int:
        ceiling = max(conditions.ceiling, 1)
        if self.request:
            return min(ceiling, self.request)
        if self.holds:
            return min(ceiling, sum(_most_held(config, e, conditions) for e in config.models))
        if ceiling <= (current.stated_capacity or 0) <= MAX_SLOTS:
            return current.capacity  # Past the ceiling, one request is as good as another.
        return ceiling

    def _poll_interval(self, config: Config, conditions: Conditions) -> float:
        interval = config.poll_interval_s
        if interval > LIVE_AFTER_POLL:
            interval = DEFAULT_POLL_INTERVAL_S
        if not self.quick_polls:
            return interval
        entries = config.entries.values()
        quickest = min(conditions.job_time(config, entry, entry.shortest_sla) for entry in entries)
        return min(interval, max(1, floor(quickest / 20)))

    def _with_concurrency(self, config: Config, conditions: Conditions) -> Config:
        tuned, ceiling = config, max(1, conditions.ceiling)
        for model, entry in config.entries.items():
            full = part_of_backend(entry, config, conditions) or entry.limits.concurrency or ceiling
            share = self.share if model in self.held_back else 1
            tuned = tuned.with_limits(model, concurrency=max(1, round(min(full, ceiling) * share)))
        return tuned

    def _with_budget(self, model: str, config: Config, conditions: Conditions) -> Config:
        entry = config.entries[model]
        sla, windows = entry.shortest_sla, entry.limits.windows
        wanted = entry.hold_budget or (
            _most_held(config, entry, conditions) + 2 * headroom(config, entry, conditions)
        )
        # vorqd refuses a budget that a shorter window could not start within the SLA.
        startable = (count * sla // length for length, count in windows.items() if 0 < length < sla)
        budget = max(1, min([wanted, *startable]))
        config = with_window(model, sla, budget, config)
        if self.paced and sla > HOUR and min(windows, default=sla) >= sla:
            config = with_window(model, HOUR, ceil(PACE_TO_SPARE * budget * HOUR / sla), config)
        return config


def best_load(backend: Backend) -> int | None:
    """Return the fewest jobs in flight that get nearly all that a backend can do."""
    loads = sorted({*backend.stretch, backend.slots or 0} - {0})
    rates = {load: load / backend.slowed(load) for load in loads}
    return next((n for n, rate in rates.items() if rate >= NEAR_PEAK * max(rates.values())), None)


def part_of_backend(entry: ModelEntry, config: Config, conditions: Conditions) -> int | None:
    """Return a model's part of the best load of its backends, if that is known."""
    parts = []
    for name, backend in conditions.backends_for(entry).items():
        if slots := best_load(backend):
            parts.append(_part(slots, entry, conditions.sharers(config, name), conditions))
    return min(parts, default=None)


def headroom(config: Config, entry: ModelEntry, conditions: Conditions) -> int:
    """Return the starts that retries spend in the longest incident."""
    longest = conditions.incident_range(config)[1]
    return conditions.running(config, entry) * attempts_in(entry.limits, longest)


def with_spare_connections(config: Config, conditions: Conditions) -> Config:
    if conditions.connections(config) <= MOST_CONNECTIONS:
        return config
    users = [entry for entry in config.entries.values() if entry.keeps_connection]
    running = {entry.model: conditions.running(config, entry) for entry in users}
    share = MOST_CONNECTIONS / sum(running.values())
    for model, count in running.items():
        config = config.with_limits(model, concurrency=max(1, floor(count * share)))
    return config


def within_quotas(model: str, config: Config, conditions: Conditions) -> Config:
    """Give a model a window for its part of each quota that its vendors have."""
    entry = config.entries[model]
    for name, backend in conditions.backends_for(entry).items():
        sharers = conditions.sharers(config, name)
        for length, quota in backend.quota_windows.items():
            config = with_window(model, length, _part(quota, entry, sharers, conditions), config)
    return config


def with_window(model: str, length: int, count: int, config: Config) -> Config:
    """Add a window, or lower the one of that length."""
    windows = dict(config.entries[model].limits.rate_limit)
    spellings = [window for window in windows if window_seconds(window) == length]
    for window in spellings or [exact(length)]:
        windows[window] = min(count, windows.get(window, count))
    return config.with_limits(model, rate_limit=windows)


def without_holding(model: str, config: Config) -> Config:
    """Make a hold budget's window a minute longer. It still keeps the quota, and holds nothing."""
    entry = config.entries[model]
    windows: dict[str, int] = {}
    for window, count in entry.limits.rate_limit.items():
        if window_seconds(window) == entry.shortest_sla:
            window = exact(entry.shortest_sla + 60)
        windows[window] = min(count, windows.get(window, count))
    return config.with_limits(model, rate_limit=windows)


def _most_held(config: Config, entry: ModelEntry, conditions: Conditions) -> int:
    running = conditions.running(config, entry)
    if entry.model not in conditions.bursts:
        return running
    limits = [
        conditions.bursts[entry.model],
        conditions.can_finish(config, entry),
        entry.hold_budget,
    ]
    return max(running, min(limit for limit in limits if limit is not None))


def _part(total: int, entry: ModelEntry, sharers: list[ModelEntry], conditions: Conditions) -> int:
    """Share out a backend by each model's demand, or else as the config does now."""
    if all(each.model in conditions.demand for each in sharers):
        weights = [conditions.demand[each.model] for each in sharers]
    elif all(each.limits.concurrency for each in sharers):
        weights = [each.limits.concurrency or 1 for each in sharers]
    else:
        weights = [1] * len(sharers)
    spare = max(0, total - len(sharers))
    place = [each.model for each in sharers].index(entry.model)
    before = round(spare * sum(weights[:place]) / sum(weights))
    through = round(spare * sum(weights[: place + 1]) / sum(weights))
    return 1 + through - before
