"""Rivals with habits that a room will recognise."""

from math import ceil
from typing import Any

from vorq_lab.advice.load_rules import ROOM_IN_A_BUDGET
from vorq_lab.advice.plans import Plan
from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.room.hand_in import BOT_PREFIX, MAX_COUNT, HandIn
from vorq_lab.scenario.model import Batch, ProviderSetup, Scenario

HABITS = ("cautious", "hoarder", "retrier", "advised")


def bot_configs(count: int, template: Scenario) -> dict[str, Config]:
    """Return the first `count` bots, by name."""
    setup = template.providers[0]
    model, entry = next(iter(setup.config.entries.items()))
    backend = setup.backend_for(model)
    slots, ceiling = backend.slots or 4, min(max(1, setup.ceiling), MAX_COUNT)
    finishes = slots * entry.shortest_sla / backend.mean
    hoard = {exact(entry.shortest_sla): min(MAX_COUNT, ceil(2.5 * finishes))}
    habits: dict[str, dict[str, Any]] = {
        "cautious": {"concurrency": ceil(slots / 2)},
        "hoarder": {"concurrency": slots, "rate_limit": hoard},
        "retrier": {"capacity": ceiling, "concurrency": slots, "retries": 4},
    }
    configs = {habit: HandIn(**keys).config_for(setup.config) for habit, keys in habits.items()}
    configs["advised"] = _advised(deployment_in(template, setup).with_config(configs["cautious"]))
    bots = {}
    for i in range(count):
        earlier, place = divmod(i, len(HABITS))
        name = f"{HABITS[place]} {earlier + 1}" if earlier else HABITS[place]
        bots[BOT_PREFIX + name] = configs[HABITS[place]]
    return bots


def deployment_in(round_: Scenario, setup: ProviderSetup) -> Deployment:
    """Return what a seat knows of a round. A batch may be gone by the time that a slot is free."""
    burst = {each.model: each.orders for each in round_.demand if isinstance(each, Batch)}
    return Deployment.of(setup, round_).under(burst=burst)


def _advised(plain: Deployment) -> Config:
    """Return a plan from which `size` starts its search, with room to spare if it holds."""
    holds = bool(plain.conditions.burst)
    planned = Plan("roomy", holds=holds).applied(plain) or plain
    if holds:
        planned = planned.with_capacity(ceil(ROOM_IN_A_BUDGET * planned.capacity))
    return planned.config
