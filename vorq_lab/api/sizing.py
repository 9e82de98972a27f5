"""Check, forecast and size a vorqd.yaml. The arguments are those of the commands."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict, Unpack, get_args

from vorq_lab.api.reports import CheckReport, ForecastReport, SizeReport
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.scenario.size import expected_orders
from vorq_lab.sizing import conditions as given
from vorq_lab.sizing.advisor import advise
from vorq_lab.sizing.conditions import Conditions, PerModel
from vorq_lab.sizing.forecast import Progress, default_duration, forecasts, scenario_for
from vorq_lab.sizing.hazards import Code, hazards
from vorq_lab.sizing.inputs.config_file import ConfigFile

DEFAULT_SEEDS, FEWEST_SEEDS, MOST_SEEDS = 20, 5, 1000
JOBS_A_DAY_KIND = 15_000  # A faster backend gets fewer seeds, each of which says more.
LONGEST_RUN = 7 * 86_400

Source = ConfigFile | Config | str | Path  # A path, or the file's text, or a config.


class Setting(TypedDict, total=False):
    job_time: PerModel
    backend_slots: PerModel
    error_rate: PerModel
    demand: PerModel
    metrics: Sequence[str | Path] | str | Path
    apart: str | None
    reputation: int | None
    ceiling: int | None
    seeds: int | None
    duration: str | None


def check(
    config: Source,
    *,
    reputation: int | None = None,
    ceiling: int | None = None,
    job_time: PerModel = None,
    backend_slots: PerModel = None,
    metrics: Sequence[str | Path] | str | Path = (),
    apart: str | None = None,
    ignore: Collection[str] = (),
) -> CheckReport:
    """Say what a config requests and may hold, and warn of what vorqd accepts in silence."""
    file = ConfigFile.of(config)
    given.check_standing(reputation, ceiling)
    if ceiling is not None and reputation is None:
        raise InputError("--ceiling needs --reputation, to work out the grant.")
    for code in set(ignore) - set(codes := get_args(Code)):
        raise InputError(f"--ignore takes one of {', '.join(codes)}.{did_you_mean(code, codes)}")
    backends, notes = given.read_backends(
        file.config, job_time, backend_slots, None, _pages(metrics), apart
    )
    found = [hazard for hazard in hazards(file, backends) if hazard.code not in ignore]
    return CheckReport(file, found, notes, reputation, ceiling)


def forecast(
    config: Source, *, progress: Progress = lambda done: None, **setting: Unpack[Setting]
) -> ForecastReport:
    """Play a config on many seeds of a normal day and of four bad ones."""
    file = ConfigFile.of(config)
    conditions, duration, seeds, notes = _prepare(file.config, setting)
    (found,) = forecasts([file.config], conditions, duration, seeds, progress)
    return ForecastReport(file, found, notes)


def size(
    config: Source,
    *,
    risk: str | float = "5%",
    progress: Progress = lambda done: None,
    **setting: Unpack[Setting],
) -> SizeReport:
    """Search for the limits that settle most, with at most `risk` of a collapse on a bad day."""
    file = ConfigFile.of(config)
    try:
        chance = given.share(risk)
    except InputError as error:
        raise InputError(f"--risk {error}.") from None
    conditions, duration, seeds, notes = _prepare(file.config, setting)
    return SizeReport(
        file, advise(file.config, conditions, duration, seeds, chance, progress), notes
    )


def _pages(metrics: Sequence[str | Path] | str | Path) -> Sequence[str | Path]:
    return [metrics] if isinstance(metrics, str | Path) else metrics


def _prepare(config: Config, setting: Setting) -> tuple[Conditions, float, range, list[str]]:
    for key in setting.keys() - (known := Setting.__annotations__.keys()):
        raise InputError(f"{key} is not an argument.{did_you_mean(key, known)}")
    backends, notes = given.read_backends(
        config,
        setting.get("job_time"),
        setting.get("backend_slots"),
        setting.get("error_rate"),
        _pages(setting.get("metrics", ())),
        setting.get("apart"),
    )
    conditions = given.read_conditions(
        config,
        backends,
        notes,
        setting.get("reputation"),
        setting.get("ceiling"),
        setting.get("demand"),
    )
    typed = setting.get("duration")
    duration = (
        given.duration("--duration", typed) if typed else default_duration(config, conditions)
    )
    if not 3600 <= duration <= LONGEST_RUN:
        raise InputError("--duration must be between 1h and 7d.")
    if (seeds := setting.get("seeds")) is None:
        jobs = expected_orders(scenario_for(config, conditions, duration, "normal", 0))
        seeds = int(min(DEFAULT_SEEDS, max(FEWEST_SEEDS, JOBS_A_DAY_KIND // max(jobs, 1))))
    if type(seeds) is not int or not 2 <= seeds <= MOST_SEEDS:
        raise InputError(f"--seeds must be a whole number from 2 to {MOST_SEEDS:,}.")
    return conditions, duration, range(1, seeds + 1), notes
