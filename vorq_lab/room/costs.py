"""What cost a seat most: the round is replayed with one key of its config changed at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from vorq_lab.advice.what_if import Change, Trial, changes_for, what_if
from vorq_lab.room.board import ranking
from vorq_lab.room.cost_words import advice, failures, no_advice
from vorq_lab.room.round import miniature
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

SMALL_ROOM = 12  # Up to this many providers, every change is played in the whole round.
MOST_REPLAYS = 3  # For one seat of a larger room.
NOISE = 0.04  # Any change moves the jobs settled by about this share, by reshuffling the orders.


@dataclass(frozen=True)
class Score:
    settled: int
    penalties: int
    rank: int

    @classmethod
    def of(cls, provider: str, trace: Trace) -> "Score":
        row = next(row for row in ranking(trace) if row["name"] == provider)
        return cls(row["settled"], row["penalties"], row["rank"])

    def worth(self) -> int:
        return self.settled - self.penalties

    def beats(self, other: "Score") -> bool:
        """Say whether this is better by more than luck, or has fewer penalties at little cost."""
        noise = max(2, NOISE * other.settled)
        safer = self.penalties < other.penalties and self.settled >= other.settled - noise
        return safer or self.worth() - other.worth() > noise


class CleanScore(Score):
    """For a goal that allows no penalty, which no number of settled jobs makes up for."""

    def worth(self) -> int:
        return self.settled - 1000 * self.penalties


def costs(scenario: Scenario, providers: Iterable[str]) -> Iterator[tuple[str, str]]:
    trace = simulate(scenario, "twin")
    for provider in providers:
        if provider in trace.ledger.providers:  # Format 1 did not say who was in a stopped round.
            yield provider, cost_most(trace, provider)


def cost_most(trace: Trace, provider: str, score: type[Score] = Score) -> str:
    scenario, measure = trace.scenario, partial(score.of, provider)
    setup = next(setup for setup in scenario.providers if setup.name == provider)
    got, changes = measure(trace), changes_for(setup)
    small = len(scenario.providers) <= SMALL_ROOM
    for batch in [changes] if small else ([change] for change in _promising(trace, provider)):
        if helpful := _helpful(what_if(scenario, provider, measure, score.worth, batch), got):
            change, would = helpful[0].change, helpful[0].result
            said = advice(setup, change, would.settled, would.penalties, would.rank)
            return said + failures(trace.provider(provider))
    alone = measure(simulate(scenario.replace(providers=[setup]), "twin"))
    crowded_out = alone.settled - got.settled > max(2, 3 * NOISE * got.settled)
    said = no_advice(len(changes), alone.settled if crowded_out else None)
    return said + failures(trace.provider(provider))


def _promising(trace: Trace, provider: str) -> list[Change]:
    """Return the changes that do best against two of the rivals, which is far quicker to play."""
    rivals = [record for record in trace.ledger.providers.values() if record.name != provider]
    rivals.sort(key=lambda record: len(record.jobs))
    modest, greedy = rivals[len(rivals) // 4], rivals[3 * len(rivals) // 4]
    small = miniature(trace.scenario, {provider, modest.name, greedy.name})
    measure = partial(Score.of, provider)
    got, trials = measure(simulate(small, "twin")), what_if(small, provider, measure, Score.worth)
    return [trial.change for trial in _helpful(trials, got)[:MOST_REPLAYS] or trials[:1]]


def _helpful(trials: list[Trial[Score]], got: Score) -> list[Trial[Score]]:
    """Return those that beat `got`. Of the best, mending a key comes before adding another."""
    helpful = [trial for trial in trials if trial.result.beats(got)]
    return sorted(helpful, key=lambda t: (helpful[0].result.beats(t.result), t.change.old is None))
