"""The order book: open orders, oldest first."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter

from vorq_lab.daemon.node import Answer, Order


@dataclass(slots=True, eq=False)
class Listing(Order):
    """An order, with what only the world knows about it."""

    serial: int
    designated: str | None
    expires_at: float
    luck: tuple[float, float]  # Its first attempt's draws: for the job time, and for an error.
    script: tuple[Answer, ...] = ()
    attempts: int = 0  # Runs on across restarts.
    posted: bool = False
    open: bool = True
    holder: str | None = None


class Book:
    def __init__(self) -> None:
        # A lane for each model, SLA and designation, so a poll never walks past others' orders.
        self._lanes: dict[str, dict[tuple[int, str | None], deque[Listing]]] = {}

    def add(self, listing: Listing) -> None:
        lanes = self._lanes.setdefault(listing.model, {})
        key = (listing.sla, listing.designated)
        if key not in lanes:
            lanes[key] = deque()
        lanes[key].append(listing)

    def oldest(
        self, provider: str, model: str, slas: Collection[int], count: int, now: float
    ) -> list[Listing]:
        found: list[Listing] = []
        if lanes := self._lanes.get(model):
            for (sla, designated), lane in lanes.items():
                if lane and sla in slas and (designated is None or designated == provider):
                    first = _first_open(lane, count, now)
                    found = sorted(found + first, key=_SERIAL)[:count] if found else first
        return found


_SERIAL = attrgetter("serial")


def _first_open(lane: deque[Listing], count: int, now: float) -> list[Listing]:
    found: list[Listing] = []
    while lane and len(found) < count:
        listing = lane.popleft()
        if listing.open and now < listing.expires_at:
            found.append(listing)
    lane.extendleft(reversed(found))
    return found
