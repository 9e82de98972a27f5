"""Where orders come from."""

from collections.abc import Collection
from math import inf
from random import Random

from vorq_lab.clock import ARRIVAL, Clock, Timer, cancel
from vorq_lab.scenario.model import Batch, Bursty, Demand, Scripted, Steady, Unlimited
from vorq_lab.sim.book import Listing
from vorq_lab.sim.coordinator import Coordinator


class Source:
    """Plays one item of a scenario's demand."""

    def __init__(
        self, demand: Demand, seed: int, index: int, coordinator: Coordinator, clock: Clock
    ) -> None:
        self._index, self._coordinator, self._clock = index, coordinator, clock
        # Two streams, so that the nth order has the same luck however fast orders arrive.
        self._gaps = Random(f"{seed}/arrivals/{index}")
        self._luck = Random(f"{seed}/attempts/{index}").random
        self._timer: Timer | None = None
        self.change(demand)

    def change(self, demand: Demand) -> None:
        self.demand = demand
        self._coordinator.model_id(demand.model)
        self._coordinator.allow_sla(demand.registry, demand.sla)
        until = getattr(demand, "until", None)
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

    def supply(self, provider: str, model: str, slas: Collection[int], count: int) -> list[Listing]:
        """Return the orders that unlimited demand adds to a poll that the book could not fill."""
        demand = self.demand
        if (
            demand.model == model
            and demand.sla in slas
            and demand.at <= self._clock.now < self._until
            and demand.designated in (None, provider)
        ):
            return [self._order() for _ in range(count)]
        return []

    def _gap(self) -> float:
        return self._gaps.expovariate(self._rate)

    def _schedule(self, when: float) -> None:
        if when < self._until:
            self._timer = self._clock.call_at(when, ARRIVAL, self._index, self._arrive, self.demand)

    def _arrive(self, demand: Demand) -> None:
        kind = demand.kind  # Cheaper than isinstance, which pydantic's classes make slow.
        if kind == "steady" or kind == "bursty":
            for _ in range(self._size):
                self._order()
            self._schedule(self._clock.now + self._gap())
        elif isinstance(demand, Batch):
            for _ in range(demand.orders):
                self._order()
            if demand.every:
                self._schedule(self._clock.now + demand.every)
        elif isinstance(demand, Unlimited):
            for notice in self._coordinator.on_order:
                notice(demand.model)

    def _order(self) -> Listing:
        demand, luck = self.demand, (self._luck(), self._luck())
        return self._coordinator.take_order(
            demand.model, demand.sla, demand.registry, demand.designated, luck
        )


def schedule_scripted(orders: dict[int, Scripted], coordinator: Coordinator, clock: Clock) -> None:
    """Play scripted orders, given by their place in the demand, from a single timer."""
    for order in orders.values():
        coordinator.model_id(order.model)
        coordinator.allow_sla(order.registry, order.sla)
    to_come = sorted(((order.at, index) for index, order in orders.items()), reverse=True)

    def await_next() -> None:
        if to_come:
            at, index = to_come.pop()
            clock.call_at(at, ARRIVAL, index, arrive, orders[index])

    def arrive(order: Scripted) -> None:
        listing = coordinator.take_order(
            order.model, order.sla, order.registry, order.designated, (0, 0), order.job, inf
        )
        listing.script = tuple([(a.takes, a.result, a.retry_after) for a in order.attempts])
        await_next()

    await_next()
