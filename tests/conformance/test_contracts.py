"""Both engines against what VORQ's own contracts did."""

from contextlib import closing
from dataclasses import astuple

import pytest

from vorq_lab.network import ops, start_network

NOT_RECORDED = {"ModelRegistered", "ModelEnabledChanged", "Posted"}
ARGUMENTS = {
    "ProviderRegistered": ("providerId", "operator"),
    "OperatorChanged": ("providerId", "operator"),
    "ListedChanged": ("providerId", "listed"),
    "CapacityChanged": ("providerId", "ceiling", "requested"),
    "ReputationChanged": ("providerId", "milli"),
    "AllowedModelsChanged": ("providerId", "allowAll", "modelIds"),
    "JobRegistryAuthorized": ("registry", "authorized"),
    "Claimed": ("jobId", "provider", "claimedAt"),
    "Settled": ("jobId", "completionTok", "resultCid"),
    "Ended": ("jobId", "cause"),
}


def op_of(step):
    fields = {k: v for k, v in step.items() if k not in ("at", "op", "expect", "bad_signature")}
    offset = fields.pop("issued_at_offset", 0)
    if offset and step["op"] != "post":  # An order has no issuedAt.
        fields["skew"] = offset
    if fields.pop("empty_cid", False):
        fields["cid"] = ""
    if "models" in fields:
        fields["models"] = tuple(fields["models"])
    return getattr(ops, step["op"][0].upper() + step["op"][1:])(**fields)


def land(network, step, monkeypatch):
    op = op_of(step)
    with monkeypatch.context() as patch:
        if step.get("bad_signature") and network.engine == "chain":
            sign = network.wallets.sign
            patch.setattr(network.wallets, "sign", lambda *message: sign(*message) + b"\0")
        elif step.get("bad_signature"):
            op.by = "a key that nobody has"  # The twin has signers, but no signatures to spoil.
        return network.send(op, step["at"])


def as_recorded(event):
    name = type(event).__name__
    values = [list(value) if isinstance(value, tuple) else value for value in astuple(event)]
    return [name, dict(zip(ARGUMENTS[name], values, strict=True))]


@pytest.mark.parametrize("engine", ["twin", "chain"])
def test_contract_recording(contract_case, engine, monkeypatch):
    with closing(start_network(engine)) as network:
        for number, step in enumerate(contract_case["steps"], start=1):
            receipt = land(network, step, monkeypatch)
            recorded = [e for e in receipt.events if type(e).__name__ not in NOT_RECORDED]
            providers = {
                key: [
                    network.reputation_of(int(key)),
                    network.effective_cap(int(key)),
                    {name: network.active_jobs(name, int(key)) for name in ops.REGISTRIES},
                ]
                for key in step["expect"]["providers"]
            }
            seen = {
                "revert": receipt.revert,
                "events": [as_recorded(event) for event in recorded],
                "providers": providers,
            }
            assert seen == step["expect"], f"step {number}: {receipt.op}"
