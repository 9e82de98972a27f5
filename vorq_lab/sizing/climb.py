"""A plan for a provider whose reputation is still growing: what to request, from when on."""

from math import ceil
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.advice.moves import counting_down
from vorq_lab.advice.plans import MOST_CONNECTIONS, fillable, slots_wanted
from vorq_lab.inputs.deployment import Deployment, best_load
from vorq_lab.sizing.proving import Prover
from vorq_lab.sizing.search import below, highest_that_passes

MILESTONES = (400, 600, 800, rules.MAX_REPUTATION)


class Raise(NamedTuple):
    """A larger request, which meets the target from this reputation on."""

    reputation: int
    capacity: int
    slots: int  # That it gives at once.


def later_requests(advised: Deployment, prover: Prover) -> list[Raise]:
    raises, now = [], advised
    usable = advised.with_capacity(max(1, advised.conditions.ceiling)).held
    for reputation in (each for each in MILESTONES if each > advised.conditions.reputation):
        now = now.under(reputation=reputation)
        enough = min(now.conditions.ceiling, ceil(usable * rules.MAX_REPUTATION / reputation))
        ladder = [now.with_capacity(n) for n in counting_down(enough)]
        ladder = [rung for rung in ladder if _slots(rung) > _slots(now)]
        while rung := highest_that_passes(ladder, prover.looks_safe):
            if prover.proof(rung):
                raises.append(Raise(reputation, rung.capacity, _slots(rung)))
                now = rung
                break
            ladder = below(rung, ladder)
    return raises


def _slots(deployment: Deployment) -> int:
    return min(deployment.held, deployment.grant_at(deployment.conditions.reputation))


def usable_slots(advised: Deployment) -> int:
    """Return the most jobs that are of any use, whatever the ceiling: queued ones and running."""
    backends, slots = advised.conditions.backends, 0
    for name, sharers in advised.sharers.items():
        concurrency = sum(model.limits.concurrency or 0 for model in sharers)
        load = best_load(backends[name]) or 0
        if not any(model.name in advised.conditions.bursts for model in sharers):
            load = min(load, sum(map(slots_wanted, sharers)))
        slots += max(load, concurrency)
    if advised.connections:
        slots = min(slots, MOST_CONNECTIONS)
    if advised.pace > 0.9 * advised.conditions.claims_a_second:
        slots = sum(fillable(advised).values()) or advised.running
    queues = (model for model in advised.models.values() if model.queues)
    return slots + sum(min(model.entry.hold_budget or 0, model.can_finish or 0) for model in queues)


def ceiling_for_all_at_once(advised: Deployment, prover: Prover) -> int | None:
    """Return the ceiling, and request, that give all its slots now, if that would be safe."""
    reputation = advised.conditions.reputation
    needed = ceil(advised.held * rules.MAX_REPUTATION / reputation)
    if needed <= advised.conditions.ceiling:
        return None
    raised = advised.with_capacity(needed).under(ceiling=needed)
    return needed if prover.looks_safe(raised) else None
