"""Check, forecast, size and compare vorqd.yaml files. The arguments are those of the commands."""

from dataclasses import replace
from math import ceil
from typing import Unpack

from vorq_lab.advice.diagnostic import CODES
from vorq_lab.durations import DAY, spoken
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast, Progress
from vorq_lab.forecasting.preparing import (
    forecasts_of,
    playable,
    seeds_of,
    with_some_errors,
)
from vorq_lab.inputs import values
from vorq_lab.inputs.conditions import ALL_DAYS
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import CheckOptions, CompareOptions, ForecastOptions, SizeOptions
from vorq_lab.inputs.reading import Inputs, read_inputs
from vorq_lab.sizing.check_report import CheckReport
from vorq_lab.sizing.checkup import Checkup
from vorq_lab.sizing.compare_report import CompareReport
from vorq_lab.sizing.comparison import AgainstCurrent, Comparison
from vorq_lab.sizing.drift import Drift
from vorq_lab.sizing.forecast_report import ForecastReport
from vorq_lab.sizing.proving import LEAST_RISK, Prover
from vorq_lab.sizing.search import Advice, Search
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.sizing.week_one import notice_needed, week_one

NOTICE_STEP = 5 * 60


def check(config: Source, **options: Unpack[CheckOptions]) -> CheckReport:
    """Say what a config requests and may hold, and warn of what vorqd accepts in silence."""
    inputs = read_inputs(ConfigFile.of(config), CheckOptions, options)
    with values.reading("ignore"):
        inputs.options["ignore"] = set(map(values.one_of(CODES), inputs.options.get("ignore", ())))
    return CheckReport(inputs, Checkup(inputs))


def forecast(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[ForecastOptions]
) -> ForecastReport:
    """Play a config on many seeds of a normal day, and of six bad ones."""
    inputs = playable(ConfigFile.of(config), ForecastOptions, options)
    (found,) = forecasts_of([inputs.file.config], inputs, progress, ALL_DAYS)
    deployment, seeds = found.deployment, range(1, len(found.played) + 1)
    notice = notice_needed(deployment, seeds) if inputs.conditions.off else None
    return ForecastReport(inputs, found, week_one(deployment), notice, _drift(inputs, found))


def _drift(inputs: Inputs, found: Forecast) -> Drift | None:
    log, expected = inputs.log, inputs.expected
    if not (log and expected):
        return None
    if expected.conditions != inputs.conditions:
        (found,) = forecasts_of([inputs.file.config], expected, kinds=())
    return Drift(log, expected.conditions, found.rate)


def size(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[SizeOptions]
) -> SizeReport:
    """Search for the limits that settle most, with at most `risk` of a collapse on a bad day."""
    return SizeReport(*searched(playable(ConfigFile.of(config), SizeOptions, options), progress))


def searched(stated: Inputs, progress: Progress) -> tuple[Inputs, Advice, Prover]:
    inputs = _with_assumptions(stated)
    duration = inputs.options.get("duration")
    seeds = seeds_of(inputs, duration or days.whole_day(inputs.deployment))

    prover = Prover(inputs.options["risk"], duration, seeds, stated.conditions, progress)
    slots_are_stated = not inputs.options.keys().isdisjoint({"backend", "backend_slots"})
    riskier_days = AgainstCurrent(stated).riskier_days
    search = Search(inputs.deployment, prover, riskier_days, may_overload=slots_are_stated)
    return inputs, search.advice(), prover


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
        slowest = 3 * max(model.slot_time for model in stated.deployment.models.values())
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
