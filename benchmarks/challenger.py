"""A general optimiser tries to beat `size`, and `check`'s cures are played on other seeds.

python -m benchmarks.challenger [--first SEED] [--providers N] [--trials N] [--cores N]
"""

from argparse import ArgumentParser
from dataclasses import dataclass, replace
from typing import NamedTuple

import optuna
from joblib import Parallel, delayed

from harness.providers import random_provider
from vorq_lab import Config, check
from vorq_lab.advice.edits import Edit, accepted, edited
from vorq_lab.clock import collector_paused
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.config import Limits, ModelEntry, window_seconds
from vorq_lab.durations import DAY, HOUR, exact
from vorq_lab.forecasting import days
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.forecasting.preparing import playable
from vorq_lab.forecasting.tally_world import TallyWorld
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.inputs.options import SizeOptions
from vorq_lab.sizing.api import searched
from vorq_lab.sizing.comparison import Comparison
from vorq_lab.sizing.proving import Prover

RISK, TRIALS, GOOD_ENOUGH = 0.05, 80, 0.95
FRESH_SEEDS = range(5001, 5011)


class Week(NamedTuple):
    per_hour: float
    penalties: int

    def __str__(self) -> str:
        return f"{self.per_hour:,.1f}" + (f" ({self.penalties} late)" if self.penalties else "")


@dataclass(frozen=True)
class Match:
    seed: int
    lab: Week  # Of the advice, or of its bolder row.
    challenger: Week  # Of the optimiser's best. One that could not win may miss the target.
    rival: Config | None
    cures_add_risk: bool

    @property
    def share(self) -> float:
        return self.lab.per_hour / self.challenger.per_hour if self.challenger.per_hour else 1


def suggested(trial: optuna.Trial, current: Deployment) -> Config | None:
    """Draw every key. A window may be lowered, lengthened or added, and never raised."""
    ceiling = current.conditions.ceiling
    config = Config(
        tuple(_entry(trial, entry, ceiling) for entry in current.config.models),
        trial.suggest_int("capacity", 1, ceiling, log=True),
        trial.suggest_int("poll_interval_s", 1, 15, log=True),
        trial.suggest_int("safety_margin_s", 10, 120),
    )
    return accepted(config)


def _entry(trial: optuna.Trial, entry: ModelEntry, ceiling: int) -> ModelEntry:
    def whole(key: str, least: int, most: int) -> int:
        return trial.suggest_int(f"{entry.model} {key}", least, most, log=least > 0)

    sla, windows = entry.shortest_sla, {}
    for window, count in entry.limits.rate_limit.items():
        length = (window_seconds(window) or 0) + 60 * whole(f"{window} is longer", 0, 1)
        windows[exact(length)] = min(count, whole(window, 1 + count // 4, 2 * count))
    added = trial.suggest_categorical(f"{entry.model} window", ["", "2s", "1m", "1h", exact(sla)])
    if added:
        windows.setdefault(added, whole(f"new {added}", 4, 20_000))
    backoff = whole("retry_backoff_s", 1, 300)
    limits = Limits(
        concurrency=whole("concurrency", 1, min(ceiling, 64)),
        rate_limit=windows,
        retries=whole("attempts", 1, 16) - 1,
        retry_backoff_s=backoff,
        retry_backoff_max_s=backoff * whole("longest backoff", 1, 64),
        timeout_s=whole("timeout_s", 20, sla),
        trip_after=whole("trip_after", 0, 5),
        trip_cooldown_s=whole("trip_cooldown_s", 10, 3600),
    )
    api: Api = entry.api
    if api.polled:
        api = replace(api, interval_s=None, max_polls=sla // whole("read every", 1, 120))
    if api.kind == "polled":
        api = replace(api, poll_timeout_s=limits.timeout_s)
    return replace(entry, limits=limits, api=api)


def challenge(
    current: Deployment, seed: int, trials: int, to_beat: float
) -> tuple[Config | None, Week]:
    """Return the optimiser's best, and its week. Only one that could win is played on bad days."""
    judge = Prover(RISK, None, range(1, 21), current.conditions, lambda done: None)
    found: list[tuple[float, Deployment]] = []

    def objective(trial: optuna.Trial) -> float:
        config = suggested(trial, current)
        if not config:
            return 0
        rival = current.with_config(config)
        (run,) = judge.trial_runs([rival])
        best_so_far = found[-1][0] if found else 0
        if run.penalties:
            return run.per_hour / 2
        if run.per_hour <= 1.01 * best_so_far:
            return min(run.per_hour, best_so_far)
        if run.per_hour > to_beat and not judge.looks_safe(rival):
            return run.per_hour / 2
        found.append((run.per_hour, rival))
        return run.per_hour

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=trials)
    for _, rival in reversed(found):
        week = a_week(rival)
        if week.per_hour <= to_beat or judge.proof(rival):
            return rival.config, week
    return None, Week(0, 0)


def a_week(deployment: Deployment) -> Week:
    """Count a veteran's week. A burst gets two after a first, since its mornings can alternate."""
    veteran = deployment.veteran.on_burst
    begins, lasts = (7 * DAY, 14 * DAY) if veteran.conditions.bursts else (2 * HOUR, 7 * DAY)
    with collector_paused():
        world = TallyWorld(veteran, FRESH_SEEDS[0], begins + lasts)
        world.run_until(begins + lasts)
    settled = sum(at >= begins for times in world.tally.settled.values() for at in times)
    return Week(settled * HOUR / lasts, world.tally.late_failures.total())


def cures_add_risk(text: str, options: dict, current: Deployment) -> bool:
    found = check(text, **options).to_json()["findings"]
    cured = edited(current.config, [Edit(**edit) for each in found for edit in each["edits"]])
    if cured == current.config:
        return False
    pair = current, current.with_config(cured)
    duration = max(map(days.whole_day, pair))
    comparison = Comparison(
        *(Forecast(each, duration).with_seeds(FRESH_SEEDS, in_full=0) for each in pair), 0
    )
    return any(each.worse for each in comparison.of_risk if each.figure == "collapse")


def match(seed: int, trials: int = TRIALS) -> Match:
    text, options = random_provider(seed)
    stated = playable(ConfigFile.of(text), SizeOptions, options)
    inputs, advice, _ = searched(stated, lambda done: None)
    current, chosen = inputs.deployment, advice.chosen(bolder=True)
    lab = a_week(current.with_config(chosen)) if chosen else Week(0, 0)
    rival, theirs = challenge(current, seed, trials, 1.02 * lab.per_hour)
    return Match(seed, lab, theirs, rival, cures_add_risk(text, options, current))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for flag, default in (("first", 1000), ("providers", 60), ("trials", TRIALS), ("cores", -1)):
        parser.add_argument(f"--{flag}", type=int, default=default)
    asked = parser.parse_args()
    seeds = range(asked.first, asked.first + asked.providers)
    matches = []
    parallel = Parallel(n_jobs=asked.cores, return_as="generator")
    for each in parallel(delayed(match)(seed, asked.trials) for seed in seeds):
        matches.append(each)
        said = f"{each.seed}: the lab {each.lab}, the challenger {each.challenger}"
        if each.share < GOOD_ENOUGH:
            said += f", with {each.rival.to_mapping()}"
        print(said + (". Its cures add risk." if each.cures_add_risk else "."), flush=True)
    held = sum(each.share >= GOOD_ENOUGH for each in matches)
    least = min(each.share for each in matches)
    print(f"The lab did {GOOD_ENOUGH:.0%} or more for {held} of {len(matches)} providers.")
    print(f"Its least share was {least:.1%}.")
    print(f"Its cures added risk for {sum(each.cures_add_risk for each in matches)}.")
    raise SystemExit(held < len(matches) or any(each.cures_add_risk for each in matches))


if __name__ == "__main__":
    main()
