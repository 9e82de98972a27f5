"""A scenario in play. It is stepped with `run_until`, and can be changed between steps."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from vorq_lab.clock import Clock, collector_paused
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.daemon import Daemon
from vorq_lab.daemon.node import Surroundings
from vorq_lab.durations import clock_time
from vorq_lab.errors import LimitReached
from vorq_lab.network import DEFAULT_ENGINE, Engine, Network, start_network
from vorq_lab.scenario.model import Scenario
from vorq_lab.scenario.size import MAX_EVENTS, check_size
from vorq_lab.sim.coordinator import Coordinator
from vorq_lab.sim.world import Process, World
from vorq_lab.trace.trace import Trace

SPARE_WALLETS = 20  # For providers that are onboarded by hand.
PROGRESS_STEPS = 200
TIMERS_BETWEEN_CHECKS = 10_000


class Simulation(World):
    """A world on one of the two engines, which writes all that happens to a trace."""

    def __init__(self, scenario: Scenario, engine: Engine = DEFAULT_ENGINE) -> None:
        check_size(scenario, engine)
        self.scenario, self.trace, clock = scenario, Trace(scenario, engine), Clock()
        self.network = self._start_network(engine, len(scenario.providers) + SPARE_WALLETS)
        emit = self.trace.events.append
        self.coordinator = Coordinator(scenario, self.network, clock, emit)
        super().__init__(scenario, self.coordinator, clock, emit, self._start_daemon)

    def _start_network(self, engine: Engine, providers: int) -> Network:
        return start_network(engine, providers=providers)

    def _start_daemon(self, config: Config, around: Surroundings) -> Process:
        return Daemon(config, around)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.network.close()

    def run_until(self, end: float) -> None:
        """Play everything that is due before `end`."""
        engine, events = self.trace.engine, self.trace.events
        with self._between_events():
            self.coordinator.catch_up()
            try:
                while self.clock.run_until(end, TIMERS_BETWEEN_CHECKS):
                    if len(events) > MAX_EVENTS[engine]:
                        raise LimitReached(
                            f"This run has reached the limit of {MAX_EVENTS[engine]:,} events on "
                            f"the {engine}."
                        )
            finally:
                self.trace.now = self.clock.now

    def play(self, progress: Callable[[float], object] | None = None) -> Trace:
        """Play to the scenario's end or to a limit. `progress` is told the simulated time."""
        steps = PROGRESS_STEPS if progress else 1
        try:
            for step in range(1, steps + 1):
                self.run_until(self.scenario.duration * (step / steps))
                if progress:
                    progress(self.clock.now)
        except LimitReached as limit:
            self.trace.cut_short = f"{limit} It ends at {clock_time(self.clock.now)}."
            warnings.warn(self.trace.cut_short, stacklevel=3)
        return self.trace

    @contextmanager
    def _between_events(self) -> Iterator[None]:
        """Hold Ctrl-C and SIGTERM back until the current event is done.

        So a run can be resumed, and no handler raises inside the real daemon, which would catch it.
        """
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        received: list[int] = []

        def hold_back(number: int, _: object) -> None:
            received.append(number)
            self.clock.halt()

        handlers: dict[int, Any] = {
            number: signal.signal(number, hold_back)
            for number in (signal.SIGINT, signal.SIGTERM)
            if callable(signal.getsignal(number))
        }
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            if received:
                handlers[received[0]](received[0], None)


def simulate(
    scenario: Scenario,
    engine: Engine = "twin",
    *,
    progress: Callable[[float], object] | None = None,
) -> Trace:
    """Play a scenario to its end. `progress` is told the simulated time as it passes."""
    with collector_paused(), Simulation(scenario, engine) as simulation:
        return simulation.play(progress)
