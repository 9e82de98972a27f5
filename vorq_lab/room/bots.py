"""Rivals with habits that a room will recognise."""

from math import ceil

from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.room.hand_in import BOT_PREFIX, HandIn
from vorq_lab.scenario.model import Scenario
from vorq_lab.sizing.conditions import Conditions
from vorq_lab.sizing.policies import Policy

HABITS = ("cautious", "hoarder", "retrier", "advised")


def bot_configs(count: int, template: Scenario) -> dict[str, Config]:
    """Return the first `count` bots, by name."""
    setup = template.providers[0]
    model, entry = next(iter(setup.config.entries.items()))
    backend = setup.backend_for(model)
    slots, ceiling = backend.slots or 4, min(max(1, setup.ceiling), 10_000)
    finishes = slots * entry.shortest_sla / backend.mean
    hoard = {exact(entry.shortest_sla): min(10_000, ceil(2.5 * finishes))}
    habits = {
        "cautious": HandIn.model_validate({"concurrency": ceil(slots / 2)}),
        "hoarder": HandIn.model_validate({"concurrency": slots, "rate_limit": hoard}),
        "retrier": HandIn.model_validate({"capacity": ceiling, "concurrency": slots, "retries": 4}),
    }
    configs = {habit: keys.config_for(setup.config) for habit, keys in habits.items()}
    # Where the advisor's search starts, with a budget if the work can only be had by holding it.
    batch = any(demand.kind == "batch" for demand in template.demand)
    policy = Policy(hold=0.88, timeout="roomy") if batch else Policy()
    backends = {name: setup.backend_for(name).replace(slots=slots) for name in setup.config.entries}
    advised = policy.config(configs["retrier"], Conditions(backends, setup.reputation, ceiling))
    configs["advised"] = advised or configs["cautious"]
    names = ((HABITS[i % len(HABITS)], i // len(HABITS) + 1) for i in range(count))
    return {f"{BOT_PREFIX}{habit}{f' {n}' * (n > 1)}": configs[habit] for habit, n in names}
