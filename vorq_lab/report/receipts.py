"""Transactions and their events, in words."""

from dataclasses import asdict

from vorq_lab.daemon.node import operator_of
from vorq_lab.network import Receipt, events, ops

_CAUSES = {events.CANCELLED: "cancelled", events.FAILED: "failed", events.RECLAIMED: "reclaimed"}
# What the lab fills in, and no rule of reputation or capacity turns on.
_UNSAID = {"by", "skew", "cid", "completion_tok", "owner", "expires_in", "expires_at"}


def plain_name(wallet: object) -> str:
    return str(wallet).removeprefix(operator_of(""))


def call_text(op: ops.Op) -> str:
    """Say who called what.

    >>> call_text(ops.Claim("A", "job-1", "operator:you"))
    'you → claim(job-1)'
    """
    if isinstance(op, ops.Direct):
        return f"{plain_name(op.by)} → a transaction sent with web3"
    given = asdict(op)  # type: ignore[call-overload]
    if "job" in given:
        elsewhere = "" if given["registry"] == "A" else f" on registry {given['registry']}"
        return f"{plain_name(op.by)} → {op.function}({given['job']}){elsewhere}"
    return f"{plain_name(op.by)} → {op.function}({_arguments(given)})"


def event_text(event: events.ChainEvent) -> str:
    given = asdict(event)  # type: ignore[call-overload]
    if isinstance(event, events.Ended):
        given["cause"] = f"{event.cause} ({_CAUSES[event.cause]})"
    return f"{type(event).__name__}({_arguments(given)})"


def result_text(receipt: Receipt) -> str:
    """Say in a few words what a transaction did."""
    if receipt.revert:
        return f"reverted: {receipt.revert}"
    for event in receipt.events:
        if isinstance(event, events.ReputationChanged):
            return f"reputation {event.milli}"
    return "a free fail" if isinstance(receipt.op, ops.Fail) else ""


def _arguments(given: dict[str, object]) -> str:
    return ", ".join(f"{k}={plain_name(value)}" for k, value in given.items() if k not in _UNSAID)
