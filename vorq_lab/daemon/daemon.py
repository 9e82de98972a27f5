"""The daemon: it boots, sweeps for orders, and tells the chain how each job ended.

vorqd sweeps on every tick of its poll interval. This one sweeps only on ticks at which something
has changed, because any other sweep would repeat the one before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil, floor, inf

from vorq_lab.clock import INCIDENT, SWEEP, Clock, Timer, cancel
from vorq_lab.daemon import events
from vorq_lab.daemon.config import CONNECTIONS, Config
from vorq_lab.daemon.entry import Entry, Offer
from vorq_lab.daemon.node import Attempt, Node, Order, Orders, Server
from vorq_lab.daemon.pool import Pool
from vorq_lab.daemon.releases import Release
from vorq_lab.daemon.slow_sweep import SlowSweep


@dataclass(frozen=True)
class Surroundings:
    provider: str
    node: Node
    clock: Clock
    backend_for: Callable[[str, int], Server]  # By model and SLA.
    emit: events.Emit | None  # None if nobody is keeping a trace.
    seat: int  # At one instant daemons sweep in the order of (seat + tick) % seats, then of seat.
    seats: int
    release: Release


class Daemon:
    __slots__ = (
        "_back_at",
        "_capacity",
        "_claimed",
        "_due",
        "_due_tick",
        "_first_tick",
        "_grant",
        "_kill",
        "_node",
        "_offers",
        "_polls",
        "_recovered",
        "_seats",
        "_slas",
        "_slow",
        "_stopping",
        "backend_for",
        "clock",
        "config",
        "emit",
        "entries",
        "forgotten_starts",
        "handles",
        "held",
        "interval",
        "may_fill",
        "pool",
        "provider",
        "release",
        "seat",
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
        self.pool, self.release = Pool(self.clock), around.release
        self._recovered = self._claimed = False  # Since the boot, and in this sweep.
        self._adopt(config)
        self._slow = SlowSweep(self)
        self.wake()

    def reconfigure(self, config: Config) -> None:
        """Apply new limits for the same models at once. The real vorqd would need a restart."""
        self._slow.abandon()
        if self.entries and config.capacity != self._capacity:
            self._node.ask_for_slots(self.provider, config.capacity)
            self._grant = 0
        self._adopt(config)
        for model, entry in self.entries.items():
            entry.configure(config.entries[model])
        self.wake()

    def crash(self, down_for: float, why: str = "") -> None:
        self._back_at = max(self._back_at, self.clock.now + down_for)
        self._go_down(events.Crashed, why)

    def stop(self, down_for: float, kill_after: float | None) -> None:
        """SIGTERM: claim no more, suspend what can be resumed, and exit when the rest is done."""
        now = self.clock.now
        self._back_at = max(self._back_at, now + down_for)
        if not self.entries:
            self._await_boot()
            return
        if not self._stopping:
            self._stopping = True
            self._slow.abandon()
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

    def finish(self, order: Order, reason: str | None, connected: bool | None = None) -> None:
        """End a held job: settle it, or give it up for `reason`. The pool gives `connected`."""
        if connected is None:
            if self.may_fill and not self.pool.open and reason != "sla_abandon":
                self.pool.wait(partial(self.finish, order, reason))
                return
        elif not connected and not reason:
            self.finish(order, "settle_transport_error")
            return
        self.held -= 1
        if self.handles:
            self.handles.pop(order, None)
        if reason:
            self._give_up(order, reason, connected is not False)
        else:
            revert = self._node.settle(self.provider, order)
            if revert:
                self._report(events.GaveUp, order.job, f"settle_{revert}")
        if self._stopping and not self.held:
            self._go_down(events.Stopped)
        self.wake()

    def withdraw_all(self) -> None:
        for entry in self.entries.values():
            entry.withdraw()

    def read_grant(self) -> None:
        grant = self._node.grant(self.provider)
        if grant != self._grant:
            self._grant = grant
            self._report(events.GrantRead, grant, self._capacity)

    def recover(self) -> None:
        """Take up the jobs that an earlier daemon claimed, once after each boot."""
        if self._recovered:
            return
        self._recovered = True
        for order in self._node.claimed_orders(self.provider):
            if self.clock.now >= self._deadline(order):
                self._give_up(order, "claim_expired")
            elif order.model not in self.entries:
                self._give_up(order, "unservable")
            else:
                self._report(events.Recovered, order.job)
                self.held += 1
                self.entries[order.model].hold(order, self._deadline(order))

    def free_for(self, model: str) -> int:
        """Return how many jobs a poll for this model would ask for."""
        now, held = self.clock.now, self.held
        offer = self.entries[model].offer(now)
        if self._grant < self._capacity:
            if self._grant - held <= offer[0]:
                offer = self._grant - held, "grant", self._grant, held, 0
        elif self._capacity - held < offer[0]:
            offer = self._capacity - held, "capacity", self._capacity, held, 0
        admits, limit, size, used, window = offer
        free = int(admits) if admits > 0 else 0
        if self.emit and offer != self._offers.get(model):
            self._offers[model] = offer
            self.emit(events.Polled(now, self.provider, model, free, limit, size, used, window))
        return free

    def has_room(self, model: str) -> bool:
        slots = min(self._grant, self._capacity)
        return self.held < slots and self.entries[model].offer(self.clock.now)[0] > 0

    def poll(self, model: str, free: int) -> list[Order]:
        """Return the open orders that a slow sweep goes on to claim."""
        book, slas = self._node.book(model), self._slas[model]
        orders = book.open_orders(self.provider, slas, free) if free else ()
        book.polled(self, free > 0)
        return [order for order in orders if order.sla in slas]

    def claim(self, order: Order) -> None:
        """Claim an order that a slow sweep found, unless it has gone since."""
        if not order.open or self.clock.now >= order.expires_at:
            return
        if not self._node.try_claim(self.provider, order):
            self._claimed = True
            self.held += 1
            self.entries[order.model].hold(order, self._deadline(order))

    def end_sweep(self) -> None:
        now = self.clock.now
        if self.may_fill:
            waited = now > (self._first_tick - 1) * self.interval
            if waited or self._claimed or not self.pool.open:
                self._first_tick = max(self._first_tick, floor(now / self.interval) + 1)
                self.wake()
        for entry in self.entries.values():
            change = entry.next_change(now)
            if change < inf:
                self.wake(change)

    def _report(self, event: Callable[..., events.DaemonEvent], *fields: object) -> None:
        if self.emit:
            self.emit(event(self.clock.now, self.provider, *fields))

    def _adopt(self, config: Config) -> None:
        self.config, self._capacity = config, config.capacity
        # Connections are counted only where they can run out.
        self.may_fill = config.most_connections >= CONNECTIONS or not self.pool.open
        # A model that is listed twice is polled twice.
        self._polls = [
            (entry.model, frozenset(entry.sla_seconds), self._node.book(entry.model))
            for entry in config.models
        ]
        self._slas: dict[str, frozenset[int]] = {}
        for model, slas, _ in self._polls:
            self._slas[model] = slas | self._slas.get(model, frozenset())

    def _go_down(self, how: Callable[..., events.DaemonEvent], *fields: object) -> None:
        self._slow.abandon()
        for model, entry in self.entries.items():
            entry.crash()
            self.forgotten_starts.setdefault(model, []).extend(entry.windows.starts)
        self.pool.close()
        cancel(self._kill)
        self._recovered = False
        self.entries, self._offers, self._kill, self._stopping = {}, {}, None, False
        self.held = self._grant = 0
        self._report(how, *fields)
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
        self._due_tick, self._due = inf, None
        if self.may_fill and self._slow.under_way:
            return
        self._first_tick = tick + 1
        if not self.entries:
            self._report(events.Booted, self._capacity)
            self._node.ask_for_slots(self.provider, self._capacity)
            self.entries = {model: Entry(each, self) for model, each in self.config.entries.items()}
        if self.may_fill:
            self._claimed = False
            self._slow.begin()
            return
        if self._node.grant(self.provider) != self._grant:
            self.read_grant()
        if not self._recovered:
            self.recover()
        for model, slas, book in self._polls:
            self._poll_and_claim(model, slas, book)
        self.end_sweep()

    def _poll_and_claim(self, model: str, slas: frozenset[int], book: Orders) -> None:
        room = free = self.free_for(model)
        if free:
            entry, node = self.entries[model], self._node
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

    def _give_up(self, order: Order, reason: str, connected: bool = True) -> None:
        self._report(events.GaveUp, order.job, reason)
        # An answer that came too late is dropped, and nobody is told.
        if connected and reason != "sla_abandon":
            self._node.fail(self.provider, order)
