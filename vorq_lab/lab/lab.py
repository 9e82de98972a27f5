"""A network of the reader's own, moved one step at a time."""

import gc
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, cast

from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.daemon.node import operator_of
from vorq_lab.durations import clock_time, parse_duration
from vorq_lab.errors import InputError, LabError
from vorq_lab.lab.actors import MAX_MILLI, Curation, Provider, own, whole
from vorq_lab.lab.sender import JobOrTransaction, Sender, known_registry
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import DEFAULT_ENGINE, Engine, ops
from vorq_lab.network.reverts import Revert
from vorq_lab.rules import MAX_REPUTATION, MAX_SLOTS
from vorq_lab.scenario.model import Scenario
from vorq_lab.scenario.values import MAX_DURATION
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.trace import Trace

# The twin needs neither web3 nor prometheus-client, so each is imported where it is used.
if TYPE_CHECKING:
    from web3 import Web3
    from web3.contract import Contract

    from vorq_lab.network.chain.network import Chain

ANYONE = "anyone"  # The wallet of whoever reclaims a job by hand.


class Lab:
    """Make one with `Lab.start()`. Time stands still until `advance` moves it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._sender = Sender(simulation)
        self._closers: list[Callable[[], object]] = [simulation.close]
        self.curation = Curation(self._sender)

    @classmethod
    def start(cls, scenario: Scenario | None = None, *, engine: Engine = DEFAULT_ENGINE) -> Self:
        """Start a chain and deploy the contracts. Without a scenario, nobody else is on it."""
        if engine == "chain":
            gc.collect()  # Stops the chains of labs that a re-run cell has left behind.
        return cls(Simulation(scenario or Scenario(name="lab", keeper=None), engine))

    def close(self) -> None:
        """Stop the chain. It also stops when Python does."""
        for close in self._closers:
            close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Lab on the {self.trace.engine}, at {clock_time(self.now)}>"

    @property
    def now(self) -> float:
        """Simulated seconds since the start."""
        return self._simulation.clock.now

    @property
    def trace(self) -> Trace:
        return self._simulation.trace

    def onboard(
        self,
        name: str = "you",
        *,
        reputation: int = MAX_REPUTATION,
        ceiling: int = 20,
        requested: int | None = None,
    ) -> Provider:
        """Have curation register a provider, which then requests slots if `requested` is given."""
        whole("reputation", reputation, MAX_MILLI)
        whole("ceiling", ceiling, MAX_SLOTS)
        whole("requested", requested or 0, MAX_SLOTS)
        node = self._sender.coordinator
        if name in node.accounts:
            raise InputError(f"{name!r} is already onboarded. Use another name, or a new lab.")
        node.catch_up()
        node.onboard(name, reputation=reputation, ceiling=ceiling, listed=True)
        provider = Provider(self._sender, name)
        if requested is not None:
            provider.request(requested)
        return provider

    def provider(self, name: str | None = None) -> Provider:
        """Return a provider that is already onboarded: by default, the first."""
        return Provider(self._sender, self.trace.provider(name).name)

    def post(
        self,
        *,
        model: str = DEFAULT_MODEL,
        sla: str = "1h",
        designated: Provider | None = None,
        registry: str = "A",
    ) -> Transaction:
        """Have a client post an order. `designated` reserves it for one provider."""
        chosen = own(designated, self._sender).name if designated else None
        return self._sender.post(model, sla, chosen, registry)

    def reclaim(self, job: JobOrTransaction, *, by: Provider | None = None) -> Transaction:
        """End an overdue job, as anyone may. `by` is a provider that sends the transaction."""
        order = self._sender.order(job)
        wallet = operator_of(own(by, self._sender).name) if by else ANYONE
        return self._sender.send(ops.Reclaim(order.registry, order.job, wallet), order.holder)

    def advance(
        self, duration: str = "0s", *, hours: float = 0, minutes: float = 0, seconds: float = 0
    ) -> None:
        """Let simulated time pass: `advance("6m")` or `advance(minutes=6)`. Daemons work on."""
        try:
            total = parse_duration(str(duration)) + 3600 * hours + 60 * minutes + seconds
        except InputError as error:
            raise InputError(f"The time to advance {error}.") from None
        if not 0 <= total <= MAX_DURATION:
            raise InputError("The time to advance must be between 0s and the limit of 90 days.")
        self._simulation.run_until(self.now + total)
        if self.trace.engine == "chain":
            self._chain.mine(self.now)

    def attempt(self, step: Callable[..., Transaction], *arguments: Any) -> Transaction:
        """Take a step, and return its transaction even if it reverts: `attempt(you.claim)`."""
        forgiven, self._sender.forgiven = self._sender.forgiven, None
        try:
            return step(*arguments)
        except Revert:
            if self._sender.refused is None:
                raise
            return self._sender.refused
        finally:
            self._sender.refused, self._sender.forgiven = None, forgiven

    def forgive_reverts(self) -> list[Transaction]:
        """From now on a revert does not raise, as an exercise needs. Return those so far."""
        if self._sender.forgiven is None:
            self._sender.forgiven = []
        return self._sender.forgiven

    def metrics(self, provider: str | None = None) -> str:
        """Return a daemon's /metrics page."""
        from vorq_lab.trace.metrics import metrics_page

        return metrics_page(self.trace, provider)

    def serve_metrics(self, provider: str | None = None, *, port: int = 0) -> str:
        """Serve that page on loopback until the lab closes, and return its address."""
        from vorq_lab.lab.exporter import serve

        url, stop = serve(self.trace, self.trace.provider(provider).name, port)
        self._closers.append(weakref.finalize(self, stop))
        return url

    @property
    def rpc_url(self) -> str:
        """The chain's address, for any other tool on this machine."""
        return self._chain.anvil.url

    @property
    def w3(self) -> "Web3":
        w3 = self._chain.anvil.w3
        from vorq_lab.lab.named_reverts import naming_reverts

        return naming_reverts(w3)

    def provider_registry(self) -> "Contract":
        """Return the ProviderRegistry as a plain web3 contract."""
        return self._contract("ProviderRegistry")

    def job_registry(self, registry: str = "A") -> "Contract":
        """Return JobRegistry "A" or "B" as a plain web3 contract."""
        return self._contract(known_registry(registry))

    def job_id(self, job: JobOrTransaction) -> bytes:
        """Return the id by which the contracts know a job."""
        name = self._sender.order(job).job
        return bytes.fromhex(name[2:]) if name.startswith("0x") else self._chain.job_id(name)

    def _contract(self, name: str) -> "Contract":
        _ = self.w3  # The contract shares it, and so names its reverts too.
        return self._chain.contract(name)

    @property
    def _chain(self) -> "Chain":
        if self.trace.engine != "chain":
            raise LabError("This lab runs on the twin, which has no chain to reach.")
        return cast("Chain", self._simulation.network)
