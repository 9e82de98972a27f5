"""A forecast as tables, as notes and as JSON."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from math import inf
from statistics import fmean
from typing import NamedTuple

from vorq_lab.advice.bottleneck import bottleneck
from vorq_lab.durations import exact, spoken
from vorq_lab.files import Json
from vorq_lab.forecasting.forecast import Forecast, Spread
from vorq_lab.inputs.conditions import AWAY
from vorq_lab.report.document import Note
from vorq_lab.report.page import Table
from vorq_lab.sim.tally import Lane
from vorq_lab.sizing.trades import Holding
from vorq_lab.sizing.week_one import Milestone
from vorq_lab.words import counted, percent


class RateUnit(NamedTuple):
    """Work that comes in one part of each day is given by the day. A mean an hour would mislead."""

    name: str
    hours: int

    @classmethod
    def of(cls, *forecasts: Forecast) -> "RateUnit":
        is_daily = any(bottleneck(each.deployment).is_daily for each in forecasts)
        return cls("a day", 24) if is_daily else cls("an hour", 1)

    def show(self, per_hour: float) -> str:
        return rate(self.hours * per_hour)


def rate(jobs: float) -> str:
    return f"{jobs:,.{1 if jobs < 100 else 0}f}"


def day_header(unit: RateUnit) -> tuple[str, ...]:
    return f"jobs settled {unit.name}", "penalties", "chance of a collapse"


def day_cells(forecast: Forecast, name: str, unit: RateUnit) -> tuple[str, ...]:
    def cell(spread: Spread, show: Callable[[float], str]) -> str:
        typical, low, high = show(spread.typical), show(spread.low), show(spread.high)
        return typical if low == high else f"{typical} ({low}–{high})"

    day = forecast.days[name]
    return (
        cell(forecast.per_hour(name), unit.show),
        cell(day.penalties, "{:.0f}".format),
        cell(day.collapse, "{:.0%}".format),
    )


def day_name(name: str) -> str:
    return name.replace(AWAY, "coordinator away")


def in_short(forecasts: Mapping[str, Forecast]) -> Table:
    unit = RateUnit.of(*forecasts.values())
    header = ("", f"jobs {unit.name}", "given up", "penalties: normal", "worst day", "collapse")
    rows = []
    for name, each in forecasts.items():
        worst = round(each.days[each.worst_day].penalties.high)
        rows.append(
            (
                name,
                unit.show(each.rate),
                percent(each.normal.share_given_up(each.config.entries)),
                each.penalties_on_a_normal_day,
                f"{worst} ({each.worst_day})" if worst else 0,
                f"{each.risk.typical:.0%}",
            )
        )
    return Table(header, rows)


def worst_runs(forecast: Forecast) -> Table:
    header = (
        "worst run",
        "struck at",
        "lasted",
        "jobs held",
        "free fails",
        "penalties",
        "lowest after",
    )
    rows = []
    for name, day in forecast.days.items():
        run = day.worst
        if run.bad_day:
            incident = (
                f"{day_name(name)}, seed {run.seed}",
                spoken(run.bad_day.at),
                spoken(run.bad_day.lasts),
            )
            rows.append(
                (*incident, run.held, run.free_failures, run.penalties, run.lowest_reputation)
            )
    caption = "The last column is the lowest reputation after the incident struck."
    return Table(header, rows, caption)


def lanes(forecast: Forecast) -> Table:
    """Give each model a row for each SLA at which it gets orders."""
    failures = ("free_failures", "late_failures")
    rows = []
    for model, sla in _lanes_with_orders(forecast):
        normal, *others = (
            _lanes_json(forecast, day, [(model, sla)]) for day in forecast.days_in_target
        )
        counts = [normal[key] for key in failures]
        counts += [max(day[key] for day in others) for key in failures]
        rows.append(
            (model, exact(sla), rate(normal["settled_per_hour"]), *(f"{n:,.1f}" for n in counts))
        )
    header = ("model", "SLA", "settled an hour", "free fails", "penalties")
    caption = (
        "Each figure is the mean of a run. The last two are from the kind of bad day that has "
        "most, and the others from a normal day."
    )
    return Table((*header, "bad-day free fails", "bad-day penalties"), rows, caption)


def first_week(steps: Sequence[Milestone]) -> Table:
    header = (
        "as your grant grows",
        "reached after",
        "reputation",
        "penalties in a bad hour",
        "reputation then",
    )
    rows = [
        (step.grant, spoken(step.reached_after), step.reputation, *asdict(step.bad_hour).values())
        if step.bad_hour
        else (step.grant, "not in a week", "", "", "")
        for step in steps
    ]
    caption = "A bad hour is an outage or a hang at that point, whichever is worse."
    return Table(header, rows, caption)


def curve(points: Mapping[int, Forecast], cliff: int | None) -> Table:
    played = points.values()
    rows = [
        ("settled an hour", *(rate(each.rate) for each in played)),
        ("penalties on a normal day", *(each.penalties_on_a_normal_day for each in played)),
        ("penalties on a bad day", *(f"{each.penalties_on_a_bad_day:.0f}" for each in played)),
        ("collapse", *(f"{each.risk.typical:.0%}" for each in played)),
    ]
    caption = (
        "What if you claimed more jobs than you can run? Each column has a hold budget, starts at "
        "reputation 1000, and differs from the others in `capacity` alone.\n"
    )
    if cliff:
        caption += f"The cliff is at {cliff} jobs held. From there on, the target is missed."
    else:
        caption += f"There is no cliff between {min(points)} and {max(points)} held."
    return Table(("if you held up to", *points), rows, caption)


def trade(points: Sequence[Holding]) -> Table:
    rows = [
        ("jobs taken in the morning", *(point.taken for point in points)),
        ("longest outage survived", *(spoken(point.outage.seconds) for point in points)),
    ]
    caption = (
        "The more you hold, the less time and quota are left for an outage. Each column is one "
        "run from reputation 1000, and differs from the others in `capacity` alone."
    )
    return Table(("with a capacity of", *(point.capacity for point in points)), rows, caption)


def alarms(forecast: Forecast) -> list[Note]:
    """Return what the totals would hide."""
    return [*starving(forecast), *restart_alarms(forecast)]


def starving(forecast: Forecast) -> Iterator[Note]:
    for model, at_first in forecast.starved():
        none = not any(run.of([model]).first_hour for run in forecast.normal.runs)
        when = " in the first hour" if at_first or none else ""
        yield Note(
            "warn",
            f"{model} starves: it settles {'nothing' if none else 'almost nothing'}{when}.",
            "vorqd polls models in the order of the config, and those before it take the whole "
            "grant. Lower their `concurrency`, or list this one first.",
        )


def restart_alarms(forecast: Forecast) -> Iterator[Note]:
    over = {name: max(run.over_quota for run in day.runs) for name, day in forecast.days.items()}
    if most := max(over.values()):
        yield Note(
            "warn",
            f"A restart exceeds the quota in `rate_limit`, by up to {counted(most, 'start')}.",
            "vorqd forgets its windows when it restarts, and a vendor does not. Those jobs are not "
            "counted as a gain. It happens on these days: "
            f"{', '.join(name for name in over if over[name])}.",
        )


def forecast_json(forecast: Forecast) -> Json:
    return {
        "engine": "twin",
        "settled_per_hour": forecast.rate,
        "limited_by": bottleneck(forecast.deployment).kind,
        "block_time_s": forecast.conditions.block_time,
        "relay_depth": forecast.conditions.relay_depth,
        "duration_s": forecast.duration,
        "seeds": forecast.seeds,
        "incident_lasts_s": list(forecast.deployment.incident_range),
        "days": {name: _day_json(forecast, name) for name in forecast.days},
        "starved": [model for model, _ in forecast.starved()],
    }


def finite(value: float) -> float | None:
    return None if value == inf else value


def _day_json(forecast: Forecast, name: str) -> Json:
    day = forecast.days[name]
    spreads = {
        "settled_per_hour": forecast.per_hour(name),
        "settled": day.spread(lambda run: run.of(forecast.config.entries).settled),
        "full_grant_after_s": day.spread(forecast.full_grant_after),
        "free_failures": day.spread(lambda run: run.free_failures),
        "late_failures": day.penalties,
        "lowest_reputation": day.spread(lambda run: run.lowest_reputation),
        "over_quota": day.spread(lambda run: run.over_quota),
        "collapse": day.collapse,
    }
    figures: Json = {}
    for key, spread in spreads.items():
        figures[key] = {end: finite(value) for end, value in asdict(spread).items()}
    figures["models"] = {}
    for model in forecast.config.entries:
        own = [lane for lane in _lanes_with_orders(forecast) if lane[0] == model]
        slas = {exact(sla): _lanes_json(forecast, name, [(model, sla)]) for _, sla in own}
        figures["models"][model] = _lanes_json(forecast, name, own) | {"slas": slas}
    run, incident = day.worst, None
    if run.bad_day:
        incident = {"at_s": run.bad_day.at, "lasts_s": run.bad_day.lasts, "held": run.held}
    return figures | {"worst": {"seed": run.seed, "incident": incident}}


def _lanes_with_orders(forecast: Forecast) -> list[Lane]:
    models = forecast.deployment.models.items()
    return [(name, sla) for name, model in models for sla in sorted(model.slas)]


def _lanes_json(forecast: Forecast, day: str, some: Collection[Lane]) -> Json:
    runs = [[run.lanes[lane] for lane in some] for run in forecast.days[day].runs]
    return {
        "settled_per_hour": fmean(forecast.rates(day, some)),
        "free_failures": fmean(sum(counts.free_failures for counts in run) for run in runs),
        "late_failures": fmean(sum(counts.penalties for counts in run) for run in runs),
    }
