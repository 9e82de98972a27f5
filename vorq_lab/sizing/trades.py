"""What an advised config trades away: the incidents that it survives, and the choices beside it."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.advice.edits import accepted
from vorq_lab.advice.plans import MOST_CONNECTIONS, Plan, best_load
from vorq_lab.advice.policies import Policy, share_cut, with_policy
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, exact
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast, forecasts, seeds_played
from vorq_lab.forecasting.play import TallyWorld
from vorq_lab.inputs.conditions import Conditions

SEEDS = range(1, 4)
_MINUTES = (1, 2, 4, 10, 20, 30, 45, *(60 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 16, 24)))
A_LONG_TAIL = 0.002  # The share of jobs past the grace window from which there is a choice to make.


class Survived(NamedTuple):
    """The longest incident that took no penalty."""

    seconds: float
    longest_tried: bool


def survived(forecast: Forecast, day: str, seeds: Sequence[int] = SEEDS) -> Survived:
    config, conditions = forecast.config, forecast.conditions
    tried = conditions.incident_range(config)[1]
    longest = max(tried, min(DAY, 2 * conditions.longest_sla(config)))
    lengths = sorted({tried, longest, *(60 * m for m in _MINUTES if 60 * m < longest)})
    runs = [run for each in forecast.days.values() for run in each.all_runs if run.penalties]
    known_to_cost = [run.bad_day.lasts for run in runs if run.bad_day and run.bad_day.day == day]
    lengths = [length for length in lengths if length < min(known_to_cost, default=longest + 1)]

    def costs(length: float) -> bool:
        struck = replace(conditions, incident_lasts=(length, length))
        duration = days.horizon(config, struck)
        with closing(seeds_played([config], struck, duration, seeds, [day])) as played:
            return any(run.penalties for seed in played for run in seed.values())

    if lengths and costs(lengths[-1]):
        lengths = lengths[: bisect_left(lengths, True, hi=len(lengths) - 1, key=costs)]
    return Survived(max(lengths, default=0), longest in lengths)


def taken_each_morning(config: Config, conditions: Conditions, mornings: int) -> list[int]:
    """Return how many orders of each day's burst are claimed, on one seed."""
    conditions = conditions.on_burst()
    world = TallyWorld(config, conditions, SEEDS[0], mornings * DAY)
    totals = [0]
    for morning in range(1, mornings + 1):
        world.until(morning * DAY)
        tally = world.tally
        lanes = [lane for lane in tally.settled if lane[0] in conditions.bursts]
        ended = sum(
            len(tally.settled[n]) + tally.free_failures[n] + tally.late_failures[n] for n in lanes
        )
        held = sum(order.model in conditions.bursts for order in tally.account.claimed.values())
        totals.append(ended + held)
    return [after - before for before, after in pairwise(totals)]


@dataclass(frozen=True)
class Holding:
    """One point of the trade between a morning's work and the outage that it survives."""

    capacity: int
    taken: int
    outage: Survived


def holding_trade(advised: Config, conditions: Conditions) -> list[Holding]:
    """Vary `capacity` alone, at full reputation. Advice that holds nothing is given a budget."""
    conditions = replace(conditions.on_burst(), reputation=rules.MAX_REPUTATION)
    boldest = Plan(holds=True).config(advised, conditions)
    if not boldest:
        return []
    holder = advised if any(map(advised.queues, advised.models)) else boldest
    most = max(boldest.capacity, holder.capacity)
    capacities = {ceil(most * share) for share in (0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1)}
    points = []
    for capacity in sorted({*capacities, holder.capacity}):
        config = replace(holder, stated_capacity=capacity)
        (played,) = forecasts([config], conditions, DAY, SEEDS[:1], kinds=())
        (taken,) = taken_each_morning(config, conditions, 1)
        points.append(Holding(capacity, taken, survived(played, "outage", SEEDS[:1])))
    return points


def ever_more_held(advised: Forecast) -> dict[int, Forecast]:
    """Play configs that differ in `capacity` alone. A hold budget lets each fill its slots."""
    config = advised.config
    conditions = replace(advised.conditions, reputation=rules.MAX_REPUTATION, assumed_burst={})
    entries = config.entries.values()
    running = sum(conditions.running(config, entry) for entry in entries)
    finishes = sum(conditions.pace(config, entry) * entry.shortest_sla for entry in entries)
    top = max(1, min(conditions.ceiling, ceil(3 * finishes), 10_000))
    for entry in entries:
        sla, windows = entry.shortest_sla, entry.limits.windows
        if not entry.hold_budget:
            quotas = (n * sla // length for length, n in windows.items() if 0 < length < sla)
            budget = ceil(2 * conditions.pace(advised.config, entry) * sla) + top
            rate_limit = entry.limits.rate_limit | {exact(sla): max(1, min([budget, *quotas]))}
            config = config.with_limits(entry.model, rate_limit=rate_limit)
    counts = {ceil(running * times) for times in (0.5, 1, 2, 4, 10)}
    counts |= {ceil(finishes * times) for times in (0.8, 1.3)}
    capacities = sorted({min(held, top) for held in counts} | {top})
    configs = [replace(config, stated_capacity=held) for held in capacities]
    played = forecasts(configs, conditions, advised.duration, SEEDS, kinds=("outage", "hang"))
    return dict(zip(capacities, played, strict=True))


def long_job_choices(advised: Forecast, seeds: Sequence[int]) -> dict[str, Forecast]:
    """Return the advice that hands long jobs back and the one that serves them, if any are long."""
    config, conditions = advised.config, advised.conditions

    def under(policy: Policy, models: list[str]) -> Config:
        changed = config
        for model in models:
            changed = with_policy(policy, model, changed, conditions)
        return accepted(changed) or config

    def cut(each: Config, model: str) -> float:
        entry = each.entries[model]
        return max(share_cut(entry, sla, each, conditions) for sla in conditions.slas(entry))

    unheld = [model for model, entry in config.entries.items() if not config.queues(entry)]
    models = [model for model in unheld if cut(under("quick", [model]), model) >= A_LONG_TAIL]
    if not models:
        return {}
    if any(cut(config, model) >= A_LONG_TAIL for model in models):
        choices = {"hand them back": config, "serve them": under("roomy", models)}
    else:
        choices = {"hand them back": under("quick", models), "serve them": config}
    return {
        name: advised
        if each == config
        else forecasts([each], conditions, advised.duration, seeds)[0]
        for name, each in choices.items()
    }


def ceiling_worth_asking(config: Config, conditions: Conditions) -> int:
    """Return the most jobs that are of any use: those that are queued, and those that run."""
    slots = 0
    for name, backend in conditions.backends.items():
        concurrency = sum(each.limits.concurrency or 0 for each in conditions.sharers(config, name))
        slots += best_load(backend) or concurrency
    if conditions.connections(config):
        slots = min(slots, MOST_CONNECTIONS)
    queues = (entry for entry in config.entries.values() if config.queues(entry))
    return slots + sum(
        min(entry.hold_budget or 0, conditions.can_finish(config, entry) or 0) for entry in queues
    )
