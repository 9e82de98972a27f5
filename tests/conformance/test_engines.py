"""The same random ops, sent to both engines, give the same receipts and the same state."""

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from vorq_lab.network import events, ops, start_network

pytestmark = pytest.mark.slow

operators = st.sampled_from(["p1", "p1", "p2", "p3"])
ids = st.sampled_from([1, 1, 2, 3, 0])
registries = st.sampled_from(["A", "A", "B"])
jobs = st.sampled_from("abcdef")
skews = st.sampled_from([0, 0, 0, 1, 600, 601, -600, -601, 3600, 3601])
curators = st.sampled_from([ops.CURATION] * 5 + ["p1"])
millis = st.sampled_from([0, 99, 100, 139, 500, 996, 1000, 1001, 65_535])
slots = st.sampled_from([0, 1, 2, 3, 10, 2**32 - 1])
slas = st.sampled_from([3600, 3600, 86_400, 60])
flags = st.booleans()
wallets = operators | st.just(ops.NOBODY)

any_op = st.one_of(
    st.builds(ops.Register, wallets, slots, flags, millis, curators),
    st.builds(ops.SetOperator, ids, wallets, curators),
    st.builds(ops.SetListed, ids, flags, curators),
    st.builds(ops.SetCapacityCeiling, ids, slots, curators),
    st.builds(ops.SetReputation, ids, millis, curators),
    st.builds(ops.SetAllowedModels, ids, st.lists(ids, max_size=3).map(tuple), flags, curators),
    st.builds(ops.RegisterModel, st.just("model"), curators),
    st.builds(ops.SetModelEnabled, ids, flags, curators),
    st.builds(ops.SetJobRegistry, registries, flags, curators),
    st.builds(ops.SetSlaAllowed, registries, slas, flags, curators),
    st.builds(ops.ApplyReputationDelta, ids, st.integers(-50, 50), operators),
    st.builds(ops.RequestCapacity, slots, operators, skews),
    st.builds(
        ops.Post,
        registries,
        jobs,
        ids,
        slas,
        st.sampled_from([0, 300, 86_400, 86_401]),
        ids,
        cid=st.sampled_from(["cid", "cid", ""]),
        by=st.sampled_from([ops.CLIENT, ops.CLIENT, "p1"]),
    ),
    st.builds(ops.Claim, registries, jobs, operators, skews),
    st.builds(ops.Fail, registries, jobs, operators, skews),
    st.builds(ops.Reclaim, registries, jobs),
    st.builds(ops.Cancel, registries, jobs, st.sampled_from([ops.CLIENT, "p1"]), skews),
)


class BothEngines(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.chain, self.twin = start_network("chain"), start_network("twin")
        self.now = 0
        self.claimed = {}  # The provider of each (registry, job), as the events tell it.

    def teardown(self):
        self.chain.close()

    @initialize()
    def onboard(self):
        self.send(ops.RegisterModel("first"))
        for operator in ("p1", "p2"):
            self.send(ops.Register(operator, 6, True, 600))
            self.send(ops.RequestCapacity(5, operator))

    @rule(op=any_op)
    def send(self, op):
        receipt = self.chain.send(op, self.now)
        assert receipt == self.twin.send(op, self.now)
        for event in receipt.events:
            if isinstance(event, events.Claimed):
                self.claimed[op.registry, event.job] = event.provider
            elif isinstance(event, events.Settled | events.Ended):
                self.claimed.pop((op.registry, event.job), None)

    @rule(seconds=st.sampled_from([1, 299, 300, 301, 3600, 3601]))
    def wait(self, seconds):
        self.now += seconds

    @rule(registry=registries, job=jobs, operator=operators)
    def post_and_claim(self, registry, job, operator):
        self.send(ops.Post(registry, job, 1, 3600, 3600))
        self.send(ops.Claim(registry, job, operator))

    @precondition(lambda self: self.claimed)
    @rule(
        data=st.data(), skew=skews, tokens=st.sampled_from([1, 5000]), cid=st.text("c", max_size=2)
    )
    def end_a_claimed_job(self, data, skew, tokens, cid):
        (registry, job), provider = data.draw(st.sampled_from(list(self.claimed.items())))
        by = data.draw(st.just(f"p{provider}") | operators)
        endings = [
            ops.SubmitAndSettle(registry, job, by, tokens, cid, skew),
            ops.Fail(registry, job, by, skew),
            ops.Reclaim(registry, job),
        ]
        self.send(data.draw(st.sampled_from(endings)))

    @invariant()
    def the_views_agree(self):
        for provider in (1, 2):
            assert 100 <= self.chain.reputation_of(provider) <= 1000
            assert self.chain.reputation_of(provider) == self.twin.reputation_of(provider)
            assert self.chain.effective_cap(provider) == self.twin.effective_cap(provider)
            for registry in ops.REGISTRIES:
                held = sum(k[0] == registry and p == provider for k, p in self.claimed.items())
                assert self.chain.active_jobs(registry, provider) == held
                assert self.twin.active_jobs(registry, provider) == held


TestBothEngines = BothEngines.TestCase
TestBothEngines.settings = settings(
    max_examples=25,
    stateful_step_count=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
