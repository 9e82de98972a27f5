"""A forecast as tables, as notes and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from math import inf

from vorq_lab.durations import spoken
from vorq_lab.files import Json
from vorq_lab.report.document import Note
from vorq_lab.report.page import Table
from vorq_lab.sizing.days import incident_range
from vorq_lab.sizing.forecast import Day, Forecast, Spread
from vorq_lab.sizing.week_one import Step
from vorq_lab.words import counted

DAY_HEADER = ("settled an hour", "full grant after", "penalties", "collapse")


def rate(per_hour: float) -> str:
    return f"{per_hour:,.{1 if per_hour < 20 else 0}f}"


def day_cells(forecast: Forecast, day: Day) -> tuple[str, ...]:
    def cell(spread: Spread, show: Callable[[float], str]) -> str:
        typical, low, high = show(spread.typical), show(spread.low), show(spread.high)
        return typical if low == high else f"{typical} ({low}–{high})"

    return (
        cell(day.per_hour, rate),
        cell(day.spread(forecast.full_grant_after), _minutes),
        cell(day.late_failures, "{:.0f}".format),
        cell(day.collapse, "{:.0%}".format),
    )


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
    rows = [
        (
            *(f"{name}, seed {run.seed}", spoken(run.strike.at), spoken(run.strike.lasts)),
            *(run.held, run.free_failures, run.late_failures, run.lowest_reputation),
        )
        for name, day in forecast.days.items()
        if (run := day.worst).strike
    ]
    return Table(
        header, rows, "The last column is the lowest reputation after the incident struck."
    )


def models(forecast: Forecast) -> Table:
    header: tuple[str, ...] = ("model", "settled an hour", "free fails", "penalties")
    header += ("bad-day free fails", "bad-day penalties")
    rows = []
    for model in forecast.config.entries:
        normal, *bad = (_model_json(day, model) for day in forecast.days.values())
        keys = ("free_failures", "late_failures")
        failures = [normal[key] for key in keys] + [max(d[key] for d in bad) for key in keys]
        rows.append((model, rate(normal["settled_per_hour"]), *(f"{n:,.1f}" for n in failures)))
    caption = (
        "Each figure is the mean of a run. The last two are from the kind of bad day that has "
        "most, and the others from a normal day."
    )
    return Table(header, rows, caption)


def first_week(steps: Sequence[Step]) -> Table:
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
    return Table(
        header, rows, "A bad hour is an outage or a hang at that point, whichever is worse."
    )


def alarms(forecast: Forecast) -> Iterator[Note]:
    """Yield what the totals would hide."""
    for model, at_first in forecast.starved():
        none = not any(run.models[model].first_hour for run in forecast.normal.outcomes)
        yield Note(
            "warn",
            f"{model} starves: it settles {'nothing' if none else 'almost nothing'}"
            + (" in the first hour." if at_first or none else "."),
            "vorqd polls models in the order of the config, and those before it take the whole "
            "grant. Lower their `concurrency`, or list this one first.",
        )
    over = {
        name: max(run.over_quota for run in day.outcomes) for name, day in forecast.days.items()
    }
    if max(over.values()):
        yield Note(
            "warn",
            "A restart exceeds the quota in `rate_limit`, by up "
            f"to {counted(max(over.values()), 'start')}.",
            "vorqd forgets its windows when it restarts, and a vendor does not. Those jobs are not "
            "counted as a gain. It happens on these "
            f"days: {', '.join(d for d in over if over[d])}.",
        )


def forecast_json(forecast: Forecast) -> Json:
    return {
        "engine": "twin",
        "duration_s": forecast.duration,
        "seeds": len(forecast.played),
        "incident_lasts_s": list(incident_range(forecast.config, forecast.conditions)),
        "days": {name: _day_json(forecast, day) for name, day in forecast.days.items()},
        "starved": [model for model, _ in forecast.starved()],
    }


def finite(values: Json) -> Json:
    return {key: None if value == inf else value for key, value in values.items()}


def _day_json(forecast: Forecast, day: Day) -> Json:
    spreads = {
        "settled_per_hour": day.per_hour,
        "full_grant_after_s": day.spread(forecast.full_grant_after),
        "free_failures": day.spread(lambda run: run.free_failures),
        "late_failures": day.late_failures,
        "lowest_reputation": day.spread(lambda run: run.lowest_reputation),
        "over_quota": day.spread(lambda run: run.over_quota),
        "collapse": day.collapse,
    }
    run = day.worst
    strike = run.strike and {"at_s": run.strike.at, "lasts_s": run.strike.lasts, "held": run.held}
    return {key: finite(asdict(spread)) for key, spread in spreads.items()} | {
        "models": {model: _model_json(day, model) for model in forecast.config.entries},
        "worst": {"seed": run.seed, "incident": strike},
    }


def _model_json(day: Day, model: str) -> Json:
    return {
        "settled_per_hour": day.mean(lambda run: run.models[model].per_hour),
        "free_failures": day.mean(lambda run: run.models[model].free_failures),
        "late_failures": day.mean(lambda run: run.models[model].late_failures),
    }


def _minutes(seconds: float) -> str:
    return "never" if seconds == inf else f"{seconds / 60:.0f}m"
