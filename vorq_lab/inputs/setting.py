"""The options that describe a backend and a provider's life, gathered into `Conditions`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import isfile
from typing import Any, TypedDict

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact, parse_duration
from vorq_lab.errors import InputError, did_you_mean, option
from vorq_lab.files import Readable, Upload, read_text
from vorq_lab.inputs import options
from vorq_lab.inputs.cells import UNITS, unit_named
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.measured import Measured
from vorq_lab.inputs.metrics_pages import Reading, read_pages
from vorq_lab.inputs.options import PerModel, per_model, reading
from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.times_file import read_times
from vorq_lab.scenario.backend import Backend, backend_name, check_backends
from vorq_lab.scenario.file import parse_backends
from vorq_lab.scenario.values import MAX_ORDERS

MOST_SLOTS = MAX_ORDERS["twin"]
MOST_RESTARTS = 96

_WITH_P95 = re.compile(r"(.+?)[\s,;]+p95\s*[=:]?\s*(.+)", re.IGNORECASE)


class Setting(TypedDict, total=False):
    job_time: PerModel
    backend_slots: PerModel
    error_rate: PerModel
    backend: Readable | None
    time_column: str | None
    time_unit: str | None
    metrics: Sequence[Readable] | Readable
    apart: str | None
    reputation: int | None
    ceiling: int | None
    demand: PerModel
    sla_mix: str | Mapping[str, str | float] | None
    incident_lasts: str | None
    stop_timeout: str | None
    off: str | None
    restarts_per_day: int | None
    seeds: int | None
    duration: str | None


@dataclass
class Given:
    """The conditions, which lack a backend for any model whose job time is unknown."""

    conditions: Conditions
    remarks: list[Remark] = field(default_factory=list)
    measured: dict[str, Measured] = field(default_factory=dict)
    pages: Reading | None = None
    slots_unknown: set[str] = field(default_factory=set)  # Models with no concurrency either.


def read_setting(config: Config, setting: Setting, error_rate: float = 0) -> Given:
    """`error_rate` is for the backends that the reader gives none for."""
    for key in setting.keys() - (known := Setting.__annotations__.keys()):
        raise InputError(f"{key} is not an argument.{did_you_mean(key, known)}")
    readers: dict[str, Any] = {
        "reputation": lambda n: options.whole(n, rules.MIN_REPUTATION, rules.MAX_REPUTATION),
        "ceiling": lambda n: options.whole(n, 0, rules.MAX_SLOTS),
        "sla_mix": options.sla_shares,
        "incident_lasts": options.lasting,
        "stop_timeout": lambda text: parse_duration(str(text)),
        "off": options.off_hours,
        "restarts_per_day": lambda n: options.whole(n, 0, MOST_RESTARTS),
    }
    keys: dict[str, Any] = {
        "reputation": rules.MAX_REPUTATION,
        "ceiling": min(config.capacity, rules.MAX_SLOTS),
        "demand": per_model("demand", setting.get("demand"), config.entries, options.per_hour),
    }
    for name, read in readers.items():
        if setting.get(name) is not None:
            with reading(name):
                keys[name] = read(setting.get(name))
    quoted = {sla for entry in config.models for sla in entry.sla_seconds}
    if keys.get("sla_mix", {}).keys() - quoted:
        slas = ", ".join(map(exact, sorted(quoted)))
        raise InputError(f"{option('sla_mix')} must name SLAs that the config quotes: {slas}.")
    given = Given(Conditions({}, **keys))
    _read_backends(given, config, setting, error_rate)
    return given


def _read_backends(given: Given, config: Config, setting: Setting, assumed: float) -> None:
    models, backends = config.entries, given.conditions.backends
    times = _times_from_metrics(given, config, setting)
    for model, keys in _typed_times(given, config, setting).items():
        if model in times:
            given.remarks.append(Remark("typed-outranks-metrics", model=model))
        times[model] = keys
    slots = per_model(
        "backend_slots",
        setting.get("backend_slots"),
        models,
        lambda n: options.whole(n, 1, MOST_SLOTS),
    )
    errors = per_model("error_rate", setting.get("error_rate"), models, options.share)
    if file := setting.get("backend"):
        backends |= _backend_file(file, list(models))
    for model, entry in models.items():
        if backend_name(backends, model, None):
            if model in slots or (model in times and setting.get("job_time")):
                raise InputError(
                    f"{model} is described twice: by {file}, and by {option('job_time')} or "
                    f"{option('backend_slots')}. Leave one out."
                )
        elif keys := times.get(model, {}):
            if not isinstance(keys.get("job_time"), dict):
                keys["slots"] = slots.get(model, entry.limits.concurrency)
                if not keys["slots"]:
                    given.slots_unknown.add(model)
                elif model not in slots:
                    given.remarks.append(Remark("slots-assumed", model=model))
            elif model in slots:
                given.remarks.append(Remark("curve-outranks-slots", model=model))
            try:
                backends[model] = Backend(**keys)
            except InputError as error:
                raise InputError(f"The backend of {model}: {error}") from None
    for name, backend in backends.items():
        rates = [errors[model] for model in backend.models or (name,) if model in errors]
        if rates or (assumed and "error_rate" not in backend.model_fields_set):
            backends[name] = backend.model_copy(update={"error_rate": max(rates, default=assumed)})
            if not rates:
                given.remarks.append(Remark("errors-assumed", name=name, rate=assumed))


def _backend_file(file: Readable, models: list[str]) -> dict[str, Backend]:
    backends = parse_backends(read_text(file), str(file))
    try:
        check_backends(backends, models, "backends")
    except ValueError as error:
        raise InputError(f"{file}: {str(error).rstrip('.')}.") from None
    return backends


def _times_from_metrics(
    given: Given, config: Config, setting: Setting
) -> dict[str, dict[str, Any]]:
    if not (pages := setting.get("metrics")):
        return {}
    with reading("apart"):
        apart = parse_duration(str(setting["apart"])) if setting.get("apart") else None
    given.pages = read_pages([pages] if isinstance(pages, Readable) else pages, config, apart)
    given.remarks += given.pages.remarks
    return {model: {"job_time": mean} for model, mean in given.pages.job_times.items()}


def _typed_times(given: Given, config: Config, setting: Setting) -> dict[str, dict[str, Any]]:
    unit = setting.get("time_unit")
    if unit and not (unit := unit_named(str(unit).strip().lower())):
        raise InputError(f"{option('time_unit')} must be one of {', '.join(UNITS)}.")
    times: dict[str, dict[str, Any]] = {}
    files: dict[Readable, list[str]] = {}
    with reading("job_time"):
        for model, values in options.by_model(setting.get("job_time"), config.entries).items():
            if all(map(_is_file, values)):  # Several files are the steps of one sweep.
                for value in values:
                    files.setdefault(value, []).append(model)
            else:
                times[model] = _typed(options.only(values))
    for file, models in files.items():
        for model, new in read_times(file, models, setting.get("time_column"), unit).items():
            if old := given.measured.get(model):
                both = f"{old.source}, {new.source}"
                runs, left_out = old.runs + new.runs, old.left_out + new.left_out
                new = replace(old, source=both, runs=runs, left_out=left_out)
            given.measured[model] = new
    return times | {model: each.backend_keys() for model, each in given.measured.items()}


def _is_file(value: object) -> bool:
    named = str(value).lower().endswith((".csv", ".tsv", ".txt", ".json", ".jsonl", ".jtl"))
    return isinstance(value, Upload) or named or isfile(str(value))  # noqa: PTH113 (never raises)


def _typed(text: str) -> dict[str, Any]:
    try:
        if both := _WITH_P95.fullmatch(text):
            return {"job_time": parse_duration(both[1]), "p95": parse_duration(both[2])}
        return {"job_time": parse_duration(text)}
    except InputError:
        raise InputError("must be a mean such as 90s, or 90s,p95=3m, or a file of times") from None
