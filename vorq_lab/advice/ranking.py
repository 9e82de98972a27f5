"""The one ranking of configs that have been played, and the search for the best small change."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from vorq_lab.advice.finding import Finding
from vorq_lab.advice.findings import findings, warnings_of, worsened
from vorq_lab.advice.moves import Move, moves, pairs
from vorq_lab.daemon.config import Config
from vorq_lab.inputs.conditions import Conditions

AS_GOOD = 0.98  # Work this close to the most is a tie.
LEAST_KEPT = 0.75  # Of the most work. Doing none would prevent every penalty.

Result = TypeVar("Result")


@dataclass(frozen=True)
class Score(Generic[Result]):
    """What a caller's own way of playing a config came to."""

    misses_by: float  # 0 if it meets the caller's goal.
    work: float
    penalties: float
    result: Result
    loses_jobs: bool = False


@dataclass(frozen=True)
class Trial(Generic[Result]):
    move: Move
    score: Score[Result]
    warnings: int  # Those that the caller does not put up with.

    @property
    def lead(self) -> tuple[float, int]:
        """What decides before any work is counted."""
        return self.score.misses_by, self.warnings


class Rank(NamedTuple):
    """An earlier field decides first, and lower is better."""

    misses_by: float
    warnings: int
    gives_up_work: bool
    has_penalties: bool
    shortfall: float
    penalties: int
    loses_jobs: bool
    edits: int
    reach: float
    less_work: float


def ranked(trials: Sequence[Trial[Result]], as_good: float = AS_GOOD) -> list[Trial[Result]]:
    """Put the best first. Work is measured against the most that a front runner does."""
    front = min((trial.lead for trial in trials), default=None)
    most = max((trial.score.work for trial in trials if trial.lead == front), default=0)

    def rank(trial: Trial[Result]) -> Rank:
        score = trial.score
        return Rank(
            *trial.lead,
            gives_up_work=score.work < LEAST_KEPT * most,
            has_penalties=score.penalties > 0,
            shortfall=max(0, as_good * most - score.work),
            penalties=round(score.penalties),
            loses_jobs=score.loses_jobs,
            edits=len(trial.move.edits),
            reach=sum(edit.reach for edit in trial.move.edits),
            less_work=-score.work,
        )

    return sorted(trials, key=rank)


def tried(
    some: Iterable[Move],
    config: Config,
    conditions: Conditions,
    play: Callable[[Config], Score[Result]],
) -> list[Trial[Result]]:
    """Play each move. Only the warnings that it brings, or makes worse, count against it."""
    before = warnings_of(config, conditions)
    return [
        Trial(move, play(move.config), len(worsened(before, warnings_of(move.config, conditions))))
        for move in some
    ]


def advise(
    config: Config,
    conditions: Conditions,
    play: Callable[[Config], Score[Result]],
    allowed: Callable[[Move], bool],
) -> list[Trial[Result]]:
    """Rank the small changes. Pairs of them are tried too, if none is good enough alone."""
    singles = list(filter(allowed, moves(config, conditions)))
    trials = tried(singles, config, conditions, play)
    front = min((trial.lead for trial in trials), default=(0, 0))
    if any(front):
        both = tried(filter(allowed, pairs(config, singles)), config, conditions, play)
        trials += [trial for trial in both if trial.lead < front]  # More work is no reason for two.
    return ranked(trials)


def warnings_to_show(old: Config, new: Config, conditions: Conditions) -> list[Finding]:
    """Return the warnings of an advised config that its owner has not seen in these words."""
    seen = {finding.problem for finding in warnings_of(old, conditions)}
    return [each for each in findings(new, conditions) if each.warns and each.problem not in seen]
