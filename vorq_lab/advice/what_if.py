"""What one provider would have got with one key of its config changed.

Each change is played on the twin with the same seed, demand, incidents and rivals.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import Generic, TypeVar

from vorq_lab.daemon.config import Config, Limits, ModelEntry, window_seconds
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.durations import exact
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import ProviderSetup, Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

TIMEOUT_IN_GRACE = FAIL_GRACE - 20  # Leaves time for the fail to reach the chain.
WINDOW_SHARES = (0.85, 0.95)  # Of the jobs that the backend can finish in a window's length.
_TRIED_AT_DEFAULT = ("retry_backoff_s", "retry_backoff_max_s", "trip_after", "trip_cooldown_s")

Result = TypeVar("Result")


@dataclass(frozen=True)
class Change:
    """One key with a new value. A value of None is a key that is left out."""

    key: str
    old: float | None
    new: float | None
    model: str | None = None  # None for `capacity`, which is the provider's.
    window: str | None = None  # Which window, if the key is `rate_limit`.

    def applied_to(self, config: Config) -> Config:
        """Return the changed config, or raise ConfigError if vorqd would refuse it."""
        value: object = self.new
        if self.model is None:
            draft = replace(config, stated_capacity=None if self.new is None else int(self.new))
        else:
            if self.window:
                windows = config.entries[self.model].limits.rate_limit | {self.window: self.new}
                value = {window: count for window, count in windows.items() if count}
            draft = config.with_limits(self.model, **{self.key: value})
        return config_from(draft.to_mapping())


@dataclass(frozen=True)
class Trial(Generic[Result]):
    change: Change
    result: Result


def changes_for(setup: ProviderSetup) -> list[Change]:
    """Return the changes that are worth a try, and that vorqd would accept."""
    config = setup.config
    backends = {model: setup.backend_for(model) for model in config.entries}
    sustained = sum(backend.slots or 0 for backend in backends.values())
    requests = [n for n in (setup.ceiling, sustained) if n and n != config.capacity]
    changes = [Change("capacity", config.stated_capacity, n) for n in requests]
    for model, entry in config.entries.items():
        changes += _changes_of_limits(entry, backends[model])
    accepted = []
    for change in dict.fromkeys(changes):
        with suppress(ConfigError):
            if change.applied_to(config) != config:
                accepted.append(change)
    return accepted


def with_change(scenario: Scenario, provider: str, change: Change) -> Scenario:
    return scenario.replace(
        providers=[
            setup.replace(config=change.applied_to(setup.config))
            if setup.name == provider
            else setup
            for setup in scenario.providers
        ]
    )


def what_if(
    scenario: Scenario,
    provider: str,
    measure: Callable[[Trace], Result],
    score: Callable[[Result], float],
    changes: Iterable[Change] | None = None,
) -> list[Trial[Result]]:
    """Play each change, keep what `measure` reads from its trace, and put the highest score first.

    The changes are those of `changes_for`, unless others are given. Equal scores keep their order.
    """
    if changes is None:
        changes = changes_for(next(s for s in scenario.providers if s.name == provider))
    trials = [
        Trial(change, measure(simulate(with_change(scenario, provider, change), "twin")))
        for change in changes
    ]
    return sorted(trials, key=lambda trial: -score(trial.result))


def _changes_of_limits(entry: ModelEntry, backend: Backend) -> Iterator[Change]:
    limits, defaults = entry.limits, Limits()
    slots = backend.slots or 2 * (limits.concurrency or 2)
    slow_job = backend.p95 or backend.mean * 4 / 3
    timeouts: list[float | None] = [None, 60 * ceil(2 * slow_job / 60)]
    if slow_job < TIMEOUT_IN_GRACE:
        timeouts.insert(1, TIMEOUT_IN_GRACE)
    values: dict[str, Iterable[float | None]] = {
        "concurrency": (slots,),
        "timeout_s": timeouts,
        "retries": (0, 1, 3),
        **{key: (getattr(defaults, key),) for key in _TRIED_AT_DEFAULT},
    }
    for key, news in values.items():
        yield from (Change(key, getattr(limits, key), new, entry.model) for new in news)

    windows: dict[str, int | None] = dict(limits.rate_limit)
    if entry.hold_budget is None:
        windows[exact(entry.shortest_sla)] = None
    for window, count in windows.items():
        finishes = slots * (window_seconds(window) or 0) / backend.mean
        counts = [None, *(max(1, int(share * finishes)) for share in WINDOW_SHARES)]
        if count:
            counts += [max(1, count // 2), 2 * count]
        yield from (Change("rate_limit", count, new, entry.model, window) for new in counts)
