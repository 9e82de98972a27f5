"""The sweep of a daemon that can fill its pool, in which each request may have to wait.

It does what `Daemon`'s own sweep does at one instant. It is a queue of steps, and not a
coroutine, because a run is pickled in mid-sweep.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from vorq_lab.daemon.node import Order
from vorq_lab.daemon.pool import POOL_TIMEOUT, Waiter

if TYPE_CHECKING:
    from vorq_lab.daemon.daemon import Daemon

_FETCH_TIMEOUT = 122.0  # vorqd tries eight times for an order's container, with pauses between.
EXIT = "it had no connection to publish its asks (PoolTimeout)"


class _Request(NamedTuple):
    then: Callable[[bool], None]  # Told whether it got a connection.
    patience: float = POOL_TIMEOUT


class SlowSweep:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._next: _Request | None = None
        self._waiter: Waiter | None = None
        self._models: deque[str] = deque()  # Still to be probed, or polled.
        self._orders: deque[Order] = deque()  # Still to be claimed.
        self._head_start = False  # A new job begins only once the sweep has sent its next request.
        self._healthy: set[str] = set()
        self._published = set(daemon.config.entries)

    @property
    def under_way(self) -> bool:
        return self._waiter is not None

    def begin(self) -> None:
        self._head_start = False
        self._next = _Request(self._read_grant)
        self._go_on()

    def abandon(self) -> None:
        if self._waiter:
            self._waiter.leave()
        self._waiter, self._next = None, None
        self._published = set(self._daemon.config.entries)

    def _go_on(self) -> None:
        pool = self._daemon.pool
        while self._next:
            request, self._next = self._next, None
            head_start, self._head_start = self._head_start, False
            if not (pool.open or head_start):
                self._waiter = pool.wait(partial(self._resume, request), request.patience)
                return
            request.then(True)

    def _resume(self, request: _Request, connected: bool) -> None:
        self._waiter = None
        request.then(connected)
        self._go_on()

    def _read_grant(self, connected: bool) -> None:
        if connected:
            self._daemon.read_grant()
        self._healthy = set()
        self._models = deque(self._daemon.entries)
        self._check_health()

    def _check_health(self) -> None:
        daemon = self._daemon
        while self._models:
            model = self._models.popleft()
            if daemon.entries[model].tripped:
                continue
            if daemon.config.entries[model].health_checked:
                self._next = _Request(partial(self._probe, model))
                return
            self._healthy.add(model)
        if self._healthy == self._published:
            self._begin_polls()
        else:
            self._next = _Request(self._publish)

    def _probe(self, model: str, connected: bool) -> None:
        if connected:
            self._healthy.add(model)
        self._check_health()

    def _publish(self, connected: bool) -> None:
        if connected:
            self._published = self._healthy
            self._begin_polls()
        else:  # The one request of a sweep whose failure vorqd does not catch.
            self._daemon.crash(0, EXIT)

    def _begin_polls(self) -> None:
        pool = self._daemon.pool
        was_open = pool.open
        self._daemon.recover()
        self._head_start = was_open and not pool.waiting
        self._models = deque(entry.model for entry in self._daemon.config.models)
        self._next_model()

    def _next_model(self) -> None:
        if not self._models:
            self._daemon.end_sweep()
            return
        model = self._models.popleft()
        self._next = _Request(partial(self._poll, model, self._daemon.free_for(model)))

    def _poll(self, model: str, free: int, connected: bool) -> None:
        self._orders = deque(self._daemon.poll(model, free) if connected else ())
        self._next_order()

    def _next_order(self) -> None:
        if self._orders and self._daemon.has_room(self._orders[0].model):
            self._next = _Request(self._fetch, _FETCH_TIMEOUT)
        else:
            self._next_model()

    def _fetch(self, connected: bool) -> None:
        order = self._orders.popleft()
        if connected:
            self._next = _Request(partial(self._claim, order))
        else:
            self._next_order()

    def _claim(self, order: Order, connected: bool) -> None:
        if connected:
            self._daemon.claim(order)
            self._head_start = not self._daemon.pool.waiting
        self._next_order()
