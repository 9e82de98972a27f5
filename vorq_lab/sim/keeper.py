"""The keeper, which lands `reclaim` on overdue jobs."""

from collections import defaultdict, deque
from math import ceil
from operator import attrgetter

from vorq_lab.clock import KEEPER, Clock, Timer, cancel
from vorq_lab.daemon.node import Order
from vorq_lab.scenario.model import Keeper
from vorq_lab.sim.market import Market


class RunningKeeper:
    """Plays a `Keeper`, or the lack of one."""

    def __init__(self, keeper: Keeper | None, market: Market, clock: Clock) -> None:
        self._market, self._clock = market, clock
        self._timers: dict[int, Timer] = {}
        self.change(keeper)

    def change(self, keeper: Keeper | None) -> None:
        self._keeper = keeper
        self.start_over()

    def start_over(self) -> None:
        """Watch every held job anew. A reclaim that reverted is tried again only after this."""
        for timer in self._timers.values():
            cancel(timer)
        # Jobs of one SLA fall due in claim order, so only the oldest of each needs a timer.
        self._lanes: dict[int, deque[Order]] = defaultdict(deque)
        accounts = self._market.accounts.values()
        held = (order for account in accounts for order in account.claimed.values())
        for order in sorted(held, key=attrgetter("rank")):
            self.watch(order)

    def watch(self, order: Order) -> None:
        if self._keeper is not None:
            lane = self._lanes[order.sla]
            lane.append(order)
            if len(lane) == 1:
                self._await(order)
            elif lane[1].holder is None:  # So that a long SLA keeps no heap of ended jobs.
                del lane[1]

    def _await(self, order: Order) -> None:
        assert self._keeper
        due = max(order.claimed_at + order.sla + self._keeper.after, self._clock.now)
        every = self._keeper.every
        if every:
            due = ceil(due / every) * every
        self._timers[order.sla] = self._clock.call_at(due, KEEPER, order.rank, self._due, order)

    def _due(self, order: Order) -> None:
        lane = self._lanes[order.sla]
        if order.holder is not None:
            self._market.reclaim(order)
        while lane and (lane[0] is order or lane[0].holder is None):
            lane.popleft()
        if lane:
            self._await(lane[0])
