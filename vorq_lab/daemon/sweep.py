"""The sweep: read the grant, publish the asks, recover, then poll for each model and claim.

Each request is one step, and returns the next. A step may have to wait for a connection, and a
claim waits for its block. On an instant chain with a free pool, all steps fall on one instant.
They are methods, and not a coroutine, because a run is pickled in mid-sweep.

vorqd sweeps on every tick of its poll interval. This one sweeps only on ticks at which something
has changed, because any other sweep would repeat the one before it. With no trace to write, it
also leaves out those that would find no order.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from math import ceil, inf
from typing import Protocol

from vorq_lab.clock import ARRIVAL, RELAY, SWEEP, Timer, cancel
from vorq_lab.daemon import events
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.entry import Entry, Offer
from vorq_lab.daemon.node import Order, Surroundings
from vorq_lab.daemon.pool import POOL_TIMEOUT, Pool, Waiter

NO_CONNECTION = "it had no connection to publish its asks (PoolTimeout)"
NO_COORDINATOR = "the coordinator did not answer"

_FETCH_TIMEOUT = 122.0  # vorqd tries eight times for an order's container, with pauses between.

Step = Callable[[bool], "Step | None"]  # Told whether its request was answered.


class Sweeping(Protocol):
    """What a sweep needs of its daemon."""

    config: Config
    entries: dict[str, Entry]
    held: int
    pool: Pool
    may_fill: bool
    boots: int

    def boot(self) -> None: ...

    def crash(self, down_for: float, why: str) -> None: ...

    def drain(self) -> None: ...

    def report(self, event: Callable[..., events.DaemonEvent], *fields: object) -> None: ...


class Sweeper:
    __slots__ = (
        "_again",
        "_alarm_at",
        "_asks_may_differ",
        "_capacity",
        "_clock",
        "_daemon",
        "_due",
        "_emit",
        "_first_tick",
        "_has_windows",
        "_head_start",
        "_healthy",
        "_may_idle",
        "_may_wake",
        "_node",
        "_offers",
        "_orders",
        "_polled",
        "_polls",
        "_provider",
        "_published",
        "_recovered",
        "_relay",
        "_room",
        "_seats",
        "_shut",
        "_slas",
        "_unchecked",
        "_unpolled",
        "_waited",
        "_waiter",
        "grant",
        "is_last",
        "rhythm",
        "seat",
        "under_way",
    )

    def __init__(self, daemon: Sweeping, around: Surroundings) -> None:
        self._daemon, self._provider, self._emit = daemon, around.provider, around.emit
        self._clock, self._node, self._relay = around.clock, around.node, around.node.relay
        self.seat, self._seats = around.seat, around.seats
        self.rhythm = (daemon.config.poll_interval_s, 0.0)
        self._first_tick = 0  # The earliest tick that can still be swept.
        self._may_wake = True  # False while a sweep is due, or none may come.
        self._due: Timer | None = None
        self._alarm_at = inf  # When time alone will next change an offer.
        self._waiter: Waiter | None = None
        self._waited = False  # Whether time has passed in this sweep.
        self._again = False  # Whether the next tick needs a sweep.
        self._head_start = False  # A new job begins only once the sweep has sent its next request.
        self._orders: deque[Order] = deque()  # Still to be recovered, or claimed.
        self.configure()
        self.forget()

    def configure(self) -> None:
        """Take up the daemon's config."""
        config, self._may_idle = self._daemon.config, False
        self._capacity = config.capacity
        self._has_windows = any(entry.limits.windows for entry in config.models)
        self._slas: dict[str, frozenset[int]] = {}
        self._polls = []
        for entry in config.models:  # A model that is listed twice is polled twice.
            slas = frozenset(entry.sla_seconds)
            self._slas[entry.model] = slas | self._slas.get(entry.model, frozenset())
            self._polls.append((entry.model, slas, self._node.book(entry.model)))

    def forget(self) -> None:
        """Lose all that a process knows, with any sweep that is under way."""
        if self._waiter:
            self._waiter.leave()
        self._waiter = None
        self.under_way = self.is_last = self._recovered = False
        self._may_idle = False  # Whether only an order can give the next sweep anything to do.
        self.grant = 0
        self._offers: dict[str, Offer] = {}
        self._published = set(self._slas)
        self._asks_may_differ = False

    def wake(self) -> None:
        """Sweep on the first tick from now on."""
        if self.under_way:
            self._again = True
            return
        if not self._may_wake:
            return
        if self._may_idle:
            for _, _, book in self._polls:
                if not book.will_wake(self):
                    break
            else:
                return
        now = self._clock.now
        interval, origin = self.rhythm
        tick = ceil((now - origin) / interval)
        if tick < self._first_tick:
            tick = self._first_tick
        when = origin + tick * interval
        turn = (self.seat + tick) % self._seats * self._seats + self.seat
        self._due = self._clock.call_at(when if when > now else now, SWEEP, turn, self._begin, tick)
        self._may_wake = False

    def pause(self) -> None:
        """Sweep no more, until `resume`."""
        self._may_idle = self._may_wake = False
        cancel(self._due)
        self._leave_books()

    def resume(self, at: float) -> None:
        self.pause()
        if at == inf:
            return
        interval, origin = self.rhythm
        self._first_tick = max(self._first_tick, ceil((at - origin) / interval))
        self._may_wake = True
        self.wake()

    def start_now(self) -> None:
        self._first_tick = 0
        self.resume(self._clock.now)

    def withdraw(self, model: str) -> None:
        """Take back a tripped model's asks. If that cannot be done now, a sweep will try."""
        self._asks_may_differ, self._may_idle = True, False
        if self._daemon.pool.open and self._clock.now >= self._relay.away_until:
            self._published.discard(model)

    def _begin(self, tick: int) -> None:
        self._first_tick = tick + 1
        self.under_way = self._may_wake = True
        self._waited = self._again = self._head_start = False
        if self._daemon.entries:
            self._go_on(self._read_grant)
        elif self._clock.now < self._relay.away_until:
            self._daemon.crash(0, NO_COORDINATOR)
        else:
            self._daemon.boot()
            self._go_on(self._read_grant)

    def _go_on(self, step: Step | None) -> None:
        answered = self._clock.now >= self._relay.away_until
        if not answered:
            self._again = True
        while step:
            if self._daemon.may_fill and self._waits_for_connection(step):
                return
            step = step(answered)

    def _waits_for_connection(self, step: Step) -> bool:
        pool = self._daemon.pool
        head_start, self._head_start = self._head_start, False
        if pool.open or head_start:
            return False
        patience = _FETCH_TIMEOUT if step == self._fetch else POOL_TIMEOUT
        self._waiter = pool.wait(partial(self._connected, step), patience)
        self._again = True
        self._start_waiting()
        return True

    def _connected(self, step: Step, connected: bool) -> None:
        self._waiter = None
        if connected:
            self._head_start = True
            self._go_on(step)
        else:
            self._go_on(step(False))

    def _start_waiting(self) -> None:
        if not self._waited:
            self._waited = True
            self._leave_books()  # Meanwhile new orders must wake a rival.

    def _leave_books(self) -> None:
        for _, _, book in self._polls:
            book.polled(self, False)

    def _read_grant(self, answered: bool) -> Step | None:
        grant = self._node.grant(self._provider)
        if grant != self.grant and answered:
            self.grant = grant
            self._daemon.report(events.GrantRead, grant, self._capacity)
        self._unpolled = self._polls[::-1]
        if self._asks_may_differ or self._daemon.may_fill:
            self._unchecked, self._healthy = deque(self._slas), set[str]()
            return self._check_health()
        return self._next_poll() if self._recovered else self._recover()

    def _check_health(self) -> Step | None:
        daemon = self._daemon
        while self._unchecked:
            model = self._unchecked.popleft()
            if daemon.entries[model].tripped:
                continue
            if daemon.may_fill and daemon.config.entries[model].health_checked:
                return partial(self._probe, model)
            self._healthy.add(model)
        if self._healthy != self._published:
            return self._publish
        self._asks_may_differ = len(self._published) < len(self._slas)
        return self._next_poll() if self._recovered else self._recover()

    def _probe(self, model: str, answered: bool) -> Step | None:
        if answered or self._daemon.pool.open:  # The backend answers while the coordinator is away.
            self._healthy.add(model)
        return self._check_health()

    def _publish(self, answered: bool) -> Step | None:
        if not answered:  # The one request of a sweep whose failure vorqd does not catch.
            away = self._clock.now < self._relay.away_until
            self._daemon.crash(0, NO_COORDINATOR if away else NO_CONNECTION)
            return None
        self._published = self._healthy
        return self._check_health()

    def _recover(self) -> Step | None:
        """Take up the jobs that an earlier daemon claimed, once after each boot."""
        self._recovered = True
        self._orders = deque(self._node.claimed_orders(self._provider))
        return self._next_recovered()

    def _next_recovered(self) -> Step | None:
        daemon = self._daemon
        while self._orders:
            order = self._orders.popleft()
            deadline = order.claimed_at + order.sla - daemon.config.safety_margin_s
            entry = daemon.entries.get(order.model)
            expired = self._clock.now >= deadline
            if entry and not expired and order.designated and daemon.config.confidential:
                # It was sealed to the last daemon's key.
                if self._hand_back(order, "unseal_failed"):
                    return None
            elif entry and not expired:
                daemon.report(events.Recovered, order.job)
                daemon.held += 1
                entry.begin(entry.hold(order, deadline))
            elif self._hand_back(order, "claim_expired" if expired else "unservable"):
                return None
        self._head_start = not daemon.pool.waiting
        return self._next_poll()

    def _hand_back(self, order: Order, reason: str) -> bool:
        """Fail a recovered job, and return whether the sweep waits for that to land."""
        self._daemon.report(events.GaveUp, order.job, reason)
        lands_at = self._relay.admit()
        if lands_at is None:
            self._daemon.report(events.Stranded, order.job)
        elif lands_at == self._clock.now:
            self._node.fail(self._provider, order)
        else:
            self._start_waiting()
            self._clock.call_at(lands_at, RELAY, 0, self._fail_landed, (order, self._daemon.boots))
            return True
        return False

    def _fail_landed(self, sent: tuple[Order, int]) -> None:
        order, boots = sent
        self._node.fail(self._provider, order)
        if self.under_way and boots == self._daemon.boots:
            self._go_on(self._next_recovered())

    def _next_poll(self) -> Step | None:
        model, _, _ = self._polled = self._unpolled.pop()
        now, held, grant = self._clock.now, self._daemon.held, self.grant
        offer = self._daemon.entries[model].offer(now)
        if grant < self._capacity:
            if grant - held <= offer[0]:
                offer = grant - held, "grant", grant, held, 0
        elif self._capacity - held < offer[0]:
            offer = self._capacity - held, "capacity", self._capacity, held, 0
        free = self._room = int(offer[0]) if offer[0] > 0 else 0
        if self._emit and offer != self._offers.get(model):
            self._offers[model] = offer
            _, limit, size, used, window = offer
            self._emit(events.Polled(now, self._provider, model, free, limit, size, used, window))
        return self._poll

    def _poll(self, answered: bool) -> Step | None:
        model, _, book = self._polled
        if answered and self._room:
            orders = book.open_orders(self._provider, self._slas[model], self._room)
            if orders:
                self._orders = deque(orders)
                self._shut: tuple[str, ...] = ()  # A registry that refuses one refuses the rest.
                if self._waited:
                    self._check_room(model)
                return self._next_order()
        if not self._waited:
            book.polled(self, self._room > 0)
        return self._next_poll() if self._unpolled else self._end()

    def _next_order(self) -> Step | None:
        orders, (_, slas, book) = self._orders, self._polled
        while orders:
            if orders[0].sla in slas and orders[0].registry not in self._shut:
                return self._fetch if self._daemon.may_fill else self._claim
            orders.popleft()
        if self._room and not self._shut:  # The next poll may find orders behind another SLA's.
            self._again = True
        if not self._waited:
            book.polled(self, self._room > 0)
        return self._next_poll() if self._unpolled else self._end()

    def _check_room(self, model: str) -> None:
        """Give up the rest of a poll's orders, if their room has gone while the sweep waited."""
        if not self._has_room(model):
            self._orders.clear()

    def _has_room(self, model: str) -> bool:
        daemon = self._daemon
        has_slot = daemon.held < self.grant and daemon.held < self._capacity
        return has_slot and daemon.entries[model].offer(self._clock.now)[0] > 0

    def _fetch(self, answered: bool) -> Step | None:
        return self._claim if answered else self._pass_over()

    def _pass_over(self) -> Step | None:
        order = self._orders.popleft()
        if self._waited:
            self._check_room(order.model)
        return self._next_order()

    def _claim(self, answered: bool) -> Step | None:
        order, relay = self._orders[0], self._relay
        if not answered:
            return self._pass_over()
        if relay.block_time or self._waited:  # An instant chain gives its own refusal at no cost.
            refusal = self._node.refusal(self._provider, order)
            if refusal:
                if refusal != "NotOpen":
                    self._shut += (order.registry,)
                return self._pass_over()
        now, lands_at = self._clock.now, relay.admit()
        if lands_at is None:  # vorqd takes that for a failed poll.
            self._orders.clear()
            return self._next_order()
        if lands_at == now:
            if not self._node.try_claim(self._provider, order):
                return self._take_up(int(now))
            self._shut += (order.registry,)
            return self._pass_over()
        order.lease(lands_at)
        self._start_waiting()
        connected = self._daemon.may_fill
        if connected:
            self._daemon.pool.free -= 1
        sent = (order, int(now), self._daemon.boots, connected)
        self._clock.call_at(lands_at, RELAY, 0, self._claim_landed, sent)
        return None

    def _claim_landed(self, sent: tuple[Order, int, int, bool]) -> None:
        order, signed_at, boots, connected = sent
        revert = self._node.try_claim(self._provider, order)
        if self.under_way and boots == self._daemon.boots:
            if connected:
                self._daemon.pool.release()
            self._go_on(self._pass_over() if revert else self._take_up(signed_at))

    def _take_up(self, signed_at: int) -> Step | None:
        """Hold the job that was claimed. vorqd counts its time from when it signed the claim."""
        daemon, order = self._daemon, self._orders.popleft()
        entry = daemon.entries[order.model]
        daemon.held += 1
        self._room -= 1
        job = entry.hold(order, signed_at + order.sla - daemon.config.safety_margin_s)
        if self._orders and self._waited:
            self._check_room(order.model)
        entry.begin(job)
        if self._room or self._emit:  # The next poll differs.
            self._again = True
        if daemon.may_fill:
            self._head_start = not daemon.pool.waiting
        return self._next_order()

    def _end(self) -> Step | None:
        daemon, now = self._daemon, self._clock.now
        self.under_way = False
        if self._waited:  # vorqd's pause begins when the sweep ends.
            self.rhythm, self._first_tick = (self.rhythm[0], now), 1
            # Meanwhile orders may have come, a window may have opened, or a breaker closed.
            if not self._again:
                self._again = self._asks_may_differ or any(map(self._has_room, self._slas))
        if self.is_last:
            daemon.drain()
            return None
        self._may_idle = not (self._emit or self._asks_may_differ or daemon.may_fill)
        if self._again or (daemon.may_fill and not daemon.pool.open):
            self.wake()  # That sweep comes first, and will look for the next change.
        elif self._has_windows or self._asks_may_differ:
            for entry in daemon.entries.values():
                change = entry.next_change(now)
                if change < self._alarm_at:
                    self._alarm_at = change
                    self._clock.call_at(change, ARRIVAL, 0, self._alarm, change)
        return None

    def _alarm(self, set_for: float) -> None:
        if set_for == self._alarm_at:  # Else a sooner one has taken its place.
            self._alarm_at = inf
            self.wake()
