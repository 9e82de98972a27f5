"""The keeper, which lands `reclaim` on overdue jobs."""

from math import ceil

from vorq_lab.clock import KEEPER, Clock
from vorq_lab.network.ops import Reclaim
from vorq_lab.world.book import Listing
from vorq_lab.world.coordinator import Coordinator
from vorq_lab.world.scenario import Keeper

RETRY_S = 60  # After a reclaim that reverted, for a keeper with no round of its own.


class Rounds:
    """Plays a `Keeper`, or the lack of one."""

    def __init__(self, keeper: Keeper | None, coordinator: Coordinator, clock: Clock) -> None:
        self._keeper, self._coordinator, self._clock = keeper, coordinator, clock

    def change(self, keeper: Keeper | None) -> None:
        self._keeper = keeper and keeper.model_copy()  # A new identity retires the old timers.
        for account in self._coordinator.accounts.values():
            for listing in account.claimed.values():
                self.watch(listing)

    def watch(self, listing: Listing) -> None:
        if keeper := self._keeper:
            due = max(listing.claimed_at + listing.sla + keeper.after, self._clock.now)
            if keeper.every:
                due = ceil(due / keeper.every) * keeper.every
            self._clock.call_at(due, KEEPER, listing.rank, self._reclaim, (listing, keeper))

    def _reclaim(self, watched: tuple[Listing, Keeper]) -> None:
        listing, keeper = watched
        if listing.holder is None or keeper is not self._keeper:
            return
        if self._coordinator.send(Reclaim(listing.registry, listing.job)).revert:
            again = self._clock.now + (keeper.every or RETRY_S)
            self._clock.call_at(again, KEEPER, listing.rank, self._reclaim, watched)
