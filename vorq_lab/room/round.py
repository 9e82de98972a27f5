"""From a scenario file to a round for the whole room.

The file's first provider is the template for every seat, and its demand is scaled to their number.
"""

from collections.abc import Iterator, Mapping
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

SHIPPED = ("ramp", "outage", "day-batch")
SHIFT = (
    0.15  # Incidents move by up to this share of the round, so the file does not give them away.
)
PRACTICE_SEED = 7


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


def build_round(
    template: Scenario, configs: Mapping[str, Config], reputations: Mapping[str, int], seed: int
) -> Scenario:
    setup = template.providers[0]
    providers = [
        setup.replace(name=name, config=config, reputation=reputations.get(name, setup.reputation))
        for name, config in configs.items()
    ]
    demand = [part for each in template.demand for part in _scaled(each, template, len(configs))]
    return template.replace(
        seed=seed, providers=providers, demand=demand, incidents=list(_incidents(template, seed))
    )


def practice_round(template: Scenario, reputation: int | None) -> Scenario:
    """Return the round for one, with none of its incidents."""
    reputations = {} if reputation is None else {"you": reputation}
    configs = {"you": template.providers[0].config}
    return build_round(template, configs, reputations, PRACTICE_SEED).replace(incidents=[])


def _scaled(demand: Demand, template: Scenario, seats: int) -> list[Demand]:
    setup, shared_by = template.providers[0], len(template.providers)
    demand = demand.replace(designated=None)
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
    return [Steady.model_validate(dict(demand) | {"kind": "steady", "per_hour": rate})]


def _incidents(template: Scenario, seed: int) -> Iterator[Incident]:
    shift = round(Random(f"{seed}/shift").uniform(-SHIFT, SHIFT) * template.duration)
    for incident in template.incidents:
        if incident.kind == "authorization":
            yield incident
        elif incident.provider in (None, template.providers[0].name):
            moved = isinstance(incident, Disturbance | Crash)
            yield incident.replace(provider=None, at=max(0, incident.at + shift * moved))
