"""What the two kinds of rehearsal share: a simulation whose one provider holds its own key."""

from typing import TYPE_CHECKING, cast

from eth_account import Account

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.node import Surroundings, operator_of
from vorq_lab.errors import InputError
from vorq_lab.network import Engine, Network, start_network
from vorq_lab.rehearsing.coordinator import HttpCoordinator
from vorq_lab.rehearsing.home_config import Keys
from vorq_lab.rehearsing.log import LogLine
from vorq_lab.rehearsing.real_daemon import VorqdConfig
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation

if TYPE_CHECKING:
    from vorq_lab.network.chain.network import Chain


class RealRun(Simulation):
    def __init__(
        self, scenario: Scenario, engine: Engine, real: VorqdConfig, keys: Keys, genesis: int
    ) -> None:
        if len(scenario.providers) != 1:
            raise InputError("The real daemon plays a scenario with one provider.")
        self._real, self._keys, self._genesis = real, keys, genesis
        self._chain: Chain | None = None
        self.log: list[LogLine] = []
        super().__init__(scenario, engine)

    def _start_network(self, engine: Engine, providers: int) -> Network:
        network = start_network(engine, providers=providers, genesis=self._genesis)
        if engine == "chain":
            self._chain = cast("Chain", network)
            operator = operator_of(self.scenario.providers[0].name)
            self._chain.wallets.add(operator, Account.from_key(self._keys.wallet).address)
        return network

    def _open_api(self, config: Config, around: Surroundings) -> HttpCoordinator:
        return HttpCoordinator(
            around.provider,
            config,
            self._real,
            self._keys,
            self.coordinator,
            self._chain,
            self.clock,
            self._genesis,
            self.trace.events.append,
        )
