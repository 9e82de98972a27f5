"""What a config is up against: the backend, the standing on the network, and the demand."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import parse_duration, spoken
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.files import read_text
from vorq_lab.scenario.model import Backend
from vorq_lab.sizing.inputs.metrics_pages import read_pages
from vorq_lab.sizing.inputs.times_csv import read_times
from vorq_lab.words import counted

# One value for all models, or "MODEL=VALUE" texts, or a mapping from model to value.
PerModel = str | float | Path | Sequence[str] | Mapping[str, str | float | Path] | None
T = TypeVar("T")

_WITH_P95 = re.compile(r"(.+?)[\s,;]+p95\s*[=:]?\s*(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Conditions:
    backends: dict[str, Backend]
    reputation: int
    ceiling: int
    demand: dict[str, float] = field(default_factory=dict)  # Orders an hour. Absent, unlimited.

    def sustains(self, model: str) -> float:
        """Return the jobs that a model's backend can finish in a second."""
        backend = self.backends[model]
        return (backend.slots or 1) / backend.mean

    def describe(self) -> list[str]:
        lines = [f"Reputation starts at {self.reputation}, and the ceiling is {self.ceiling}."]
        for model, backend in self.backends.items():
            if backend.samples:
                spread = f"from {counted(len(backend.samples), 'measured time')}"
            else:
                spread = f"p95 {spoken(backend.p95)}" if backend.p95 else "spread assumed"
            demand = f"{self.demand[model]:g} an hour" if model in self.demand else "unlimited"
            errors = f", {backend.error_rate:.1%} errors" * bool(backend.error_rate)
            lines.append(
                f"{model}: {backend.slots} at a time, {backend.mean:,.1f} s each ({spread}){errors}"
                f", so it sustains {3600 * self.sustains(model):,.0f} an hour. Demand is {demand}."
            )
        return lines


def read_backends(
    config: Config,
    job_time: PerModel = None,
    backend_slots: PerModel = None,
    error_rate: PerModel = None,
    metrics: Sequence[str | Path] = (),
    apart: str | None = None,
) -> tuple[dict[str, Backend], list[str]]:
    """Return a backend for each model whose job time is known, and notes for the reader."""
    times: dict[str, dict[str, Any]] = {}
    notes: list[str] = []
    if metrics:
        reading = read_pages(metrics, config, duration("--apart", apart) if apart else None)
        times = {model: {"job_time": mean} for model, mean in reading.job_times.items()}
        notes = reading.notes
    typed = per_model("--job-time", job_time, config, lambda text: _job_times(text, config))
    for model, found in typed.items():
        if keys := found.get(model) or found.get(None):
            if model in times:
                notes.append(f"{model}: --job-time is used, and not the metrics.")
            times[model] = keys
    slots = per_model("--backend-slots", backend_slots, config, _slots)
    errors = per_model("--error-rate", error_rate, config, share)
    backends = {}
    for model, entry in config.entries.items():
        if model in times:
            at_once = slots.get(model, entry.limits.concurrency)
            if model not in slots and at_once:
                notes.append(f"{model}: with no --backend-slots, its concurrency is taken as safe.")
            try:
                backends[model] = Backend(
                    **times[model], slots=at_once, error_rate=errors.get(model, 0.0)
                )
            except InputError as error:
                raise InputError(f"The backend of {model}: {error}") from None
    return backends, notes


def read_conditions(
    config: Config,
    backends: dict[str, Backend],
    notes: list[str],
    reputation: int | None,
    ceiling: int | None,
    demand: PerModel,
) -> Conditions:
    """Check that nothing a forecast needs is missing, and add to `notes` what was assumed."""
    check_standing(reputation, ceiling)
    for model in config.entries:
        if model not in backends:
            why = next((note for note in notes if note.startswith(f"{model}: the metrics")), None)
            raise InputError(why or f"{model} needs a job time: give --job-time or --metrics.")
        if backends[model].slots is None:
            raise InputError(f"{model} has no concurrency, so --backend-slots is needed.")
    if ceiling is None:
        notes.append("With no --ceiling, it is taken to equal the capacity requested.")
    return Conditions(
        backends,
        rules.MAX_REPUTATION if reputation is None else reputation,
        min(config.capacity, rules.MAX_SLOTS) if ceiling is None else ceiling,
        per_model("--demand", demand, config, _per_hour),
    )


def check_standing(reputation: int | None, ceiling: int | None) -> None:
    for name, value, least, most in (
        ("--reputation", reputation, rules.MIN_REPUTATION, rules.MAX_REPUTATION),
        ("--ceiling", ceiling, 0, rules.MAX_SLOTS),
    ):
        if value is not None and (type(value) is not int or not least <= value <= most):
            raise InputError(f"{name} must be a whole number from {least} to {most:,}.")


def per_model(
    option: str, given: PerModel, config: Config, read: Callable[[str], T]
) -> dict[str, T]:
    """Return an option's value for each model. One that names its model outranks the rest."""
    if isinstance(given, Mapping):
        given = [f"{model}={value}" for model, value in given.items()]
    elif not isinstance(given, list | tuple):
        given = [] if given is None else [str(given)]
    everyone: dict[str, T] = {}
    named: dict[str, T] = {}
    try:
        for text in map(str, given):
            model, equals, value = text.partition("=")
            if equals and model.strip() in config.entries:
                named[model.strip()] = read(value.strip())
            elif equals and not model.lower().rstrip().endswith("p95") and not Path(text).exists():
                raise InputError(
                    f"must name a model of the config: {', '.join(config.entries)}."
                    + did_you_mean(model, config.entries)
                )
            elif everyone:
                raise InputError("is given twice. To set one model's, write MODEL=VALUE.")
            else:
                everyone = dict.fromkeys(config.entries, read(text.strip()))
    except InputError as error:
        raise InputError(
            f"{option} {str(error).rstrip('.')}{'.' * ('?' not in str(error))}"
        ) from None
    return everyone | named


def duration(option: str, text: str) -> float:
    try:
        return parse_duration(str(text))
    except InputError as error:
        raise InputError(f"{option} {error}.") from None


def share(text: str | float) -> float:
    """Read "5%" or "0.05".

    >>> share("5 %"), share(0.05)
    (0.05, 0.05)
    """
    text = str(text).strip()
    number = _number(text.removesuffix("%"))
    if not 0 <= (value := number / 100 if text.endswith("%") else number) <= 1:
        raise InputError("must be a share, such as 5% or 0.05")
    return value


def _job_times(text: str, config: Config) -> dict[str | None, dict[str, Any]]:
    if text.lower().endswith((".csv", ".tsv", ".txt")) or Path(text).is_file():
        found = read_times(read_text(text), text, config.entries)
        return {model: {"samples": times} for model, times in found.items()}
    try:
        if both := _WITH_P95.fullmatch(text):
            return {None: {"job_time": parse_duration(both[1]), "p95": parse_duration(both[2])}}
        return {None: {"job_time": parse_duration(text)}}
    except InputError:
        raise InputError("must be a mean such as 90s, or 90s,p95=3m, or a CSV file") from None


def _slots(text: str) -> int:
    if not (text.isdecimal() and len(text) < 7 and int(text)):
        raise InputError("must be a whole number of at least 1")
    return int(text)


def _per_hour(text: str) -> float:
    if not 0 < (rate := _number(re.sub(r"\s*/\s*h(our)?$", "", text))) <= 1e6:
        raise InputError("must be a number of orders an hour, such as 120")
    return rate


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -1
