"""From a config and its options to the `Conditions` that it is up against."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from vorq_lab import rules
from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, read_text
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.logged import LogReading, read_log
from vorq_lab.inputs.measured import Measured
from vorq_lab.inputs.metrics_pages import Reading, read_pages
from vorq_lab.inputs.options import (
    BackendOptions,
    DayOptions,
    Options,
    RelayOptions,
    StandingOptions,
    declared,
)
from vorq_lab.inputs.project import read_options
from vorq_lab.inputs.times_columns import TableAnswers
from vorq_lab.inputs.times_file import read_times
from vorq_lab.scenario.backend import Backend, Timing, backend_name, check_backends
from vorq_lab.scenario.file import parse_backends
from vorq_lab.words import percent

# Of an assumed burst. More orders than this past the ceiling go to rivals anyway.
MOST_UNHELD = 2000


@dataclass
class Inputs:
    """All that the reader brought. The conditions lack a backend for a model with no job time."""

    file: ConfigFile
    options: Options
    conditions: Conditions
    notes: list[str] = field(default_factory=list)  # What was assumed, or passed over.
    measured: dict[str, Measured] = field(default_factory=dict)
    pages: Reading | None = None
    timed_by_pages: dict[str, float] = field(default_factory=dict)
    slots_unknown: set[str] = field(default_factory=set)  # Models with no concurrency either.
    log: LogReading | None = None
    expected: "Inputs | None" = None  # With a log: the same, had it only filled the gaps.

    @property
    def deployment(self) -> Deployment:
        return Deployment(self.file.config, self.conditions)

    @property
    def files(self) -> list[Readable | None]:
        stated = self.options.get("job_time", {}).values()
        times = [file for files in stated if isinstance(files, list) for file in files]
        pages = self.options.get("metrics", ())
        return [self.file.path, *map(self.options.get, ("backend", "log")), *pages, *times]


def read_inputs(file: ConfigFile, kind: type, given: Any) -> Inputs:
    """Read the options of one `kind`, and the files that they name.

    A log overrules the project file, and what was given here overrules both.
    """
    options = read_options(kind, given, file.config.entries)
    if "log" not in options:
        return _inputs(file, options)
    log = read_log(options["log"], file)
    kept = {name for name, value in given.items() if value is not None}
    inputs = _inputs(file, log.fill_in(options, kept))
    inputs.log = log
    inputs.expected = _inputs(file, log.fill_in(options, kept={*options, "block_time"}))
    inputs.notes[:0] = log.notes
    for name in sorted(kept & {"job_time", "backend", "error_rate", "demand", "block_time"}):
        log.overruled_by.append(option(name))
        inputs.notes.insert(0, f"{option(name)} is used, and not what the log shows.")
    if "backend" in options and "backend" not in kept:
        backends = inputs.conditions.backends.items()
        scaled = {name: log.scaled(name, backend) for name, backend in backends}
        inputs.conditions = replace(inputs.conditions, backends=scaled)
        inputs.notes.append(f"The job times of {options['backend']} are scaled to match the log.")
    return inputs


def _inputs(file: ConfigFile, options: Options) -> Inputs:
    config = file.config
    inputs = Inputs(file, options, _conditions(config, options))
    if options.get("metrics"):
        inputs.pages = read_pages(options["metrics"], config, options.get("apart"))
        inputs.notes += inputs.pages.notes
    backends = _from_backend_file(inputs) if "backend" in options else {}
    untimed = [model for model in config.entries if not backend_name(backends, model, None)]
    backends |= _from_job_times(inputs, untimed)
    for model, rate in options.get("error_rate", {}).items():
        for name, backend in backends.items():
            if model in (backend.models or (name,)):
                backends[name] = backend.with_error_rate(model, rate)
    inputs.conditions = replace(inputs.conditions, backends=backends)
    return inputs


def _conditions(config: Config, options: Options) -> Conditions:
    quoted = {sla for entry in config.models for sla in entry.sla_seconds}
    if options.get("sla_mix", {}).keys() - quoted:
        slas = ", ".join(map(exact, sorted(quoted)))
        raise InputError(f"{option('sla_mix')} must name SLAs that the config quotes: {slas}.")
    keys: Options = {
        "reputation": rules.MAX_REPUTATION,
        "ceiling": min(config.capacity, rules.MAX_SLOTS),
    }
    keys |= {
        name: options[name]
        for name in declared(StandingOptions) | declared(DayOptions) | declared(RelayOptions)
        if name in options and name != "project"
    }
    conditions = Conditions({}, **keys)
    return replace(conditions, assumed_burst=assumed_burst(Deployment(config, conditions)))


def assumed_burst(deployment: Deployment) -> dict[str, int]:
    """Return a burst that fills the budget of each model that holds on purpose, and has none."""
    conditions = deployment.conditions
    return {
        name: min(model.entry.hold_budget or 0, conditions.ceiling + MOST_UNHELD)
        for name, model in deployment.models.items()
        if name not in conditions.burst and model.holds_on_purpose
    }


def _from_backend_file(inputs: Inputs) -> dict[str, Backend]:
    options, models = inputs.options, list(inputs.file.config.entries)
    file = options["backend"]
    backends = parse_backends(read_text(file), str(file))
    try:
        check_backends(backends, models, "backends")
    except ValueError as error:
        raise InputError(f"{file}: {str(error).rstrip('.')}.") from None
    for model in models:
        if not backend_name(backends, model, None):
            continue
        if model in options.get("job_time", ()) or model in options.get("backend_slots", ()):
            raise InputError(
                f"{model} is described twice: by {file}, and by {option('job_time')} or "
                f"{option('backend_slots')}. Leave one out."
            )
        if inputs.pages and model in inputs.pages.job_times:
            inputs.notes.append(f"{model}: {file} is used, and not the metrics.")
    return backends


def _from_job_times(inputs: Inputs, models: list[str]) -> dict[str, Backend]:
    """Give the models at one address one backend, unless they were given different slots."""
    stated_slots = inputs.options.get("backend_slots", {})
    groups: dict[object, dict[str, Backend]] = {}
    for model, keys in _job_times(inputs, models).items():
        address = inputs.file.address(model) or model
        group = groups.setdefault((address, stated_slots.get(model)), {})
        group[model] = _alone(inputs, model, keys)
    return {next(iter(group)): _shared(inputs, group) for group in groups.values()}


def _job_times(inputs: Inputs, models: list[str]) -> dict[str, dict[str, Any]]:
    """Return the keys of a `Backend` that say how long each model's jobs take."""
    stated = inputs.options.get("job_time", {})
    from_pages = inputs.pages.job_times if inputs.pages else {}
    _read_files_of_times(inputs)
    times = {}
    for model in models:
        measured = inputs.measured.get(model)
        if measured or isinstance(stated.get(model), dict):
            times[model] = measured.backend_keys() if measured else stated[model]
            if model in from_pages:
                inputs.notes.append(f"{model}: {option('job_time')} is used, and not the metrics.")
        elif model in from_pages:
            times[model] = {"job_time": from_pages[model]}
            inputs.timed_by_pages[model] = from_pages[model]
            inputs.notes.append(
                f"{model}: the metrics show no waiting, so their mean is taken for the job time. "
                "They say nothing about your slowest jobs."
            )
    return times


def _read_files_of_times(inputs: Inputs) -> None:
    options = inputs.options
    # The models that were not named as MODEL=FILE all have one and the same list of files.
    given: dict[int, tuple[list[Readable], dict[str, list[str]]]] = {}
    for model, stated in options.get("job_time", {}).items():
        if isinstance(stated, list):
            _, names = given.setdefault(id(stated), (stated, {}))
            served_as = inputs.file.item(model)["backend"].get("model")
            names[model] = [str(served_as)] if served_as else []
    _check_files_described(options, {str(file) for files, _ in given.values() for file in files})
    for files, names in given.values():
        inputs.measured |= read_times(files, names, partial(_answers_about, options))
        for model in names:
            if model not in inputs.measured:
                inputs.notes.append(f"{model} has no rows in {', '.join(map(str, files))}.")
    for model, measured in inputs.measured.items():
        whole = measured.whole
        if whole.failed and model not in options.get("error_rate", ()):
            inputs.notes.append(
                f"{model}: with no {option('error_rate')}, {percent(whole.error_rate)} of attempts "
                f"fail, as {whole.failed:,} of {whole.requests:,} did in {measured.source}."
            )


def _check_files_described(options: Options, files: set[str]) -> None:
    for name, opt in declared(BackendOptions).items():
        described = options.get(name, {}) if opt.about == "job_time" else {}
        for file in described.keys() - files - {None}:
            raise InputError(f"{option(name)} names {file}, which {option('job_time')} does not.")


def _answers_about(options: Options, file: Readable) -> TableAnswers:
    def answer(name: str) -> Any:
        by_file = options.get(f"time_{name}", {})
        return by_file.get(str(file), by_file.get(None))

    return TableAnswers(
        column=answer("column"),
        unit=answer("unit"),
        success=answer("success"),
        skip=answer("skip") or {},
        load=answer("load"),
    )


def _alone(inputs: Inputs, model: str, keys: dict[str, Any]) -> Backend:
    """Return a model's backend, as it would be if no other model used it."""
    slots = inputs.options.get("backend_slots", {}).get(model)
    concurrency = inputs.file.config.entries[model].limits.concurrency
    flag = option("backend_slots")
    curve = keys["job_time"] if isinstance(keys["job_time"], dict) else {}
    if len(curve) == 1:
        ((load, mean),) = curve.items()
        if slots:
            keys = keys | {"job_time": mean, "slots": slots}
            said = f"but {flag} says {slots}, and that is used"
        else:
            said = "so the backend is not known to sustain more. Measure it at a higher load too"
        inputs.notes.append(f"{model}: it was measured with {load} in flight, {said}.")
    elif not curve:
        keys = keys | {"slots": slots or concurrency}
        if not keys["slots"]:
            inputs.slots_unknown.add(model)
        elif not slots:
            inputs.notes.append(f"{model}: with no {flag}, its concurrency is taken as safe.")
    elif slots:
        inputs.notes.append(f"{model}: the measured sweep is used, and not {flag}.")
    try:
        return Backend(**keys)
    except InputError as error:
        raise InputError(f"The backend of {model}: {error}") from None


def _shared(inputs: Inputs, alone: dict[str, Backend]) -> Backend:
    """Return one backend for several models. Of measured sweeps, the shortest sets its limits."""
    backends = list(alone.values())
    if len(backends) == 1:
        return backends[0]
    inputs.notes.append(
        f"{', '.join(alone)} are at one address, so they are taken to share a backend. "
        f"If they do not, say so in a backend file ({option('backend')})."
    )
    swept = [backend for backend in backends if backend.stretch]
    shared = min(swept, key=lambda backend: backend.slots or 0, default=backends[0])
    if not swept and alone.keys().isdisjoint(inputs.options.get("backend_slots", ())):
        slots = [backend.slots or 0 for backend in backends]
        shared = shared.replace(slots=sum(slots) if all(slots) else None)
    timings = {model: Timing.of(backend) for model, backend in alone.items()}
    own = {model: timing for model, timing in timings.items() if timing != Timing.of(shared)}
    return shared.replace(models=tuple(alone), timings=own)
