"""Check, forecast, size and compare vorqd.yaml files. The arguments are those of the commands."""

from collections.abc import Collection
from dataclasses import replace
from math import ceil
from typing import Annotated, Unpack

from vorq_lab.advice.findings import NOTES, WARNINGS
from vorq_lab.durations import DAY, spoken
from vorq_lab.errors import InputError, option
from vorq_lab.inputs import values
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import ForecastOptions, Opt
from vorq_lab.inputs.reading import read_inputs
from vorq_lab.sizing.advisor import LEAST_RISK, advise
from vorq_lab.sizing.check_report import CheckReport
from vorq_lab.sizing.compare_report import CompareReport
from vorq_lab.sizing.forecast import Progress, forecasts
from vorq_lab.sizing.forecast_report import ForecastReport
from vorq_lab.sizing.preparing import playable, seeds_of, usual_duration
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.sizing.switching_off import notice_needed
from vorq_lab.sizing.week_one import week_one

ASSUMED_ERROR_RATE = 0.01


def _codes(given: list[object]) -> set[str]:
    return set(map(values.one_of((*WARNINGS, *NOTES)), given))


class CheckOptions(ForecastOptions, total=False):
    ignore: Annotated[
        Collection[str] | None, Opt("A warning's code to pass over.", "CODE", _codes, repeats=True)
    ]


class SizeOptions(ForecastOptions, total=False):
    risk: Annotated[
        str | float | None,
        Opt("The chance of a collapse to accept on a bad day.", "5%", values.share, "5%"),
    ]


class CompareOptions(ForecastOptions, total=False):
    margin: Annotated[
        str | float | None,
        Opt("How much slower or riskier the new one may be.", "5%", values.share, "5%"),
    ]


def check(config: Source, **options: Unpack[CheckOptions]) -> CheckReport:
    """Say what a config requests and may hold, and warn of what vorqd accepts in silence."""
    inputs = read_inputs(ConfigFile.of(config), CheckOptions, options)
    if "ceiling" in inputs.options and "reputation" not in inputs.options:
        raise InputError(
            f"{option('ceiling')} needs {option('reputation')}, to work out the grant."
        )
    return CheckReport(inputs.file, inputs, inputs.options.get("ignore", ()), inputs.options)


def forecast(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[ForecastOptions]
) -> ForecastReport:
    """Play a config on many seeds of a normal day, and of five bad ones."""
    inputs = playable(ConfigFile.of(config), ForecastOptions, options)
    limits, conditions = inputs.file.config, inputs.conditions
    duration = inputs.options.get("duration") or usual_duration([limits], conditions)
    seeds = seeds_of(inputs, duration)
    (found,) = forecasts([limits], conditions, duration, seeds, progress)
    notice = notice_needed(limits, conditions, seeds) if conditions.off else None
    return ForecastReport(inputs.file, inputs, found, week_one(limits, conditions), notice)


def size(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[SizeOptions]
) -> SizeReport:
    """Search for the limits that settle most, with at most `risk` of a collapse on a bad day."""
    inputs = playable(ConfigFile.of(config), SizeOptions, options)
    limits, conditions, risk = inputs.file.config, inputs.conditions, inputs.options["risk"]
    for name, backend in conditions.backends.items():
        for model in backend.models or (name,):
            if "error_rate" not in backend.timing(model).model_fields_set:
                backend = conditions.backends[name] = backend.with_error_rate(model, 0.01)
                inputs.notes.append("advice is tested with 1% of attempts failing.")
    if risk < LEAST_RISK:
        inputs.notes.append(f"The risk is taken as {LEAST_RISK:.0%}.")
    if off := conditions.off:
        slowest = 3 * max(backend.mean for backend in conditions.backends.values())
        notice = min(300 * ceil(slowest / 300), (DAY - off.lasts) // 2)
        conditions = inputs.conditions = replace(conditions, off=replace(off, notice=notice))
        inputs.notes.append(
            f"The advice assumes SIGTERM {spoken(notice)} before each switching off."
        )
    duration = inputs.options.get("duration") or usual_duration([limits], conditions)
    seeds = len(seeds_of(inputs, duration))
    return SizeReport(
        inputs.file, inputs, advise(limits, conditions, duration, seeds, risk, progress)
    )


def compare(
    old: Source,
    new: Source,
    *,
    progress: Progress = lambda done: None,
    **options: Unpack[CompareOptions],
) -> CompareReport:
    """Play two configs on the same seeds and backends, and say whether the new one is worse."""
    files = [ConfigFile.of(old), ConfigFile.of(new)]
    configs = [file.config for file in files]
    inputs = playable(_both(*files), CompareOptions, options)
    duration = inputs.options.get("duration") or usual_duration(configs, inputs.conditions)
    pair = forecasts(configs, inputs.conditions, duration, seeds_of(inputs, duration), progress)
    return CompareReport(files, inputs, pair, inputs.options["margin"])


def _both(old: ConfigFile, new: ConfigFile) -> ConfigFile:
    """Return the models of both. The old sets what is not stated, so both meet one world."""
    homes = dict.fromkeys(new.config.entries, new) | dict.fromkeys(old.config.entries, old)
    config = replace(
        old.config,
        models=tuple(file.config.entries[model] for model, file in homes.items()),
        stated_capacity=max(old.config.capacity, new.config.capacity),
    )
    items = [file.item(model) for model, file in homes.items()]
    return replace(old, config=config, document=old.document | {"models": items})
