"""VORQ's coordinator: it offers orders, relays ops, and follows the chain's events."""

from collections.abc import Callable
from math import inf

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.daemon.node import Order, operator_of
from vorq_lab.network import Network, Receipt, events, ops
from vorq_lab.scenario.model import Authorization, CurationChange, Scenario
from vorq_lab.sim.market import Account, Market
from vorq_lab.trace.events import Event, Onboarded, Ordered, Standing


class Coordinator(Market):
    def __init__(
        self, scenario: Scenario, network: Network, clock: Clock, emit: Callable[[Event], None]
    ) -> None:
        super().__init__(scenario, network.engine, clock)
        self._network, self._emit = network, emit
        self.listings: dict[str, Order] = {}
        self._on_order = self._list
        self.models: dict[str, int] = {}
        self._by_id: dict[int, Account] = {}
        self._slas = {(name, sla) for name in ops.REGISTRIES for sla in rules.DEFAULT_SLAS}

    def send(self, op: ops.Op) -> Receipt:
        receipt = self._network.send(op, self._clock.now)
        self._follow(receipt)
        return receipt

    def catch_up(self) -> None:
        for receipt in self._network.catch_up():
            receipt.at = self._clock.now
            self._follow(receipt)

    def onboard(self, name: str, *, reputation: int, ceiling: int, listed: bool) -> Receipt:
        return self.send(ops.Register(operator_of(name), ceiling, listed, reputation)).check()

    def model_id(self, model: str) -> int:
        """Return a model's id, first having curation register the model if it is new."""
        if model not in self.models:
            self.send(ops.RegisterModel(model)).check()
        return self.models[model]

    def allow(self, model: str, registry: str, sla: int) -> None:
        self.model_id(model)
        if (registry, sla) not in self._slas:
            self._slas.add((registry, sla))
            self.send(ops.SetSlaAllowed(registry, sla, True)).check()

    def curate(self, provider: str, change: CurationChange) -> None:
        id_ = self.accounts[provider].id
        if change.reputation is not None:
            self.send(ops.SetReputation(id_, change.reputation))
        if change.ceiling is not None:
            self.send(ops.SetCapacityCeiling(id_, change.ceiling))
        if change.listed is not None:
            self.send(ops.SetListed(id_, change.listed))
        if change.models is not None:
            models = () if change.models == "all" else tuple(map(self.model_id, change.models))
            self.send(ops.SetAllowedModels(id_, models, change.models == "all"))

    def authorize(self, change: Authorization) -> None:
        self.send(ops.SetJobRegistry(change.registry, change.authorized))

    def _list(self, order: Order) -> None:
        """An order reaches the chain only when a provider first goes for it."""
        while order.job in self.listings:
            order.job += "'"
        self.listings[order.job] = order
        self._emit(Ordered(self._clock.now, order.job, order.model, order.sla, order.registry))

    def post(self, order: Order) -> Receipt:
        left = order.expires_at - self._clock.now
        expires_in = rules.MAX_EXPIRY if left >= rules.MAX_EXPIRY else int(left) + 1
        designated = self.accounts[order.designated].id if order.designated else 0
        model = self.models[order.model]
        order.posted = True
        receipt = self.send(
            ops.Post(order.registry, order.job, model, order.sla, expires_in, designated)
        )
        if receipt.revert:
            order.open = False
        elif order.expires_at == inf:
            order.expires_at = int(self._clock.now) + expires_in
        return receipt

    def request_capacity(self, provider: str, n: int) -> Receipt:
        account, second = self.accounts[provider], int(self._clock.now)
        # Each request must be signed later than the last, even within one second.
        account.last_request_at = max(second, account.last_request_at + 1)
        return self.send(ops.RequestCapacity(n, account.operator, account.last_request_at - second))

    def ask_for_slots(self, provider: str, n: int) -> None:
        self.request_capacity(provider, n).check()

    def claim(self, provider: str, job: str) -> Receipt:
        order = self.listings[job]
        if not order.posted:
            self.post(order)
        return self.send(ops.Claim(order.registry, job, self.accounts[provider].operator))

    def try_claim(self, provider: str, order: Order) -> str | None:
        return self.claim(provider, order.job).revert

    def settle(self, provider: str, order: Order) -> str | None:
        operator = self.accounts[provider].operator
        return self.send(ops.SubmitAndSettle(order.registry, order.job, operator)).revert

    def fail(self, provider: str, order: Order) -> str | None:
        return self.send(
            ops.Fail(order.registry, order.job, self.accounts[provider].operator)
        ).revert

    def reclaim(self, order: Order) -> str | None:
        return self.send(ops.Reclaim(order.registry, order.job)).revert

    def _follow(self, receipt: Receipt) -> None:
        self._emit(receipt)
        for event in receipt.events:
            # `type is`, because this runs four times a job and `match` is twice as slow.
            if type(event) is events.ReputationChanged:
                account = self._by_id[event.provider]
                if event.milli != account.reputation:
                    account.reputation = event.milli
                    self._read_grant(account)
            elif type(event) is events.Claimed:
                self._claimed(
                    self.listings[event.job], self._by_id[event.provider], event.claimed_at
                )
            elif type(event) is events.Settled or type(event) is events.Ended:
                self._ended(self.listings[event.job], receipt.op)
            elif type(event) is events.Posted:
                if event.job not in self.listings:
                    self._adopt(event, receipt.op)
            else:
                self._curated(event)

    def _ended(self, order: Order, op: ops.Op) -> None:
        order.open = False
        if order.holder is not None:
            account, order.holder = self.accounts[order.holder], None
            del account.claimed[order.job]
            if op.by != account.operator:  # A daemon knows of its own ops.
                account.wake()
            if order.repost and type(op) is not ops.SubmitAndSettle:
                self._post_again(order, account.name)

    def _adopt(self, event: events.Posted, op: ops.Op) -> None:
        """List an order that a reader posted with plain web3."""
        assert isinstance(op, ops.Direct)
        model = next(name for name, model_id in self.models.items() if model_id == event.model)
        chosen = self._by_id[event.designated].name if event.designated in self._by_id else None
        open_for = event.expires_at - self._clock.now
        self.take_order(
            model, event.sla, op.registry, chosen, (0.5, 0.5), event.job, open_for
        ).posted = True

    def _curated(self, event: events.ChainEvent) -> None:
        match event:
            case events.ProviderRegistered(provider, operator):
                name = operator.removeprefix(operator_of(""))
                self.accounts[name] = self._by_id[provider] = Account(name, provider, operator)
                self._emit(Onboarded(self._clock.now, name, provider))
            case events.ModelRegistered(model, name):
                self.models[name] = model
            case events.CapacityChanged(provider) if self._by_id[provider].reputation:
                self._read_grant(self._by_id[provider])
            case events.ListedChanged(provider, listed):
                self._by_id[provider].listed = listed
                self._by_id[provider].wake()
            case events.AllowedModelsChanged(provider):
                self._by_id[provider].wake()
            case events.JobRegistryAuthorized():
                self.on_authorization()

    def _read_grant(self, account: Account) -> None:
        grant = self._network.effective_cap(account.id)
        self._emit(Standing(self._clock.now, account.name, account.reputation, grant))
        if grant != account.grant:
            account.grant = grant
            account.wake()
