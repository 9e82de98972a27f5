"""A network of the reader's own, moved one step at a time."""

import gc
import weakref
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any, Self

from vorq_lab.daemon.config import DEFAULT_MODEL, window_seconds
from vorq_lab.daemon.node import Order
from vorq_lab.durations import clock_time, parse_duration
from vorq_lab.errors import InputError, LabError, did_you_mean
from vorq_lab.lab.actors import MAX_MILLI, Curation, Job, Provider, known_registry, whole
from vorq_lab.lab.exporter import serve
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import DEFAULT_ENGINE, Engine, Receipt, ops
from vorq_lab.network.chain.network import PROVIDERS, Chain
from vorq_lab.network.reverts import Revert
from vorq_lab.rules import MAX_REPUTATION, MAX_SLOTS
from vorq_lab.scenario.model import MAX_DURATION, Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.metrics import metrics_page
from vorq_lab.trace.trace import Trace

if TYPE_CHECKING:
    from web3 import Web3
    from web3.contract import Contract


class Lab:
    """Make one with `Lab.start()`. Time stands still until `advance` moves it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._network, self._node = simulation.network, simulation.coordinator
        self._luck = Random(f"{simulation.scenario.seed}/by hand").random
        self._refused: Transaction | None = None
        self._closers: list[Callable[[], object]] = [simulation.close]
        self.curation = Curation(self)

    @classmethod
    def start(cls, scenario: Scenario | None = None, *, engine: Engine = DEFAULT_ENGINE) -> Self:
        """Start a chain and deploy the contracts. Without a scenario, nobody else is on it."""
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
        return f"<Lab on the {self._network.engine}, at {clock_time(self.now)}>"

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
        if name in self._node.accounts:
            raise InputError(f"{name!r} is already onboarded. Use another name, or a new lab.")
        self._node.catch_up()
        self._node.onboard(name, reputation=reputation, ceiling=ceiling, listed=True)
        provider = Provider(self, name)
        if requested is not None:
            provider.request(requested)
        return provider

    def provider(self, name: str | None = None) -> Provider:
        """Return a provider that is already onboarded: by default, the first."""
        return Provider(self, self.trace.provider(name).name)

    def post(
        self,
        *,
        model: str = DEFAULT_MODEL,
        sla: str = "1h",
        designated: Provider | None = None,
        registry: str = "A",
    ) -> Transaction:
        """Have a client post an order. `designated` reserves it for one provider."""
        if (seconds := window_seconds(sla)) is None or seconds > MAX_DURATION:
            raise InputError("sla must be a window such as 1h or 24h.")
        self._node.catch_up()
        self._node.model_id(model)
        chosen, luck = designated.name if designated else None, (self._luck(), self._luck())
        listing = self._node.take_order(model, seconds, known_registry(registry), chosen, luck)
        return self._transact(lambda: self._node.post(listing))

    def reclaim(self, job: Job) -> Transaction:
        """End an overdue job, as the keeper or anyone else may."""
        listing = self._listing(job)
        holder = self.provider(listing.holder) if listing.holder else None
        return self._send(ops.Reclaim(listing.registry, listing.job), holder)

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
        if isinstance(self._network, Chain):
            self._network.mine(self.now)

    def attempt(self, step: Callable[..., Transaction], *arguments: Any) -> Transaction:
        """Take a step, and return its transaction even if it reverts: `attempt(you.claim)`."""
        try:
            return step(*arguments)
        except Revert:
            if self._refused is None:
                raise
            return self._refused
        finally:
            self._refused = None

    def metrics(self, provider: str | None = None) -> str:
        """Return a daemon's /metrics page."""
        return metrics_page(self.trace, provider)

    def serve_metrics(self, provider: str | None = None, *, port: int = 0) -> str:
        """Serve that page on loopback until the lab closes, and return its address."""
        url, stop = serve(self.trace, self.trace.provider(provider).name, port)
        self._closers.append(weakref.finalize(self, stop))
        return url

    @property
    def rpc_url(self) -> str:
        """The chain's address, for any other tool on this machine."""
        return self._chain.anvil.url

    @property
    def w3(self) -> "Web3":
        return self._chain.anvil.w3

    def provider_registry(self) -> "Contract":
        """Return the ProviderRegistry as a plain web3 contract."""
        return self._chain.contract(PROVIDERS)

    def job_registry(self, registry: str = "A") -> "Contract":
        """Return JobRegistry "A" or "B" as a plain web3 contract."""
        return self._chain.contract(known_registry(registry))

    def job_id(self, job: Job) -> bytes:
        """Return the id by which the contracts know a job."""
        name = self._listing(job).job
        return bytes.fromhex(name[2:]) if name.startswith("0x") else self._chain.job_id(name)

    @property
    def _chain(self) -> Chain:
        if not isinstance(self._network, Chain):
            raise LabError("This lab runs on the twin, which has no chain to reach.")
        return self._network

    def _listing(self, job: Job) -> Order:
        self._node.catch_up()
        name = job.job if isinstance(job, Transaction) else job
        if not isinstance(name, str) or name not in self._node.listings:
            hint = did_you_mean(name, list(self._node.listings)[-100:])
            raise InputError(f"This lab has no job called {name!r}.{hint}")
        return self._node.listings[name]

    def _send(self, op: ops.Op, subject: Provider | None = None) -> Transaction:
        return self._transact(lambda: self._node.send(op), subject)

    def _transact(
        self, send: Callable[[], Receipt], subject: Provider | None = None
    ) -> Transaction:
        self._node.catch_up()
        figures = subject._figures if subject else dict
        before = figures()
        receipt = send()
        transaction = Transaction(receipt, before, figures())
        self._refused = transaction if receipt.revert else None
        receipt.check()
        return transaction
