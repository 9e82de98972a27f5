"""The daemons of a scenario and all that is around them, on one clock and one market."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Protocol

from vorq_lab.clock import INCIDENT, Clock
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.daemon import Daemon
from vorq_lab.daemon.node import Surroundings
from vorq_lab.daemon.releases import RELEASES
from vorq_lab.scenario.backend import backend_name
from vorq_lab.scenario.model import (
    Authorization,
    Away,
    Crash,
    CurationChange,
    Demand,
    Incident,
    Keeper,
    ProviderSetup,
    Scenario,
    Stop,
)
from vorq_lab.sim.backend import RunningBackend
from vorq_lab.sim.demand import RunningDemand, schedule_scripted, supply
from vorq_lab.sim.keeper import RunningKeeper
from vorq_lab.sim.market import Market
from vorq_lab.trace.events import Disturbed, Event


class Process(Protocol):
    """A daemon: the lab's model, or the real vorqd."""

    @property
    def wake(self) -> Callable[[], None]: ...

    def crash(self, down_for: float) -> None: ...

    def stop(self, down_for: float, kill_after: float | None) -> None: ...


StartDaemon = Callable[[Config, Surroundings], Process]


class Backends:
    """One provider's backends."""

    def __init__(self, setup: ProviderSetup, clock: Clock) -> None:
        self._setup = setup
        self.running: dict[str, RunningBackend] = {}
        self._routes: dict[tuple[str, int], RunningBackend] = {}
        for entry in setup.config.models:
            for sla in entry.sla_seconds:
                name = backend_name(setup.backends, entry.model, sla) or entry.model
                if name not in self.running:
                    self.running[name] = RunningBackend(setup.backend_for(entry.model, sla), clock)
                self._routes[entry.model, sla] = self.running[name]

    def route(self, model: str, sla: int) -> RunningBackend:
        if (model, sla) not in self._routes:  # A job that was claimed by hand, and then recovered.
            sla = self._setup.config.entries[model].shortest_sla
        return self._routes[model, sla]

    def of(self, model: str | None) -> list[RunningBackend]:
        """Return those that run one model, or all of them."""
        own = (each for (name, _), each in self._routes.items() if model in (None, name))
        return list(dict.fromkeys(own))

    def change(self, setup: ProviderSetup) -> None:
        for (model, sla), backend in self._routes.items():
            if setup.backend_for(model, sla) != self._setup.backend_for(model, sla):
                backend.change(setup.backend_for(model, sla))
        self._setup = setup


class World:
    def __init__(
        self,
        scenario: Scenario,
        market: Market,
        clock: Clock,
        emit: Callable[[Event], None] | None,
        start_daemon: StartDaemon = Daemon,
    ) -> None:
        self.clock, self._market, self._emit = clock, market, emit
        self._keeper = RunningKeeper(scenario.keeper, market, clock)
        market.on_claim, market.on_authorization = self._keeper.watch, self._keeper.start_over
        self.processes: dict[str, Process] = {}
        self.daemons: dict[str, Daemon] = {}  # Those of the processes that are the lab's model.
        self._backends: dict[str, Backends] = {}

        # Seats are drawn by lot and then rotate, so that being listed first is no advantage.
        seats = list(range(len(scenario.providers)))
        if len(seats) > 1:
            Random(f"{scenario.seed}/seats").shuffle(seats)
        for setup, seat in zip(scenario.providers, seats, strict=True):
            name = setup.name
            market.onboard(
                name, reputation=setup.reputation, ceiling=setup.ceiling, listed=setup.listed
            )
            backends = self._backends[name] = Backends(setup, clock)
            around = Surroundings(
                name, market, clock, backends.route, emit, seat, len(seats), RELEASES[setup.release]
            )
            process = self.processes[name] = start_daemon(setup.config, around)
            market.accounts[name].wake = process.wake
            if isinstance(process, Daemon):
                self.daemons[name] = process
        scripted = {i: d for i, d in enumerate(scenario.demand) if d.kind == "scripted"}
        schedule_scripted(scripted, market, clock)
        self._demands = {
            i: RunningDemand(demand, scenario.seed, i, market, clock)
            for i, demand in enumerate(scenario.demand)
            if i not in scripted
        }
        self._find_unlimited()
        for i, incident in enumerate(scenario.incidents):
            clock.call_at(incident.at, INCIDENT, i, self.strike, incident)

    def change_provider(self, setup: ProviderSetup) -> None:
        """Give a provider a new config and new backends, for the same models."""
        self._backends[setup.name].change(setup)
        if setup.config != self.daemons[setup.name].config:
            self.daemons[setup.name].reconfigure(setup.config)

    def change_demand(self, index: int, demand: Demand) -> None:
        self._demands[index].change(demand)
        self._find_unlimited()

    def change_keeper(self, keeper: Keeper | None) -> None:
        self._keeper.change(keeper)

    def change_relay(self, scenario: Scenario) -> None:
        """Take up another block time, or another depth of the queue."""
        self._market.relay.configure(scenario)

    def restart_backends(self, provider: str, takes: float) -> None:
        for backend in self._backends[provider].of(None):
            backend.restart(takes)

    def strike(self, incident: Incident) -> None:
        """Make an incident happen now."""
        if isinstance(incident, Authorization):
            self._market.authorize(incident)
            return
        if isinstance(incident, Away):
            self._go_away(incident)
            return
        for name in [incident.provider] if incident.provider else list(self.processes):
            if isinstance(incident, CurationChange):
                self._market.curate(name, incident)
            elif isinstance(incident, Crash):
                self.processes[name].crash(incident.lasts)
            elif isinstance(incident, Stop):
                self.processes[name].stop(incident.lasts, incident.kill_after)
            else:
                if self._emit:
                    self._emit(Disturbed(self.clock.now, name, incident.kind, incident.lasts))
                for backend in self._backends[name].of(incident.model):
                    backend.suffer(incident)

    def _go_away(self, incident: Away) -> None:
        relay = self._market.relay
        relay.away_until = max(relay.away_until, self.clock.now + incident.lasts)
        for name, process in self.processes.items():
            process.wake()
            if self._emit:
                self._emit(Disturbed(self.clock.now, name, incident.kind, incident.lasts))

    def _find_unlimited(self) -> None:
        unlimited = [each for each in self._demands.values() if each.demand.kind == "unlimited"]
        for model, book in self._market.books.items():
            own = [each for each in unlimited if each.demand.model == model]
            book.on_shortage = partial(supply, own) if own else None
