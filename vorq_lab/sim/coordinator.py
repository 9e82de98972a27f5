"""VORQ's coordinator: it offers orders, relays ops, and follows the chain's events."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from math import inf

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.daemon.node import operator_of
from vorq_lab.errors import LabError
from vorq_lab.network import Network, Receipt, events, ops
from vorq_lab.scenario.model import MAX_ORDERS
from vorq_lab.sim.book import Book, Listing
from vorq_lab.trace.events import Event, Onboarded, Ordered, Standing


def _ignore(*_: object) -> None:
    pass


@dataclass(slots=True)
class Account:
    name: str
    id: int
    operator: str
    reputation: int = 0
    grant: int = 0
    last_request_at: int = -1
    claimed: dict[str, Listing] = field(default_factory=dict)
    wake: Callable[[], None] = _ignore  # Tells its daemon that a sweep could now go differently.


class Coordinator:
    def __init__(self, network: Network, clock: Clock, emit: Callable[[Event], None]) -> None:
        self._network, self._clock, self._emit = network, clock, emit
        self._max_orders = MAX_ORDERS[network.engine]
        self.accounts: dict[str, Account] = {}
        self.listings: dict[str, Listing] = {}
        self.models: dict[str, int] = {}
        self.on_order: list[Callable[[str], None]] = []
        self.on_claim: Callable[[Listing], None] = _ignore
        self.on_shortage: Callable[[str, str, Collection[int], int], list[Listing]] | None = None
        self._by_id: dict[int, Account] = {}
        self._slas = {(name, sla) for name in ops.REGISTRIES for sla in rules.DEFAULT_SLAS}
        self._book = Book()
        self._claims = 0

    def send(self, op: ops.Op) -> Receipt:
        receipt = self._network.send(op, self._clock.now)
        self._follow(receipt)
        return receipt

    def catch_up(self) -> None:
        for receipt in self._network.catch_up():
            receipt.at = self._clock.now
            self._follow(receipt)

    def onboard(self, name: str, *, reputation: int, ceiling: int, listed: bool) -> Receipt:
        return self.send(ops.Register(operator_of(name), ceiling, listed, reputation)).check()

    def model_id(self, model: str) -> int:
        """Return a model's id, first having curation register the model if it is new."""
        if model not in self.models:
            self.send(ops.RegisterModel(model)).check()
        return self.models[model]

    def allow_sla(self, registry: str, sla: int) -> None:
        if (registry, sla) not in self._slas:
            self._slas.add((registry, sla))
            self.send(ops.SetSlaAllowed(registry, sla, True)).check()

    def take_order(
        self,
        model: str,
        sla: int,
        registry: str,
        designated: str | None,
        luck: tuple[float, float],
        job: str | None = None,
        patience: float = rules.MAX_EXPIRY,
    ) -> Listing:
        """Put an order in the book. It reaches the chain when a provider first goes for it."""
        now, serial = self._clock.now, len(self.listings) + 1
        if serial > self._max_orders:
            raise LabError(
                f"This run has reached the limit of {self._max_orders:,} orders on the "
                f"{self._network.engine}. Start a new one."
            )
        job = job or f"job-{serial}"
        while job in self.listings:
            job += "'"
        listing = Listing(job, model, sla, registry, 0, 0, serial, designated, now + patience, luck)
        self.listings[job] = listing
        self._book.add(listing)
        self._emit(Ordered(now, job, model, sla, registry))
        for notice in self.on_order:
            notice(model)
        return listing

    def post(self, listing: Listing) -> Receipt:
        left = listing.expires_at - self._clock.now
        expires_in = rules.MAX_EXPIRY if left >= rules.MAX_EXPIRY else int(left) + 1
        designated = self.accounts[listing.designated].id if listing.designated else 0
        model = self.models[listing.model]
        listing.posted = True
        receipt = self.send(
            ops.Post(listing.registry, listing.job, model, listing.sla, expires_in, designated)
        )
        if receipt.revert:
            listing.open = False
        elif listing.expires_at == inf:
            listing.expires_at = int(self._clock.now) + expires_in
        return receipt

    def request_capacity(self, provider: str, n: int) -> Receipt:
        account, second = self.accounts[provider], int(self._clock.now)
        # Each request must be signed later than the last, even within one second.
        account.last_request_at = max(second, account.last_request_at + 1)
        return self.send(ops.RequestCapacity(n, account.operator, account.last_request_at - second))

    def grant(self, provider: str) -> int:
        return self.accounts[provider].grant

    def open_orders(
        self, provider: str, model: str, slas: Collection[int], free: int
    ) -> list[Listing]:
        found = self._book.oldest(provider, model, slas, free, self._clock.now)
        if self.on_shortage and len(found) < free:
            found += self.on_shortage(provider, model, slas, free - len(found))
        return found

    def claim(self, provider: str, job: str) -> Receipt:
        listing = self.listings[job]
        if not listing.posted:
            self.post(listing)
        return self.send(ops.Claim(listing.registry, job, self.accounts[provider].operator))

    def claimed_orders(self, provider: str) -> Sequence[Listing]:
        return list(self.accounts[provider].claimed.values())

    def _follow(self, receipt: Receipt) -> None:
        self._emit(receipt)
        for event in receipt.events:
            # `type is`, because this runs four times a job and `match` is twice as slow.
            if type(event) is events.ReputationChanged:
                account = self._by_id[event.provider]
                if event.milli != account.reputation:
                    account.reputation = event.milli
                    self._read_grant(account)
            elif type(event) is events.Claimed:
                self._claimed(event)
            elif type(event) is events.Settled or type(event) is events.Ended:
                self._ended(self.listings[event.job], receipt.op)
            elif type(event) is events.Posted:
                if event.job not in self.listings:
                    self._adopt(event, receipt.op)
            else:
                self._curated(event)

    def _claimed(self, event: events.Claimed) -> None:
        listing, account = self.listings[event.job], self._by_id[event.provider]
        self._claims += 1
        listing.claimed_at, listing.rank = event.claimed_at, self._claims
        listing.open, listing.holder = False, account.name
        account.claimed[listing.job] = listing
        self.on_claim(listing)

    def _ended(self, listing: Listing, op: ops.Op) -> None:
        listing.open = False
        if listing.holder is not None:
            account, listing.holder = self.accounts[listing.holder], None
            del account.claimed[listing.job]
            if op.by != account.operator:  # A daemon knows of its own ops.
                account.wake()

    def _adopt(self, event: events.Posted, op: ops.Op) -> None:
        """List an order that a reader posted with plain web3."""
        assert isinstance(op, ops.Direct)
        model = next(name for name, model_id in self.models.items() if model_id == event.model)
        chosen = self._by_id[event.designated].name if event.designated in self._by_id else None
        patience = event.expires_at - self._clock.now
        self.take_order(
            model, event.sla, op.registry, chosen, (0.5, 0.5), event.job, patience
        ).posted = True

    def _curated(self, event: events.ChainEvent) -> None:
        match event:
            case events.ProviderRegistered(provider, operator):
                name = operator.removeprefix(operator_of(""))
                self.accounts[name] = self._by_id[provider] = Account(name, provider, operator)
                self._emit(Onboarded(self._clock.now, name, provider))
            case events.ModelRegistered(model, name):
                self.models[name] = model
            case events.CapacityChanged(provider) if self._by_id[provider].reputation:
                self._read_grant(self._by_id[provider])
            case events.ListedChanged(provider) | events.AllowedModelsChanged(provider):
                self._by_id[provider].wake()

    def _read_grant(self, account: Account) -> None:
        grant = self._network.effective_cap(account.id)
        self._emit(Standing(self._clock.now, account.name, account.reputation, grant))
        if grant != account.grant:
            account.grant = grant
            account.wake()
