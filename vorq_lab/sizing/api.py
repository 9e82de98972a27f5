"""Check, forecast, size and compare vorqd.yaml files. The arguments are those of the commands."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Unpack

from vorq_lab.advice.finding import CODES
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, spoken
from vorq_lab.errors import LabError
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast, Progress
from vorq_lab.forecasting.preparing import (
    forecasts_of,
    playable,
    seeds_of,
    what_is_lacking,
    with_some_errors,
)
from vorq_lab.inputs import values
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import CheckOptions, CompareOptions, ForecastOptions, SizeOptions
from vorq_lab.inputs.reading import Inputs, read_inputs
from vorq_lab.sizing.check_report import CheckReport
from vorq_lab.sizing.compare_report import CompareReport
from vorq_lab.sizing.comparison import Comparison
from vorq_lab.sizing.forecast_report import ForecastReport
from vorq_lab.sizing.search import LEAST_RISK, Search
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.sizing.switching_off import notice_needed
from vorq_lab.sizing.week_one import week_one

NOTICE_STEP = 5 * 60


def check(config: Source, **options: Unpack[CheckOptions]) -> CheckReport:
    """Say what a config requests and may hold, and warn of what vorqd accepts in silence."""
    inputs = read_inputs(ConfigFile.of(config), CheckOptions, options)
    with values.reading("ignore"):
        inputs.options["ignore"] = set(map(values.one_of(CODES), inputs.options.get("ignore", ())))
    normal_day: Forecast | None = None
    if not what_is_lacking(inputs):
        with suppress(LabError):  # A config that is too large to play still gets its warnings.
            (normal_day,) = forecasts_of([inputs.file.config], inputs, kinds=())
    return CheckReport(inputs, normal_day)


def forecast(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[ForecastOptions]
) -> ForecastReport:
    """Play a config on many seeds of a normal day, and of five bad ones."""
    inputs = playable(ConfigFile.of(config), ForecastOptions, options)
    limits, conditions = inputs.file.config, inputs.conditions
    (found,) = forecasts_of([limits], inputs, progress)
    seeds = range(1, len(found.played) + 1)
    notice = notice_needed(limits, conditions, seeds) if conditions.off else None
    return ForecastReport(inputs, found, week_one(limits, conditions), notice)


def size(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[SizeOptions]
) -> SizeReport:
    """Search for the limits that settle most, with at most `risk` of a collapse on a bad day."""
    stated = playable(ConfigFile.of(config), SizeOptions, options)
    inputs, current = _with_assumptions(stated), stated.file.config

    def is_riskier(new: Config, kinds: Sequence[str]) -> bool:
        if new == current:
            return False
        before, after = forecasts_of([current, new], stated, kinds=kinds, rates=False)
        return Comparison(before, after).riskier

    conditions, risk = inputs.conditions, inputs.options["risk"]
    duration = inputs.options.get("duration") or days.whole_day(current, conditions)
    search = Search(current, conditions, duration, risk, is_riskier, progress)
    return SizeReport(inputs, search.advice(seeds_of(inputs, duration)))


def _with_assumptions(stated: Inputs) -> Inputs:
    """Advice must hold up to some errors, and may count on notice before a machine goes off."""
    inputs = with_some_errors(stated)
    conditions, notes = inputs.conditions, inputs.notes
    if stated.options["risk"] < LEAST_RISK:
        notes.append(
            f"No number of seeds can show a smaller chance, so the risk is set to {LEAST_RISK:.0%}."
        )
    off = conditions.off
    if off:
        config = stated.file.config
        slowest = 3 * max(conditions.slot_time(config, entry) for entry in config.models)
        notice = NOTICE_STEP * ceil(slowest / NOTICE_STEP)
        off = replace(off, notice=min(notice, (DAY - off.lasts) // 2))
        notes.append(f"The advice assumes SIGTERM {spoken(off.notice)} before each switching off.")
    return replace(inputs, conditions=replace(conditions, off=off))


def compare(
    old: Source,
    new: Source,
    *,
    progress: Progress = lambda done: None,
    **options: Unpack[CompareOptions],
) -> CompareReport:
    """Play two configs on the same seeds and backends, and say whether the new one is worse."""
    old_file, new_file = ConfigFile.of(old), ConfigFile.of(new)
    inputs = playable(_both(old_file, new_file), CompareOptions, options, also=new_file.config)
    before, after = forecasts_of([old_file.config, new_file.config], inputs, progress)
    comparison = Comparison(before, after, inputs.options["margin"])
    return CompareReport(old_file, new_file, inputs, comparison)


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
