"""The order book: open orders, oldest first, and the daemons that are waiting for one."""

from bisect import bisect_left, insort
from collections import deque
from math import ceil
from operator import attrgetter

from vorq_lab.daemon.node import Order, Poller

_SERIAL, _SEAT = attrgetter("serial"), attrgetter("seat")


class Book:
    """One model's orders.

    An order wakes only the waiting daemon whose turn comes first. If that one leaves orders
    behind, it wakes the next. So an order costs the same however many daemons wait.
    """

    __slots__ = ("_arrivals", "_designated", "_open", "_reposted", "_seats", "_seen", "_waiting")

    def __init__(self, seats: int) -> None:
        self._seats = seats
        # In lanes, so that a poll never walks past orders that are not for it.
        self._open: deque[Order] = deque()
        self._designated: dict[str, deque[Order]] = {}
        self._reposted: dict[tuple[str, ...], deque[Order]] = {}  # By who has failed them.
        self._waiting: dict[float, list[Poller]] = {}  # By poll interval, in the order of seats.
        self._seen: dict[Poller, int] = {}  # For each of those, the arrivals by its last poll.
        self._arrivals = 0

    def add(self, order: Order, now: float) -> None:
        if order.designated is not None:
            self._designated.setdefault(order.designated, deque()).append(order)
            return
        lane = (
            self._reposted.setdefault(order.failed_by, deque()) if order.failed_by else self._open
        )
        lane.append(order)
        self._arrivals += 1
        for interval, pollers in self._waiting.items():
            self._wake_first(pollers, -ceil(now / interval) % self._seats)

    def oldest(self, provider: str, count: int, now: float) -> list[Order]:
        found = _first_open(self._open, count, now) if self._open else []
        if not (self._designated or self._reposted):
            return found
        found += _first_open(self._designated.get(provider, deque()), count, now)
        for failed_by, lane in list(self._reposted.items()):
            if not lane:
                del self._reposted[failed_by]
            elif provider not in failed_by:
                found += _first_open(lane, count, now)
        return sorted(found, key=_SERIAL)[:count]

    def polled(self, poller: Poller, room: bool, now: float) -> None:
        if room:
            if poller not in self._seen:
                insort(self._waiting.setdefault(poller.interval, []), poller, key=_SEAT)
            self._seen[poller] = self._arrivals
        pollers = self._waiting.get(poller.interval)
        if pollers and self._seats > 1 and (self._reposted or _first_open(self._open, 1, now)):
            self._wake_first(pollers, poller.seat + 1)

    def wake_all(self) -> None:
        for poller in self._seen:
            poller.wake()

    def _wake_first(self, pollers: list[Poller], from_seat: int) -> None:
        first = bisect_left(pollers, from_seat, key=_SEAT)
        for step in range(len(pollers)):
            index = (first + step) % len(pollers)
            if self._seen[pollers[index]] < self._arrivals:
                del self._seen[poller := pollers.pop(index)]
                poller.wake()
                return


def _first_open(lane: deque[Order], count: int, now: float) -> list[Order]:
    found: list[Order] = []
    while lane and len(found) < count:
        order = lane.popleft()
        if order.open and now < order.expires_at:
            found.append(order)
    lane.extendleft(reversed(found))
    return found
