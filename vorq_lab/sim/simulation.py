"""A scenario in play. It is stepped with `run_until`, and can be changed between steps."""

import gc
import signal
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from random import Random
from typing import Self

from vorq_lab.clock import INCIDENT, Clock
from vorq_lab.daemon.daemon import Daemon
from vorq_lab.errors import InputError
from vorq_lab.network import DEFAULT_ENGINE, Engine, ops, start_network
from vorq_lab.scenario.model import (
    MAX_ORDERS,
    Authorization,
    Crash,
    CurationChange,
    Demand,
    Incident,
    Keeper,
    ProviderSetup,
    Scenario,
    Unlimited,
)
from vorq_lab.sim.backend import Server, disturbed
from vorq_lab.sim.book import Listing
from vorq_lab.sim.coordinator import Coordinator
from vorq_lab.sim.demand import Source, schedule_scripted
from vorq_lab.sim.keeper import Rounds
from vorq_lab.trace.events import Disturbed
from vorq_lab.trace.trace import Trace

SPARE_WALLETS = 20  # For providers that are onboarded by hand.
PROGRESS_STEPS = 200


class Simulation:
    def __init__(self, scenario: Scenario, engine: Engine = DEFAULT_ENGINE) -> None:
        check_size(scenario, engine)
        self.scenario = scenario
        self.clock = Clock()
        self.network = start_network(engine, providers=len(scenario.providers) + SPARE_WALLETS)
        self.trace = Trace(scenario, engine)
        self._emit = self.trace.events.append
        self.coordinator = Coordinator(self.network, self.clock, self._emit)
        self._rounds = Rounds(scenario.keeper, self.coordinator, self.clock)
        self.coordinator.on_claim = self._rounds.watch
        self.daemons: dict[str, Daemon] = {}
        self._servers: dict[str, dict[str, Server]] = {}

        # Seats are drawn by lot and then rotate, so that being listed first is no advantage.
        seats = list(range(len(scenario.providers)))
        Random(f"{scenario.seed}/seats").shuffle(seats)
        for setup, seat in zip(scenario.providers, seats, strict=True):
            self._add_provider(setup, seat, len(seats))
        scripted = {i: d for i, d in enumerate(scenario.demand) if d.kind == "scripted"}
        schedule_scripted(scripted, self.coordinator, self.clock)
        self._sources = {
            i: Source(demand, scenario.seed, i, self.coordinator, self.clock)
            for i, demand in enumerate(scenario.demand)
            if i not in scripted
        }
        self._find_unlimited()
        for i, incident in enumerate(scenario.incidents):
            self.clock.call_at(incident.at, INCIDENT, i, self.strike, incident)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.network.close()

    def run_until(self, end: float) -> None:
        """Play everything that is due before `end`."""
        with self._between_events():
            self.coordinator.catch_up()
            self.clock.run_until(end)
            self.trace.now = self.clock.now

    def change_provider(self, setup: ProviderSetup) -> None:
        """Give a provider a new config and new backends, for the same models."""
        for model, server in self._servers[setup.name].items():
            server.change(setup.backend_for(model))
        if setup.config != self.daemons[setup.name].config:
            self.daemons[setup.name].reconfigure(setup.config)

    def change_demand(self, index: int, demand: Demand) -> None:
        self._sources[index].change(demand)
        self._find_unlimited()

    def change_keeper(self, keeper: Keeper | None) -> None:
        self._rounds.change(keeper)

    def strike(self, incident: Incident) -> None:
        """Make an incident happen now."""
        if isinstance(incident, Authorization):
            self.coordinator.send(ops.SetJobRegistry(incident.registry, incident.authorized))
            return
        for name in [incident.provider] if incident.provider else list(self.daemons):
            if isinstance(incident, CurationChange):
                self._curate(name, incident)
            elif isinstance(incident, Crash):
                self.daemons[name].crash(incident.lasts)
            else:
                self._emit(Disturbed(self.clock.now, name, incident.kind, incident.lasts))
                for server in self._servers[name].values():
                    server.suffer(incident)
                for entry in self.daemons[name].entries.values():
                    entry.disturb(disturbed(incident))

    def _add_provider(self, setup: ProviderSetup, seat: int, seats: int) -> None:
        node, name = self.coordinator, setup.name
        node.onboard(name, reputation=setup.reputation, ceiling=setup.ceiling, listed=setup.listed)
        servers = self._servers[name] = {
            model: Server(setup.backend_for(model), node.listings, self.clock)
            for model in setup.config.entries
        }
        daemon = self.daemons[name] = Daemon(
            name,
            setup.config,
            node,
            self.clock,
            backends=lambda model: servers[model].attempt,
            emit=self._emit,
            turn=lambda tick: (seat + tick) % seats,
        )
        node.accounts[name].wake = daemon.wake
        node.on_order.append(daemon.notice)

    def _curate(self, name: str, change: CurationChange) -> None:
        node, provider = self.coordinator, self.coordinator.accounts[name].id
        if change.reputation is not None:
            node.send(ops.SetReputation(provider, change.reputation))
        if change.ceiling is not None:
            node.send(ops.SetCapacityCeiling(provider, change.ceiling))
        if change.listed is not None:
            node.send(ops.SetListed(provider, change.listed))
        if change.models is not None:
            models = () if change.models == "all" else tuple(map(node.model_id, change.models))
            node.send(ops.SetAllowedModels(provider, models, change.models == "all"))

    def _find_unlimited(self) -> None:
        self._unlimited = [s for s in self._sources.values() if isinstance(s.demand, Unlimited)]
        self.coordinator.on_shortage = self._supply if self._unlimited else None

    def _supply(self, provider: str, model: str, slas: Collection[int], n: int) -> list[Listing]:
        for i, source in enumerate(self._unlimited):
            if orders := source.supply(provider, model, slas, n):
                self._unlimited.append(self._unlimited.pop(i))  # They take turns.
                return orders
        return []

    @contextmanager
    def _between_events(self) -> Iterator[None]:
        """Hold Ctrl-C back until the current event is done, so that the run can be resumed."""
        main = threading.current_thread() is threading.main_thread()
        if not (main and callable(handler := signal.getsignal(signal.SIGINT))):
            yield
            return
        interrupts = []

        def hold_back(*interrupt: object) -> None:
            interrupts.append(interrupt)
            self.clock.halt()

        signal.signal(signal.SIGINT, hold_back)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
        if interrupts:
            handler(signal.SIGINT, None)


def check_size(scenario: Scenario, engine: Engine) -> None:
    """Refuse a run past the engine's limit on orders before it starts."""
    orders, limit = scenario.expected_orders(), MAX_ORDERS.get(engine)
    if limit and orders > limit:
        twin = " or use the twin" if orders <= MAX_ORDERS["twin"] else ""
        raise InputError(
            f"demand comes to about {orders:,.0f} orders, past the limit of {limit:,} on the "
            f"{engine}. Lower the demand or the duration{twin}."
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """A run keeps nearly all that it makes, so looking for garbage in it only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def simulate(
    scenario: Scenario,
    engine: Engine = "twin",
    *,
    progress: Callable[[float], object] | None = None,
) -> Trace:
    """Play a scenario to its end. `progress` is told the simulated time as it passes."""
    with collector_paused(), Simulation(scenario, engine) as simulation:
        if progress:
            for step in range(1, PROGRESS_STEPS):
                simulation.run_until(scenario.duration * step / PROGRESS_STEPS)
                progress(simulation.clock.now)
        simulation.run_until(scenario.duration)
        return simulation.trace
