"""The smallest change that would have prevented a night's penalties, and a longer night's too."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf

from vorq_lab.advice.cures import warnings_of, worsened
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import Edit, edited, edits_between
from vorq_lab.advice.moves import Move, small_moves
from vorq_lab.advice.ranking import LEAST_KEPT, Score, advise
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.explaining.replay import Replay, Totals
from vorq_lab.forecasting.play import play_seed
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import Crash, CurationChange, Disturbance, Scenario, Stop
from vorq_lab.sim.simulation import simulate
from vorq_lab.sim.tally import tallied

# The next incident will be of another length, and a log shows only the least that this one lasted.
OTHER_LENGTHS = (2.5, 2, 0.5)
OTHER_SEEDS = 2  # So that a change does not win by the luck of one run.
FINALISTS = 8  # The best changes, which are also tried with the trouble at its worst moment.


@dataclass(frozen=True)
class Remedy:
    scenario: Scenario
    played: Totals
    changes: tuple[Edit, ...] = ()
    graceful: bool = False  # Whether each crash became a SIGTERM with time to finish.
    lasting: bool = True  # Whether it also holds for other seeds, moments and lengths of trouble.
    warnings: tuple[Diagnostic, ...] = ()  # Those that the changed config brings.


def find_remedy(replay: Replay, *, downtime: bool) -> Remedy | None:
    """Return None if nothing that was tried takes a penalty away."""
    best = Remedy(replay.scenario, replay.played)
    if downtime:
        incidents = [
            Stop(at=each.at, lasts=each.lasts) if isinstance(each, Crash) else each
            for each in replay.scenario.incidents
        ]
        stopped = replay.scenario.replace(incidents=incidents)
        best = Remedy(stopped, Totals.of(simulate(stopped, "twin")), graceful=True)
    if best.played.late_failures:
        best = _with_edits(best, LEAST_KEPT * replay.played.settled)
    return best if best.played.late_failures < replay.played.late_failures else None


def troubles_of(night: Scenario) -> list[Disturbance]:
    return [each for each in night.incidents if isinstance(each, Disturbance)]


def _with_edits(so_far: Remedy, least_settled: float) -> Remedy:
    night = so_far.scenario
    current, others = Deployment.of(night.providers[0], night), list(_other_nights(night))

    def play(config: Config) -> Score[None]:
        settled, penalties = _count(night, config)
        misses_by: float = penalties
        if settled < least_settled:
            misses_by = inf
        elif not penalties:  # To fail on other nights alone is a miss of less than one penalty.
            misses_by = sum(_count(other, config)[1] > 0 for other in others) / (len(others) + 1)
        return Score(misses_by, settled, penalties, None)

    def adds_no_load(move: Move) -> bool:
        """The log shows what the backend did at the night's load, and nothing of a higher one."""
        models = current.with_config(move.config).models.items()
        return all(model.running <= current.models[name].running for name, model in models)

    # Each round adds one change to the best so far, such as a timeout for one more model.
    best, trials, misses_by = current, [], float(so_far.played.late_failures)
    for _ in range(len(current.models) + 1):
        ranked = advise(best, play, adds_no_load, moves=small_moves(best))
        if not ranked or ranked[0].score.misses_by >= misses_by:
            break
        trials, misses_by = ranked, ranked[0].score.misses_by
        best = current.with_config(ranked[0].move.config)
        if not misses_by:
            break
    if not trials:
        return so_far
    finalists = (trial for trial in trials[:FINALISTS] if not trial.score.misses_by)
    lasting = next((t for t in finalists if not _costs_at_worst_moment(night, t.move.config)), None)
    config = _without_idle_edits(current.config, (lasting or trials[0]).move.config, play)
    scenario = night.with_config(config)
    return replace(
        so_far,
        scenario=scenario,
        played=Totals.of(simulate(scenario, "twin")),
        changes=edits_between(current.config, config),
        lasting=bool(lasting) and not _costs_at_worst_moment(night, config),
        warnings=tuple(worsened(warnings_of(current), warnings_of(current.with_config(config)))),
    )


def _without_idle_edits(old: Config, new: Config, play: Callable[[Config], Score[None]]) -> Config:
    """A later round's change may have made an earlier one needless."""
    misses_by = play(new).misses_by
    for edit in edits_between(old, new):
        rest = [each for each in edits_between(old, new) if each != edit]
        smaller = edited(old, rest) if rest else None
        if smaller and play(smaller).misses_by <= misses_by:
            new = smaller
    return new


def _other_nights(night: Scenario) -> Iterator[Scenario]:
    """Each runs on until its last job has ended, so that no penalty falls after its close."""
    tail = max(sla for entry in night.providers[0].config.models for sla in entry.sla_seconds)
    troubles = troubles_of(night)
    for times in (*OTHER_LENGTHS, 1) if troubles else (1,):
        incidents = [
            each.replace(lasts=times * each.lasts) if isinstance(each, Disturbance) else each
            for each in night.incidents
        ]
        ends = max([night.duration, *(each.at + times * each.lasts for each in troubles)])
        closing = CurationChange(at=ends, listed=False)
        other = night.replace(incidents=[*incidents, closing], duration=ends + tail + 120)
        yield other
    for n in range(1, OTHER_SEEDS + 1):
        yield other.model_copy(update={"seed": night.seed + n})


def _costs_at_worst_moment(night: Scenario, config: Config) -> bool:
    """Strike a busy day with the night's trouble where it hurts most, as a forecast does."""
    troubles = troubles_of(night)
    if not troubles:
        return False
    worst = max(troubles, key=lambda trouble: trouble.lasts)
    setup = night.providers[0]
    # A model with no job in the log has no backend of its own, and gets next to no orders.
    idle = dict.fromkeys(config.entries.keys() - setup.backends.keys(), 1e-6)
    deployment = Deployment.of(setup.replace(config=config), night)
    deployment = deployment.under(incident_lasts=(worst.lasts, worst.lasts), demand=idle)
    seeds = range(night.seed, night.seed + OTHER_SEEDS + 1)
    played = (play_seed(deployment, HOUR, seed, [worst.kind]) for seed in seeds)
    return any(days[worst.kind].penalties > days["normal"].penalties for days in played)


def _count(scenario: Scenario, config: Config) -> tuple[int, int]:
    """Return the jobs settled, and the penalties."""
    tally = tallied(scenario.with_config(config))
    return sum(map(len, tally.settled.values())), tally.late_failures.total()
