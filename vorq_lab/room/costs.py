"""What cost a seat most: the round is replayed with one key of its config changed at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from vorq_lab.advice.moves import Move, small_moves
from vorq_lab.advice.ranking import LEAST_KEPT, Score, Trial, advise, caveat
from vorq_lab.daemon.config import Config
from vorq_lab.errors import InputError
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import deployment_in
from vorq_lab.room.cost_words import advice, binding_windows, failures, no_advice
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.round import miniature
from vorq_lab.scenario.model import ProviderSetup, Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

SMALL_ROOM = 12  # Up to this many providers, every change is played in the whole round.
MOST_REPLAYS = 3  # For one seat of a larger room.
NOISE = 0.04  # Any change moves the jobs settled by about this share, by reshuffling the orders.


@dataclass(frozen=True)
class Placing:
    settled: int
    penalties: int
    rank: int

    @classmethod
    def of(cls, provider: str, trace: Trace) -> Self:
        row = next(row for row in ranking(trace) if row["name"] == provider)
        return cls(row["settled"], row["penalties"], row["rank"])

    def beats(self, other: Self, *, clean: bool) -> bool:
        """Say whether this settles more than luck explains, or is safer at little cost."""
        noise = max(2, NOISE * other.settled)
        extra_penalties = self.penalties - other.penalties
        if clean and extra_penalties:
            return extra_penalties < 0 and self.settled >= LEAST_KEPT * other.settled
        safer = extra_penalties < 0 and self.settled >= other.settled - noise
        return safer or self.settled - extra_penalties > other.settled + noise


def costs(scenario: Scenario, providers: Iterable[str]) -> Iterator[tuple[str, str]]:
    trace = simulate(scenario, "twin")
    for provider in providers:
        if provider in trace.ledger.providers:  # Format 1 did not say who was in a stopped round.
            yield provider, cost_most(trace, provider)


def cost_most(trace: Trace, provider: str, *, clean: bool = False) -> str:
    """`clean` is for a goal that allows no penalty, however many jobs it would buy."""
    scenario, got = trace.scenario, Placing.of(provider, trace)
    setup = _setup(scenario, provider)
    if len(scenario.providers) <= SMALL_ROOM:
        trials = _trials(trace, provider, clean)
        count = len(trials)
    else:
        sketches = _trials(_against_two_rivals(trace, provider), provider, clean)
        promising = [trial.move for trial in sketches[:MOST_REPLAYS]]
        trials, count = _trials(trace, provider, clean, promising), len(sketches)
    if trials and not trials[0].score.misses_by:
        move, would = trials[0].move, trials[0].score.result
        said = advice(setup, move.edits[0], would.settled, would.penalties, would.rank)
        said += caveat(trials[0].warnings)
    else:
        alone = Placing.of(provider, simulate(scenario.replace(providers=[setup]), "twin"))
        crowded_out = alone.settled - got.settled > max(2, 3 * NOISE * got.settled)
        said = no_advice(count, alone.settled if crowded_out else None)
        said += binding_windows(deployment_in(scenario, setup))
    return said + failures(trace.provider(provider))


def _trials(
    trace: Trace, provider: str, clean: bool, only: Sequence[Move] | None = None
) -> list[Trial[Placing]]:
    scenario, got = trace.scenario, Placing.of(provider, trace)
    setup = _setup(scenario, provider)
    current = deployment_in(scenario, setup)
    only = small_moves(current) if only is None else only

    def play(config: Config) -> Score[Placing]:
        changed = setup.replace(config=config)
        providers = [changed if each is setup else each for each in scenario.providers]
        would = Placing.of(provider, simulate(scenario.replace(providers=providers), "twin"))
        score = would.settled - would.penalties
        return Score(not would.beats(got, clean=clean), score, would.penalties, would)

    return advise(current, play, _fits_the_form, moves=only, noise=1 - LEAST_KEPT if clean else 0)


def _fits_the_form(move: Move) -> bool:
    """Whether it is one key that a seat could hand in, at that value."""
    if len(move.edits) != 1 or move.edits[0].key not in HandIn.model_fields:
        return False
    try:
        HandIn.of(replace(move.config, models=move.config.models[-1:]))
    except InputError:
        return False
    return True


def _against_two_rivals(trace: Trace, provider: str) -> Trace:
    """Return the round with a modest rival and a greedy one, which is far quicker to play."""
    rivals = [record for record in trace.ledger.providers.values() if record.name != provider]
    rivals.sort(key=lambda record: len(record.jobs))
    modest, greedy = rivals[len(rivals) // 4], rivals[3 * len(rivals) // 4]
    return simulate(miniature(trace.scenario, {provider, modest.name, greedy.name}), "twin")


def _setup(scenario: Scenario, provider: str) -> ProviderSetup:
    return next(setup for setup in scenario.providers if setup.name == provider)
