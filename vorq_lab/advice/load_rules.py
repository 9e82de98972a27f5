"""Rules about how much a config takes on: what each model holds, and what each backend runs."""

from collections.abc import Iterator
from functools import partial
from math import ceil, inf

from vorq_lab.advice import plans
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.policies import fails_fast
from vorq_lab.daemon.config import Config, window_seconds
from vorq_lab.durations import exact, job_length, spoken
from vorq_lab.inputs.deployment import Deployment, Model
from vorq_lab.rules import FAIL_GRACE, PENALTY

RESTART_MATTERS_FROM = 600  # A shorter window has mostly drained by the time vorqd is back.
ROOM_IN_A_BUDGET = 0.9  # Job times vary, so a budget stays under what can be finished.


def of_windows(model: Model) -> Iterator[Diagnostic]:
    length, count = max(model.limits.windows.items(), default=(0, 0))
    if length >= RESTART_MATTERS_FROM:
        yield Diagnostic(
            "restart-forgets",
            f"{model.name}: vorqd forgets its windows when it restarts.",
            f"It may then start {count:,} more jobs in the same {exact(length)}. If that window is "
            "a vendor's quota, a restart exceeds the quota.",
            "Restart when little of the window is used, or leave room in its count.",
            model.name,
            _window_key(model, length),
        )
    if model.holds_on_purpose:
        yield from _headroom(model)
    elif model.queues:
        yield _holding(model)
    if model.entry.hold_budget:
        yield from _budget(model, model.entry.hold_budget)


def _window_key(model: Model, length: int) -> str:
    spellings = [window for window in model.limits.rate_limit if window_seconds(window) == length]
    return f"rate_limit.{spellings[-1]}"


def _holding(model: Model) -> Diagnostic:
    sla, held = model.entry.shortest_sla, min(model.entry.hold_budget or 0, model.config.capacity)
    return Diagnostic(
        "holding",
        f"{model.name}: the {exact(sla)} `rate_limit` window is as long as its shortest SLA, which "
        f"switches on holding. It may hold {held} jobs, and run "
        f"{model.limits.concurrency or held}.",
        f"Held jobs use up their {FAIL_GRACE} s grace window while they wait, so an outage can "
        f"cost {-PENALTY} for each.",
        "Make that window a minute longer.",
        model.name,
        _window_key(model, sla),
        lambda: [_unheld(model)],
        "A window that is a minute longer keeps the quota, and holds nothing.",
        size=held,
    )


def _unheld(model: Model) -> Config:
    """The request stays as it is, though it no longer follows from the window."""
    requesting = model.deployment.with_capacity(model.deployment.capacity).config
    return requesting.with_entry(plans.without_holding(model).entry)


def _budget(model: Model, budget: int) -> Iterator[Diagnostic]:
    can, sla, capacity = model.can_finish, model.entry.shortest_sla, model.deployment.capacity
    if can is None or (min(budget, capacity) if model.holds_on_purpose else budget) <= can:
        return
    cost = f"Whatever you hold beyond that runs out of time, at {-PENALTY} reputation a job."
    if model.deployment.full_grant <= can:
        cost += (
            f" For now your grant prevents that, since it cannot exceed "
            f"{model.deployment.full_grant}."
        )
    fewer = max(1, int(can * ROOM_IN_A_BUDGET))

    def proposals() -> Iterator[Config]:
        if model.holds_on_purpose:
            yield model.deployment.with_capacity(fewer).config
        elif model.queues:
            yield _unheld(model)
        yield plans.with_window(model, sla, fewer).in_config

    yield Diagnostic(
        "budget",
        f"{model.name}: the hold budget of {budget} is above the {can} jobs that the backend can "
        f"finish in {exact(sla)}.",
        cost,
        "Hold fewer jobs.",
        model.name,
        _window_key(model, sla),
        proposals,
        size=min(budget, capacity) - can,
    )


def _headroom(model: Model) -> Iterator[Diagnostic]:
    budget, sla = model.entry.hold_budget or 0, model.entry.shortest_sla
    held = min(model.held, model.conditions.burst.get(model.name, budget))
    spent = plans.headroom(model)
    if not fails_fast(model) and held + spent > budget:
        # A slot that frees while the orders last is filled again, which takes headroom too.
        fewer = max(1, budget - 2 * spent)
        yield Diagnostic(
            "headroom",
            f"{model.name} may hold {held} jobs, and its {exact(sla)} window allows {budget} "
            "starts. Every retry is a start too.",
            f"An outage of {spoken(model.deployment.incident_range[1])} spends about {spent}. The "
            f"last jobs in line then never start, at {-PENALTY} reputation each.",
            "Hold fewer jobs than the window allows.",
            model.name,
            _window_key(model, sla),
            lambda: [model.deployment.with_capacity(fewer).config],
            size=held + spent - budget,
        )


def of_backends(deployment: Deployment) -> Iterator[Diagnostic]:
    for name, sharers in deployment.sharers.items():
        backend, load = deployment.conditions.backends[name], deployment.loads[name]
        first, names = sharers[0].name, ", ".join(model.name for model in sharers)
        if load > (backend.slots or inf):
            yield Diagnostic(
                "too-many",
                f"{names}: the config runs up to {load:,} jobs on a backend that sustains "
                f"{backend.slots:,}.",
                f"Each then takes {job_length(backend.mean_for(first, load))}, if the backend "
                "bears the load at all.",
                f"Run no more than {backend.slots:,} at once.",
                first,
                "concurrency",
                partial(_sharing_out, sharers),
                size=load,
            )
        for length, quota in backend.quota_windows.items():
            starts = sum(_most_starts(model, length) for model in sharers)
            if starts > quota:
                yield Diagnostic(
                    "quota",
                    f"{names}: the config can start {starts:,} jobs in {exact(length)}, and the "
                    f"vendor allows {quota:,}.",
                    "It answers the rest with 429, which loses jobs and trips the breaker.",
                    "Add that window to `rate_limit`.",
                    first,
                    "rate_limit",
                    partial(_within_quotas, sharers),
                    size=starts,
                )


def _sharing_out(sharers: list[Model]) -> list[Config]:
    parts = (model.with_limits(concurrency=plans.part_of_backend(model)) for model in sharers)
    return [sharers[0].deployment.with_models(parts).config]


def _within_quotas(sharers: list[Model]) -> list[Config]:
    limited = []
    for model in sharers:
        within = plans.within_quotas(model)
        limited.append(within if model.entry.hold_budget else plans.without_holding(within))
    return [sharers[0].deployment.with_models(limited).config]


def _most_starts(model: Model, length: int) -> int:
    rounds = ceil(length / model.slot_time) if model.is_timed else 1
    allowed = (n * ceil(length / own) for own, n in model.limits.windows.items() if own)
    return min([model.running * rounds, *allowed])
