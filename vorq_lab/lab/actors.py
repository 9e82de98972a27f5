"""Who sends transactions by hand: a provider, and curation."""

from collections.abc import Iterable

from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.errors import InputError
from vorq_lab.lab.sender import JobOrTransaction, Sender, known_registry
from vorq_lab.lab.transaction import Figures, Transaction
from vorq_lab.network import ops
from vorq_lab.report.markup import render
from vorq_lab.report.page import Shown
from vorq_lab.rules import MAX_SLOTS
from vorq_lab.words import engine_name

MAX_MILLI = 2**16 - 1  # What a uint16 can carry to the contract, which then clamps it.


def whole(name: str, value: object, most: int) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise InputError(f"{name} must be a whole number from 0 to {most:,}.")
    return value


class Provider(Shown):
    """A provider. Its figures are read from the network each time."""

    def __init__(self, sender: Sender, name: str) -> None:
        self._sender, self._account = sender, sender.coordinator.accounts[name]
        self.name, self.id = name, self._account.id

    @property
    def reputation(self) -> int:
        return self._sender.network.reputation_of(self.id)

    @property
    def grant(self) -> int:
        """The contract's `effectiveCap`."""
        return self._sender.network.effective_cap(self.id)

    @property
    def active_jobs(self) -> int:
        """The jobs that the chain counts as held, in both registries together."""
        return self._sender.figures(self.name)["held"]

    @property
    def jobs(self) -> list[str]:
        """The names of the jobs that it holds, oldest first."""
        self._sender.coordinator.catch_up()
        return list(self._account.claimed)

    def request(self, slots: int) -> Transaction:
        """Sign a request for this many slots."""
        whole("slots", slots, MAX_SLOTS)
        node = self._sender.coordinator
        return self._sender.transact(lambda: node.request_capacity(self.name, slots), self.name)

    def claim(self, job: JobOrTransaction | None = None) -> Transaction:
        """Claim a job. With none given, a client first posts one."""
        sender = self._sender
        name = sender.order(sender.post(DEFAULT_MODEL, "1h", None, "A") if job is None else job).job
        return sender.transact(lambda: sender.coordinator.claim(self.name, name), self.name)

    def settle(self, job: JobOrTransaction) -> Transaction:
        """Deliver a job's result."""
        order = self._sender.order(job)
        op = ops.SubmitAndSettle(order.registry, order.job, self._account.operator)
        return self._sender.send(op, self.name)

    def fail(self, job: JobOrTransaction) -> Transaction:
        """Hand a job back."""
        order = self._sender.order(job)
        op = ops.Fail(order.registry, order.job, self._account.operator)
        return self._sender.send(op, self.name)

    def is_of(self, sender: Sender) -> bool:
        return sender is self._sender

    def _standing(self) -> Figures:
        self._sender.coordinator.catch_up()
        record = self._sender.trace.provider(self.name)
        asked = {"requested": record.requested, "ceiling": record.ceiling}
        return asked | self._sender.figures(self.name)

    def __repr__(self) -> str:
        return f"{self.name}: " + ", ".join(f"{k} {v}" for k, v in self._standing().items())

    def html(self) -> str:
        return render(
            "provider", self.name, self.id, engine_name(self._sender.trace.engine), self._standing()
        )


def own(provider: Provider, sender: Sender) -> Provider:
    """Refuse a provider of another lab, whose id would name somebody else in this one."""
    if not isinstance(provider, Provider):
        raise InputError("This needs a provider, as `onboard` or `provider` returns it.")
    if not provider.is_of(sender):
        raise InputError(
            f"The provider {provider.name!r} belongs to another lab. Use the lab that it came "
            "from: in an exercise, that is `practice`."
        )
    return provider


class Curation:
    """The network's administrator."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender

    def set_reputation(self, provider: Provider, reputation: int) -> Transaction:
        milli = whole("reputation", reputation, MAX_MILLI)
        return self._sender.send(ops.SetReputation(self._id(provider), milli), provider.name)

    def set_ceiling(self, provider: Provider, ceiling: int) -> Transaction:
        slots = whole("ceiling", ceiling, MAX_SLOTS)
        return self._sender.send(ops.SetCapacityCeiling(self._id(provider), slots), provider.name)

    def set_listed(self, provider: Provider, listed: bool) -> Transaction:
        return self._sender.send(ops.SetListed(self._id(provider), bool(listed)), provider.name)

    def set_allowed_models(self, provider: Provider, models: Iterable[str] | None) -> Transaction:
        """Replace the provider's list of models. None allows them all."""
        number, names = self._id(provider), [models] if isinstance(models, str) else models or ()
        ids = tuple(map(self._sender.coordinator.model_id, names))
        return self._sender.send(ops.SetAllowedModels(number, ids, models is None), provider.name)

    def set_job_registry(self, registry: str, authorized: bool) -> Transaction:
        """Authorise JobRegistry "A" or "B" to move reputation, or revoke it."""
        return self._sender.send(ops.SetJobRegistry(known_registry(registry), bool(authorized)))

    def _id(self, provider: Provider) -> int:
        return own(provider, self._sender).id
