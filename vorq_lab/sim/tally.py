"""A market that only counts, for the many runs of a forecast. It has no chain and keeps no trace.

It plays one provider on one registry. A test holds it to the twin, job for job.
"""

from collections import Counter

from vorq_lab import rules
from vorq_lab.clock import Clock, collector_paused
from vorq_lab.daemon.node import Order, operator_of
from vorq_lab.scenario.model import Authorization, CurationChange, Scenario
from vorq_lab.scenario.size import MAX_EVENTS
from vorq_lab.sim.market import Account, Market
from vorq_lab.sim.world import World

Lane = tuple[str, int]  # A model and an SLA.


class Tally(Market):
    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        super().__init__(scenario, "twin", clock)
        entries = scenario.providers[0].config.models
        self.settled: dict[Lane, list[float]] = {
            (entry.model, sla): [] for entry in entries for sla in entry.sla_seconds
        }
        self.free_failures: Counter[Lane] = Counter()
        self.late_failures: Counter[Lane] = Counter()
        self.penalty_times: list[float] = []
        self.reputations: list[tuple[float, int]] = []  # Each change, with its time.
        self.halt_at_grant = 0  # If set, the clock stops when the grant has reached this.
        self._requested = 0

    def onboard(self, name: str, *, reputation: int, ceiling: int, listed: bool) -> None:
        self.account = self.accounts[name] = Account(name, 1, operator_of(name), listed=listed)
        self._ceiling = ceiling
        self._stand(reputation)

    def allow(self, model: str, registry: str, sla: int) -> None:
        pass

    def curate(self, provider: str, change: CurationChange) -> None:
        assert change.listed is not None, "a forecast's curation only unlists"
        self.account.listed = change.listed
        self.account.wake()

    def authorize(self, change: Authorization) -> None:
        raise NotImplementedError

    def ask_for_slots(self, provider: str, n: int) -> None:
        self._requested = n
        self._stand(self.account.reputation)

    def try_claim(self, provider: str, order: Order) -> str | None:
        if not self.account.listed:
            return "NotListed"
        if len(self.account.claimed) >= self.account.grant:
            return "AtCapacity"
        self._claimed(order, self.account, int(self._clock.now))
        return None

    def settle(self, provider: str, order: Order) -> str | None:
        if order.holder is None:
            return "NotClaimed"
        now, account = self._clock.now, self.account
        if int(now) > order.claimed_at + order.sla:
            return "SlaExpired"
        order.holder = None
        del account.claimed[order.job]
        self.settled[order.model, order.sla].append(now)
        if account.reputation < rules.MAX_REPUTATION:
            self._stand(rules.moved(account.reputation, rules.SETTLE_REWARD))
        return None

    def fail(self, provider: str, order: Order) -> str | None:
        if order.holder is None:
            return "NotClaimed"
        order.holder = None
        del self.account.claimed[order.job]
        if int(self._clock.now) <= order.claimed_at + rules.FAIL_GRACE:
            self.free_failures[order.model, order.sla] += 1
        else:
            self._penalise(order)
        return None

    def reclaim(self, order: Order) -> str | None:
        order.holder = None
        del self.account.claimed[order.job]
        self._penalise(order)
        self.account.wake()
        return None

    def _penalise(self, order: Order) -> None:
        self.late_failures[order.model, order.sla] += 1
        self.penalty_times.append(self._clock.now)
        self._stand(rules.moved(self.account.reputation, rules.PENALTY))

    def _stand(self, reputation: int) -> None:
        account = self.account
        if reputation != account.reputation:
            account.reputation = reputation
            self.reputations.append((self._clock.now, reputation))
        grant = rules.grant(reputation, self._requested, self._ceiling)
        if grant != account.grant:
            account.grant = grant
            account.wake()
            if grant >= self.halt_at_grant > 0:
                self._clock.halt()


def tallied(scenario: Scenario) -> Tally:
    """Play a scenario of one provider to its end."""
    clock = Clock()
    tally = Tally(scenario, clock)
    with collector_paused():
        World(scenario, tally, clock, None)
        clock.run_until(scenario.duration, MAX_EVENTS["twin"])
    return tally
