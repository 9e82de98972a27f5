"""Where orders come from."""

from collections.abc import Collection
from math import inf
from operator import attrgetter
from random import Random

from vorq_lab import rules
from vorq_lab.clock import ARRIVAL, Clock, Timer, cancel
from vorq_lab.daemon.node import Order
from vorq_lab.scenario.model import Batch, Bursty, Demand, Scripted, Steady, Unlimited
from vorq_lab.sim.market import Market


class RunningDemand:
    """Plays one item of a scenario's demand."""

    def __init__(self, demand: Demand, seed: int, index: int, market: Market, clock: Clock) -> None:
        self._index, self._market, self._clock = index, market, clock
        # Two streams, so that the nth order is the same work however fast orders arrive.
        self._gaps = Random(f"{seed}/arrivals/{index}")
        self._draws = Random(f"{seed}/attempts/{index}")
        self._orders = 0
        self._timer: Timer | None = None
        self.change(demand)

    def change(self, demand: Demand) -> None:
        self.demand = demand
        self._market.allow(demand.model, demand.registry, demand.sla)
        self._book = self._market.book(demand.model)
        until = getattr(demand, "until", None)
        self._open_for = getattr(demand, "open_for", rules.MAX_EXPIRY)
        self._until = inf if until is None else until
        cancel(self._timer)
        start = max(self._clock.now, demand.at)
        if isinstance(demand, Steady):
            self._size = demand.burst if isinstance(demand, Bursty) else 1
            self._rate = demand.per_hour / 3600 / self._size
            if self._rate:
                self._schedule(start + self._gap())
        else:
            self._schedule(start)

    def supplies(self, provider: str, slas: Collection[int]) -> bool:
        demand = self.demand
        return (
            demand.sla in slas
            and demand.at <= self._clock.now < self._until
            and demand.designated in (None, provider)
        )

    def turn(self) -> float:
        """Of several unlimited demands, the one with the lowest turn gives the next order."""
        return self._orders / getattr(self.demand, "share", 1)

    def order(self) -> Order:
        demand, draws = self.demand, (self._draws.random(), self._draws.random())
        order = self._market.take_order(
            demand.model,
            demand.sla,
            demand.registry,
            demand.designated,
            draws,
            None,
            self._open_for,
        )
        order.repost = demand.repost
        self._orders += 1
        return order

    def _gap(self) -> float:
        return self._gaps.expovariate(self._rate)

    def _schedule(self, when: float) -> None:
        if when < self._until:
            self._timer = self._clock.call_at(when, ARRIVAL, self._index, self._arrive, self.demand)

    def _arrive(self, demand: Demand) -> None:
        kind = demand.kind  # Cheaper than isinstance, which pydantic's classes make slow.
        if kind == "steady" or kind == "bursty":
            for _ in range(self._size):
                self.order()
            self._schedule(self._clock.now + self._gap())
        elif isinstance(demand, Batch):
            for _ in range(demand.orders):
                self.order()
            if demand.every:
                self._schedule(self._clock.now + demand.every)
        elif isinstance(demand, Unlimited):
            self._book.wake_all()


def supply(
    unlimited: list[RunningDemand], provider: str, slas: Collection[int], n: int
) -> list[Order]:
    """Return the orders that unlimited demand adds to a poll that the book could not fill."""
    able = [each for each in unlimited if each.supplies(provider, slas)]
    if len(able) == 1:
        return [able[0].order()] if n == 1 else [able[0].order() for _ in range(n)]
    return [min(able, key=RunningDemand.turn).order() for _ in range(n if able else 0)]


def schedule_scripted(orders: dict[int, Scripted], market: Market, clock: Clock) -> None:
    """Play scripted orders, given by their place in the demand, from a single timer."""
    for kind in dict.fromkeys(map(attrgetter("model", "registry", "sla"), orders.values())):
        market.allow(*kind)
    to_come = sorted(((order.at, index) for index, order in orders.items()), reverse=True)

    def await_next() -> None:
        if to_come:
            at, index = to_come[-1]
            clock.call_at(at, ARRIVAL, index, arrive, index)

    def arrive(index: int) -> None:
        """Neighbours in the demand that are due together arrive together."""
        while to_come and to_come[-1] == (clock.now, index):
            to_come.pop()
            order = orders[index]
            taken = market.take_order(
                order.model, order.sla, order.registry, order.designated, (0, 0), order.job, inf
            )
            taken.script, taken.repost = order.attempts, order.repost
            index += 1
        await_next()

    await_next()
