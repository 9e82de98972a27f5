"""Ops signed by vorqd's own signer land on the lab's contracts."""

import pytest
from eth_account import Account
from vorqd._crypto import WalletSigner
from vorqd.opsig import OpSigner
from vorqd.types import ChainContext

from vorq_lab import Lab

pytestmark = pytest.mark.slow


def test_request_claim_settle_and_fail():
    signer = OpSigner(WalletSigner(Account.create().key.to_0x_hex()))
    with Lab.start() as lab:
        first, second = lab.job_id(lab.post()), lab.job_id(lab.post())
        providers, jobs = lab.provider_registry(), lab.job_registry()
        curation, now = (
            providers.functions.curation().call(),
            lab.w3.eth.get_block("latest").timestamp,
        )
        context = ChainContext(
            chain_id=lab.w3.eth.chain_id,
            job_registry=jobs.address,
            provider_registry=providers.address,
            ask_registry=curation,
            usdc=curation,
            decimals=6,
        )
        for call in (
            providers.functions.register(signer.address, 8, True, 500),
            providers.functions.requestCapacity(
                6, now, signer.sign_request_capacity(6, now, context)
            ),
            jobs.functions.claim(first, now, signer.sign_claim(first, now, context)),
            jobs.functions.claim(second, now, signer.sign_claim(second, now, context)),
            jobs.functions.submitAndSettle(
                first, 7, b"result", now, signer.sign_settle(first, 7, now, context)
            ),
            jobs.functions.fail(second, now, signer.sign_fail(second, now, context)),
        ):
            lab.w3.eth.wait_for_transaction_receipt(call.transact({"from": curation}))
        lab.advance()
        assert lab.trace.jobs_table().outcome.tolist() == ["settled", "failed_free"]
        assert (lab.provider().reputation, lab.provider().grant) == (505, 3)
