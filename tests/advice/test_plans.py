"""Policies, plans and bottlenecks, worked out without playing a day."""

import pytest

from vorq_lab import make_config
from vorq_lab.advice.bottleneck import bottleneck
from vorq_lab.advice.plans import Plan, usual_plans
from vorq_lab.advice.policies import with_policy
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import ForecastOptions
from vorq_lab.inputs.reading import read_inputs

MODEL = "example/chat"


def deployed(keys, **options):
    return read_inputs(ConfigFile.of(make_config(**keys)), ForecastOptions, options).deployment


@pytest.mark.parametrize(
    ("policy", "options", "retries", "timeout_s"),
    [
        ("kept", {"job_time": "20s"}, 1, 120),
        ("retrying", {"job_time": "20s"}, 2, 80),
        ("retrying", {"job_time": "90s"}, 0, 280),
        ("quick", {"job_time": "200s"}, 0, 280),
        ("quick", {"job_time": "90s", "block_time": 30}, 0, 240),
        ("twice", {"job_time": "90s"}, 1, 130),
        ("roomy", {"job_time": "200s"}, 0, 600),
        ("lasting", {"job_time": "200s"}, 0, 3480),
    ],
)
def test_each_policy(policy, options, retries, timeout_s):
    model = deployed({"concurrency": 4, "retries": 1}, **options).models[MODEL]
    limits = with_policy(policy, model).limits
    assert (limits.retries, limits.timeout_s) == (retries, timeout_s)


def test_a_burst_that_overloads_the_backend_gets_a_timeout_to_match():
    keys = {"sla": "24h", "concurrency": 8}
    current = deployed(keys, job_time="200s", backend_slots=8, ceiling=80, burst=80)
    limits = Plan("patient", overloads=True).applied(current).models[MODEL].limits
    assert limits.concurrency == 80 and limits.timeout_s > 3 * 200 * 80 / 8


@pytest.mark.parametrize(
    ("options", "concurrency"),
    [
        ({"job_time": "90s", "backend_slots": 12}, 12),
        ({"job_time": "90s", "backend_slots": 12, "demand": 20}, 4),
        ({"job_time": "10s", "backend_slots": 64}, 13),  # Claims fill no more.
        ({"job_time": "10s", "backend_slots": 64, "block_time": 0}, 64),
    ],
)
def test_a_plan_has_the_slots_that_can_be_filled(options, concurrency):
    planned = Plan(eager=True).applied(deployed({"concurrency": 4}, ceiling=100, **options))
    assert planned.models[MODEL].limits.concurrency == concurrency


def test_a_days_window_leaves_room_for_tomorrows_burst():
    current = deployed({"concurrency": 2, "sla": "24h"}, job_time="2m", ceiling=600, burst=200)
    planned = Plan(holds=True).applied(current)
    assert planned.capacity == 200 and planned.models[MODEL].entry.hold_budget > 400


@pytest.mark.parametrize(("slots", "spreads"), [(20, False), (50, True)])
def test_retries_are_spread_out_only_where_a_relay_could_overflow(slots, spreads):
    plans = usual_plans(deployed({"concurrency": slots}, job_time="110s"))
    assert any(plan.spreads for plan in plans) == spreads


@pytest.mark.parametrize(
    ("keys", "options", "kind", "says"),
    [
        ({}, {}, "backend", "with 4 jobs at once"),
        ({}, {"backend_slots": 8}, "concurrency", "`concurrency` of 4"),
        ({}, {"ceiling": 2}, "grant", "your ceiling keeps to 2 jobs"),
        ({"capacity": 3}, {"ceiling": 9}, "grant", "your `capacity` keeps to 3"),
        ({}, {"demand": 50}, "demand", "50 orders an hour"),
        ({"rate_limit": {"10m": 5}}, {}, "window", "5 starts in 10m"),
        ({"rate_limit": {"24h": 304}}, {}, "window", "spent in about 2h"),
        ({"concurrency": 24}, {"job_time": "18s"}, "chain", "at most 1,800 an hour"),
        ({"concurrency": 24}, {"job_time": "18s", "block_time": 0}, "backend", "24 jobs"),
        ({"sla": "24h", "rate_limit": {"24h": 2000}}, {"burst": 500}, "chain", "claim 300 orders"),
        ({"sla": "24h", "rate_limit": {"24h": 2000}}, {"burst": 200}, "demand", "200 orders a day"),
        ({"sla": "24h", "rate_limit": {"24h": 220}}, {"burst": 200}, "window", "still counts"),
    ],
)
def test_what_limits_a_provider(keys, options, kind, says):
    found = bottleneck(deployed({"concurrency": 4} | keys, **{"job_time": "90s"} | options))
    assert found.kind == kind and says in found.words
