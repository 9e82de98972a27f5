"""The daemon: it boots, sweeps for orders, and tells the chain how each job ended.

vorqd sweeps on every tick of its poll interval. This one sweeps only on ticks at which something
has changed, because any other sweep would repeat the one before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

from vorq_lab.clock import INCIDENT, SWEEP, Clock, Timer, cancel
from vorq_lab.daemon import events
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.entry import Entry, Offer
from vorq_lab.daemon.node import Attempt, Backend, Node, Order, Orders


@dataclass(frozen=True)
class Surroundings:
    provider: str
    node: Node
    clock: Clock
    backend_for: Callable[[str, int], Backend]  # By model and SLA.
    emit: events.Emit | None  # None if nobody is keeping a trace.
    seat: int  # At one instant daemons sweep in the order of (seat + tick) % seats, then of seat.
    seats: int


class Daemon:
    __slots__ = (
        *("_back_at", "_capacity", "_due", "_due_tick", "_first_tick", "_grant", "_kill"),
        *("_node", "_offers", "_polls", "_seats", "_slas", "_stopping", "backend_for", "clock"),
        *("config", "emit", "entries", "forgotten_starts", "handles", "held", "interval"),
        *("provider", "seat"),
    )

    def __init__(self, config: Config, around: Surroundings) -> None:
        self.provider, self.clock, self.emit = around.provider, around.clock, around.emit
        self._node, self.backend_for = around.node, around.backend_for
        self.seat, self._seats, self.interval = around.seat, around.seats, config.poll_interval_s
        self.entries: dict[str, Entry] = {}  # Empty while the daemon is down.
        self.handles: dict[Order, Attempt] = {}  # vorqd's state file, which outlives a restart.
        self.forgotten_starts: dict[str, list[float]] = {}  # A vendor still counts them.
        self._first_tick = 0  # The earliest tick that can still be swept.
        self._due_tick = inf
        self._due: Timer | None = None
        self._kill: Timer | None = None
        self._stopping, self._back_at = False, 0.0
        self.held = self._grant = 0
        self._offers: dict[str, Offer] = {}
        self._adopt(config)
        self.wake()

    def reconfigure(self, config: Config) -> None:
        """Apply new limits for the same models at once. The real vorqd would need a restart."""
        if self.entries and config.capacity != self._capacity:
            self._node.ask_for_slots(self.provider, config.capacity)
            self._grant = 0
        self._adopt(config)
        for model, entry in self.entries.items():
            entry.configure(config.entries[model])
        self.wake()

    def crash(self, down_for: float) -> None:
        self._back_at = max(self._back_at, self.clock.now + down_for)
        self._go_down(events.Crashed)

    def stop(self, down_for: float, kill_after: float | None) -> None:
        """SIGTERM: claim no more, suspend what can be resumed, and exit when the rest is done."""
        now = self.clock.now
        self._back_at = max(self._back_at, now + down_for)
        if not self.entries:
            self._await_boot()
            return
        if not self._stopping:
            self._stopping = True
            self._leave_book()
            self._due_tick = -inf  # No sweep can come sooner, so none is set.
            self._report(events.Stopping)
            for entry in self.entries.values():
                suspended = entry.suspend()
                self.held -= suspended
        if not self.held:
            self._go_down(events.Stopped)
        elif kill_after is not None and not self._kill:
            self._kill = self.clock.call_at(now + kill_after, INCIDENT, 0, self.crash, 0)

    def wake(self, at: float = 0.0) -> None:
        """Sweep on the first tick from now, or from `at`, on."""
        now = self.clock.now
        tick = ceil((at if at > now else now) / self.interval)
        if tick < self._first_tick:
            tick = self._first_tick
        if tick < self._due_tick:
            if self._due:
                cancel(self._due)
            self._due_tick, when = tick, tick * self.interval
            turn = (self.seat + tick) % self._seats * self._seats + self.seat
            self._due = self.clock.call_at(
                when if when > now else now, SWEEP, turn, self._sweep, tick
            )

    def finish(self, order: Order, reason: str | None) -> None:
        """End a held job: settle it, or give it up for `reason`."""
        self.held -= 1
        if self.handles:
            self.handles.pop(order, None)
        if reason:
            self._give_up(order, reason)
        elif revert := self._node.settle(self.provider, order):
            self._report(events.GaveUp, order.job, f"settle_{revert}")
        if self._stopping and not self.held:
            self._go_down(events.Stopped)
        self.wake()

    def _report(self, event: Callable[..., events.DaemonEvent], *fields: object) -> None:
        if self.emit:
            self.emit(event(self.clock.now, self.provider, *fields))

    def _adopt(self, config: Config) -> None:
        self.config, self._capacity = config, config.capacity
        # A model that is listed twice is polled twice.
        self._polls = [
            (entry.model, frozenset(entry.sla_seconds), self._node.book(entry.model))
            for entry in config.models
        ]
        self._slas: dict[str, frozenset[int]] = {}
        for model, slas, _ in self._polls:
            self._slas[model] = slas | self._slas.get(model, frozenset())

    def _go_down(self, how: Callable[..., events.DaemonEvent]) -> None:
        for model, entry in self.entries.items():
            entry.crash()
            self.forgotten_starts.setdefault(model, []).extend(entry.windows.starts)
        cancel(self._kill)
        self.entries, self._offers, self._kill, self._stopping = {}, {}, None, False
        self.held = self._grant = 0
        self._report(how)
        self._await_boot()

    def _await_boot(self) -> None:
        self._leave_book()
        self._first_tick = max(self._first_tick, ceil(self._back_at / self.interval))
        self._due_tick = inf
        self.wake()

    def _leave_book(self) -> None:
        cancel(self._due)
        for model in self._slas:
            self._node.book(model).polled(self, False)

    def _sweep(self, tick: int) -> None:
        self._first_tick, self._due_tick, self._due = tick + 1, inf, None
        now = self.clock.now
        booting = not self.entries
        if booting:
            self._report(events.Booted, self._capacity)
            self._node.ask_for_slots(self.provider, self._capacity)
            self.entries = {model: Entry(each, self) for model, each in self.config.entries.items()}
        if (grant := self._node.grant(self.provider)) != self._grant:
            self._grant = grant
            self._report(events.GrantRead, grant, self._capacity)
        if booting:
            self._recover()
        for model, slas, book in self._polls:
            self._poll(model, slas, book, now)
        for entry in self.entries.values():
            if (change := entry.next_change(now)) < inf:
                self.wake(change)

    def _recover(self) -> None:
        for order in self._node.claimed_orders(self.provider):
            if self.clock.now >= self._deadline(order):
                self._give_up(order, "claim_expired")
            elif order.model not in self.entries:
                self._give_up(order, "unservable")
            else:
                self._report(events.Recovered, order.job)
                self.held += 1
                self.entries[order.model].hold(order, self._deadline(order))

    def _poll(self, model: str, slas: frozenset[int], book: Orders, now: float) -> None:
        entry, node, held = self.entries[model], self._node, self.held
        offer = entry.offer(now)
        if self._grant < self._capacity:
            if self._grant - held <= offer[0]:
                offer = self._grant - held, "grant", self._grant, held, 0
        elif self._capacity - held < offer[0]:
            offer = self._capacity - held, "capacity", self._capacity, held, 0
        admits, limit, size, used, window = offer
        room = free = int(admits) if admits > 0 else 0
        if self.emit and offer != self._offers.get(model):
            self._offers[model] = offer
            self.emit(events.Polled(now, self.provider, model, free, limit, size, used, window))
        if free:
            shut: tuple[str, ...] = ()  # A registry that refuses one claim would refuse the rest.
            orders = book.open_orders(self.provider, self._slas[model], free)
            for order in orders:
                if order.sla not in slas or order.registry in shut:
                    continue
                if node.try_claim(self.provider, order):
                    shut += (order.registry,)
                else:
                    room -= 1
                    self.held += 1
                    entry.hold(order, self._deadline(order))
            # The next poll differs after a claim, and may find orders behind those of another SLA.
            if (room < free and (room or self.emit)) or (room and orders and not shut):
                self.wake()
        book.polled(self, room > 0)

    def _deadline(self, order: Order) -> float:
        return order.claimed_at + order.sla - self.config.safety_margin_s

    def _give_up(self, order: Order, reason: str) -> None:
        self._report(events.GaveUp, order.job, reason)
        # An answer that came too late is dropped, and nobody is told.
        if reason != "sla_abandon":
            self._node.fail(self.provider, order)
