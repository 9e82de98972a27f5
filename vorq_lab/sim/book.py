"""The order book: open orders, oldest first, and the daemons that are waiting for one."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Collection
from math import ceil, inf
from operator import attrgetter

from vorq_lab.clock import Clock
from vorq_lab.daemon.node import Order, Poller

Rhythm = tuple[float, float]  # Daemons that share one sweep on the same ticks.
_SERIAL, _SEAT = attrgetter("serial"), attrgetter("seat")


class Book:
    """One model's orders, for a single daemon."""

    __slots__ = (
        "_clock",
        "_designated",
        "_open",
        "_per_poll",
        "_poller",
        "_reposted",
        "on_shortage",
    )

    def __init__(self, clock: Clock, per_poll: int) -> None:
        self._clock, self._per_poll = clock, per_poll
        self.on_shortage: Callable[[str, Collection[int], int], list[Order]] | None = None
        # In lanes, so that a poll never walks past orders that are not for it.
        self._open: deque[Order] = deque()
        self._designated: dict[str, deque[Order]] = {}
        self._reposted: dict[tuple[str, ...], deque[Order]] = {}  # By who has failed them.
        self._poller: Poller | None = None  # If it is waiting.

    def add(self, order: Order) -> None:
        if order.designated is not None:
            self._designated.setdefault(order.designated, deque()).append(order)
            return
        if order.failed_by:
            self._reposted.setdefault(order.failed_by, deque()).append(order)
        else:
            self._open.append(order)
        self._announce()

    def open_orders(self, provider: str, slas: Collection[int], free: int) -> list[Order]:
        """Answer a poll. It is not filtered by SLA: `slas` bears on unlimited demand alone."""
        now, count = self._clock.now, free if free < self._per_poll else self._per_poll
        found = _first_open(self._open, count, now) if self._open else []
        if self._designated or self._reposted:
            found += _first_open(self._designated.get(provider, deque()), count, now)
            for failed_by, lane in list(self._reposted.items()):
                if not lane:
                    del self._reposted[failed_by]
                elif provider not in failed_by:
                    found += _first_open(lane, count, now)
            found = sorted(found, key=_SERIAL)[:count]
        if self.on_shortage and len(found) < count:
            found += self.on_shortage(provider, slas, count - len(found))
        return found

    def polled(self, poller: Poller, room: bool) -> None:
        self._poller = poller if room else None

    def will_wake(self, poller: Poller) -> bool:
        if self.on_shortage or self._reposted or self._designated or self._has_open():
            return False
        self.polled(poller, True)
        return True

    def wake_all(self) -> None:
        self._announce()

    def _has_open(self) -> bool:
        lane = self._open
        while lane and not lane[0].open:
            lane.popleft()
        return bool(lane)

    def _announce(self) -> None:
        if poller := self._poller:
            self._poller = None
            poller.wake()


class SharedBook(Book):
    """The same, for several daemons.

    Orders wake only the waiting daemon whose turn comes first. If that one leaves orders behind,
    it wakes the next. So an order costs the same however many daemons wait.
    """

    __slots__ = ("_arrivals", "_seats", "_seen", "_unchanged_until", "_waiting")

    def __init__(self, clock: Clock, per_poll: int, seats: int) -> None:
        super().__init__(clock, per_poll)
        self._seats = seats
        self._waiting: dict[Rhythm, list[Poller]] = {}  # Each in the order of seats.
        self._seen: dict[Poller, int] = {}  # For each of those, the arrivals by its last poll.
        self._arrivals = 0
        self._unchanged_until = 0.0  # Until then, another order would wake the same daemons.

    def polled(self, poller: Poller, room: bool) -> None:
        self._unchanged_until, waited = 0, poller in self._seen
        if room:
            if not waited:
                insort(self._waiting.setdefault(poller.rhythm, []), poller, key=_SEAT)
            self._seen[poller] = self._arrivals
        elif waited:
            del self._seen[poller]
            pollers = self._waiting[poller.rhythm]
            del pollers[bisect_left(pollers, poller.seat, key=_SEAT)]
            if not pollers:
                del self._waiting[poller.rhythm]
        if waited and (self._has_open() or self._reposted) and poller.rhythm in self._waiting:
            self._wake_first(poller.rhythm)

    def wake_all(self) -> None:
        for poller in self._seen:
            poller.wake()

    def _announce(self) -> None:
        self._arrivals += 1
        if self._clock.now >= self._unchanged_until:
            self._unchanged_until = inf
            for interval, origin in self._waiting:
                tick = self._wake_first((interval, origin))
                self._unchanged_until = min(self._unchanged_until, origin + tick * interval)

    def _wake_first(self, rhythm: Rhythm) -> int:
        """Wake the first in turn that has not polled since the last arrival. Return its tick."""
        pollers, (interval, origin) = self._waiting[rhythm], rhythm
        tick = ceil((self._clock.now - origin) / interval)
        first = bisect_left(pollers, -tick % self._seats, key=_SEAT)
        for index in range(first - len(pollers), first):
            if self._seen[pollers[index]] < self._arrivals:
                pollers[index].wake()
                break
        return tick


def _first_open(lane: deque[Order], count: int, now: float) -> list[Order]:
    found: list[Order] = []
    while lane and len(found) < count:
        order = lane.popleft()
        if order.open and now < order.expires_at:
            found.append(order)
    lane.extendleft(reversed(found))
    return found
