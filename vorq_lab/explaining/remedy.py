"""The smallest change that would have prevented a night's penalties: one key, or else two."""

from dataclasses import dataclass

from vorq_lab.advice.what_if import TIMEOUT_IN_GRACE, Change, changes_for, what_if, with_change
from vorq_lab.explaining.replay import Outcome, Replay
from vorq_lab.scenario.model import Crash, Scenario, Stop
from vorq_lab.sim.simulation import simulate

_MOST_KEYS = 2
_FINALISTS = 4
_OTHER_SEEDS = 3  # So that a change does not win by the luck of one run.
_LEAST_KEPT = 0.75  # Of the settled jobs. Doing no work would prevent every penalty.


@dataclass(frozen=True)
class Remedy:
    scenario: Scenario
    played: Outcome
    changes: tuple[Change, ...] = ()
    graceful: bool = False  # Whether each crash became a SIGTERM with time to finish.


def find_remedy(replay: Replay, *, downtime: bool) -> Remedy | None:
    """Return None if nothing that was tried takes a penalty away."""
    best = Remedy(replay.scenario, replay.played)
    if downtime:
        incidents = [
            Stop(at=each.at, lasts=each.lasts) if isinstance(each, Crash) else each
            for each in replay.scenario.incidents
        ]
        stopped = replay.scenario.replace(incidents=incidents)
        best = Remedy(stopped, Outcome.of(simulate(stopped, "twin")), graceful=True)
    floor = _LEAST_KEPT * replay.played.settled
    for _ in range(_MOST_KEYS):
        if not best.played.late_failures or not (better := _one_more(best, floor)):
            break
        best = better
    return best if best.played.late_failures < replay.played.late_failures else None


def _one_more(so_far: Remedy, floor: float) -> Remedy | None:
    scenario, name = so_far.scenario, so_far.scenario.providers[0].name
    taken = {(change.key, change.model) for change in so_far.changes}
    changes = [each for each in _worth_trying(scenario) if (each.key, each.model) not in taken]
    finalists = [
        Remedy(
            with_change(scenario, name, trial.change),
            trial.result,
            (*so_far.changes, trial.change),
            so_far.graceful,
        )
        for trial in what_if(scenario, name, Outcome.of, _score, changes)
        if trial.result.settled >= floor
        and trial.result.late_failures < so_far.played.late_failures
    ]
    return max(finalists[:_FINALISTS], key=_score_on_more_seeds, default=None)


def _worth_trying(scenario: Scenario) -> list[Change]:
    setup = scenario.providers[0]
    changes = changes_for(setup)
    for model in setup.backends:
        entry = setup.config.entries[model]
        limits = entry.limits
        changes.append(Change("timeout_s", limits.timeout_s, TIMEOUT_IN_GRACE, model))
        changes += [Change("retries", limits.retries, n, model) for n in (2, 5, 6, 8)]
        if limits.concurrency and limits.concurrency > 1:
            changes.append(
                Change("concurrency", limits.concurrency, limits.concurrency // 2, model)
            )
    # The log shows what the backend did at the night's load, and nothing about a higher one.
    return [
        each
        for each in dict.fromkeys(changes)
        if each.new != each.old
        and not (each.key in ("concurrency", "capacity") and (each.new or 0) > (each.old or 2**32))
    ]


def _score(outcome: Outcome) -> float:
    return outcome.settled - outcome.free_failures / 100 - 1000 * outcome.late_failures


def _score_on_more_seeds(remedy: Remedy) -> float:
    scenario = remedy.scenario
    others = (scenario.replace(seed=scenario.seed + n + 1) for n in range(_OTHER_SEEDS))
    return _score(remedy.played) + sum(_score(Outcome.of(simulate(s, "twin"))) for s in others)
