"""The one ranking of configs that have been played. What was played outranks what a rule says."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from vorq_lab.advice.cures import warnings_of, worsened
from vorq_lab.advice.diagnostic import Diagnostic
from vorq_lab.advice.edits import WORTH_AN_EDIT
from vorq_lab.advice.moves import Move, pairs, small_moves
from vorq_lab.daemon.config import Config
from vorq_lab.inputs.deployment import Deployment

NOISE = 0.035  # Work this close to the most is a tie.
LEAST_KEPT = 0.75  # Of the work, for a goal about penalties. Doing none would prevent them all.

Played = TypeVar("Played")


@dataclass(frozen=True)
class Score(Generic[Played]):
    """What a caller's own way of playing a config came to."""

    misses_by: float  # 0 if it meets the caller's goal.
    work: float
    penalties: float
    result: Played


@dataclass(frozen=True)
class Trial(Generic[Played]):
    move: Move
    score: Score[Played]
    warnings: Sequence[Diagnostic]  # Those that the caller holds against it.


def caveat(warnings: Iterable[Diagnostic]) -> str:
    """Return what follows a piece of advice that brings warnings."""
    return "".join(f" But mind this: {each.problem} {each.cost}" for each in warnings)


class Rank(NamedTuple):
    """An earlier field decides first, and lower is better."""

    misses_by: float
    shortfall: float  # Of its work, past what noise explains.
    penalties: int
    warnings: int
    edits: tuple[float, float]  # How many, less those paid for. Then how far they move their keys.


def ranked(trials: Sequence[Trial[Played]], noise: float = NOISE) -> list[Trial[Played]]:
    """Put the best first."""
    nearest = min((trial.score.misses_by for trial in trials), default=0)
    most = max((each.score.work for each in trials if each.score.misses_by == nearest), default=0)

    def rank(trial: Trial[Played]) -> Rank:
        score, edits = trial.score, trial.move.edits
        given_up = 1 - score.work / most if most > 0 else 0
        return Rank(
            score.misses_by,
            max(0, (1 - noise) * most - score.work),
            round(score.penalties),
            len(trial.warnings),
            (len(edits) + given_up / WORTH_AN_EDIT, sum(edit.reach for edit in edits)),
        )

    return sorted(trials, key=rank)


def advise(
    current: Deployment,
    play: Callable[[Config], Score[Played]],
    allowed: Callable[[Move], bool] = lambda move: True,
    *,
    moves: Iterable[Move] | None = None,
    noise: float = NOISE,
) -> list[Trial[Played]]:
    """Play some moves, and rank them. Only a warning that a move brings counts against it.

    Unless `moves` are given, they are the small ones, and pairs of them if none meets the goal.
    """
    before = warnings_of(current)

    def trial(move: Move) -> Trial[Played]:
        brought = worsened(before, warnings_of(current.with_config(move.config)))
        return Trial(move, play(move.config), brought)

    singles = list(filter(allowed, small_moves(current) if moves is None else moves))
    trials = list(map(trial, singles))
    nearest = min((each.score.misses_by for each in trials), default=0)
    if nearest and moves is None:
        both = map(trial, filter(allowed, pairs(current.config, singles)))
        trials += [each for each in both if each.score.misses_by < nearest]
    return ranked(trials, noise)
