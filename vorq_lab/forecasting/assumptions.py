"""Says what was read and what was played, so that no figure rests on a silent assumption."""

from typing import Any

from vorq_lab import rules
from vorq_lab.daemon.releases import RELEASES
from vorq_lab.durations import DAY, HOUR, exact, spoken
from vorq_lab.forecasting.days import AWAY_LASTS
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.deployment import best_load
from vorq_lab.inputs.measured import Measured
from vorq_lab.scenario.backend import Backend, Timing
from vorq_lab.scenario.model import OUTAGE_STATUS
from vorq_lab.words import counted

_LEFT_OUT = {
    "failed": "that failed",
    "throttled": "that a quota refused",
    "cached": "that a cache answered",
    "skipped": "that you skipped",
    "cut": "that the end of the run cut off",
    "other_metric": "of other metrics",
    "totals": "of totals",
    "header": "that repeat the header",
    "empty": "with no time",
}
_UNITS = {
    "ns": "nanoseconds",
    "us": "microseconds",
    "ms": "milliseconds",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
}


def what_was_read(model: str, read: Measured) -> str:
    whole, unit = read.whole, _UNITS.get(read.unit, read.unit)
    left = [f"{counted(n, 'row')} {_LEFT_OUT[why]}" for why, n in read.left_out.items()]
    said = f"{model}: from {read.source}"
    if read.tool:
        said += f", written by {read.tool}"
    if read.column:
        said += f", the column `{read.column}`"
    said += f", in {unit}" if read.unit_stated else ", which has no unit and is taken as seconds"
    said += f". {counted(whole.jobs, 'job')}"
    if len(read.curve) > 1:
        said += f", in a sweep: {_curve(read.curve)}."
    elif whole.p95:
        said += f", with a mean of {whole.mean:,.2f} s and a p95 of {whole.p95:,.2f} s."
    else:
        said += f", with a mean of {whole.mean:,.2f} s."
    said += f" Left out: {', '.join(left)}." if left else " No row was left out."
    if read.overload_failures:
        said += (
            f" Past {max(read.curve)} in flight more requests failed, {read.overload_failures:,} "
            "in all. That is taken for overload, so those runs are left out."
        )
    if read.left_out["throttled"]:
        said += " The lab does not know that quota: state it in a backend file."
    return said


def read_json(read: Measured) -> dict[str, Any]:
    return {
        "mean_s": read.whole.mean,
        "p95_s": read.whole.p95,
        "rows": read.whole.jobs,
        "curve": read.curve,
        "error_rate": read.whole.error_rate,
        "source": read.source,
        "tool": read.tool,
        "column": read.column,
        "unit": read.unit,
        "left_out": dict(read.left_out),
    }


def conditions_played(conditions: Conditions) -> list[str]:
    lines = [
        f"Reputation starts at {conditions.reputation}, and the ceiling is {conditions.ceiling}."
    ]
    lines += [_backend(name, backend) for name, backend in conditions.backends.items()]
    lines += [_demand(conditions), relay_assumed(conditions)]
    if off := conditions.off:
        hours = "–".join(
            f"{at % DAY // 3600:02}:{at % 3600 // 60:02}"
            for at in (off.starts, off.starts + off.lasts)
        )
        lines.append(f"The machine is off {hours}. A run starts when it is switched on.")
    if conditions.restarts_per_day:
        lines.append(f"It has {counted(conditions.restarts_per_day, 'deploy')} a day.")
    if conditions.outage_status != OUTAGE_STATUS:
        lines.append(f"In an outage the backend answers HTTP {conditions.outage_status}.")
    return [*lines, *release_assumed(conditions)]


def release_assumed(conditions: Conditions) -> list[str]:
    if RELEASES[conditions.release].was_run:
        return []
    return [
        f"The reactions of vorqd {conditions.release} to HTTP 402, 404 and 410 come from its "
        "source, and were not run."
    ]


def relay_assumed(conditions: Conditions) -> str:
    """Say what a report takes the chain to be, in a line."""
    block_time, depth = conditions.block_time, conditions.relay_depth
    if not block_time:
        return "The chain is taken to be instant, which VORQ's is not."
    said = f"Assumes {block_time:g}s blocks and a relay queue of {depth}"
    if (block_time, depth) != (rules.BLOCK_TIME, rules.RELAY_DEPTH):
        return f"{said}."
    return f"{said}: the coordinator's defaults, not measured live."


def legend(forecast: Forecast) -> str:
    shortest, longest = map(spoken, forecast.deployment.incident_range)
    lasts = longest if shortest == longest else f"{shortest} to {longest}"
    return (
        "Each figure is the typical run, with its range. The jobs settled are those of the long "
        "run, once reputation and every window have settled down. A collapse is reputation "
        "falling to half its peak, or to the floor. Its range is where the true chance may lie, "
        "so it reaches above 0% even if no run collapsed.\n"
        f"An outage, a hang or a threefold slowdown lasts {lasts}, and these figures hold for "
        "no longer one. A restart is a crash of 2 minutes. A deploy is SIGTERM, and a "
        f"kill {spoken(forecast.conditions.stop_timeout)} later. On the away day, the "
        f"coordinator answers nobody for {spoken(AWAY_LASTS)}. Each strikes when you are most "
        "exposed."
    )


def _demand(conditions: Conditions) -> str:
    parts = [f"{rate:g} an hour for {model}" for model, rate in conditions.demand.items()]
    for model, orders in conditions.burst.items():
        if orders:
            lasts = spoken(conditions.burst_lasts)
            parts.append(
                f"{orders:,} at once each day for {model}, which rivals take after {lasts}"
            )
    said = f"Demand is {', '.join(parts) or 'unlimited'}"
    if conditions.sla_mix:
        mix = ", ".join(f"{part:.0%} at {exact(sla)}" for sla, part in conditions.sla_mix.items())
        said += f", with {mix}"
    return f"{said}."


def _backend(name: str, backend: Backend) -> str:
    curve = {load: backend.mean * backend.slowed(load) for load in backend.stretch}
    if curve:
        parts = [f"{_curve(curve)} ({_spread(backend)})"]
    else:
        parts = [f"{backend.slots or 'any number'} at a time"]
        parts.append(f"{backend.mean:,.1f} s each ({_spread(backend)})")
    first = backend.timing(backend.models[0] if backend.models else name)
    if first.error_rate:
        parts.append(f"{first.error_rate:.1%} errors")
    parts += [f"a quota of {count:,} in {window}" for window, count in backend.quota.items()]
    who = f"{name} runs {', '.join(backend.models)}" if backend.models else name
    said = f"{who}: {', '.join(parts)}."
    others = [model for model in backend.models if backend.mean_for(model, 1) != backend.mean]
    for model in others:
        said += f" On its own, {model} takes {backend.mean_for(model, 1):,.1f} s."
    best = best_load(backend)
    if best and not backend.quota and not others:
        said += f" It sustains {HOUR * best / backend.mean / backend.slowed(best):,.0f} an hour."
    return said


def _spread(timing: Timing) -> str:
    if timing.samples:
        return "spread as measured"
    return f"p95 {timing.p95:,.1f} s" if timing.p95 else "p95 assumed a third higher"


def _curve(curve: dict[int, float]) -> str:
    return ", ".join(f"{mean:,.1f} s with {load} in flight" for load, mean in curve.items())
