"""The keeper, which lands `reclaim` on overdue jobs."""

from collections import defaultdict, deque
from math import ceil
from operator import attrgetter

from vorq_lab.clock import KEEPER, Clock
from vorq_lab.network.ops import Reclaim
from vorq_lab.scenario.model import Keeper
from vorq_lab.sim.book import Listing
from vorq_lab.sim.coordinator import Coordinator

RETRY_S = 60  # After a reclaim that reverted, for a keeper with no round of its own.


class Rounds:
    """Plays a `Keeper`, or the lack of one."""

    def __init__(self, keeper: Keeper | None, coordinator: Coordinator, clock: Clock) -> None:
        self._coordinator, self._clock = coordinator, clock
        self.change(keeper)

    def change(self, keeper: Keeper | None) -> None:
        self._keeper = keeper and keeper.model_copy()  # A new identity retires the old timers.
        # Jobs of one SLA fall due in claim order, so only the oldest of each needs a timer.
        self._lanes: dict[int, deque[Listing]] = defaultdict(deque)
        accounts = self._coordinator.accounts.values()
        held = (listing for account in accounts for listing in account.claimed.values())
        for listing in sorted(held, key=attrgetter("rank")):
            self.watch(listing)

    def watch(self, listing: Listing) -> None:
        if self._keeper is not None:
            lane = self._lanes[listing.sla]
            lane.append(listing)
            if len(lane) == 1:
                self._await(listing, self._keeper)

    def _await(self, listing: Listing, keeper: Keeper) -> None:
        due = max(listing.claimed_at + listing.sla + keeper.after, self._clock.now)
        if keeper.every:
            due = ceil(due / keeper.every) * keeper.every
        self._clock.call_at(due, KEEPER, listing.rank, self._fall_due, (listing, keeper))

    def _fall_due(self, watched: tuple[Listing, Keeper]) -> None:
        listing, keeper = watched
        if keeper is self._keeper:
            lane = self._lanes[listing.sla]
            self._reclaim(watched)
            while lane and (lane[0] is listing or lane[0].holder is None):
                lane.popleft()
            if lane:
                self._await(lane[0], keeper)

    def _reclaim(self, watched: tuple[Listing, Keeper]) -> None:
        listing, keeper = watched
        if listing.holder is None or keeper is not self._keeper:
            return
        if self._coordinator.send(Reclaim(listing.registry, listing.job)).revert:
            again = self._clock.now + (keeper.every or RETRY_S)
            self._clock.call_at(again, KEEPER, listing.rank, self._reclaim, watched)
