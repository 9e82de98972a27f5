"""From a scenario file to a round for the whole room.

The file's first provider is the template for every seat, and its demand is scaled to their number.
So that one seat cannot starve the others, a client posts a failed order again, and the book has a
reserve as large as one seat could hoard.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from math import ceil
from pathlib import Path
from random import Random

from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact, spoken
from vorq_lab.scenario.file import load_scenario
from vorq_lab.scenario.model import (
    Batch,
    Crash,
    Demand,
    Disturbance,
    Incident,
    Scenario,
    Scripted,
    Steady,
)
from vorq_lab.scenario.size import expected_orders

SHIPPED = ("ramp", "outage", "day-batch")
# Incidents move by up to this share of the round, so the file does not give them away.
SHIFT = 0.15
PRACTICE_SEED = 7
MOST_RESERVE = 3  # Times one seat's share of the demand, however high the ceiling is.


def load_round(name_or_path: str) -> Scenario:
    shipped = name_or_path in SHIPPED and not Path(name_or_path).is_file()
    rounds = Path(__file__).with_name("rounds")
    return load_scenario(rounds / f"{name_or_path}.yaml" if shipped else name_or_path)


def brief(template: Scenario) -> str:
    """Say what attendees may know of a round beforehand."""
    setup = template.providers[0]
    model, entry = next(iter(setup.config.entries.items()))
    backend = setup.backend_for(model)
    return (
        f"{template.about} Jobs take about {spoken(backend.mean)}, {backend.slots or 'any number'} "
        f"at a time, with a {exact(entry.shortest_sla)} SLA. The ceiling is {setup.ceiling}."
    ).strip()


def starting_reputation(template: Scenario, reputations: Mapping[str, int], name: str) -> int:
    """A newcomer starts no higher than anyone who has played, so nobody gains by sitting out."""
    return reputations.get(name, min([template.providers[0].reputation, *reputations.values()]))


def build_round(
    template: Scenario, configs: Mapping[str, Config], reputations: Mapping[str, int], seed: int
) -> Scenario:
    setup = template.providers[0]
    providers = [
        setup.replace(
            name=name, config=config, reputation=starting_reputation(template, reputations, name)
        )
        for name, config in configs.items()
    ]
    demand = [part for each in template.demand for part in _scaled(each, template, len(configs))]
    built = template.replace(
        seed=seed, providers=providers, demand=demand, incidents=list(_incidents(template, seed))
    )
    return built.replace(demand=[*demand, *_reserve(built)])


def practice_round(template: Scenario, reputation: int, config: Config | None = None) -> Scenario:
    """Return the round for one, with none of its incidents."""
    configs = {"you": config or template.providers[0].config}
    return build_round(template, configs, {"you": reputation}, PRACTICE_SEED).replace(incidents=[])


def miniature(scenario: Scenario, names: Collection[str]) -> Scenario:
    """Return a built round for a few of its providers, with their share of its demand."""
    share = len(names) / len(scenario.providers)
    demand: list[Demand] = []
    for _, alike in groupby(scenario.demand, key=lambda part: dict(part) | {"at": None}):
        parts = list(alike)
        if isinstance(parts[0], Steady):
            demand += [part.replace(per_hour=dict(part)["per_hour"] * share) for part in parts]
        elif isinstance(parts[0], Batch) and len(parts) * share < 1:
            demand.append(parts[0].replace(orders=ceil(parts[0].orders * len(parts) * share)))
        else:
            demand += parts[: max(1, round(len(parts) * share))]
    providers = [setup for setup in scenario.providers if setup.name in names]
    return scenario.replace(providers=providers, demand=demand)


def _scaled(demand: Demand, template: Scenario, seats: int) -> list[Demand]:
    setup, shared_by = template.providers[0], len(template.providers)
    demand = demand.replace(designated=None, repost=True)
    if isinstance(demand, Steady):
        return [demand.replace(per_hour=demand.per_hour * seats / shared_by)]
    if isinstance(demand, Scripted):
        return [demand.replace(job=None)] * max(1, seats // shared_by)
    if isinstance(demand, Batch):
        # A share for each seat, a sweep apart, so that each has first call on exactly one.
        orders, gap = max(1, demand.orders // shared_by), setup.config.poll_interval_s
        return [demand.replace(orders=orders, at=demand.at + i * gap) for i in range(seats)]
    # Unlimited demand is made finite, or one config could claim and fail without end.
    backend = setup.backend_for(demand.model)
    rate = seats * 3600 * (backend.slots or 4) / backend.mean
    shared = {key: value for key, value in demand if key in Steady.model_fields}
    return [Steady.model_validate(shared | {"kind": "steady", "per_hour": rate})]


def _reserve(scenario: Scenario) -> list[Demand]:
    """Return as many more orders as one seat could hold. They come after the seats' own shares."""
    seats, setup = len(scenario.providers), scenario.providers[0]
    orders = min(setup.ceiling, ceil(MOST_RESERVE * expected_orders(scenario) / seats))
    return [
        Batch(
            **{key: getattr(first, key) for key in ("model", "sla", "registry", "repost")},
            orders=orders,
            at=first.at + seats * setup.config.poll_interval_s,
        )
        for first in scenario.demand[:1]
        if orders
    ]


def _incidents(template: Scenario, seed: int) -> Iterator[Incident]:
    shift = round(Random(f"{seed}/shift").uniform(-SHIFT, SHIFT) * template.duration)
    for incident in template.incidents:
        if incident.kind == "authorization" or incident.kind == "away":
            yield incident
        elif incident.provider in (None, template.providers[0].name):
            moved = isinstance(incident, Disturbance | Crash)
            yield incident.replace(provider=None, at=max(0, incident.at + shift * moved))
