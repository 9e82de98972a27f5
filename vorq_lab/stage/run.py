"""A scenario in play, whose settings a reader changes as it goes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vorq_lab.daemon.config import Config, Limits
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import CurationChange, Demand, Keeper, ProviderSetup, Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.ledger import ProviderRecord
from vorq_lab.trace.trace import Trace

StartSimulation = Callable[[Scenario], Simulation]


class Run:
    """`scenario` always holds the current settings, so it can be saved or played again."""

    def __init__(self, scenario: Scenario, start: StartSimulation | None = None) -> None:
        self._start = start
        self.simulation = (start or Simulation)(scenario)
        self.lab = Lab(self.simulation)
        self.choices: dict[str, Any] = {}  # The settings of a panel's own controls.
        self.notice = ""  # What the control that began this run has to say.
        self.download: tuple[str, str] | None = None  # A file that it gives: a name and a text.
        self._earlier: list[tuple[float, ProviderSetup]] = []  # Until when each setup held.
        self.latest: Transaction | None = None  # The last one that a control sent.
        # The config as the sliders have it, and why the loader refuses it, if it does.
        self._draft: Config | None = None
        self.refusal = ""
        self.vet: Callable[[Config], object] = lambda config: None  # May refuse a slider's value.
        self.provider, self.model = "", ""
        if scenario.providers:
            self.focus(scenario.providers[0].name)

    def again(self, scenario: Scenario | None = None) -> "Run":
        """Return a run from time 0 with the same settings, on a new chain."""
        run = Run(scenario or self.scenario, self._start)
        run.choices = self.choices
        if scenario is None and self.scenario.providers:
            run.focus(self.provider, self.model)
        return run

    def focus(self, provider: str, model: str | None = None) -> None:
        """Choose the provider and the model that the controls act on."""
        self.provider, self._draft, self.refusal = provider, None, ""
        self.model = model or self.setup.config.models[0].model

    @property
    def scenario(self) -> Scenario:
        return self.trace.scenario

    @scenario.setter
    def scenario(self, scenario: Scenario) -> None:
        self.trace.scenario = scenario

    @property
    def trace(self) -> Trace:
        return self.simulation.trace

    @property
    def setup(self) -> ProviderSetup:
        return next(p for p in self.scenario.providers if p.name == self.provider)

    @property
    def config(self) -> Config:
        return self._draft or self.setup.config

    def config_at(self, at: float) -> Config | None:
        """Return the config that the provider's daemon had at that time, if it has a daemon."""
        setups = (
            *(setup for until, setup in self._earlier if at < until),
            *self.scenario.providers,
        )
        return next((setup.config for setup in setups if setup.name == self.provider), None)

    @property
    def record(self) -> ProviderRecord:
        """What has happened to the provider so far."""
        return self.trace.provider(self.provider or None)

    @property
    def limits(self) -> Limits:
        return self.config.entries[self.model].limits

    @property
    def backend(self) -> Backend:
        return self.setup.backend_for(self.model)

    def curate(self, **changes: Any) -> None:
        """Have curation set `reputation`, `ceiling` or `listed`."""
        self.simulation.strike(CurationChange(provider=self.provider, **changes))
        self._change_setup(**changes)

    def set_capacity(self, capacity: int | None) -> None:
        self._try(replace(self.config, stated_capacity=capacity))

    def set_limits(self, model: str | None = None, **changes: Any) -> None:
        self._try(self.config.with_limits(model or self.model, **changes))

    def set_backend(self, **changes: Any) -> None:
        setup = self.setup.with_backend(self.model, self.backend.replace(**changes))
        self._change_setup(backend=setup.backend, backends=setup.backends)

    def set_demand(self, index: int, demand: Demand) -> None:
        self.simulation.change_demand(index, demand)
        others = self.scenario.demand
        self.scenario = self.scenario.replace(
            demand=(*others[:index], demand, *others[index + 1 :])
        )

    def set_keeper(self, keeper: Keeper | None) -> None:
        self.simulation.change_keeper(keeper)
        self.scenario = self.scenario.replace(keeper=keeper)

    def set_block_time(self, seconds: float) -> None:
        self.scenario = self.scenario.replace(block_time=seconds)
        self.simulation.change_relay(self.scenario)

    def _try(self, draft: Config) -> None:
        self.vet(draft)
        try:
            config = config_from(draft.to_mapping())
        except ConfigError as error:
            self._draft, self.refusal = draft, str(error)
        else:
            self._draft, self.refusal = None, ""
            self._change_setup(config=config)

    def _change_setup(self, **changes: Any) -> None:
        setup = self.setup.replace(**changes)
        self._earlier.append((self.lab.now, self.setup))
        providers = [setup if p.name == setup.name else p for p in self.scenario.providers]
        self.scenario = self.scenario.replace(providers=providers)
        self.simulation.change_provider(setup)
