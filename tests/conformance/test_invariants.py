"""What holds in any run, whatever the config and the incidents."""

from collections import Counter

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from vorq_lab import InputError, Scenario, make_config
from vorq_lab.daemon.events import AttemptStarted, Booted
from vorq_lab.network import Receipt, events
from vorq_lab.sim.simulation import Simulation

pytestmark = pytest.mark.slow

limits = st.fixed_dictionaries(
    {
        "capacity": st.integers(1, 40),
        "concurrency": st.none() | st.integers(1, 6),
        "rate_limit": st.dictionaries(st.sampled_from(["1m", "10m", "1h"]), st.integers(1, 60)),
        "retries": st.integers(0, 5),
        "timeout_s": st.sampled_from([None, 50, 400]),
    }
)
incidents = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["outage", "hang", "slowdown", "crash"]),
        "at": st.integers(0, 7200),
        "lasts": st.integers(1, 5000),
    }
)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(limits, st.lists(incidents, max_size=3), st.integers(100, 1000), st.integers(20, 900))
def test_invariants(limits, incidents, reputation, job_time):
    try:
        config = make_config(**limits)
    except InputError:
        reject()
    backend = {"job_time": job_time, "error_rate": 0.1}
    scenario = Scenario(
        providers=[{"config": config, "reputation": reputation, "ceiling": 30, "backend": backend}],
        demand=[{"kind": "unlimited"}],
        incidents=incidents,
    )
    simulation = Simulation(scenario, "twin")
    for now in range(600, 3 * 3600, 600):
        simulation.run_until(now)
        assert 100 <= simulation.network.reputation_of(1) <= 1000
        assert simulation.network.active_jobs("A", 1) == len(simulation.trace.provider().held)

    claims, endings, starts = Counter(), Counter(), []
    for event in simulation.trace.events:
        if isinstance(event, Receipt):
            claims.update(e.job for e in event.events if isinstance(e, events.Claimed))
            endings.update(
                e.job for e in event.events if isinstance(e, events.Settled | events.Ended)
            )
        elif isinstance(event, Booted):
            starts = []
        elif isinstance(event, AttemptStarted):
            starts.append(event.at)
            for length, count in config.models[0].limits.windows.items():
                assert len(starts) <= count or starts[-count - 1] + length <= event.at
    assert set(claims.values()) == {1}
    assert endings + Counter(simulation.trace.provider().held.keys()) == claims
