"""Rules about the daemon as a whole: its polls, its connections, its request and its claims."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from vorq_lab import rules
from vorq_lab.advice import plans
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.daemon.config import CONNECTIONS, DEFAULT_POLL_INTERVAL_S, DEFAULT_SAFETY_MARGIN_S
from vorq_lab.durations import HOUR, exact
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.rules import LIVE_AFTER_POLL, PENALTY
from vorq_lab.words import counted


def of_daemon(deployment: Deployment) -> Iterator[Diagnostic]:
    config = deployment.config
    for model, times in Counter(entry.model for entry in config.models).items():
        if times > 1:
            yield Diagnostic(
                "listed-twice",
                f"{model} is listed {'twice' if times == 2 else f'{times} times'}.",
                "Only the last entry's limits apply, yet each counts towards an unset `capacity`.",
                "Merge them into one entry, with all its SLAs under `slas`.",
                model,
                "model",
            )
    if config.poll_interval_s > LIVE_AFTER_POLL:
        yield Diagnostic(
            "poll-interval",
            f"`poll_interval_s` is {config.poll_interval_s:g}.",
            f"The coordinator counts you as live for only {LIVE_AFTER_POLL} s after a poll, so you "
            "lose designated work, and a freed slot stays empty until the next poll.",
            f"Set it to {DEFAULT_POLL_INTERVAL_S:g}, or leave it out.",
            key="poll_interval_s",
            proposals=lambda: [replace(config, poll_interval_s=DEFAULT_POLL_INTERVAL_S)],
        )
    for entry in config.models:
        if entry.shortest_sla <= config.safety_margin_s:
            yield Diagnostic(
                "margin",
                f"{entry.model}: the {exact(entry.shortest_sla)} SLA is within `safety_margin_s`, "
                f"which is {config.safety_margin_s:g}.",
                "Each job is past its deadline when it is claimed, so none can settle.",
                "Lower `safety_margin_s`, or drop that SLA.",
                entry.model,
                "safety_margin_s",
                lambda: [replace(config, safety_margin_s=DEFAULT_SAFETY_MARGIN_S)],
            )


def of_slots(deployment: Deployment) -> Iterator[Diagnostic]:
    yield from _pool(deployment)
    yield from _unfilled(deployment)
    yield from _full_relay(deployment)
    yield from _larger_request(deployment)


def _pool(deployment: Deployment) -> Iterator[Diagnostic]:
    wanted = deployment.connections
    if wanted < CONNECTIONS:
        return
    cost = "The rest wait and spend their grace, and so do its polls and settles."
    if any(entry.health_checked for entry in deployment.config.models):
        cost += " A health check with no connection can then make vorqd exit, with its jobs held."
    yield Diagnostic(
        "pool",
        f"The config runs up to {wanted:,} requests at once, and vorqd has {CONNECTIONS} "
        "connections for all its backends and the coordinator together.",
        cost,
        f"Run no more than {plans.MOST_CONNECTIONS} at once.",
        max(deployment.models.values(), key=lambda model: model.running).name,
        "concurrency",
        lambda: [plans.with_spare_connections(deployment).config],
        size=wanted,
    )


def _unfilled(deployment: Deployment) -> Iterator[Diagnostic]:
    filled = sum(plans.fillable(deployment).values())
    if not 0 < filled < deployment.running:
        return
    block = deployment.conditions.block_time
    yield Diagnostic(
        "unfilled",
        f"The config runs up to {deployment.running:,} jobs at once, and claims can fill no more "
        f"than about {filled:,} slots.",
        f"vorqd waits for each claim to land, so it claims at most one job in {block:g} s: "
        f"{HOUR / block:,.0f} an hour. More slots settle no more.",
        "With a shorter `poll_interval_s`, fewer blocks go by with no claim."
        if deployment.config.poll_interval_s >= block
        else "",
        max(deployment.models.values(), key=lambda model: model.running).name,
        "concurrency",
    )


def _full_relay(deployment: Deployment) -> Iterator[Diagnostic]:
    depth = deployment.conditions.relay_depth
    in_flight = plans.dropped_at_once(deployment)
    if in_flight > depth:
        yield Diagnostic(
            "full-relay",
            f"A backend that goes down drops up to {in_flight:,} jobs at once, and the "
            f"coordinator queues {depth} fails.",
            f"vorqd never sends a lost fail again, so each of the rest costs {-PENALTY}.",
            "`vorq-lab size` looks for a way to spread them out.",
        )


def _larger_request(deployment: Deployment) -> Iterator[Diagnostic]:
    reputation, ceiling = deployment.conditions.reputation, deployment.conditions.ceiling
    now = deployment.grant_at(reputation)
    # A queue's length is a matter of risk, so only the slots that would run jobs count.
    usable = sum(model.limits.concurrency or 0 for model in deployment.models.values())
    most = min(usable, rules.grant(reputation, ceiling, ceiling))
    if most <= now:
        return
    request = ceil(most * rules.MAX_REPUTATION / reputation)
    yield Diagnostic(
        "larger-request",
        f"Requesting {request} would get you {counted(most, 'slot')} now, where you have {now}.",
        "Your grant is a share of your request, and `concurrency` still guards the backend.",
        key="capacity",
        proposals=lambda: [deployment.with_capacity(request).config],
    )
