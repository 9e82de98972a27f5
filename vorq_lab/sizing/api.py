"""Check, forecast, size and compare vorqd.yaml files. The arguments are those of the commands."""

from collections.abc import Collection
from dataclasses import replace
from math import ceil
from typing import Unpack

from vorq_lab.advice.findings import NOTES, WARNINGS
from vorq_lab.errors import InputError, did_you_mean, option
from vorq_lab.inputs import options
from vorq_lab.inputs.conditions import DAY
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.setting import Setting, read_setting
from vorq_lab.sizing.advisor import LEAST_RISK, advise
from vorq_lab.sizing.check_report import CheckReport
from vorq_lab.sizing.compare_report import CompareReport
from vorq_lab.sizing.forecast import Progress, forecasts
from vorq_lab.sizing.forecast_report import ForecastReport
from vorq_lab.sizing.play import HOUR
from vorq_lab.sizing.preparing import Source, duration_of, horizon_of, playable, seeds_of
from vorq_lab.sizing.size_report import SizeReport
from vorq_lab.sizing.switching_off import notice_needed
from vorq_lab.sizing.week_one import week_one

ASSUMED_ERROR_RATE = 0.01


def check(
    config: Source, *, ignore: Collection[str] = (), **setting: Unpack[Setting]
) -> CheckReport:
    """Say what a config requests and may hold, and warn of what vorqd accepts in silence."""
    file, codes = ConfigFile.of(config), (*WARNINGS, *NOTES)
    given = read_setting(file.config, setting)
    stated = [name for name, value in setting.items() if value is not None]
    if "ceiling" in stated and "reputation" not in stated:
        raise InputError(
            f"{option('ceiling')} needs {option('reputation')}, to work out the grant."
        )
    for code in set(ignore) - set(codes):
        raise InputError(
            f"{option('ignore')} takes one of {', '.join(codes)}.{did_you_mean(code, codes)}"
        )
    return CheckReport(file, given, ignore, stated)


def forecast(
    config: Source, *, progress: Progress = lambda done: None, **setting: Unpack[Setting]
) -> ForecastReport:
    """Play a config on many seeds of a normal day, and of five bad ones."""
    file = ConfigFile.of(config)
    given, limits = playable(file, setting), file.config
    conditions = given.conditions
    duration = duration_of(setting, max(HOUR, horizon_of([limits], conditions)))
    seeds = range(1, seeds_of(setting, limits, conditions, duration) + 1)
    (found,) = forecasts([limits], conditions, duration, seeds, progress)
    notice = notice_needed(limits, conditions, seeds) if conditions.off else None
    return ForecastReport(file, given, found, week_one(limits, conditions), notice)


def size(
    config: Source,
    *,
    risk: str | float = "5%",
    progress: Progress = lambda done: None,
    **setting: Unpack[Setting],
) -> SizeReport:
    """Search for the limits that settle most, with at most `risk` of a collapse on a bad day."""
    file = ConfigFile.of(config)
    with options.reading("risk"):
        chance = options.share(risk)
    given, limits = playable(file, setting, ASSUMED_ERROR_RATE), file.config
    conditions = given.conditions
    if chance < LEAST_RISK:
        given.remarks.append(Remark("least-risk", risk=LEAST_RISK))
    if off := conditions.off:
        slowest = 3 * max(backend.mean for backend in conditions.backends.values())
        notice = min(300 * ceil(slowest / 300), (DAY - off.lasts) // 2)
        conditions = given.conditions = replace(conditions, off=replace(off, notice=notice))
        given.remarks.append(Remark("notice-assumed", notice=notice))
    duration = duration_of(setting, horizon_of([limits], conditions))
    seeds = seeds_of(setting, limits, conditions, duration)
    return SizeReport(file, given, advise(limits, conditions, duration, seeds, chance, progress))


def compare(
    old: Source,
    new: Source,
    *,
    margin: str | float = "5%",
    progress: Progress = lambda done: None,
    **setting: Unpack[Setting],
) -> CompareReport:
    """Play two configs on the same seeds and backends, and say whether the new one is worse."""
    files = [ConfigFile.of(old), ConfigFile.of(new)]
    configs = [file.config for file in files]
    with options.reading("margin"):
        allowed = options.share(margin)
    # Whatever is not stated is taken from the old config, so that both meet the same world.
    entries = configs[1].entries | configs[0].entries
    most = max(config.capacity for config in configs)
    both = replace(configs[0], models=tuple(entries.values()), stated_capacity=most)
    given = playable(replace(files[0], config=both), setting)
    conditions = given.conditions
    duration = duration_of(setting, max(HOUR, horizon_of(configs, conditions)))
    seeds = range(1, seeds_of(setting, both, conditions, duration) + 1)
    return CompareReport(
        files, given, forecasts(configs, conditions, duration, seeds, progress), allowed
    )
