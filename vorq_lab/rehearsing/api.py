"""Rehearse a vorqd.yaml with the real daemon, and measure its backends."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Unpack

from vorq_lab.errors import InputError, LabError, option
from vorq_lab.files import Readable
from vorq_lab.inputs import options
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.setting import Given, Setting, read_setting
from vorq_lab.rehearsing import require_vorqd
from vorq_lab.rehearsing.measure_report import MeasureReport
from vorq_lab.rehearsing.report import LiveReport, RehearsalReport
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.sizing import days
from vorq_lab.sizing.forecast import Forecast, Progress, forecasts
from vorq_lab.sizing.play import HOUR, play_seed
from vorq_lab.sizing.preparing import Source, duration_of, horizon_of, playable, seeds_of
from vorq_lab.words import counted

Say = Callable[[str], object]
Ask = Callable[[str], bool]  # Is told what is about to be sent, and answers whether to go ahead.

LONGEST_BY_DEFAULT = 6 * HOUR
LIVE_JOBS, LIVE_DURATION, MEASURE_JOBS, MOST_JOBS = 20, 600, 400, 10_000


def rehearse(
    config: Source,
    *,
    day: str = "normal",
    seed: int = 1,
    progress: Progress = lambda done: None,
    **setting: Unpack[Setting],
) -> RehearsalReport:
    """Play one day with the real vorqd on a virtual clock, beside the lab's own forecast of it."""
    require_vorqd()
    from vorq_lab.rehearsing.virtual import Rehearsal

    file = ConfigFile.of(config)
    given, forecast, scenario = planned_day(file, day, seed, setting)
    closes_at = scenario.incidents[-1].at
    with Rehearsal(scenario, "twin", file) as run:
        run.play_out(closes_at, progress)
    model = simulate(scenario.replace(duration=run.trace.now))
    return RehearsalReport(
        file, given, forecast, day, closes_at, _daemon(), run.trace, model, run.log
    )


def planned_day(
    file: ConfigFile, day: str, seed: int, setting: Setting
) -> tuple[Given, Forecast, Scenario]:
    """Return what was read, the forecast of a kind of day, and one seed of it as a scenario."""
    if day not in days.DAYS:
        raise InputError(f"{option('day')} must be one of {', '.join(days.DAYS)}.")
    with options.reading("seed"):
        seed = options.whole(seed, 0, 2**64 - 1)
    given, config = playable(file, setting), file.config
    conditions = given.conditions
    usual = max(HOUR, horizon_of([config], conditions))
    duration = duration_of(setting, usual if conditions.off else min(usual, LONGEST_BY_DEFAULT), 60)
    seeds = range(1, seeds_of(setting, config, conditions, duration) + 1)
    (forecast,) = forecasts([config], conditions, duration, seeds, kinds=[day])
    strike = play_seed(config, conditions, duration, seed, [day])[day].strike
    if strike and strike.at >= duration:  # A short rehearsal still meets its incident.
        strike = replace(strike, at=duration // 3)
    closes_at = max(duration, strike.at + strike.lasts if strike else 0)
    return given, forecast, days.scenario_for(config, conditions, closes_at, seed, strike)


def rehearse_live(
    config: Source,
    *,
    ask: Ask,
    say: Say = print,
    max_jobs: int | None = None,
    requests: Readable | None = None,
    **setting: Unpack[Setting],
) -> LiveReport:
    """Run the vorqd program against the contracts on anvil, and the config's real backends."""
    require_vorqd()
    from vorq_lab.rehearsing import home_config
    from vorq_lab.rehearsing.live import LiveRehearsal, live_scenario
    from vorq_lab.rehearsing.requests_file import read_requests

    file = ConfigFile.of(config)
    given, jobs = read_setting(file.config, setting), _most_jobs(max_jobs, LIVE_JOBS, 1)
    standing = {"reputation": given.conditions.reputation, "ceiling": given.conditions.ceiling}
    scenario = live_scenario(file.config, jobs, duration_of(setting, LIVE_DURATION, 1), standing)
    models, own = home_config.live_models(file), read_requests(requests)
    attempts = jobs * (1 + max(entry.limits.retries for entry in file.config.models))
    _confirm(
        ask,
        home_config.addresses(models),
        f"{counted(jobs, 'job')}, in {counted(attempts, 'attempt')}",
    )
    told = {"ended": 0, "failures": 0}

    def watch(run: LiveRehearsal) -> None:
        you = run.trace.provider()
        for job, reason in run.failures[told["failures"] :]:
            say(f"{job} of {run.trace.ledger.jobs[job].model}: {reason}")
        if len(you.ended) > told["ended"]:
            say(f"{len(you.ended)} of {jobs} ended: {you.outcomes['settled']} settled.")
        told.update(ended=len(you.ended), failures=len(run.failures))

    with LiveRehearsal(scenario, file, models, own) as run:
        run.follow(watch)
    return LiveReport(file, given, _daemon(), run.trace, run.failures)


def measure(
    config: Source,
    *,
    ask: Ask,
    say: Say = print,
    max_jobs: int | None = None,
    requests: Readable | None = None,
) -> MeasureReport:
    """Send real requests to each backend, ever more at once, until throughput stops growing."""
    require_vorqd()
    from vorq_lab.rehearsing import home_config
    from vorq_lab.rehearsing import measure as measuring
    from vorq_lab.rehearsing.requests_file import read_requests

    file = ConfigFile.of(config)
    models, own = home_config.live_models(file), read_requests(requests)
    sweeps = measuring.sweeps_of(file, models)
    jobs = _most_jobs(max_jobs, MEASURE_JOBS, measuring.fewest_requests(sweeps))
    _confirm(ask, home_config.addresses(models), counted(jobs, "job"))
    measuring.measure(
        *(sweeps, models, own, jobs),
        lambda target, step: say(
            f"{target.model}: {step.mean:,.2f} s a job, with {step.in_flight} in flight."
        ),
    )
    for sweep in sweeps:
        if not sweep.steps:
            raise LabError(f"{sweep.targets[0].server} could not be measured: {sweep.failure}")
    return MeasureReport(file.source, sweeps, own_requests=bool(own))


def _most_jobs(given: int | None, default: int, fewest: int) -> int:
    with options.reading("max_jobs"):
        return options.whole(max(default, fewest) if given is None else given, fewest, MOST_JOBS)


def _confirm(ask: Ask, addresses: list[str], most: str) -> None:
    listed = "".join(f"\n  {address}" for address in addresses)
    notice = (
        f"This sends real requests, with your own keys, to:{listed}\nIt sends at most {most}, and "
        "any status reads and health checks that the config asks for. A vendor may bill for them."
    )
    if not ask(notice):
        raise LabError("Nothing was sent.")


def _daemon() -> str:
    return f"vorqd {version('vorq-provider')}"
