"""The only source of candidates. None raises or removes a window, which may be a vendor's quota."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import ceil
from typing import NamedTuple

from vorq_lab.advice import plans
from vorq_lab.advice.edits import Edit, accepted, edited, edits_between
from vorq_lab.advice.findings import cures, warnings_of
from vorq_lab.advice.plans import Plan
from vorq_lab.advice.policies import TIMEOUT_IN_GRACE, Policy, times_of, with_policy
from vorq_lab.daemon.config import Config, Limits, ModelEntry
from vorq_lab.inputs.conditions import Conditions

POLICIES: tuple[Policy, ...] = ("kept", "retrying", "quick", "roomy", "lasting")
FEWER = (0.95, 0.85, 0.75, 0.5)  # Shares of a count.
MOST_EDITS_IN_A_PAIR = 3


class Move(NamedTuple):
    edits: tuple[Edit, ...]
    config: Config


def moves(config: Config, conditions: Conditions) -> list[Move]:
    """Return the small changes: each cure, each model under each policy, and each key by itself."""
    changes = [
        edits
        for finding in warnings_of(config, conditions)
        for edits in cures(finding, config, conditions)
    ]
    for tuned in filter(None, map(accepted, _tuned(config, conditions))):
        changes.append(edits_between(config, tuned))
    changes += [(edit,) for edits in changes for edit in edits]
    return _distinct(config, changes)


def pairs(config: Config, singles: Sequence[Move]) -> list[Move]:
    """Return every two moves that touch different keys. Neither need help by itself."""
    both = (one.edits + other.edits for one, other in combinations(singles, 2))
    apart = (
        edits
        for edits in both
        if len({(edit.model, edit.name) for edit in edits}) == len(edits) <= MOST_EDITS_IN_A_PAIR
    )
    tried = {repr(move.config) for move in singles}
    return [move for move in _distinct(config, list(apart)) if repr(move.config) not in tried]


def whole_plans(conditions: Conditions, *, quick_polls: bool = False) -> list[Plan]:
    """Return the plans that take the most work. Each has humbler ones under it."""
    found = [Plan(policy, quick_polls) for policy in POLICIES]
    if conditions.bursts:
        found += [replace(plan, holds=True) for plan in found]
        found.append(Plan("quick", quick_polls, holds=True, paced=True))
    return found


def _tuned(config: Config, conditions: Conditions) -> Iterator[Config]:
    running = sum(conditions.running(config, entry) for entry in config.entries.values())
    held = min(config.capacity, conditions.ceiling)
    for request in (conditions.ceiling, running, *(int(share * held) for share in FEWER)):
        yield replace(config, stated_capacity=max(1, request))
    for model, entry in config.entries.items():
        patient: tuple[Policy, ...] = ("patient",) if config.queues(entry) else ()
        for policy in (*POLICIES, *patient):
            yield with_policy(policy, model, config, conditions)
        for key, values in _values_to_try(entry, config, conditions).items():
            for value in values:
                yield config.with_limits(model, **{key: value})
        for length, count in entry.limits.windows.items():
            for share in FEWER:
                yield plans.with_window(model, length, max(1, int(share * count)), config)
        can = conditions.can_finish(config, entry)
        if can and (entry.hold_budget or model in conditions.bursts):
            for share in FEWER:
                yield plans.with_window(model, entry.shortest_sla, ceil(share * can), config)


def _values_to_try(
    entry: ModelEntry, config: Config, conditions: Conditions
) -> dict[str, list[float]]:
    limits, defaults = entry.limits, Limits()
    running = conditions.running(config, entry)
    best = plans.part_of_backend(entry, config, conditions) or running
    timeouts: list[float] = [TIMEOUT_IN_GRACE, TIMEOUT_IN_GRACE // 2 - 10]
    job = times_of(entry, entry.api, config, conditions)
    if job:
        timeouts.append(job.when_slowed)
    # Enough retries outlast an incident, so more are tried as well as fewer.
    return {
        "concurrency": [best, ceil(running / 2), ceil(running / 4)],
        "timeout_s": timeouts,
        "retries": [0, 1, 2, 3, 6, max(10, 2 * limits.retries)],
        "retry_backoff_s": [5, defaults.retry_backoff_s],
        "trip_after": [defaults.trip_after],
        "trip_cooldown_s": [defaults.trip_cooldown_s],
    }


def _distinct(config: Config, changes: list[tuple[Edit, ...]]) -> list[Move]:
    found: dict[str, Move] = {}
    for edits in changes:
        changed = edited(config, edits)
        if changed and changed != config:
            found.setdefault(repr(changed), Move(edits, changed))
    return list(found.values())
