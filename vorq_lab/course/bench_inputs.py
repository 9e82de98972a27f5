"""The controls of the sizing workbench. Each reads and writes one option of the commands."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from vorq_lab.course.brought import Brought
from vorq_lab.durations import exact
from vorq_lab.inputs import values
from vorq_lab.inputs.options import declared
from vorq_lab.rules import MAX_SLOTS
from vorq_lab.scenario.values import MAX_ORDERS
from vorq_lab.stage.widgets import knobs, units
from vorq_lab.stage.widgets.controls import Control, Files, Heading, Remark, Slider, Text

ALL_MODELS = "all models"
UNSET = -1
LONGEST_JOB = 86_400

_RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5)
_ORDERS = (5, 10, 30, 60, 120, 300, 1000, 3000)


def controls(brought: Brought) -> Iterator[Control[Any]]:
    yield Heading("Your files")
    yield Files("Upload", lambda _, uploads: brought.receive(uploads))
    yield Remark(
        f"Using {brought.config}. You can also bring measured times, /metrics pages or a backend "
        "file."
    )
    yield from brought.controls_of_files()
    yield Heading("Your standing")
    yield _slider(brought, "reputation", knobs.REPUTATION.values)
    yield _slider(brought, "ceiling", knobs.COUNTS, most=MAX_SLOTS)
    if "risk" in declared(brought.kind):
        yield _slider(brought, "risk", _RATES[1:], unit=units.PERCENT)
    yield Heading("Your backend")
    yield from _backend(brought)
    typed = {name: opt for name, opt in declared(brought.kind).items() if not opt.per_model}
    for heading in ("Your days", "The runs", "Prometheus"):
        names = [name for name, opt in typed.items() if opt.heading == heading]
        if names:
            yield Heading(f"{heading} (optional)")
            yield from map(brought.field, names)


def _backend(brought: Brought) -> Iterator[Control[Any]]:
    def choose(_: object, model: str) -> None:
        brought.model = model if model in brought.models else None

    if len(brought.models) > 1:
        names = [ALL_MODELS, *brought.models]
        yield Text("model", names, lambda _: brought.model or ALL_MODELS, choose, only=True)
    stated = brought.get("job_time")
    if isinstance(stated, list):
        yield Remark(f"The job time comes from {', '.join(map(str, stated))}.")
    else:
        yield from _job_time(brought, stated)
    yield _slider(brought, "backend_slots", knobs.COUNTS, unset="unset", most=10_000)
    yield _slider(brought, "error_rate", _RATES, unset="unset", unit=units.PERCENT)
    yield _slider(brought, "demand", _ORDERS, unset="any", most=MAX_ORDERS["twin"])
    yield _slider(brought, "burst", _ORDERS, unset="unset", most=MAX_ORDERS["chain"])


def _job_time(brought: Brought, stated: str | None) -> Iterator[Control[Any]]:
    """Two sliders write the one option, as in `90s,p95=3m`."""
    times: Any = values.job_time([stated]) if stated else {}
    mean, p95 = times.get("job_time", UNSET), times.get("p95", UNSET)

    def write(mean: float, p95: float) -> None:
        text = exact(mean) if mean != UNSET else None
        if text and p95 != UNSET:
            text += f",p95={exact(p95)}"
        brought.put("job_time", text)

    def slider(label: str, now: float, on_change: Callable[[float], None]) -> Control[Any]:
        return Slider(
            label,
            (UNSET, *knobs.JOB_TIME.values),
            lambda _: now,
            lambda _, seconds: on_change(seconds),
            unit=units.DURATION,
            words={"unset": UNSET},
            most=LONGEST_JOB,
            replay=True,
        )

    yield slider("job time", mean, lambda seconds: write(seconds, p95))
    if stated:
        yield slider("p95", p95, lambda seconds: write(mean, seconds))


def _slider(
    brought: Brought, name: str, stops: Sequence[float], unset: str | None = None, **more: Any
) -> Control[Any]:
    """`unset` is the word for the stop that leaves the option out, if there is one."""

    def read(_: object) -> float:
        value: float | None = brought.get(name)
        return UNSET if value is None else value

    def write(_: object, value: float) -> None:
        brought.put(name, None if value == UNSET else value)

    if unset:
        stops, more["words"] = (UNSET, *stops), {unset: UNSET}
    return Slider(brought.label(name), stops, read, write, replay=True, **more)
