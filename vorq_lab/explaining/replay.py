"""A scenario that plays the night again.

The log gives the orders, the job times and the moments of trouble. It does not give everything:
how slow a slowdown was, say, or when a hang ended. Guesses at those are played, from the longest
hang to the shortest. The first that ends as the night did is kept, or else the nearest one.
"""

from dataclasses import dataclass
from typing import NamedTuple

from vorq_lab.explaining.excerpt import LogExcerpt
from vorq_lab.explaining.rebuilding import Rebuilding
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

_SEEDS = range(1, 7)
# The log shows a hang's last victim, and the first attempt that went well. It ended somewhere
# between. These are the shares of that gap that it is taken to fill, the worst case first.
_HANG_FILLS = (1.0, 0.9, 0.5, 0.0)


class Totals(NamedTuple):
    settled: int
    free_failures: int
    late_failures: int
    lowest_reputation: int

    @classmethod
    def of(cls, trace: Trace) -> "Totals":
        you = trace.provider()
        ended = you.outcomes
        return cls(
            ended["settled"], ended["failed_free"], len(you.penalties), you.lowest_reputation
        )

    def distance_to(self, other: "Totals") -> float:
        """A penalty counts as the eight settles that it undoes. A free fail hardly matters."""
        return (
            abs(self.settled - other.settled)
            + 0.3 * abs(self.free_failures - other.free_failures)
            + 8 * abs(self.late_failures - other.late_failures)
            + 0.05 * abs(self.lowest_reputation - other.lowest_reputation)
        )


@dataclass(frozen=True)
class Replay:
    scenario: Scenario
    start: float  # On the log's clock.
    whole: bool  # Whether it plays all of the log.
    logged: Totals  # In the same part of the log.
    played: Totals
    guessed: tuple[str, ...] = ()  # The models that settled nothing, and so have no job time.

    @property
    def faithful(self) -> bool:
        """Whether it came near enough to the night for a change to be judged by it."""
        logged, played = self.logged, self.played
        return (
            bool(played.late_failures) == bool(logged.late_failures)
            and abs(played.late_failures - logged.late_failures) <= 1 + logged.late_failures / 3
            and abs(played.settled - logged.settled) <= 5 + logged.settled / 4
        )


def reputations_in(scenario: Scenario) -> list[tuple[float, int]]:
    """Return each change of the provider's reputation, with its time."""
    return [(each.at, each.reputation) for each in simulate(scenario, "twin").provider().standings]


def closest_replay(rebuilding: Rebuilding) -> Replay:
    excerpt = rebuilding.excerpt
    logged = _logged_in(excerpt)

    def play(scenario: Scenario) -> Replay:
        played = Totals.of(simulate(scenario, "twin"))
        return Replay(scenario, excerpt.start, excerpt.whole, logged, played, rebuilding.guessed)

    def distance(replay: Replay) -> float:
        return replay.played.distance_to(logged)

    replays = []
    for hang_fills in _HANG_FILLS if rebuilding.has_silence else _HANG_FILLS[:1]:
        best = min(map(play, rebuilding.guesses(hang_fills)), key=distance)
        reseeded = (play(best.scenario.replace(seed=seed)) for seed in _SEEDS)
        best = min(reseeded, key=distance)
        hang_is_too_long = best.played.settled < 0.95 * logged.settled
        if best.faithful and not hang_is_too_long:
            return best
        replays.append(best)
    return min(replays, key=distance)


def _logged_in(excerpt: LogExcerpt) -> Totals:
    cost, start, end = excerpt.cost, excerpt.start, excerpt.end
    if excerpt.whole:
        return Totals(cost.settled, len(cost.free), len(cost.late), cost.lowest)
    claimed = set(excerpt.jobs)
    ended = {job for job in claimed if job.end and job.end.at <= end}
    reputations = (reputation for at, reputation in cost.course if start <= at <= end)
    return Totals(
        sum(job.settled for job in ended),
        sum(job in ended for job in cost.free),
        sum(penalty.job in claimed and penalty.at <= end for penalty in cost.late),
        min([cost.reputation_at(start), *reputations]),
    )
