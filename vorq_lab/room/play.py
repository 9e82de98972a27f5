"""A round on the chain, at the pace of an audience."""

from collections.abc import Iterator
from time import monotonic, sleep

from vorq_lab.files import Json
from vorq_lab.room.board import ranking, round_view
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.stage.picture import frame
from vorq_lab.trace.trace import Trace

STEPS = 400  # The board is brought up to date this often in a round.
STEPS_IN_VIEW = 40  # How long the stage stays with one provider.


def play(number: int, scenario: Scenario, pace: float) -> Iterator[Json]:
    """Yield the round's view at each step. It takes `pace` seconds, if the machine keeps up."""
    with Simulation(scenario, "chain") as simulation:
        began, trace, watched = monotonic(), simulation.trace, ""
        for step in range(1, STEPS + 1):
            simulation.run_until(scenario.duration * step / STEPS)
            if step % STEPS_IN_VIEW == 1:
                watched = _worth_watching(trace, step // STEPS_IN_VIEW)
            view = round_view(number, trace) | {"stage": frame(trace, watched)}
            due = began + pace * step / STEPS
            while (left := due - monotonic()) > 1:
                yield view  # A worker learns here that the server has gone.
                sleep(1)
            sleep(max(0, left))
            yield view | {"ended": step == STEPS}


def _worth_watching(trace: Trace, turn: int) -> str:
    """Take turns between one of the leaders and one of those who fail most."""
    rows = ranking(trace)
    if turn % 2:
        rows.sort(key=lambda row: (-row["penalties"], -row["free_fails"], -row["rank"]))
    return str(rows[turn // 2 % min(3, len(rows))]["name"])
