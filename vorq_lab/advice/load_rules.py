"""Rules about how much a config takes on: what it holds, what it runs and what it requests."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf

from vorq_lab import rules
from vorq_lab.advice import plans
from vorq_lab.advice.finding import Finding
from vorq_lab.advice.policies import fails_fast
from vorq_lab.daemon.config import CONNECTIONS, Config, ModelEntry
from vorq_lab.durations import exact, job_length, spoken
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.words import counted

RESTART_MATTERS_FROM = 600  # A shorter window has mostly drained by the time vorqd is back.
ROOM_IN_A_BUDGET = 0.9  # Job times vary, so a budget stays under what can be finished.


def of_windows(entry: ModelEntry, config: Config, conditions: Conditions) -> Iterator[Finding]:
    length, count = max(entry.limits.windows.items(), default=(0, 0))
    if length >= RESTART_MATTERS_FROM:
        yield Finding(
            "restart-forgets",
            f"{entry.model}: vorqd forgets its windows when it restarts.",
            f"It may then start {count:,} more jobs in the same {exact(length)}. If that window is "
            "a vendor's quota, a restart exceeds the quota.",
            "Restart when little of the window is used, or leave room in its count.",
            model=entry.model,
        )
    if conditions.holds_on_purpose(config, entry):
        yield from _headroom(entry, config, conditions)
    elif config.queues(entry):
        yield _holding(entry, config, conditions)
    if entry.hold_budget:
        yield from _budget(entry, entry.hold_budget, config, conditions)


def _holding(entry: ModelEntry, config: Config, conditions: Conditions) -> Finding:
    held = min(entry.hold_budget or 0, config.capacity)
    runs = entry.limits.concurrency or held
    # The request stays as it is, though it no longer follows from the window.
    mended = plans.without_holding(entry.model, replace(config, stated_capacity=config.capacity))
    return Finding(
        "holding",
        f"{entry.model}: the {exact(entry.shortest_sla)} `rate_limit` window is as long as its "
        f"shortest SLA, which switches on holding. It may hold {held} jobs, and run {runs}.",
        f"Held jobs use up their {FAIL_GRACE} s grace window while they wait, so an outage can "
        f"cost {-PENALTY} for each.",
        model=entry.model,
        mended=[mended],
        caveat="A window that is a minute longer keeps the quota, and holds nothing.",
        size=held,
    )


def _budget(
    entry: ModelEntry, budget: int, config: Config, conditions: Conditions
) -> Iterator[Finding]:
    can, sla = conditions.can_finish(config, entry), entry.shortest_sla
    on_purpose = conditions.holds_on_purpose(config, entry)
    if can is None or (min(budget, config.capacity) if on_purpose else budget) <= can:
        return
    cost = f"Whatever you hold beyond that runs out of time, at {-PENALTY} reputation a job."
    allowance = min(config.capacity, conditions.ceiling)
    if allowance <= can:
        cost += f" For now your grant prevents that, since it cannot exceed {allowance}."
    fewer = max(1, int(can * ROOM_IN_A_BUDGET))
    mended = [plans.with_window(entry.model, sla, fewer, config)]
    if on_purpose:
        mended.insert(0, replace(config, stated_capacity=fewer))
    elif config.queues(entry):
        mended[:0] = _holding(entry, config, conditions).mended
    yield Finding(
        "budget",
        f"{entry.model}: the hold budget of {budget} is above the {can} jobs that the backend can "
        f"finish in {exact(sla)}.",
        cost,
        "Hold fewer jobs.",
        model=entry.model,
        mended=mended,
        size=min(budget, config.capacity) - can,
    )


def _headroom(entry: ModelEntry, config: Config, conditions: Conditions) -> Iterator[Finding]:
    budget = entry.hold_budget or 0
    held = min(conditions.held(config, entry), conditions.burst.get(entry.model, budget))
    spent = plans.headroom(config, entry, conditions)
    if not fails_fast(entry, config, conditions) and held + spent > budget:
        longest = spoken(conditions.incident_range(config)[1])
        # A slot that frees while the orders last is filled again, which takes headroom too.
        fewer = max(1, budget - 2 * spent)
        yield Finding(
            "headroom",
            f"{entry.model} may hold {held} jobs, and its {exact(entry.shortest_sla)} window "
            f"allows {budget} starts. Every retry is a start too.",
            f"An outage of {longest} spends about {spent}. The last jobs in line then never start, "
            f"at {-PENALTY} reputation each.",
            "Hold fewer jobs than the window allows.",
            model=entry.model,
            mended=[replace(config, stated_capacity=fewer)],
            size=held + spent - budget,
        )


def of_backends(config: Config, conditions: Conditions) -> Iterator[Finding]:
    for name, backend in conditions.backends.items():
        sharers, load = conditions.sharers(config, name), conditions.load(config, name)
        models = ", ".join(entry.model for entry in sharers)
        if load > (backend.slots or inf):
            mended = config
            for entry in sharers:
                part = plans.part_of_backend(entry, config, conditions)
                mended = mended.with_limits(entry.model, concurrency=part)
            yield Finding(
                "too-many",
                f"{models}: the config runs up to {load:,} jobs on a backend that sustains "
                f"{backend.slots:,}.",
                "No more get done, and each then takes "
                f"{job_length(backend.mean_for(sharers[0].model, load))}.",
                f"Run no more than {backend.slots:,} at once.",
                model=sharers[0].model,
                mended=[mended],
                size=load,
            )
        for length, quota in backend.quota_windows.items():
            starts = sum(_most_starts(entry, length, config, conditions) for entry in sharers)
            if starts > quota:
                yield Finding(
                    "quota",
                    f"{models}: the config can start {starts:,} jobs in {exact(length)}, and the "
                    f"vendor allows {quota:,}.",
                    "It answers the rest with 429, which loses jobs and trips the breaker.",
                    "Add that window to `rate_limit`.",
                    model=sharers[0].model,
                    mended=[_within_quotas(sharers, config, conditions)],
                    size=starts,
                )


def _within_quotas(sharers: list[ModelEntry], config: Config, conditions: Conditions) -> Config:
    for entry in sharers:
        config = plans.within_quotas(entry.model, config, conditions)
        if not entry.hold_budget:
            config = plans.without_holding(entry.model, config)
    return config


def _most_starts(entry: ModelEntry, length: int, config: Config, conditions: Conditions) -> int:
    known = all(conditions.backend(entry.model, sla) for sla in conditions.slas(entry))
    rounds = ceil(length / conditions.slot_time(config, entry)) if known else 1
    allowed = (n * ceil(length / own) for own, n in entry.limits.windows.items() if own)
    return min([conditions.running(config, entry) * rounds, *allowed])


def of_pool(config: Config, conditions: Conditions) -> Iterator[Finding]:
    wanted = conditions.connections(config)
    if wanted < CONNECTIONS:
        return
    cost = "The rest wait and spend their grace, and so do its polls and settles."
    if any(entry.health_checked for entry in config.models):
        cost += " A health check with no connection can then make vorqd exit, with its jobs held."
    yield Finding(
        "pool",
        f"The config runs up to {wanted:,} requests at once, and vorqd has {CONNECTIONS} "
        "connections for all its backends and the coordinator together.",
        cost,
        f"Run no more than {plans.MOST_CONNECTIONS} at once.",
        mended=[plans.with_spare_connections(config, conditions)],
        size=wanted,
    )


def of_request(config: Config, conditions: Conditions) -> Iterator[Finding]:
    reputation, ceiling = conditions.reputation, conditions.ceiling
    now = rules.grant(reputation, config.capacity, ceiling)
    # A queue's length is a matter of risk, so only the slots that would run jobs count.
    usable = sum(entry.limits.concurrency or 0 for entry in config.entries.values())
    most = min(usable, rules.grant(reputation, ceiling, ceiling))
    if most <= now:
        return
    request = ceil(most * rules.MAX_REPUTATION / reputation)
    yield Finding(
        "larger-request",
        f"Requesting {request} would get you {counted(most, 'slot')} now, where you have {now}.",
        "Your grant is a share of your request, and `concurrency` still guards the backend. With "
        "more jobs at once, an incident can bring more penalties at once.",
        "`vorq-lab size` weighs the two.",
        mended=[replace(config, stated_capacity=request)],
    )
