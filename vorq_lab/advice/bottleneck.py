"""What limits the jobs that a provider settles in the long run."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from vorq_lab.advice.policies import best_cut
from vorq_lab.durations import DAY, HOUR, exact, spoken
from vorq_lab.inputs.deployment import Deployment, Model, best_load
from vorq_lab.scenario.backend import Backend
from vorq_lab.words import counted, joined

LONG_WINDOW = 6 * HOUR  # A quota this long that is soon spent makes a mean an hour mislead.
SOON = 0.75  # Of its window.
MOST_NAMED = 3


class Bottleneck(NamedTuple):
    pace: float  # The jobs a second that it allows.
    kind: Literal["demand", "window", "chain", "backend", "concurrency", "grant"]
    words: str
    is_daily: bool = False  # Whether the work comes in one part of each day.


def bottleneck(deployment: Deployment) -> Bottleneck:
    deployment = deployment.on_burst
    own = {model: min(_bounds(model), key=_pace) for model in deployment.models.values()}
    pace = sum(each.pace for each in own.values())
    slots = sum(each.pace * model.busy_time for model, each in own.items())
    is_daily = all(each.is_daily for each in own.values())
    shared = [_chain(deployment)]
    if slots > deployment.full_grant + 0.5:
        shared.append(_grant(deployment, pace * deployment.full_grant / slots))
    tightest = min(shared, key=_pace)
    if tightest.pace < pace:
        return tightest
    if len(own) == 1:
        return next(iter(own.values()))
    busiest = sorted(own, key=lambda model: -own[model].pace)[:MOST_NAMED]
    words = "; ".join(f"for {model.name}, {own[model].words}" for model in busiest)
    if len(own) > MOST_NAMED:
        words = joined([words, f"the like for {counted(len(own) - MOST_NAMED, 'more model')}"])
    return Bottleneck(pace, own[busiest[0]].kind, words, is_daily)


def most_conceivable(deployment: Deployment) -> float:
    """Return a rate an hour that no config with the same windows could pass."""
    deployment = deployment.on_burst
    conditions, of_models, of_backends = deployment.conditions, 0.0, 0.0
    for model in deployment.models.values():
        peak = sum(_peak(backend, model) for backend in model.backends.values())
        allowed = (count / length for length, count in model.windows)
        of_models += min(peak, conditions.orders_an_hour(model.name) / HOUR, *allowed)
    for name, sharers in deployment.sharers.items():
        backend = conditions.backends[name]
        quotas = (count / length for length, count in backend.quota_windows.items())
        of_backends += min([max(_peak(backend, model) for model in sharers), *quotas])
    return HOUR * min(of_models, of_backends, conditions.claims_a_second)


def _peak(backend: Backend, model: Model) -> float:
    most = max(1, model.conditions.ceiling)
    loads = {min(most, load) for load in (*backend.stretch, backend.slots or most)}
    timing = backend.timing(model.name)
    by_cutting = timing.mean / best_cut(timing).time_a_settle
    return by_cutting * max(load / backend.mean_for(model.name, load) for load in loads)


def _pace(bound: Bottleneck) -> float:
    return bound.pace


def _chain(deployment: Deployment) -> Bottleneck:
    conditions = deployment.conditions
    words = (
        f"the chain. vorqd claims one job a block, so at most "
        f"{conditions.claims_a_second * HOUR:,.0f} an hour"
    )
    return Bottleneck(conditions.claims_a_second, "chain", words)


def _grant(deployment: Deployment, pace: float) -> Bottleneck:
    by = "ceiling" if deployment.conditions.ceiling < deployment.capacity else "`capacity`"
    words = f"the grant, which your {by} keeps to {counted(deployment.full_grant, 'job')} at once"
    return Bottleneck(pace, "grant", words)


def _bounds(model: Model) -> Iterator[Bottleneck]:
    """Of two that are equally tight, the first is named."""
    conditions = model.conditions
    orders = conditions.orders_an_hour(model.name)
    burst = 0 if model.name in conditions.demand else conditions.burst.get(model.name, 0)
    words = f"{burst:,} orders a day" if burst else f"{orders:,.0f} orders an hour"
    yield Bottleneck(orders / HOUR, "demand", f"demand, of {words}", bool(burst))
    for length, count in model.windows:
        yield _window(model, length, count, is_burst=bool(burst))
    slots = _slots(model)
    yield slots._replace(is_daily=bool(burst))
    if burst:
        lasts = spoken(conditions.burst_lasts)
        words = f"the chain. vorqd can claim {model.burst_claimed:,} orders in a burst of {lasts}"
        if model.burst_claimed < burst:
            yield Bottleneck(model.burst_claimed / DAY, "chain", words, True)
        taken = (model.held + slots.pace * conditions.burst_lasts) / DAY
        if model.held == model.deployment.full_grant:
            yield _grant(model.deployment, taken)._replace(is_daily=True)
        words = f"the config, which holds {counted(model.held, 'job')} of a burst at once"
        yield Bottleneck(taken, "window" if model.queues else "concurrency", words, True)


def _window(model: Model, length: int, count: int, *, is_burst: bool) -> Bottleneck:
    words = f"a window, of {counted(count, 'start')} in {exact(length)}"
    if is_burst and model.queues and length >= DAY:
        words += ", which at each burst still counts the last one's"
        return Bottleneck(count / (length + DAY), "window", words, True)
    lasts = model.time_to_spend(length, count)
    is_soon_spent = length >= LONG_WINDOW and lasts < SOON * length
    if is_soon_spent:
        words += (
            f". It is spent in about {spoken(60 * round(lasts / 60))}, and the daemon then idles"
        )
    return Bottleneck(count / length, "window", words, is_burst or is_soon_spent)


def _slots(model: Model) -> Bottleneck:
    deployment, pace = model.deployment, model.attempts_at_once / model.busy_time
    for name, backend in model.backends.items():
        best = best_load(backend)
        if best and deployment.loads[name] >= best:
            return Bottleneck(pace, "backend", f"the backend, with {counted(best, 'job')} at once")
    if model.attempts_at_once < model.running:
        return Bottleneck(pace, "concurrency", f"vorqd's {model.attempts_at_once} connections")
    if model.running == model.limits.concurrency:
        return Bottleneck(pace, "concurrency", f"your `concurrency` of {model.running}")
    return _grant(deployment, pace)
