"""What a coordinator does off the chain: it takes orders, offers them, and notes their holders."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.daemon.node import Order
from vorq_lab.errors import LimitReached
from vorq_lab.scenario.model import Authorization, CurationChange, Scenario
from vorq_lab.scenario.values import MAX_ORDERS
from vorq_lab.sim.book import Book, SharedBook
from vorq_lab.sim.relay import Relay

MOST_REPOSTS = 3


def _ignore(*_: object) -> None:
    pass


@dataclass(slots=True)
class Account:
    name: str
    id: int
    operator: str
    reputation: int = 0
    grant: int = 0
    listed: bool = True
    last_request_at: int = -1
    claimed: dict[str, Order] = field(default_factory=dict)
    wake: Callable[[], None] = _ignore  # Tells its daemon that a sweep could now go differently.


class Market(ABC):
    def __init__(self, scenario: Scenario, engine: str, clock: Clock) -> None:
        self._clock, self._engine, self._max_orders = clock, engine, MAX_ORDERS[engine]
        self._per_poll, self._seats = scenario.orders_per_poll, max(1, len(scenario.providers))
        self.relay = Relay(scenario, clock)
        self.accounts: dict[str, Account] = {}
        self._on_order: Callable[[Order], None] = _ignore
        self.on_claim: Callable[[Order], None] = _ignore
        self.on_authorization: Callable[[], None] = _ignore
        self.books: dict[str, Book] = {}
        self.orders_taken = self.claims = 0

    @abstractmethod
    def onboard(self, name: str, *, reputation: int, ceiling: int, listed: bool) -> object: ...

    @abstractmethod
    def allow(self, model: str, registry: str, sla: int) -> None:
        """Have curation allow orders like this, if it has not yet."""

    @abstractmethod
    def curate(self, provider: str, change: CurationChange) -> None: ...

    @abstractmethod
    def authorize(self, change: Authorization) -> None: ...

    @abstractmethod
    def ask_for_slots(self, provider: str, n: int) -> None: ...

    @abstractmethod
    def try_claim(self, provider: str, order: Order) -> str | None: ...

    @abstractmethod
    def settle(self, provider: str, order: Order) -> str | None: ...

    @abstractmethod
    def fail(self, provider: str, order: Order) -> str | None: ...

    @abstractmethod
    def reclaim(self, order: Order) -> str | None: ...

    def book(self, model: str) -> Book:
        if model not in self.books:
            kind = Book if self._seats == 1 else partial(SharedBook, seats=self._seats)
            self.books[model] = kind(self._clock, self._per_poll)
        return self.books[model]

    def take_order(
        self,
        model: str,
        sla: int,
        registry: str,
        designated: str | None,
        draws: tuple[float, float],
        job: str | None = None,
        open_for: float = rules.MAX_EXPIRY,
        failed_by: tuple[str, ...] = (),
    ) -> Order:
        """Put an order in the book. `draws` settle its job time, and whether it meets an error."""
        now, serial = self._clock.now, self.orders_taken + 1
        if serial > self._max_orders:
            raise LimitReached(
                f"This run has reached the limit of {self._max_orders:,} orders on the "
                f"{self._engine}."
            )
        self.orders_taken, job = serial, job or f"job-{serial}"
        order = Order(
            job, model, sla, registry, serial, designated, now + open_for, *draws, failed_by
        )
        (self.books.get(model) or self.book(model)).add(order)
        if designated is not None:
            self.accounts[designated].wake()
        self._on_order(order)
        return order

    def grant(self, provider: str) -> int:
        return self.accounts[provider].grant

    def refusal(self, provider: str, order: Order) -> str | None:
        """Try a claim without sending it, as vorqd does first. Return why it would not land."""
        now, account = self._clock.now, self.accounts[provider]
        if not order.open or not order.leased_until <= now < order.expires_at:
            return "NotOpen"
        if not account.listed:
            return "NotListed"
        return "AtCapacity" if len(account.claimed) >= account.grant else None

    def claimed_orders(self, provider: str) -> Sequence[Order]:
        return list(self.accounts[provider].claimed.values())

    def _claimed(self, order: Order, account: Account, at: int) -> None:
        self.claims += 1
        order.claimed_at, order.rank = at, self.claims
        order.open, order.holder = False, account.name
        account.claimed[order.job] = order
        self.on_claim(order)

    def _post_again(self, order: Order, failed_by: str) -> None:
        """Post the same work for the other providers, with a new chance of an error."""
        if len(order.failed_by) < MOST_REPOSTS and order.designated is None:
            draws, avoid = (
                (order.size, (order.error_draw + 0.618) % 1),
                (*order.failed_by, failed_by),
            )
            again = self.take_order(
                order.model, order.sla, order.registry, None, draws, failed_by=avoid
            )
            again.repost, again.script = True, order.script
