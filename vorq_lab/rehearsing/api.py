"""Rehearse a vorqd.yaml with the real daemon, and measure its backends."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Unpack

from vorq_lab.daemon.releases import RELEASES
from vorq_lab.durations import HOUR
from vorq_lab.errors import InputError, LabError, option
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Progress
from vorq_lab.forecasting.play import play_seed
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs import values
from vorq_lab.inputs.config_file import ConfigFile, Source
from vorq_lab.inputs.options import MOST_JOBS, LiveOptions, MeasureOptions, Options, RehearseOptions
from vorq_lab.inputs.project import read_options
from vorq_lab.inputs.reading import Inputs, read_inputs
from vorq_lab.rehearsing import require_vorqd
from vorq_lab.rehearsing.measure_report import MeasureReport
from vorq_lab.rehearsing.report import LiveReport, RehearsalReport, totals
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.words import counted

Say = Callable[[str], object]
Ask = Callable[[str], bool]  # Is told what is about to be sent, and answers whether to go ahead.

LONGEST_BY_DEFAULT = 6 * HOUR
OTHER_SEEDS = 5
LIVE_JOBS, LIVE_DURATION, MEASURE_JOBS = 20, 600, 400


def rehearse(
    config: Source, *, progress: Progress = lambda done: None, **options: Unpack[RehearseOptions]
) -> RehearsalReport:
    """Play one day with the real vorqd on a virtual clock, beside the lab's model of that day."""
    require_vorqd()
    from vorq_lab.rehearsing.virtual import Rehearsal

    file = ConfigFile.of(config)
    inputs = playable(file, RehearseOptions, options)
    release = _installed_release(options.get("release"))
    if release in RELEASES:
        inputs.conditions = replace(inputs.conditions, release=release)
    scenario = planned_day(inputs)
    closes_at = scenario.incidents[-1].at
    with Rehearsal(scenario, "twin", file) as run:
        run.play_out(closes_at, progress)
    same_day = scenario.replace(duration=run.trace.now)
    others = [
        totals(simulate(scenario.replace(seed=(scenario.seed + n) % 2**64)))
        for n in range(1, inputs.options.get("seeds", OTHER_SEEDS) + 1)
    ]
    return RehearsalReport(file, inputs, release, run.trace, simulate(same_day), others, run.log)


def planned_day(inputs: Inputs) -> Scenario:
    """Return one seed of a forecast's kind of day."""
    deployment, conditions = inputs.deployment, inputs.conditions
    day, seed = inputs.options["day"], inputs.options["seed"]
    usual = days.whole_day(deployment)
    if not (conditions.off or conditions.burst):
        usual = min(usual, LONGEST_BY_DEFAULT)
    duration = inputs.options.get("duration", usual)
    strike = play_seed(deployment, duration, seed, [day])[day].bad_day
    if strike and strike.at >= duration:  # A short rehearsal still meets its incident.
        strike = replace(strike, at=duration // 3)
    closes_at = max(duration, strike.at + strike.lasts if strike else 0)
    return days.scenario_for(deployment, closes_at, seed, strike)


def rehearse_live(
    config: Source, *, ask: Ask, say: Say = print, **options: Unpack[LiveOptions]
) -> LiveReport:
    """Run the vorqd program against the contracts on anvil, and the config's real backends."""
    require_vorqd()
    from vorq_lab.rehearsing import home_config
    from vorq_lab.rehearsing.live import LiveRehearsal, live_scenario
    from vorq_lab.rehearsing.requests_file import read_requests

    file = ConfigFile.of(config)
    inputs = read_inputs(file, LiveOptions, options)
    jobs = inputs.options.get("max_jobs", LIVE_JOBS)
    duration = inputs.options.get("duration", LIVE_DURATION)
    standing = {"reputation": inputs.conditions.reputation, "ceiling": inputs.conditions.ceiling}
    scenario = live_scenario(file.config, jobs, duration, standing, **inputs.conditions.relay)
    models, own = home_config.live_models(file), read_requests(inputs.options.get("requests"))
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
    return LiveReport(file, inputs, _installed_release(), run)


def measure(
    config: Source, *, ask: Ask, say: Say = print, **options: Unpack[MeasureOptions]
) -> MeasureReport:
    """Send real requests to each backend, ever more at once, until throughput stops growing."""
    require_vorqd()
    from vorq_lab.rehearsing import home_config
    from vorq_lab.rehearsing import measure as measuring
    from vorq_lab.rehearsing.requests_file import read_requests

    file = ConfigFile.of(config)
    asked = read_options(MeasureOptions, options)
    models, own = home_config.live_models(file), read_requests(asked.get("requests"))
    plan = measuring.plan_for(file, models)
    jobs = _most_jobs(asked, plan.fewest_requests)
    _confirm(ask, home_config.addresses(models), counted(jobs, "job"))
    measuring.measure(plan, own, jobs, say)
    return MeasureReport(file.source, plan.sweeps, own, plan.mix_size(len(own), jobs))


def _most_jobs(asked: Options, fewest: int) -> int:
    with values.reading("max_jobs"):
        return values.whole(fewest, MOST_JOBS)(asked.get("max_jobs", max(MEASURE_JOBS, fewest)))


def _confirm(ask: Ask, addresses: list[str], most: str) -> None:
    listed = "".join(f"\n  {address}" for address in addresses)
    notice = (
        f"This sends real requests, with your own keys, to:{listed}\nIt sends at most {most}, and "
        "any status reads and health checks that the config asks for. A vendor may bill for them."
    )
    if not ask(notice):
        raise LabError("Nothing was sent.")


def _installed_release(asked: str | None = None) -> str:
    installed = version("vorq-provider")
    if asked not in (None, installed):
        raise InputError(
            f"{option('release')} is {asked}, but a rehearsal plays the vorqd that is installed, "
            f"which is {installed}."
        )
    return installed
