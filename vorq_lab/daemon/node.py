"""All that a daemon sees of the world: the coordinator's node, and its own backends."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from vorq_lab.clock import Clock, Timer
from vorq_lab.daemon.events import Emit
from vorq_lab.daemon.releases import Answer, Release


class Reply(Protocol):
    """What a backend makes of one attempt."""

    takes: float
    result: Answer
    retry_after: float


@dataclass(slots=True, eq=False)
class Order:
    """A job, from when a client asks for it until it ends."""

    job: str
    model: str
    sla: int
    registry: str
    serial: int
    designated: str | None
    expires_at: float
    size: float  # Where its job time falls among all job times, from 0 to 1.
    error_draw: float  # Its first attempt fails if this is below the backend's error rate.
    failed_by: tuple[str, ...] = ()  # Its client will not have these providers again.
    script: Sequence[Reply] = ()  # If given, the answer to each attempt. The last repeats.
    repost: bool = False  # Whether its client posts it again if it fails.
    attempts: int = 0  # Runs on across restarts.
    posted: bool = False
    open: bool = True
    holder: str | None = None
    claimed_at: int = 0
    rank: int = 0  # Its place among all claims.
    leased_until: float = 0  # Until then, a claim of it is on its way to the chain.

    def lease(self, until: float) -> None:
        """Keep the order from rivals, and from expiring, while its claim is on its way."""
        self.leased_until = until
        if self.expires_at <= until:
            self.expires_at = until + 1


@dataclass(slots=True, eq=False)
class Attempt:
    """A job at a backend. `listener` is told when it has been answered, or has fallen silent."""

    order: Order
    listener: Callable[["Attempt"], None] | None
    queued: bool  # Whether a polled backend has taken it in, and given it a handle.
    state: Literal["running", "silent", "answered", "cancelled"] = "running"
    result: Answer = "ok"
    retry_after: float = 0
    timer: Timer | None = None  # Set if the time of its answer does not depend on the load.


class Server(Protocol):
    down_until: float  # Until then, a read of a job's status fails.

    def submit(
        self, order: Order, listener: Callable[[Attempt], None], polled: bool
    ) -> Attempt: ...

    def cancel(self, attempt: Attempt) -> None: ...


class Poller(Protocol):
    """A daemon, as the order book sees it."""

    seat: int
    rhythm: tuple[float, float]  # Its poll interval, and the time from which its ticks count.

    def wake(self) -> None: ...


class Orders(Protocol):
    """One model's order book."""

    def open_orders(self, provider: str, slas: Collection[int], free: int) -> Sequence[Order]: ...

    def polled(self, poller: Poller, room: bool) -> None:
        """A poll is over. If it left `room`, the poller wants waking when an order arrives."""

    def will_wake(self, poller: Poller) -> bool:
        """If no poll could find an order now, promise to wake the poller when one arrives."""


class OpQueue(Protocol):
    """The way to the chain. `sim.relay` explains it."""

    block_time: float
    away_until: float

    def admit(self) -> float | None: ...


class Node(Protocol):
    """`claim`, `settle` and `fail` land at once, and return the name of any revert."""

    @property
    def relay(self) -> OpQueue: ...

    def refusal(self, provider: str, order: Order) -> str | None: ...

    def ask_for_slots(self, provider: str, n: int) -> None: ...

    def grant(self, provider: str) -> int: ...

    def book(self, model: str) -> Orders: ...

    def try_claim(self, provider: str, order: Order) -> str | None: ...

    def settle(self, provider: str, order: Order) -> str | None: ...

    def fail(self, provider: str, order: Order) -> str | None: ...

    def claimed_orders(self, provider: str) -> Sequence[Order]: ...


@dataclass(frozen=True)
class Surroundings:
    provider: str
    node: Node
    clock: Clock
    backend_for: Callable[[str, int], Server]  # By model and SLA.
    emit: Emit | None  # None if nobody is keeping a trace.
    seat: int  # At one instant daemons sweep in the order of (seat + tick) % seats, then of seat.
    seats: int
    release: Release


def operator_of(provider: str) -> str:
    """Name a provider's wallet, so that no provider's name can pass for curation or a registry."""
    return f"operator:{provider}"
