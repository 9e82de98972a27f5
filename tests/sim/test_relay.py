"""Ops that take time, a relay that is full, and a coordinator that is away."""

import pickle

import pytest

from vorq_lab import Scenario, make_config, simulate
from vorq_lab.clock import Clock
from vorq_lab.daemon.events import Crashed, Stranded
from vorq_lab.sim.tally import Tally, tallied
from vorq_lab.sim.world import World


def busy(job_time=25, slots=32, limits=None, **keys):
    provider = {
        "config": make_config(concurrency=slots, **limits or {}),
        "ceiling": 200,
        "backend": {"samples": [job_time], "slots": None},
    }
    keys = {"duration": 600, "block_time": 2, "demand": [{"kind": "unlimited"}]} | keys
    return Scenario(providers=[provider], **keys)


@pytest.mark.parametrize(
    ("job_time", "slots", "block_time", "real_daemons_rate"),
    [(90, 4, 2, 144), (25, 32, 2, 1578), (25, 32, 4, 822), (5, 16, 2, 1572), (5, 16, 4, 828)],
)
def test_a_daemon_claims_one_job_a_block(job_time, slots, block_time, real_daemons_rate):
    you = simulate(busy(job_time + 0.125, slots, block_time=block_time)).provider()
    assert 6 * you.outcomes["settled"] == real_daemons_rate
    claims = [job.claimed_at for job in you.jobs]
    assert len(set(claims)) == len(claims)


@pytest.mark.parametrize(("block_time", "depth", "lost"), [(0, 32, 0), (2, 32, 48), (2, 80, 0)])
def test_a_full_relay_loses_fails(block_time, depth, lost):
    outage = {"kind": "outage", "at": 170, "lasts": 3600}
    scenario = busy(250, 80, block_time=block_time, relay_depth=depth, incidents=[outage])
    trace = simulate(scenario.replace(duration=4000, demand=[{"kind": "batch", "orders": 80}]))
    assert sum(isinstance(event, Stranded) for event in trace.events) == lost
    assert trace.provider().outcomes["reclaimed"] == lost


def test_a_restart_takes_up_the_jobs_that_ended_while_the_coordinator_was_away():
    away = {"kind": "away", "at": 50, "lasts": 300}
    stranded = busy(90, 4, duration=4000, incidents=[away])
    cured = stranded.replace(incidents=[away, {"kind": "crash", "at": 900, "lasts": 10}])
    assert len(simulate(stranded).provider().penalties) >= 4
    assert not simulate(cured).provider().penalties


def test_a_daemon_cannot_start_while_the_coordinator_is_away():
    incidents = [{"kind": "away", "at": 100, "lasts": 60}, {"kind": "crash", "at": 110, "lasts": 0}]
    trace = simulate(busy(90, 4, incidents=incidents))
    exits = [event.at for event in trace.events if isinstance(event, Crashed) and event.why]
    assert len(exits) == 10 and max(exits) < 160 and trace.provider().up


def test_a_sweep_claims_on_after_sigterm():
    stop = {"kind": "stop", "at": 11, "lasts": 600}
    assert len(simulate(busy(incidents=[stop])).provider().jobs) == 32


def test_rivals_do_not_race_for_one_order():
    providers = [{"name": name, "config": make_config(concurrency=4)} for name in "abc"]
    demand = [{"kind": "steady", "per_hour": 300}]
    trace = simulate(Scenario(providers=providers, demand=demand, block_time=2))
    claimed = [len(trace.provider(name).jobs) for name in "abc"]
    assert sum(claimed) > 0.98 * len(trace.ledger.jobs) and min(claimed) > 0.25 * sum(claimed)


def test_a_run_can_be_copied_while_ops_are_on_their_way():
    scenario, clock = busy(), Clock()
    tally = Tally(scenario, clock)
    World(scenario, tally, clock, None)
    clock.run_until(41, 10**6)
    clock, tally = pickle.loads(pickle.dumps((clock, tally)))
    clock.run_until(600, 10**6)
    ends = [job.ended_at for job in simulate(scenario).provider().ended]
    assert list(tally.settled.values()) == list(tallied(scenario).settled.values()) == [ends]


def test_a_full_daemon_costs_no_events():
    scenario, clock = busy(3000, 4), Clock()
    World(scenario, Tally(scenario, clock), clock, None)
    assert not clock.run_until(2900, 8)
