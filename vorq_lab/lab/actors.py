"""Who sends transactions by hand: a provider, and curation."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from vorq_lab.errors import InputError
from vorq_lab.lab.transaction import Figures, Transaction
from vorq_lab.network import ops
from vorq_lab.rules import MAX_SLOTS
from vorq_lab.views.page import Shown
from vorq_lab.views.readouts import stats

if TYPE_CHECKING:
    from vorq_lab.lab.lab import Lab

Job = Transaction | str  # A job's name, or any transaction about it.

MAX_MILLI = 2**16 - 1  # What a uint16 can carry to the contract, which then clamps it.


def whole(name: str, value: object, most: int) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise InputError(f"{name} must be a whole number from 0 to {most:,}.")
    return value


def known_registry(registry: str) -> str:
    if registry not in ops.REGISTRIES:
        raise InputError("registry must be 'A' or 'B'.")
    return registry


class Provider(Shown):
    """A provider. Its figures are read from the network each time."""

    def __init__(self, lab: "Lab", name: str) -> None:
        self._lab, self._network, self._node = lab, lab._network, lab._node
        self._account = lab._node.accounts[name]
        self.name, self.id = name, self._account.id

    @property
    def reputation(self) -> int:
        return self._network.reputation_of(self.id)

    @property
    def grant(self) -> int:
        """The contract's `effectiveCap`."""
        return self._network.effective_cap(self.id)

    @property
    def active_jobs(self) -> int:
        """The jobs that the chain counts as held, in both registries together."""
        return sum(self._network.active_jobs(registry, self.id) for registry in ops.REGISTRIES)

    @property
    def jobs(self) -> list[str]:
        """The names of the jobs that it holds, oldest first."""
        self._node.catch_up()
        return list(self._account.claimed)

    def request(self, slots: int) -> Transaction:
        """Sign a request for this many slots."""
        whole("slots", slots, MAX_SLOTS)
        return self._lab._transact(lambda: self._node.request_capacity(self.name, slots), self)

    def claim(self, job: Job | None = None) -> Transaction:
        """Claim a job. With none given, a client first posts one."""
        name = self._lab._listing(self._lab.post() if job is None else job).job
        return self._lab._transact(lambda: self._node.claim(self.name, name), self)

    def settle(self, job: Job) -> Transaction:
        """Deliver a job's result."""
        listing = self._lab._listing(job)
        op = ops.SubmitAndSettle(listing.registry, listing.job, self._account.operator)
        return self._lab._send(op, self)

    def fail(self, job: Job) -> Transaction:
        """Hand a job back."""
        listing = self._lab._listing(job)
        return self._lab._send(
            ops.Fail(listing.registry, listing.job, self._account.operator), self
        )

    def _figures(self) -> Figures:
        return {"reputation": self.reputation, "grant": self.grant, "held": self.active_jobs}

    def _standing(self) -> Figures:
        record = self._lab.trace.provider(self.name)
        return {"requested": record.requested, "ceiling": record.ceiling} | self._figures()

    def __repr__(self) -> str:
        return f"{self.name}: " + ", ".join(f"{k} {v}" for k, v in self._standing().items())

    def _html(self) -> str:
        title = f"<b>{escape(self.name)}</b> <span class='vq-faint'>provider {self.id}</span>"
        return f"<div class='vq-card vq-info'>{title}{stats(self._standing())}</div>"


class Curation:
    """The network's administrator."""

    def __init__(self, lab: "Lab") -> None:
        self._lab = lab

    def set_reputation(self, provider: Provider, reputation: int) -> Transaction:
        milli = whole("reputation", reputation, MAX_MILLI)
        return self._lab._send(ops.SetReputation(provider.id, milli), provider)

    def set_ceiling(self, provider: Provider, ceiling: int) -> Transaction:
        slots = whole("ceiling", ceiling, MAX_SLOTS)
        return self._lab._send(ops.SetCapacityCeiling(provider.id, slots), provider)

    def set_listed(self, provider: Provider, listed: bool) -> Transaction:
        return self._lab._send(ops.SetListed(provider.id, bool(listed)), provider)

    def set_allowed_models(self, provider: Provider, models: Iterable[str] | None) -> Transaction:
        """Replace the provider's list of models. None allows them all."""
        names = [models] if isinstance(models, str) else models or ()
        ids = tuple(map(self._lab._node.model_id, names))
        return self._lab._send(ops.SetAllowedModels(provider.id, ids, models is None), provider)

    def set_job_registry(self, registry: str, authorized: bool) -> Transaction:
        """Authorise JobRegistry "A" or "B" to move reputation, or revoke it."""
        return self._lab._send(ops.SetJobRegistry(known_registry(registry), bool(authorized)))
