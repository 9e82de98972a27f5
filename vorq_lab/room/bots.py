"""Rivals with habits that a room will recognise."""

from math import ceil
from typing import Any

from vorq_lab.advice.what_if import TIMEOUT_IN_GRACE
from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.room.hand_in import BOT_PREFIX, MAX_COUNT, MAX_SECONDS, HandIn
from vorq_lab.scenario.model import Scenario

HABITS = ("cautious", "hoarder", "retrier", "advised")


def bot_configs(count: int, template: Scenario) -> dict[str, Config]:
    """Return the first `count` bots, by name."""
    setup = template.providers[0]
    model, entry = next(iter(setup.config.entries.items()))
    backend = setup.backend_for(model)
    slots, ceiling = backend.slots or 4, min(max(1, setup.ceiling), MAX_COUNT)
    finishes = slots * entry.shortest_sla / backend.mean
    sla = exact(entry.shortest_sla)
    hoard = {sla: min(MAX_COUNT, ceil(2.5 * finishes))}
    slow_job = backend.p95 or backend.mean * 4 / 3
    roomy = min(MAX_SECONDS, max(TIMEOUT_IN_GRACE, ceil(2 * slow_job)))
    # A batch may be gone by the time that a slot is free, so take what can be finished.
    batch = any(demand.kind == "batch" for demand in template.demand)
    budget = {sla: min(MAX_COUNT, ceil(0.88 * finishes))} if batch else {}
    asking = {"capacity": ceiling, "concurrency": slots}
    habits: dict[str, dict[str, Any]] = {
        "cautious": {"concurrency": ceil(slots / 2)},
        "hoarder": {"concurrency": slots, "rate_limit": hoard},
        "retrier": asking | {"retries": 4},
        "advised": asking | {"timeout_s": roomy, "rate_limit": budget},
    }
    configs = {habit: HandIn(**keys).config_for(setup.config) for habit, keys in habits.items()}
    names = ((HABITS[i % len(HABITS)], i // len(HABITS) + 1) for i in range(count))
    return {f"{BOT_PREFIX}{habit}{f' {n}' * (n > 1)}": configs[habit] for habit, n in names}
