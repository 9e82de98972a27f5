"""Changes to try on a config. None raises or removes a window, which may be a vendor's quota."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from math import ceil, floor, inf
from typing import NamedTuple

from vorq_lab.advice import plans
from vorq_lab.advice.cures import cures, warnings_of
from vorq_lab.advice.edits import Edit, accepted, edited, edits_between
from vorq_lab.advice.policies import (
    Policy,
    hang_costs,
    share_cut,
    timeout_in_grace,
    times_of,
    with_policy,
)
from vorq_lab.daemon.config import Config, Limits
from vorq_lab.durations import HOUR
from vorq_lab.inputs.deployment import Deployment, Model

FEWER = (0.95, 0.85, 0.75, 0.5)  # Shares of a count.
MOST_EDITS_IN_A_PAIR = 3
STEP_DOWN = 0.97  # From one count to the next, where each is tried in turn.
SELDOM = 4 * HOUR  # A model that starts one job in this time is in no other's way.
A_LONG_TAIL = 0.002  # The share of jobs past the grace window from which there is a choice to make.


class Move(NamedTuple):
    edits: tuple[Edit, ...]
    config: Config


def move_to(config: Config, current: Deployment) -> Move:
    return Move(edits_between(current.config, config), config)


def small_moves(current: Deployment) -> list[Move]:
    """Return each cure, each model under each policy, and each key by itself."""
    cured = (each.config for found in warnings_of(current) for each in cures(found, current))
    tuned = filter(None, map(accepted, _tuned(current)))
    changes = [edits_between(current.config, config) for config in (*cured, *tuned)]
    changes += [(edit,) for edits in changes for edit in edits]
    return _distinct(current.config, changes)


def pairs(config: Config, singles: Sequence[Move]) -> list[Move]:
    """Return every two moves that touch different keys. Neither need help by itself."""
    both = (one.edits + other.edits for one, other in combinations(singles, 2))
    apart = (
        edits
        for edits in both
        if len({(edit.model, edit.name) for edit in edits}) == len(edits) <= MOST_EDITS_IN_A_PAIR
    )
    tried = {repr(move.config) for move in singles}
    return [move for move in _distinct(config, apart) if repr(move.config) not in tried]


def counting_down(most: int) -> Iterator[int]:
    """Yield counts from `most` to 1, in steps too small for any between them to matter.

    >>> list(counting_down(5)), list(counting_down(200))[:3]
    ([5, 4, 3, 2, 1], [200, 194, 188])
    """
    while most >= 1:
        yield most
        most = floor(most * STEP_DOWN)


def smaller_requests(top: Deployment, current: Config) -> list[Config]:
    """Return a config, and then the same with ever smaller requests."""
    requests = list(counting_down(top.full_grant))[1:]
    return [top.config, *(plans.requesting(n, top.config, current) for n in requests)]


def fewer_running(top: Deployment, models: Collection[str]) -> list[Config]:
    """Return a config, and then the same with ever fewer jobs of some models at once."""
    held_back = [top.models[name] for name in models]
    most, *fewer = counting_down(max(model.running for model in held_back))

    def with_at_most(count: int) -> Config:
        changed = (
            model.with_limits(concurrency=ceil(model.running * count / most)) for model in held_back
        )
        return top.with_models(changed).config

    return [top.config, *map(with_at_most, fewer)]


def kinds_of_step(
    start: Deployment, *, may_overload: bool
) -> Iterator[Callable[[Deployment], list[Config]]]:
    """Yield each way to change one thing, in the search for a bolder config."""
    yield _bolder_requests
    for name in start.models:
        yield partial(_other_concurrencies, name, may_overload=may_overload)
    for name in start.models:
        yield partial(_other_policies, name)


def _bolder_requests(current: Deployment) -> list[Config]:
    """Return it with more slots requested, and with polls and status reads as quick as can help."""
    ceiling, grant = current.conditions.ceiling, current.full_grant
    larger = [current.with_capacity(n) for n in (grant + 1, ceiling) if grant < n <= ceiling]
    return [each.config for each in (*larger, plans.with_eager_polls(current))]


def _other_concurrencies(name: str, current: Deployment, *, may_overload: bool) -> list[Config]:
    """More may keep its backend busier. Fewer may free slots for a quicker model, or sooner."""
    model = current.models[name]
    running, grant, ceiling = model.running, current.full_grant, current.conditions.ceiling
    most = ceiling if may_overload else min(ceiling, plans.part_of_backend(model) or running)
    more = {min(most, n) for n in (running + 1, ceil(1.5 * running))}
    counts = {min(grant, n) for n in more}
    if _competes(model) or model.name in model.conditions.bursts:
        counts |= {running - 1, running // 2}
    steps = [model.with_limits(concurrency=n).in_config for n in sorted(counts - {0, running})]
    if current.held == grant < ceiling:  # The request binds too, so it must rise with them.
        for count in sorted(n for n in more if n > running):
            raised = current.with_models([model.with_limits(concurrency=count)])
            steps.append(raised.with_capacity(min(ceiling, grant + count - running)).config)
    return steps


def _other_policies(name: str, current: Deployment) -> list[Config]:
    """Return it under other policies. If it is in another's way, it may take almost no jobs."""
    model = current.models[name]
    under = partial(with_policy, model=model, overloads=True)
    lasting = under("lasting")
    changed = [under("quick"), under("hasty"), lasting]
    if hang_costs(lasting):
        changed.append(plans.with_wary_breaker(lasting))
    if model.conditions.orders_an_hour(model.name) < inf:  # Else a new job is as good as a retry.
        changed.append(under("retrying"))
    if _competes(model):
        changed.append(_seldom_served(model))
    return [each.in_config for each in changed]


def safer_versions(current: Deployment) -> list[Deployment]:
    """Return configs that may take fewer penalties, though they hold as many jobs."""
    exposed = filter(hang_costs, current.models.values())
    wary = current.with_models(map(plans.with_wary_breaker, exposed))
    return [each for each in (wary, *without_slowest(current)) if each != current]


def without_slowest(current: Deployment) -> list[Deployment]:
    """Return it with almost no jobs for the slowest model that it serves, unless that is all."""
    served = [each for each in current.models.values() if _seldom_served(each).entry != each.entry]
    if len(served) < 2:
        return []
    slowest = max(served, key=lambda model: model.busy_time)
    return [current.with_models([_seldom_served(slowest)])]


def _seldom_served(model: Model) -> Model:
    length = max(SELDOM, model.entry.shortest_sla + 60)
    return plans.with_window(model.with_limits(concurrency=1), length, 1)


def _competes(model: Model) -> bool:
    """Whether another model could use its part of the grant, of a backend or of the chain."""
    deployment = model.deployment
    models = deployment.models.values()
    return len(models) > 1 and (
        sum(each.held for each in models) >= deployment.full_grant
        or any(len(deployment.sharers[name]) > 1 for name in model.backends)
        or sum(each.pace for each in models) > deployment.conditions.claims_a_second
    )


def ever_more_held(current: Deployment) -> list[Move]:
    """Return configs that differ in `capacity` alone. A hold budget lets each fill its slots."""
    models = current.models.values()
    finishes = sum(model.pace * model.entry.shortest_sla for model in models)
    top = max(1, min(current.conditions.ceiling, ceil(3 * finishes), 10_000))
    holder = current.with_models(_with_ample_budget(model, top) for model in models)
    running = sum(model.running for model in models)
    counts = {ceil(running * times) for times in (0.5, 1, 2, 4, 10)}
    counts |= {ceil(finishes * times) for times in (0.8, 1.3)}
    capacities = sorted({min(held, top) for held in counts} | {top})
    return [move_to(holder.with_capacity(held).config, current) for held in capacities]


def _with_ample_budget(model: Model, held: int) -> Model:
    if model.entry.hold_budget:
        return model
    sla = model.entry.shortest_sla
    startable = (
        n * sla // length for length, n in model.limits.windows.items() if 0 < length < sla
    )
    budget = min([ceil(2 * model.pace * sla) + held, *startable])
    return plans.with_window(model, sla, max(1, budget))


def shares_of_a_burst(current: Deployment) -> list[Move]:
    """Return configs that hold ever more of a burst. One that holds nothing is given a budget."""
    boldest = plans.Plan(holds=True).applied(current)
    if not boldest:
        return []
    holder = current if any(model.queues for model in current.models.values()) else boldest
    most = max(boldest.capacity, holder.capacity)
    capacities = {ceil(most * share) for share in (0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1)}
    configs = (holder.with_capacity(n).config for n in sorted({*capacities, holder.capacity}))
    return [move_to(config, current) for config in configs]


def long_job_moves(current: Deployment) -> dict[str, Move]:
    """Return the config that hands long jobs back and the one that serves them, if any are long."""

    def has_long_tail(model: Model) -> bool:
        return max(share_cut(model, sla) for sla in model.slas) >= A_LONG_TAIL

    def under(policy: Policy) -> Config:
        changed = current.with_models(with_policy(policy, model) for model in models)
        return accepted(changed.config) or current.config

    unheld = (model for model in current.models.values() if not model.queues)
    models = [model for model in unheld if has_long_tail(with_policy("quick", model))]
    if not models:
        return {}
    if any(map(has_long_tail, models)):
        choices = {"hand them back": current.config, "serve them": under("roomy")}
    else:
        choices = {"hand them back": under("quick"), "serve them": current.config}
    return {name: move_to(config, current) for name, config in choices.items()}


def _tuned(current: Deployment) -> Iterator[Config]:
    running = sum(model.running for model in current.models.values())
    fewer = (int(share * current.full_grant) for share in FEWER)
    for request in (current.conditions.ceiling, running, *fewer):
        yield current.with_capacity(max(1, request)).config
    for model in current.models.values():
        yield from (each.in_config for each in _tuned_model(model))


def _tuned_model(model: Model) -> Iterator[Model]:
    patient: tuple[Policy, ...] = ("patient",) if model.queues else ()
    for policy in (*plans.POLICIES, *patient):
        yield with_policy(policy, model)
    for key, values in _values_to_try(model).items():
        for value in values:
            yield model.with_limits(**{key: value})
    for length, count in model.limits.windows.items():
        for share in FEWER:
            yield plans.with_window(model, length, max(1, int(share * count)))
    can = model.can_finish
    if can and (model.entry.hold_budget or model.name in model.conditions.bursts):
        for share in FEWER:
            yield plans.with_window(model, model.entry.shortest_sla, ceil(share * can))


def _values_to_try(model: Model) -> dict[str, list[float]]:
    defaults, running, in_grace = Limits(), model.running, timeout_in_grace(model.conditions)
    timeouts: list[float] = [in_grace, in_grace // 2 - 10]
    job = times_of(model, model.entry.api)
    if job:
        timeouts.append(job.when_slowed)
    # Enough retries outlast an incident, so more are tried as well as fewer.
    return {
        "concurrency": [
            plans.part_of_backend(model) or running,
            ceil(running / 2),
            ceil(running / 4),
        ],
        "timeout_s": timeouts,
        "retries": [0, 1, 2, 3, 6, max(10, 2 * model.limits.retries)],
        "retry_backoff_s": [5, defaults.retry_backoff_s],
        "trip_after": [defaults.trip_after],
        "trip_cooldown_s": [defaults.trip_cooldown_s],
    }


def _distinct(config: Config, changes: Iterable[tuple[Edit, ...]]) -> list[Move]:
    found: dict[str, Move] = {}
    for edits in changes:
        changed = edited(config, edits)
        if changed and changed != config:
            found.setdefault(repr(changed), Move(edits, changed))
    return list(found.values())
