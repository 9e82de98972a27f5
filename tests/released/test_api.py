"""A program written against release 0.1.0. It may gain lines, and must never need to lose one."""

import json

import httpx
import pytest

from harness.tools import vorq_lab
from vorq_lab import (
    Config,
    InputError,
    Lab,
    LabError,
    Scenario,
    Trace,
    check,
    forecast,
    load_config,
    load_scenario,
    make_config,
    parse_config,
    reverts,
    sandbox,
    simulate,
    size,
)
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import compare, solidity, start_daemon

EXAMPLE, PAGE = NOTEBOOKS / "examples/vorqd.yaml", NOTEBOOKS / "examples/healthy.txt"
SPREAD = {"typical", "low", "high"}
FIGURES = ("settled_per_hour", "full_grant_after_s", "late_failures", "collapse")


def is_a_forecast(report):
    days = (report["days"][day] for day in ("normal", "outage", "hang", "slowdown", "restart"))
    spreads = all(set(day[figure]) == SPREAD for day in days for figure in FIGURES)
    return spreads and {"engine", "duration_s", "seeds"} <= set(report)


def test_single_steps():
    lab = Lab.start(scenario=None, engine="chain")
    you = lab.onboard("you", reputation=1000, ceiling=4, requested=4)
    assert (lab.provider("you").name, you.id, you.grant) == ("you", 1, 4)
    order = lab.post(model="example/chat", sla="1h", designated=you, registry="A")
    claim = you.claim(job=order)
    assert claim.events and claim.tx_hash and not claim.revert and claim.job
    assert (you.active_jobs, len(you.jobs)) == (1, 1)
    lab.advance("1m", hours=0, minutes=4, seconds=60)
    you.fail(claim)
    assert (lab.now, you.reputation) == (360, 960)
    assert lab.attempt(you.settle, claim).revert == "NotClaimed"
    with pytest.raises(reverts.NotClaimed):
        you.settle(claim)
    you.settle(you.claim())
    overdue = you.claim()
    lab.advance("2h")
    lab.reclaim(overdue)
    you.request(3)

    lab.curation.set_reputation(you, 500)
    lab.curation.set_ceiling(you, 2)
    lab.curation.set_listed(you, True)
    lab.curation.set_allowed_models(you, ["example/chat"])
    lab.curation.set_job_registry("B", True)
    assert lab.provider_registry().functions.effectiveCap(you.id).call() == 1
    assert lab.job_registry("A").address and len(lab.job_id(claim)) in (32, 66)
    assert lab.w3.eth.block_number and lab.rpc_url.startswith("http://127.0.0.1")
    assert isinstance(lab.trace, Trace) and issubclass(InputError, LabError)
    lab.close()


def test_whole_runs():
    config = make_config(capacity=4, model="example/chat", sla="1h", concurrency=4, retries=1)
    assert isinstance(config, Config) and config.capacity == 4
    assert load_config(EXAMPLE) == parse_config(EXAMPLE.read_text())
    scenario = Scenario(
        duration="1h", providers=[{"config": config}], demand=[{"kind": "unlimited"}]
    )
    told = []
    trace = simulate(scenario.replace(seed=2), engine="twin", progress=told.append)
    assert told[-1] == 3600 and trace.summary()["providers"]["you"]["settled"] > 100
    assert set(trace.to_json()) == {"summary", "events"} and trace.log("you")
    assert all(len(table()) for table in (trace.jobs_table, trace.polls_table, trace.events_table))
    poll = trace.poll_at(600, "you", "example/chat")
    assert poll.free in range(5) and poll.limit and poll.because
    assert all(map(callable, (compare, solidity, start_daemon)))

    panel = sandbox(load_scenario("ramp"))
    panel.advance("10m")
    assert panel.scenario.name and panel.config.capacity and panel.lab.now >= 600
    assert "vorqd_jobs_settled_total" in panel.lab.metrics("you")
    address = str(panel.lab.serve_metrics("you", port=0))
    assert "vorqd_" in httpx.get(address, trust_env=False).text
    panel.close()


@pytest.mark.slow
def test_sizing(tmp_path):
    backend = {
        "job_time": {"example/chat": "90s"},
        "backend_slots": 4,
        "reputation": 200,
        "ceiling": 20,
    }
    checked = check(EXAMPLE, metrics=[PAGE], apart=None, ignore=["holding"], **backend)
    assert checked.warnings == checked.to_json()["warnings"] != [] and "<html" in checked.to_html()
    rest = {"error_rate": "1%", "demand": 100, "seeds": 2, "duration": "1h"}
    played = forecast(EXAMPLE.read_text(), **backend, **rest)
    assert is_a_forecast(played.to_json()) and "notes" in played.to_json()
    played.replay().close()
    advice = size(load_config(EXAMPLE), risk="50%", **backend, **rest)
    advice.write(tmp_path / "advised.yaml")
    advice.replay().close()
    assert advice.met and "target" in str(advice)


@pytest.mark.slow
def test_the_commands_and_their_json(tmp_path):
    def printed(*arguments):
        return json.loads(vorq_lab(*arguments, "--json", check=True).stdout)

    html = ["--html", tmp_path / "page.html"]
    assert set(printed("run", "ramp", "--engine", "twin", "--seed", 2, *html)) == {
        "summary",
        "events",
    }
    given = [
        EXAMPLE,
        "--job-time",
        "example/chat=90s,p95=2m",
        "--backend-slots",
        4,
        "--metrics",
        PAGE,
        PAGE,
    ]
    given += ["--apart", "30m", "--reputation", 200, "--ceiling", 20]
    assert {"capacity", "may_hold", "warnings"} <= set(
        printed("check", *given, "--ignore", "budget")
    )
    assert vorq_lab("check", *given, "--strict").returncode == 1
    given += ["--error-rate", "1%", "--demand", 100, "--seeds", 2, "--duration", "1h", *html]
    assert is_a_forecast(printed("forecast", *given))
    assert "on the chain" in vorq_lab("forecast", *given, "--replay").stdout
    advice = printed("size", *given, "--risk", "50%", "--write", tmp_path / "advised.yaml")
    assert is_a_forecast(advice["current"]) and is_a_forecast(advice["advised"])
    assert {"met", "risk", "safest_found", "cliff", "notes"} <= set(advice)
    assert {"capacity", "models"} <= set(advice["recommended"])
    assert set(advice["changes"][0]) == {"key", "from", "to", "why"}
    assert set(advice["curve"][0]) == {"holds", "settled_per_hour", "late_failures", "collapse"}
