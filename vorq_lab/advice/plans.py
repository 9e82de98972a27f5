"""Whole configs to try. Each model gets limits of its own, from its own backend.

No plan raises or removes a window, which may be a vendor's quota.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, floor, inf, sqrt

from vorq_lab.advice.edits import WORTH_AN_EDIT, accepted
from vorq_lab.advice.policies import (
    Policy,
    attempts_in,
    hang_costs,
    share_cut,
    with_policy,
    with_quick_reads,
)
from vorq_lab.daemon.config import CONNECTIONS, DEFAULT_POLL_INTERVAL_S, Config, window_seconds
from vorq_lab.durations import DAY, HOUR, exact
from vorq_lab.inputs.deployment import Deployment, Model, best_load
from vorq_lab.rules import LIVE_AFTER_POLL, MAX_SLOTS

POLICIES: tuple[Policy, ...] = ("kept", "retrying", "quick", "roomy", "lasting")
MOST_CONNECTIONS = CONNECTIONS - 5  # The rest are for polls, settles and health checks.
PACE_TO_SPARE = 1.5  # A pacing window lets a budget start this many times over in its SLA.
TIME_TO_DRAIN = 1.5  # A draining window gives each slot this many job times for one job.
QUICK_POLL, QUICK_READS_A_JOB = 1, 50
SPREADING_WINDOW = 2  # Seconds, in which the coordinator sends on half a full queue and more.
LONG_COOLDOWN = 900


@dataclass(frozen=True)
class Plan:
    policy: Policy = "quick"
    eager: bool = False  # Whether it polls, and reads a status, as often as can help.
    holds: bool = False  # Whether the models that meet a burst get a hold budget.
    paced: bool = False  # Whether those get an hourly window as well.
    spreads: bool = False  # Whether a short window keeps retries, and so fails, apart.
    drains: bool = False  # Whether a window gives time for polled jobs that were given up to end.
    wary: bool = False  # Whether its breaker keeps it from claiming into the same incident again.
    overloads: bool = False  # Whether a backend gets all of a burst, or else one job too many.

    def applied(self, current: Deployment) -> Deployment | None:
        """Return `current` under this plan, or None if vorqd would refuse that."""
        planned = current.with_capacity(max(current.conditions.ceiling, 1))
        planned = with_eager_polls(planned) if self.eager else _with_usual_polls(planned)
        planned = with_spare_connections(self._with_concurrency(planned))
        planned = planned.with_models(map(self._with_limits, planned.models.values()))
        config = accepted(
            requesting(self._request(current, planned), planned.config, current.config)
        )
        return current.with_config(config) if config else None

    def _with_concurrency(self, planned: Deployment) -> Deployment:
        most = max(1, planned.conditions.ceiling)

        def with_slots(slots: dict[str, int]) -> Deployment:
            models = planned.models.items()
            return planned.with_models(
                model.with_limits(concurrency=max(1, min(most, slots[name])))
                for name, model in models
            )

        parts = {name: part_of_backend(model) or most for name, model in planned.models.items()}
        shared_out = with_slots(parts)
        busy = {name: self._keeps_busy(model) for name, model in shared_out.models.items()}
        if not self.holds:
            busy |= fillable(with_slots(busy))
        tuned = with_slots(busy).models
        return with_slots({name: _needed(tuned[name], planned.models[name]) for name in tuned})

    def _keeps_busy(self, model: Model) -> int:
        """A slot stands idle between jobs, so it takes more slots to keep a backend at its best."""
        if not model.is_timed or self.holds:
            return model.running
        if self.overloads and model.name in model.conditions.bursts:
            return _most_held(model)  # None waits in the daemon, so an error still comes in time.
        if self.overloads:  # Then neither the wait for a job nor another model leaves it idle.
            return min(best_load(each) or model.running for each in model.backends.values()) + 1
        spare = min(
            (backend.slots or inf) / model.deployment.loads[name]
            for name, backend in model.backends.items()
        )
        return floor(model.running * max(1, min(spare, 1.1 * model.slot_time / model.busy_time)))

    def _with_limits(self, model: Model) -> Model:
        is_holder = self.holds and model.name in model.conditions.bursts
        policy: Policy = "patient" if is_holder and self.policy != "kept" else self.policy
        model = with_policy(policy, model, overloads=self.overloads)
        if self.wary:
            model = with_wary_breaker(model)
        if self.spreads:
            share = model.running / model.deployment.running
            starts = max(1, floor(share * model.conditions.relay_depth / 2))
            model = with_window(model, SPREADING_WINDOW, starts)
        if self.drains:
            model = _with_time_to_drain(model)
        model = within_quotas(model)
        return self._with_budget(model) if is_holder else without_holding(model)

    def _with_budget(self, model: Model) -> Model:
        sla, windows = model.entry.shortest_sla, model.limits.windows
        # At tomorrow's burst, a day's window still counts today's starts.
        bursts = 1 + sla // DAY
        wanted = model.entry.hold_budget or bursts * _most_held(model) + 2 * headroom(model)
        # vorqd refuses a budget that a shorter window could not start within the SLA.
        startable = (count * sla // length for length, count in windows.items() if 0 < length < sla)
        budget = max(1, min([wanted, *startable]))
        model = with_window(model, sla, budget)
        if self.paced and sla > HOUR and min(windows, default=sla) >= sla:
            model = with_window(model, HOUR, ceil(PACE_TO_SPARE * _most_held(model) * HOUR / sla))
        return model

    def _request(self, current: Deployment, planned: Deployment) -> int:
        ceiling = max(current.conditions.ceiling, 1)
        if self.holds:
            return min(ceiling, sum(map(_most_held, planned.models.values())))
        if ceiling <= (current.config.stated_capacity or 0) <= MAX_SLOTS:
            return current.capacity  # Past the ceiling, one request is as good as another.
        return ceiling


def usual_plans(current: Deployment) -> Iterator[Plan]:
    """Yield the plans that take the most work. Each is safer with a smaller request."""
    calm, keen = (Plan("roomy", eager).applied(current) or current for eager in (False, True))
    eager = keen.pace > (1 + WORTH_AN_EDIT) * calm.pace
    plans = [Plan(policy, eager) for policy in POLICIES]
    yield from plans
    yield Plan("quick", eager, drains=True)
    if any(map(hang_costs, keen.models.values())):
        yield Plan("lasting", eager, wary=True)
        yield Plan("patient", eager, wary=True)
        if any(len(model.slas) > 1 for model in current.models.values()):
            yield Plan("stubborn", eager, wary=True)
    if dropped_at_once(keen) > current.conditions.relay_depth:
        yield Plan("retrying", eager, spreads=True)
        yield Plan("twice", eager, spreads=True)
    if current.conditions.bursts:
        yield from (replace(plan, holds=True) for plan in plans)
        yield Plan("quick", eager, holds=True, paced=True)


def overloading_plans(current: Deployment) -> list[Plan]:
    policies: tuple[Policy, ...] = ("quick", "lasting", "patient")
    *plans, patient = (Plan(policy, eager=True, overloads=True) for policy in policies)
    plans += [patient, replace(patient, wary=True)]
    if current.conditions.bursts:  # After an outage, quick reads would send every settle at once.
        plans.append(replace(patient, eager=False))
    return plans


def with_eager_polls(current: Deployment) -> Deployment:
    """Poll for orders, and read each job's status, as often as can help."""
    eager = current.with_models(
        with_quick_reads(model, QUICK_READS_A_JOB) for model in current.models.values()
    )
    interval = min(current.config.poll_interval_s, QUICK_POLL)
    return current.with_config(replace(eager.config, poll_interval_s=interval))


def _with_usual_polls(current: Deployment) -> Deployment:
    usual = current.with_models(map(with_quick_reads, current.models.values()))
    if current.config.poll_interval_s <= LIVE_AFTER_POLL:
        return usual
    return current.with_config(replace(usual.config, poll_interval_s=DEFAULT_POLL_INTERVAL_S))


def requesting(capacity: int, config: Config, current: Config) -> Config:
    """Set the request, but leave it unset if it was, and the limits add up to it."""
    adds_up = None not in (entry.may_hold for entry in config.models)
    if adds_up and not current.stated_capacity and Config(config.models).capacity == capacity:
        return replace(config, stated_capacity=None)
    return replace(config, stated_capacity=capacity)


def part_of_backend(model: Model) -> int | None:
    """Return a model's part of the best load of its backends, if that is known."""
    loads = {name: best_load(backend) for name, backend in model.backends.items()}
    return min((_part(load, model, name) for name, load in loads.items() if load), default=None)


def fillable(deployment: Deployment) -> dict[str, int]:
    """Return the slots that claims can fill, by model, or nothing if they can fill any number."""
    models, conditions = deployment.models.values(), deployment.conditions
    if not deployment.is_timed or any(model.queues for model in models):
        return {}
    could = {model: min(model.running / model.busy_time, model.most_starts) for model in models}
    share = conditions.claims_a_second / sum(could.values())
    if share >= 1:
        return {}
    lighter, means = deployment, {}
    for _ in range(5):  # With fewer in flight each job is quicker, and so fewer are in flight.
        for model, pace in could.items():
            slot_time = lighter.models[model.name].busy_time + 2 * conditions.block_time
            means[model] = share * pace * slot_time
        lighter = deployment.with_models(
            model.with_limits(concurrency=min(model.running, ceil(mean)))
            for model, mean in means.items()
        )
    return {model.name: min(model.running, _with_room(n)) for model, n in means.items()}


def dropped_at_once(deployment: Deployment) -> int:
    """Return the most fails that one backend's going down would send in the same moment."""
    if not deployment.conditions.block_time:
        return 0
    most = 0
    for name, sharers in deployment.sharers.items():
        exposed = (
            min(model.running, ceil(model.pace * model.busy_time))
            for model in sharers
            if model.is_timed and model.entry.keeps_connection and not _spreads(model)
        )
        most = max(most, min(deployment.loads[name], sum(exposed)))
    return most


def _spreads(model: Model) -> bool:
    counts = model.limits.windows.values()
    return bool(model.limits.retries) and min(counts, default=inf) <= model.conditions.relay_depth


def _with_time_to_drain(model: Model) -> Model:
    """A polled job runs on after its timeout, so new ones could crowd the backend for good."""
    polled = (sla for sla in model.slas if model.entry.api_for(sla).polled)
    if not (model.is_timed and any(share_cut(model, sla) for sla in polled)):
        return model
    return with_window(model, ceil(TIME_TO_DRAIN * model.busy_time / model.running), 1)


def headroom(model: Model) -> int:
    """Return the starts that retries spend in the longest incident."""
    return model.running * attempts_in(model.limits, model.deployment.incident_range[1])


def with_spare_connections(deployment: Deployment) -> Deployment:
    if deployment.connections <= MOST_CONNECTIONS:
        return deployment
    users = [model for model in deployment.models.values() if model.entry.keeps_connection]
    share = MOST_CONNECTIONS / sum(model.running for model in users)
    return deployment.with_models(
        model.with_limits(concurrency=max(1, floor(model.running * share))) for model in users
    )


def within_quotas(model: Model) -> Model:
    """Give a model a window for its part of each quota that its vendors have."""
    for name, backend in model.backends.items():
        for length, quota in backend.quota_windows.items():
            model = with_window(model, length, _part(quota, model, name))
    return model


def with_wary_breaker(model: Model) -> Model:
    cooldown = max(model.limits.trip_cooldown_s, LONG_COOLDOWN)
    return model.with_limits(trip_after=2, trip_cooldown_s=cooldown)


def with_window(model: Model, length: int, count: int) -> Model:
    """Add a window, or lower the one of that length."""
    windows = dict(model.limits.rate_limit)
    spellings = [window for window in windows if window_seconds(window) == length]
    for window in spellings or [exact(length)]:
        windows[window] = min(count, windows.get(window, count))
    return model.with_limits(rate_limit=windows)


def without_holding(model: Model) -> Model:
    """Make a hold budget's window a minute longer. It still keeps the quota, and holds nothing."""
    sla = model.entry.shortest_sla
    windows: dict[str, int] = {}
    for window, count in model.limits.rate_limit.items():
        if window_seconds(window) == sla:
            window = exact(sla + 60)
        windows[window] = min(count, windows.get(window, count))
    return model.with_limits(rate_limit=windows)


def _most_held(model: Model) -> int:
    if model.name not in model.conditions.bursts:
        return model.running
    limits = [model.burst_claimed, model.can_finish, model.entry.hold_budget]
    return max(model.running, min(limit for limit in limits if limit is not None))


def _needed(tuned: Model, was: Model) -> int:
    """Raise a concurrency no further than its demand and its windows can use."""
    if not (tuned.is_timed and was.limits.concurrency) or tuned.name in tuned.conditions.bursts:
        return tuned.running
    return min(tuned.running, max(was.limits.concurrency, slots_wanted(tuned)))


def slots_wanted(model: Model) -> int:
    """Return the slots that a model's demand and its windows can keep busy."""
    return _with_room(model.most_starts * model.slot_time)


def _with_room(mean: float) -> int:
    """Job times vary, so at times more jobs than the mean are in flight."""
    return ceil(mean + 2 * sqrt(mean))


def _part(total: int, model: Model, backend: str) -> int:
    """Share out a backend by the slots that each model's demand needs, or else as it is now."""
    sharers, demand = model.deployment.sharers[backend], model.conditions.demand
    weights: list[float] = [1] * len(sharers)
    if all(each.name in demand and each.is_timed for each in sharers):
        weights = [demand[each.name] * each.busy_time for each in sharers]
    elif all(each.limits.concurrency for each in sharers):
        weights = [each.limits.concurrency or 1 for each in sharers]
    spare = max(0, total - len(sharers))
    place = [each.name for each in sharers].index(model.name)
    before = round(spare * sum(weights[:place]) / sum(weights))
    through = round(spare * sum(weights[: place + 1]) / sum(weights))
    return 1 + through - before
