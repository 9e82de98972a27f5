"""All that a daemon sees of the world: the coordinator's node, and its own backends."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from vorq_lab.clock import Timer
from vorq_lab.daemon.releases import Answer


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
    interval: float

    def wake(self) -> None: ...


class Orders(Protocol):
    """One model's order book."""

    def open_orders(self, provider: str, slas: Collection[int], free: int) -> Sequence[Order]: ...

    def polled(self, poller: Poller, room: bool) -> None:
        """A poll is over. If it left `room`, the poller wants waking when an order arrives."""


class Node(Protocol):
    """`claim`, `settle` and `fail` return the name of their revert, if they had one."""

    def ask_for_slots(self, provider: str, n: int) -> None: ...

    def grant(self, provider: str) -> int: ...

    def book(self, model: str) -> Orders: ...

    def try_claim(self, provider: str, order: Order) -> str | None: ...

    def settle(self, provider: str, order: Order) -> str | None: ...

    def fail(self, provider: str, order: Order) -> str | None: ...

    def claimed_orders(self, provider: str) -> Sequence[Order]: ...


def operator_of(provider: str) -> str:
    """Name a provider's wallet, so that no provider's name can pass for curation or a registry."""
    return f"operator:{provider}"
