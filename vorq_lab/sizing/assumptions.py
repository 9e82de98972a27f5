"""Says what was read and what was played, so that no figure rests on a silent assumption."""

from typing import Any

from vorq_lab.advice.plans import best_load
from vorq_lab.daemon.releases import RELEASES
from vorq_lab.durations import DAY, exact, spoken
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.measured import Measured
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import OUTAGE_STATUS
from vorq_lab.sizing.days import incident_range
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.words import counted

_LEFT_OUT = {
    "failed": "that failed",
    "other_metric": "of other metrics",
    "totals": "of totals",
    "header": "that repeat the header",
    "empty": "with no time",
}
_UNITS = {"s": "seconds", "ms": "milliseconds", "min": "minutes", "h": "hours"}


def what_was_read(model: str, read: Measured) -> str:
    whole, unit = read.whole, _UNITS.get(read.unit, read.unit)
    left = [f"{counted(n, 'row')} {_LEFT_OUT[why]}" for why, n in read.left_out.items()]
    return (
        f"{model}: from {read.source}"
        + f", written by {read.tool}" * bool(read.tool)
        + f", the column `{read.column}`" * bool(read.column)
        + (f", in {unit}" if read.unit_stated else ", which has no unit and is taken as seconds")
        + f". {counted(whole.rows, 'job')}, with a mean of {whole.mean:,.2f} s"
        + (f" and a p95 of {whole.p95:,.2f} s." if whole.p95 else ".")
        + (f" Left out: {', '.join(left)}." if left else " No row was left out.")
        + f" It is a sweep: {_curve(read.curve)}." * bool(read.curve)
    )


def read_json(read: Measured) -> dict[str, Any]:
    whole = read.whole
    figures = {"mean_s": whole.mean, "p95_s": whole.p95, "rows": whole.rows, "curve": read.curve}
    names = {key: getattr(read, key) for key in ("source", "tool", "column", "unit")}
    return figures | names | {"left_out": dict(read.left_out)}


def conditions_played(conditions: Conditions) -> list[str]:
    lines = [
        f"Reputation starts at {conditions.reputation}, and the ceiling is {conditions.ceiling}."
    ]
    lines += [_backend(name, backend) for name, backend in conditions.backends.items()]
    demand = ", ".join(f"{rate:g} an hour for {model}" for model, rate in conditions.demand.items())
    mix = ", ".join(f"{part:.0%} at {exact(sla)}" for sla, part in conditions.sla_mix.items())
    lines.append(f"Demand is {demand or 'unlimited'}{f', with {mix}' * bool(mix)}.")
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
    if not RELEASES[conditions.release].was_run:
        lines.append(
            f"The reactions of vorqd {conditions.release} to HTTP 402, 404 and 410 come from its "
            "source, and were not run."
        )
    return lines


def legend(forecast: Forecast) -> str:
    shortest, longest = map(spoken, incident_range(forecast.config, forecast.conditions))
    lasts = longest if shortest == longest else f"{shortest} to {longest}"
    return (
        "Each figure is the typical run, with its range. A collapse is reputation falling to half "
        "its peak, or to the floor. Its range is where the true chance may lie, so it reaches "
        "above 0% even if no run collapsed.\n"
        f"An outage, a hang or a threefold slowdown lasts {lasts}, and "
        "no longer one was tried. A restart is a crash of 2 minutes. A deploy is SIGTERM, and a "
        f"kill {spoken(forecast.conditions.stop_timeout)} later. Each strikes when you are most "
        "exposed."
    )


def _backend(name: str, backend: Backend) -> str:
    if backend.samples:
        spread = "spread as measured"
    else:
        spread = f"p95 {backend.p95:,.1f} s" if backend.p95 else "p95 assumed a third higher"
    at_once = f"{backend.slots} at a time" if backend.slots else "any number at a time"
    curve = {load: backend.mean * backend.slowed(load) for load in backend.stretch}
    said = (
        f"{_curve(curve)} ({spread})"
        if curve
        else f"{at_once}, {backend.mean:,.1f} s each ({spread})"
    )
    said += f", {backend.error_rate:.1%} errors" * bool(backend.error_rate)
    said += "".join(f", a quota of {n:,} in {window}" for window, n in backend.quota.items())
    if (best := best_load(backend)) and not backend.quota and not backend.weights:
        said += f". It sustains {3600 * best / backend.mean / backend.slowed(best):,.0f} an hour"
    runs = f" runs {', '.join(backend.models)}" * bool(backend.models)
    return f"{name}{runs}: {said}."


def _curve(curve: dict[int, float]) -> str:
    return ", ".join(f"{mean:,.1f} s with {load} in flight" for load, mean in curve.items())
