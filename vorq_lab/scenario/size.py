"""How large a run will be, worked out without playing it."""

import math

from vorq_lab.errors import InputError
from vorq_lab.scenario.model import Batch, Demand, Disturbance, ProviderSetup, Scenario, Steady
from vorq_lab.scenario.values import MAX_ORDERS

ERROR_TAKES = 1.0  # Seconds until a failing attempt gets its error.
MAX_EVENTS = {engine: 10 * orders for engine, orders in MAX_ORDERS.items()}


def check_size(scenario: Scenario, engine: str) -> None:
    """Refuse a run past the engine's limit on orders before it starts."""
    orders, limit = expected_orders(scenario), MAX_ORDERS.get(engine)
    if limit and orders > limit:
        twin = " or use the twin" if orders <= MAX_ORDERS["twin"] else ""
        raise InputError(
            f"demand comes to about {orders:,.0f} orders, past the limit of {limit:,} on the "
            f"{engine}. Lower the demand or the duration{twin}."
        )


def expected_orders(scenario: Scenario) -> float:
    return sum(_orders_from(demand, scenario) for demand in scenario.demand)


def _orders_from(demand: Demand, scenario: Scenario) -> float:
    if demand.kind == "scripted":
        return 1
    until = getattr(demand, "until", None)
    end = min(scenario.duration, math.inf if until is None else until)
    span = max(0, end - demand.at)
    match demand:
        case Steady():
            return demand.per_hour * span / 3600
        case Batch():
            return demand.orders * (math.ceil(span / demand.every) if demand.every else 1)
    orders = 0.0
    for provider in scenario.providers:
        if demand.model in provider.config.entries:
            down = sum(
                max(0, min(end, incident.at + incident.lasts) - max(demand.at, incident.at))
                for incident in scenario.incidents
                if isinstance(incident, Disturbance)
                and incident.kind == "outage"
                and incident.provider in (None, provider.name)
            )
            healthy, failing = _paces(provider, demand, scenario)
            orders += max(0, span - down) * healthy + min(span, down) * failing
    return orders


def _paces(provider: ProviderSetup, demand: Demand, scenario: Scenario) -> tuple[float, float]:
    """Return the most orders that a provider takes in a second: healthy, and in an outage."""
    config, backend = provider.config, provider.backend_for(demand.model, demand.sla)
    entry, interval = config.entries[demand.model], config.poll_interval_s
    limits = entry.limits
    held = max(1, min(config.capacity, provider.ceiling, entry.may_hold or config.capacity))
    running = min(held, limits.concurrency or held)
    quotas = (count / length for length, count in limits.windows.items() if length)
    claims = min(held, scenario.orders_per_poll)
    most = min(claims / (interval + claims * scenario.block_time), *quotas, math.inf)
    failure = ERROR_TAKES * (limits.retries + 1) + limits.total_backoff
    paused = limits.trip_cooldown_s if limits.trip_after else 0
    job = min(backend.mean_for(demand.model, running), limits.timeout_s or math.inf)
    job += backend.timing(demand.model).error_rate ** (limits.retries + 1) * (
        failure + paused - job
    )
    return min(most, running / job), min(most, running / (failure + paused))
