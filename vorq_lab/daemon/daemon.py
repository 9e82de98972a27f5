"""The daemon: it boots, sweeps for orders, and tells the chain how each job ended.

vorqd sweeps on every tick of its poll interval. This one sweeps only on ticks at which something
has changed, because any other sweep would repeat the one before it.
"""

from collections.abc import Callable
from math import ceil, inf

from vorq_lab.clock import SWEEP, Clock, Timer, cancel
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.entry import Entry, Offer
from vorq_lab.daemon.events import (
    Booted,
    Crashed,
    DaemonEvent,
    GaveUp,
    GrantRead,
    Polled,
    Recovered,
)
from vorq_lab.daemon.node import Attempt, Node, Order, operator_of
from vorq_lab.network.ops import Fail, SubmitAndSettle


class Daemon:
    def __init__(
        self,
        provider: str,
        config: Config,
        node: Node,
        clock: Clock,
        backends: Callable[[str], Attempt],
        emit: Callable[[DaemonEvent], None],
        turn: Callable[[int], int],
    ) -> None:
        """`turn` gives its place, on a tick, among the daemons that sweep at the same instant."""
        self.provider = provider
        self.entries: dict[str, Entry] = {}  # Empty while the daemon is down.
        self._operator = operator_of(provider)
        self._node, self._clock, self._backends = node, clock, backends
        self._emit, self._turn = emit, turn
        self._interval = config.poll_interval_s
        self._first_tick = 0  # The earliest tick that can still be swept.
        self._due_tick = inf
        self._due: Timer | None = None
        self.held = self._grant = 0
        self._offers: dict[str, Offer] = {}
        self._adopt(config)
        self.wake()

    def reconfigure(self, config: Config) -> None:
        """Apply new limits for the same models at once. The real vorqd would need a restart."""
        if self.entries and config.capacity != self._capacity:
            self._node.request_capacity(self.provider, config.capacity).check()
            self._grant = 0
        self._adopt(config)
        for model, entry in self.entries.items():
            entry.configure(config.entries[model])
        self.wake()

    def crash(self, down_for: float) -> None:
        for entry in self.entries.values():
            entry.crash()
        self.entries, self._offers = {}, {}
        self.held = self._grant = 0
        self._emit(Crashed(self._clock.now, self.provider))
        back_at = self._clock.now + down_for
        self._first_tick = max(self._first_tick, ceil(back_at / self._interval))
        cancel(self._due)
        self._due_tick = inf
        self.wake()

    def notice(self, model: str) -> None:
        """An order for `model` has arrived. That matters only if the last poll had room."""
        if (offer := self._offers.get(model)) and offer[0] > 0:
            self.wake()

    def wake(self, at: float = 0.0) -> None:
        """Sweep on the first tick from now, or from `at`, on."""
        now = self._clock.now
        tick = ceil((at if at > now else now) / self._interval)
        if tick < self._first_tick:
            tick = self._first_tick
        if tick < self._due_tick:
            cancel(self._due)
            self._due_tick = tick
            self._due = self._clock.call_at(
                max(now, tick * self._interval), SWEEP, self._turn(tick), self._sweep, tick
            )

    def _adopt(self, config: Config) -> None:
        self.config, self._capacity = config, config.capacity
        # A model that is listed twice is polled twice.
        self._polls = [(entry.model, frozenset(entry.sla_seconds)) for entry in config.models]
        self._slas: dict[str, frozenset[int]] = {}
        for model, slas in self._polls:
            self._slas[model] = slas | self._slas.get(model, frozenset())

    def _sweep(self, tick: int) -> None:
        self._first_tick, self._due_tick, self._due = tick + 1, inf, None
        now = self._clock.now
        booting = not self.entries
        if booting:
            self._boot()
        if (grant := self._node.grant(self.provider)) != self._grant:
            self._grant = grant
            self._emit(GrantRead(now, self.provider, grant, self._capacity))
        if booting:
            self._recover()
        for model, slas in self._polls:
            self._poll(model, slas, now)
        for entry in self.entries.values():
            if (change := entry.next_change(now)) < inf:
                self.wake(change)

    def _boot(self) -> None:
        self._emit(Booted(self._clock.now, self.provider, self._capacity))
        self._node.request_capacity(self.provider, self._capacity).check()
        hooks = (self._emit, self._finish, self.wake)
        self.entries = {
            model: Entry(self.provider, settings, self._clock, self._backends(model), *hooks)
            for model, settings in self.config.entries.items()
        }

    def _recover(self) -> None:
        for order in self._node.claimed_orders(self.provider):
            if self._clock.now >= self._deadline(order):
                self._give_up(order, "claim_expired")
            elif order.model not in self.entries:
                self._give_up(order, "unservable")
            else:
                self._emit(Recovered(self._clock.now, self.provider, order.job))
                self._hold(order)

    def _poll(self, model: str, slas: frozenset[int], now: float) -> None:
        offer = self.entries[model].offer(now)
        if self._grant < self._capacity:
            if self._grant - self.held <= offer[0]:
                offer = (self._grant - self.held, "grant", self._grant, self.held, 0)
        elif self._capacity - self.held < offer[0]:
            offer = (self._capacity - self.held, "capacity", self._capacity, self.held, 0)
        room, limit, size, used, window = offer
        free = int(room) if room > 0 else 0
        if offer != self._offers.get(model):
            self._offers[model] = offer
            self._emit(Polled(now, self.provider, model, free, limit, size, used, window))
        if not free:
            return
        shut: tuple[str, ...] = ()  # A registry that refuses one claim would refuse the rest.
        for order in self._node.open_orders(self.provider, model, self._slas[model], free):
            if order.sla not in slas or order.registry in shut:
                continue
            if self._node.claim(self.provider, order.job).revert:
                shut += (order.registry,)
            else:
                self._hold(order)
                self.wake()

    def _deadline(self, order: Order) -> float:
        return order.claimed_at + order.sla - self.config.safety_margin_s

    def _hold(self, order: Order) -> None:
        self.held += 1
        self.entries[order.model].hold(order, self._deadline(order))

    def _finish(self, order: Order, reason: str | None) -> None:
        self.held -= 1
        if reason:
            self._give_up(order, reason)
        else:
            settle = SubmitAndSettle(order.registry, order.job, self._operator)
            if revert := self._node.send(settle).revert:
                self._emit(GaveUp(self._clock.now, self.provider, order.job, f"settle_{revert}"))
        self.wake()

    def _give_up(self, order: Order, reason: str) -> None:
        self._emit(GaveUp(self._clock.now, self.provider, order.job, reason))
        # An answer that came too late is dropped, and nobody is told.
        if reason != "sla_abandon":
            self._node.send(Fail(order.registry, order.job, self._operator))
