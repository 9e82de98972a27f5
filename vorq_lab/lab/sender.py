"""Sends the transactions that are made by hand, for a lab and for its actors."""

from collections.abc import Callable
from random import Random

from vorq_lab.daemon.config import window_seconds
from vorq_lab.daemon.node import Order
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.lab.transaction import Figures, Transaction
from vorq_lab.network import Receipt, ops
from vorq_lab.scenario.values import MAX_DURATION
from vorq_lab.sim.simulation import Simulation

JobOrTransaction = Transaction | str  # A job's name, or any transaction about it.


def known_registry(registry: str) -> str:
    if registry not in ops.REGISTRIES:
        raise InputError("registry must be 'A' or 'B'.")
    return registry


class Sender:
    def __init__(self, simulation: Simulation) -> None:
        self.network, self.coordinator = simulation.network, simulation.coordinator
        self.trace = simulation.trace
        self.refused: Transaction | None = None  # The last transaction, if it reverted.
        self.forgiven: list[Transaction] | None = None  # If set, reverts go here and do not raise.
        self._dice = Random(f"{simulation.scenario.seed}/by hand")
        self._stamp = object()  # On each transaction, which must not keep the chain alive.

    def order(self, job: JobOrTransaction) -> Order:
        self.coordinator.catch_up()
        if isinstance(job, Transaction) and job.stamp is not self._stamp:
            raise InputError("That job belongs to another lab. Use a job of this one.")
        name, listings = job.job if isinstance(job, Transaction) else job, self.coordinator.listings
        if not isinstance(name, str) or name not in listings:
            hint = did_you_mean(name, list(listings)[-100:])
            raise InputError(f"This lab has no job called {name!r}.{hint}")
        return listings[name]

    def post(self, model: str, sla: str, designated: str | None, registry: str) -> Transaction:
        seconds = window_seconds(sla)
        if seconds is None or seconds > MAX_DURATION:
            raise InputError("sla must be a window such as 1h or 24h.")
        node, draws = self.coordinator, (self._dice.random(), self._dice.random())
        node.catch_up()
        node.model_id(model)
        order = node.take_order(model, seconds, known_registry(registry), designated, draws)
        return self.transact(lambda: node.post(order))

    def send(self, op: ops.Op, subject: str | None = None) -> Transaction:
        return self.transact(lambda: self.coordinator.send(op), subject)

    def transact(self, send: Callable[[], Receipt], subject: str | None = None) -> Transaction:
        """Send a transaction, note what it did to the provider `subject`, and raise any revert."""
        self.coordinator.catch_up()
        before = self.figures(subject) if subject else {}
        receipt = send()
        after = self.figures(subject) if subject else {}
        transaction = Transaction(receipt, before, after, self._stamp)
        self.refused = transaction if receipt.revert else None
        if receipt.revert and self.forgiven is not None:
            self.forgiven.append(transaction)
        else:
            receipt.check()
        return transaction

    def figures(self, provider: str) -> Figures:
        network, number = self.network, self.coordinator.accounts[provider].id
        return {
            "reputation": network.reputation_of(number),
            "grant": network.effective_cap(number),
            "held": sum(network.active_jobs(registry, number) for registry in ops.REGISTRIES),
        }
