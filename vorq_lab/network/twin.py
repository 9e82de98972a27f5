"""The contracts' rules in plain Python, check for check in the Solidity's order."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from vorq_lab import rules
from vorq_lab.network import events, ops, reverts
from vorq_lab.network.protocol import Receipt

Events = tuple[events.ChainEvent, ...]

_OPEN, _CLAIMED, _ENDED = range(3)


@dataclass(slots=True)
class _Provider:
    id: int
    operator: str
    ceiling: int
    listed: bool
    reputation: int = 0
    requested: int = 0
    grant: int = rules.MIN_GRANT
    last_request_at: float = -inf
    models: tuple[int, ...] | None = None  # None allows all.


@dataclass(slots=True)
class _Job:
    order: ops.Post
    expires_at: int
    state: int = _OPEN
    provider: int = 0
    claimed_at: int = 0


class Twin:
    engine = "twin"

    def __init__(self) -> None:
        self._providers: dict[int, _Provider] = {}
        self._operators: dict[str, _Provider] = {}
        self._models: dict[int, bool] = {}
        self._authorized = {"A": True}
        self._slas = {name: dict.fromkeys(rules.DEFAULT_SLAS, True) for name in ops.REGISTRIES}
        self._jobs: dict[str, dict[str, _Job]] = {name: {} for name in ops.REGISTRIES}
        self._active = {name: defaultdict[int, int](int) for name in ops.REGISTRIES}
        self._functions: dict[type, Callable[[Any, int], Events]] = {
            ops.RequestCapacity: self._request_capacity,
            ops.ApplyReputationDelta: self._apply_reputation_delta,
            ops.Post: self._post,
            ops.Claim: self._claim,
            ops.SubmitAndSettle: self._settle,
            ops.Fail: self._fail,
            ops.Reclaim: self._reclaim,
            ops.Cancel: self._cancel,
        }

    def send(self, op: ops.Op, at: float) -> Receipt:
        function = self._functions.get(type(op)) or self._curate
        # Nothing is rolled back, so every function makes all its checks before its first write.
        try:
            return Receipt(at, op, function(op, int(at)))
        except reverts.Revert as revert:
            return Receipt(at, op, (), type(revert).__name__)

    def reputation_of(self, provider: int) -> int:
        return self._provider(provider).reputation

    def effective_cap(self, provider: int) -> int:
        return self._provider(provider).grant

    def active_jobs(self, registry: str, provider: int) -> int:
        return self._active[registry][provider]

    def catch_up(self) -> list[Receipt]:
        return []

    def close(self) -> None:
        pass

    def _curate(self, op: ops.Op, _now: int) -> Events:
        if op.by != ops.CURATION:
            raise reverts.NotCuration
        match op:
            case ops.Register(operator, ceiling, listed, reputation):
                p = _Provider(len(self._providers) + 1, operator, ceiling, listed)
                self._bind(p, operator)
                self._providers[p.id] = p
                return (
                    events.ProviderRegistered(p.id, operator),
                    events.ListedChanged(p.id, listed),
                    _capacity_changed(p),
                    _write_reputation(p, reputation),
                )
            case ops.SetOperator(provider, operator):
                p = self._provider(provider)
                previous = p.operator
                self._bind(p, operator)
                del self._operators[previous]
                return (events.OperatorChanged(provider, operator),)
            case ops.SetListed(provider, listed):
                self._provider(provider).listed = listed
                return (events.ListedChanged(provider, listed),)
            case ops.SetCapacityCeiling(provider, ceiling):
                p = self._provider(provider)
                p.ceiling = ceiling
                return (_capacity_changed(p),)
            case ops.SetReputation(provider, reputation):
                return (_write_reputation(self._provider(provider), reputation),)
            case ops.SetAllowedModels(provider, models, allow_all):
                self._provider(provider).models = None if allow_all else models
                return (events.AllowedModelsChanged(provider, allow_all, models),)
            case ops.RegisterModel(name):
                self._models[len(self._models) + 1] = True
                return (events.ModelRegistered(len(self._models), name),)
            case ops.SetModelEnabled(model, enabled):
                if model not in self._models:
                    raise reverts.UnknownModel
                self._models[model] = enabled
                return (events.ModelEnabledChanged(model, enabled),)
            case ops.SetJobRegistry(registry, authorized):
                self._authorized[registry] = authorized
                return (events.JobRegistryAuthorized(registry, authorized),)
            case ops.SetSlaAllowed(registry, sla, allowed):
                self._slas[registry][sla] = allowed
                return ()
        raise TypeError(f"{op!r} cannot be sent")

    def _request_capacity(self, op: ops.RequestCapacity, now: int) -> Events:
        p = self._operators.get(op.by)
        if p is None:
            raise reverts.NotAProvider
        if now + op.skew <= p.last_request_at or op.skew > rules.MAX_REQUEST_LEAD:
            raise reverts.StaleOp

        p.last_request_at, p.requested = now + op.skew, op.n
        return (_capacity_changed(p),)

    def _apply_reputation_delta(self, op: ops.ApplyReputationDelta, _now: int) -> Events:
        return (self._move_reputation(op.by, op.provider, op.delta),)

    def _post(self, op: ops.Post, now: int) -> Events:
        if not op.cid:
            raise reverts.EmptyTaskCid
        if not self._slas[op.registry].get(op.sla):
            raise reverts.SlaNotAllowed
        if op.expires_in <= 0:
            raise reverts.AlreadyExpired
        if op.expires_in > rules.MAX_EXPIRY:
            raise reverts.ExpiryTooFar
        if not self._models.get(op.model):
            raise reverts.ModelDisabled if op.model in self._models else reverts.UnknownModel
        if op.by != op.owner:
            raise reverts.InvalidOrderSignature
        jobs = self._jobs[op.registry]
        if op.job in jobs:
            raise reverts.DuplicateJob

        expires_at = now + op.expires_in
        jobs[op.job] = _Job(op, expires_at)
        return (events.Posted(op.job, op.model, op.designated, op.owner, expires_at, op.sla),)

    def _claim(self, op: ops.Claim, now: int) -> Events:
        job = self._jobs[op.registry].get(op.job)
        if job is None:
            raise reverts.UnknownJob
        if job.state != _OPEN or now > job.expires_at:
            raise reverts.NotOpen
        if abs(op.skew) > rules.MAX_OP_SKEW:
            raise reverts.StaleOp
        p = self._operators.get(op.by)
        if p is None:
            raise reverts.UnknownProvider
        if not p.listed:
            raise reverts.NotListed
        if p.models is not None and job.order.model not in p.models:
            raise reverts.ModelNotAllowed
        if job.order.designated not in (0, p.id):
            raise reverts.NotDesignated
        active = self._active[op.registry]
        if active[p.id] >= p.grant:
            raise reverts.AtCapacity

        job.state, job.provider, job.claimed_at = _CLAIMED, p.id, now
        active[p.id] += 1
        return (events.Claimed(op.job, p.id, now),)

    def _settle(self, op: ops.SubmitAndSettle, now: int) -> Events:
        job = self._claimed(op.registry, op.job, op.by)
        if now > job.claimed_at + job.order.sla:
            raise reverts.SlaExpired
        if abs(op.skew) > rules.MAX_OP_SKEW:
            raise reverts.StaleOp
        if not op.cid:
            raise reverts.EmptyResultCid

        reward = self._move_reputation(op.registry, job.provider, rules.SETTLE_REWARD)
        self._end(job)
        return (reward, events.Settled(op.job, min(op.completion_tok, ops.UNITS_OUT), op.cid))

    def _fail(self, op: ops.Fail, now: int) -> Events:
        job = self._claimed(op.registry, op.job, op.by)
        if abs(op.skew) > rules.MAX_OP_SKEW:
            raise reverts.StaleOp

        late = now > job.claimed_at + rules.FAIL_GRACE
        penalty = (self._move_reputation(op.registry, job.provider, rules.PENALTY),) if late else ()
        self._end(job)
        return (*penalty, events.Ended(op.job, events.FAILED))

    def _reclaim(self, op: ops.Reclaim, now: int) -> Events:
        job = self._claimed(op.registry, op.job, None)
        if now <= job.claimed_at + job.order.sla:
            raise reverts.SlaNotExpired

        penalty = self._move_reputation(op.registry, job.provider, rules.PENALTY)
        self._end(job)
        return (penalty, events.Ended(op.job, events.RECLAIMED))

    def _cancel(self, op: ops.Cancel, _now: int) -> Events:
        job = self._jobs[op.registry].get(op.job)
        if abs(op.skew) > rules.MAX_OP_SKEW:
            raise reverts.StaleOp
        if job is None or job.order.owner != op.by:
            raise reverts.NotTheOwner
        if job.state == _CLAIMED:
            raise reverts.NotCancellable
        if job.state != _OPEN:
            return ()

        job.state = _ENDED
        return (events.Ended(op.job, events.CANCELLED),)

    def _provider(self, provider: int) -> _Provider:
        if provider not in self._providers:
            raise reverts.UnknownProviderId
        return self._providers[provider]

    def _bind(self, p: _Provider, operator: str) -> None:
        if operator == ops.NOBODY:
            raise reverts.ZeroOperator
        if operator in self._operators:
            raise reverts.DuplicateOperator
        p.operator = operator
        self._operators[operator] = p

    def _claimed(self, registry: str, name: str, claimant: str | None) -> _Job:
        job = self._jobs[registry].get(name)
        if job is None or job.state != _CLAIMED:
            raise reverts.NotClaimed
        if claimant is not None and self._providers[job.provider].operator != claimant:
            raise reverts.NotTheClaimant
        return job

    def _end(self, job: _Job) -> None:
        job.state = _ENDED
        self._active[job.order.registry][job.provider] -= 1

    def _move_reputation(self, sender: str, provider: int, delta: int) -> events.ChainEvent:
        if not self._authorized.get(sender):
            raise reverts.NotJobRegistry
        p = self._provider(provider)
        return _write_reputation(p, p.reputation + delta)


def _write_reputation(p: _Provider, wanted: int) -> events.ChainEvent:
    milli = rules.moved(wanted, 0)
    if milli != p.reputation:
        p.reputation, p.grant = milli, rules.grant(milli, p.requested, p.ceiling)
    return events.ReputationChanged(p.id, milli)


def _capacity_changed(p: _Provider) -> events.ChainEvent:
    p.grant = rules.grant(p.reputation, p.requested, p.ceiling)
    return events.CapacityChanged(p.id, p.ceiling, p.requested)
