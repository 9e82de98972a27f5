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
    """One model's orders.

    Orders wake only the waiting daemon whose turn comes first. If that one leaves orders behind,
    it wakes the next. So an order costs the same however many daemons wait.
    """

    __slots__ = (
        "_arrivals",
        "_clock",
        "_designated",
        "_open",
        "_per_poll",
        "_reposted",
        "_seats",
        "_seen",
        "_unchanged_until",
        "_waiting",
        "on_shortage",
    )

    def __init__(self, clock: Clock, seats: int, per_poll: int) -> None:
        self._clock, self._seats, self._per_poll = clock, seats, per_poll
        self.on_shortage: Callable[[str, Collection[int], int], list[Order]] | None = None
        # In lanes, so that a poll never walks past orders that are not for it.
        self._open: deque[Order] = deque()
        self._designated: dict[str, deque[Order]] = {}
        self._reposted: dict[tuple[str, ...], deque[Order]] = {}  # By who has failed them.
        self._waiting: dict[Rhythm, list[Poller]] = {}  # Each in the order of seats.
        self._seen: dict[Poller, int] = {}  # For each of those, the arrivals by its last poll.
        self._arrivals = 0
        self._unchanged_until = 0.0  # Until then, another order would wake the same daemons.

    def add(self, order: Order) -> None:
        if order.designated is not None:
            self._designated.setdefault(order.designated, deque()).append(order)
            return
        lane = (
            self._reposted.setdefault(order.failed_by, deque()) if order.failed_by else self._open
        )
        lane.append(order)
        self._arrivals += 1
        now = self._clock.now
        if now >= self._unchanged_until:
            self._unchanged_until = inf
            for interval, origin in self._waiting:
                tick = self._wake_first((interval, origin))
                self._unchanged_until = min(self._unchanged_until, origin + tick * interval)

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
        self._unchanged_until = 0
        if poller not in self._seen:
            if room:
                insort(self._waiting.setdefault(poller.rhythm, []), poller, key=_SEAT)
                self._seen[poller] = self._arrivals
            return
        if room:
            self._seen[poller] = self._arrivals
        else:
            del self._seen[poller]
            pollers = self._waiting[poller.rhythm]
            if len(pollers) == 1:
                del self._waiting[poller.rhythm]
                return
            del pollers[bisect_left(pollers, poller.seat, key=_SEAT)]
        if self._has_orders():
            self._wake_first(poller.rhythm)

    def will_wake(self, poller: Poller) -> bool:
        if self.on_shortage or self._has_orders() or any(self._designated.values()):
            return False
        if poller not in self._seen:
            self.polled(poller, True)
        return True

    def wake_all(self) -> None:
        for poller in self._seen:
            poller.wake()

    def _has_orders(self) -> bool:
        """Whether any may be open to all. One that has expired counts until a poll meets it."""
        lane = self._open
        while lane and not lane[0].open:
            lane.popleft()
        return bool(lane or self._reposted)

    def _wake_first(self, rhythm: Rhythm) -> int:
        """Wake the first in turn that has not polled since the last arrival. Return its tick."""
        pollers, (interval, origin) = self._waiting[rhythm], rhythm
        tick = ceil((self._clock.now - origin) / interval)
        turn = -tick % self._seats
        first = bisect_left(pollers, turn, key=_SEAT) if turn else 0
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
