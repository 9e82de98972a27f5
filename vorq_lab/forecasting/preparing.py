"""From a command's options to what is played: the conditions, a duration and some seeds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.errors import InputError, option
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast, Progress, jobs_played
from vorq_lab.inputs.conditions import DAYS
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.reading import Inputs, assumed_burst, read_inputs

ASSUMED_ERROR_RATE = 0.01
DEFAULT_SEEDS, FEWEST_SEEDS = 20, 5
JOBS_A_FORECAST = 60_000  # A faster backend gets fewer seeds, each of which says more.

# Keys that a forecast leaves out, by what each does.
_UNMODELLED = {
    "load": "lowers prices while the backend is idle",
    "health": "withdraws your asks while the backend is down, but does not stop claims",
}


def playable(file: ConfigFile, kind: type, given: Any, also: Config | None = None) -> Inputs:
    """Read the options, and refuse them if anything that a run needs is missing.

    `also` is a second config that will meet the same conditions.
    """
    inputs = read_inputs(file, kind, given)
    if also:
        bursts = (
            assumed_burst(inputs.deployment.with_config(also)) | inputs.conditions.assumed_burst
        )
        inputs.conditions = replace(inputs.conditions, assumed_burst=bursts)
    if lacking := what_is_lacking(inputs):
        raise InputError(lacking)
    for model, entry in file.config.entries.items():
        if len(entry.slas) > 1 and not inputs.conditions.sla_mix:
            inputs.notes.append(
                f"{model}: with no {option('sla_mix')}, every order has its shortest SLA, "
                f"{exact(entry.shortest_sla)}."
            )
        item = file.item(model)
        for key, effect in _UNMODELLED.items():
            if key in item or key in item["backend"]:
                inputs.notes.append(f"{model}: a forecast leaves out `{key}`, which {effect}.")
    for model, orders in inputs.conditions.assumed_burst.items():
        inputs.notes.append(
            f"{model} holds jobs under a long SLA. With no {option('burst')}, each day is also "
            f"played with a burst of {orders:,} orders, which fills its budget."
        )
    if "ceiling" not in inputs.options:
        inputs.notes.append(
            f"With no {option('ceiling')}, it is taken to equal the capacity requested."
        )
    return inputs


def with_some_errors(stated: Inputs) -> Inputs:
    """Every real backend has some errors, so give some to each whose rate is not known."""
    conditions, notes = stated.conditions, list(stated.notes)
    backends = dict(conditions.backends)
    for name, backend in conditions.backends.items():
        for model in backend.models or (name,):
            if "error_rate" not in backend.timing(model).model_fields_set:
                backends[name] = backends[name].with_error_rate(model, ASSUMED_ERROR_RATE)
    if backends != conditions.backends:
        notes.append(
            f"With no {option('error_rate')}, it is tested with {ASSUMED_ERROR_RATE:.0%} of "
            "attempts failing."
        )
    return replace(stated, conditions=replace(conditions, backends=backends), notes=notes)


def what_is_lacking(inputs: Inputs) -> str | None:
    for model in inputs.file.config.entries:
        if not inputs.conditions.backend(model):
            if inputs.pages and model in inputs.pages.unusable:
                return inputs.pages.unusable[model]
            if inputs.log:
                return f"{inputs.log.said_of(model)} Give {option('job_time')}."
            sources = f"{option('job_time')}, {option('backend')} or {option('metrics')}"
            return f"{model} needs a job time: give {sources}."
        if model in inputs.slots_unknown:
            return f"{model} has no concurrency, so {option('backend_slots')} is needed."
    return None


def forecasts_of(
    configs: Sequence[Config],
    inputs: Inputs,
    progress: Progress = lambda done: None,
    kinds: Sequence[str] = DAYS,
    in_full: float = inf,
) -> list[Forecast]:
    """Play each config on the same seeds, as many and as long as the options say."""
    deployments = [inputs.deployment.with_config(config) for config in configs]
    duration = inputs.options.get("duration") or max(map(days.whole_day, deployments))
    seeds = seeds_of(inputs, duration)
    found = []
    for done, deployment in enumerate(deployments):
        tell = partial(_as_share, progress, done, len(configs))
        found.append(Forecast(deployment, duration, kinds).with_seeds(seeds, tell, in_full=in_full))
    return found


def _as_share(progress: Progress, done: int, total: int, part: float) -> None:
    progress((done + part) / total)


def seeds_of(inputs: Inputs, duration: float) -> range:
    affordable = int(JOBS_A_FORECAST // max(1, jobs_played(inputs.deployment, duration)))
    usual = min(DEFAULT_SEEDS, max(FEWEST_SEEDS, affordable))
    return range(1, inputs.options.get("seeds", usual) + 1)
