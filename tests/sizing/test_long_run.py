"""One rate for the long run, and advice that is for it."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from benchmarks import challenger, rates
from harness.providers import random_provider
from harness.tools import ROOT, vorq_lab
from vorq_lab import check, compare, forecast, make_config, size
from vorq_lab.advice.plans import overloading_plans
from vorq_lab.forecasting.days import open_scenario
from vorq_lab.forecasting.forecast import Forecast
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import SizeOptions
from vorq_lab.sim.tally import tallied
from vorq_lab.sizing.api import searched
from vorq_lab.sizing.climb import later_requests
from vorq_lab.sizing.proving import Prover

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases" / "advice"
BATCH = {"job_time": "2m", "backend_slots": 2, "ceiling": 600, "burst": 500, "seeds": 3}
VIDEO = {"job_time": "8m,p95=10m", "backend_slots": 4, "reputation": 200, "ceiling": 20, "seeds": 8}
RESELLER = {"backend": CASES / "reseller-backend.yaml", "incident_lasts": "5m", "seeds": 2}
BRIEF = {"risk": "30%", "seeds": 3, "incident_lasts": "10m"}


def words(report):
    assert len(report.to_text().splitlines()) <= 30
    return " ".join(report.to_text().split())


def test_a_batch_is_taken_every_day_and_one_that_is_not_is_slower(tmp_path):
    instant = BATCH | {"block_time": 0}
    report = size(CASES / "batch.yaml", risk="30%", **instant)
    assert 24 * report.forecast.rate > 490 and min(report.to_json()["taken_each_morning"]) > 490
    by_hand = (CASES / "batch-by-hand.yaml").read_text()
    assert compare(by_hand, by_hand.replace("24h: 1100", "24h: 536"), **instant).slower


def test_a_burst_is_claimed_one_order_a_block():
    report = forecast(CASES / "batch-by-hand.yaml", **BATCH)
    assert 290 < 24 * report.forecast.rate <= 301 and "What limits you: the chain" in words(report)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    report = size(CASES / "video.yaml", **VIDEO)
    report.write(path := tmp_path_factory.mktemp("video") / "advised.yaml")
    return report, path


@pytest.mark.xdist_group("video")
def test_size_forecast_compare_and_a_week_give_one_rate(video):
    report, path = video
    sized = report.to_json()["advised"]["settled_per_hour"]
    compared = compare(CASES / "video.yaml", path, **VIDEO)
    week = forecast(path, **VIDEO | {"duration": "7d", "seeds": 2})
    assert sized == compared.to_json()["new"]["settled_per_hour"] == week.forecast.rate
    veteran = report.forecast.deployment.under(reputation=1000)
    (settled,) = tallied(open_scenario(veteran, 7 * 86_400, 99)).settled.values()
    assert len(settled) / (7 * 24) == pytest.approx(sized, rel=0.03)
    assert not compared.riskier and "What limits the new config" in words(compared)


@pytest.mark.xdist_group("video")
def test_the_advice_is_no_slower_than_a_config_that_meets_the_target(video):
    said = video[0].to_json()
    assert said["advised"]["settled_per_hour"] >= said["current"]["settled_per_hour"]
    assert "At reputation 200 it has" in words(video[0])


@pytest.mark.xdist_group("video")
def test_a_small_request_is_raised_as_reputation_grows(video):
    timid = video[0].forecast.deployment.with_capacity(4)
    prover = Prover(0.2, None, range(1, 5), timid.conditions, lambda done: None)
    first, *_ = raises = later_requests(timid, prover)
    assert first.reputation == 400 and first.slots == first.capacity * 400 // 1000 > 1
    assert raises[-1].slots == 4


def test_check_offers_no_cure_that_brings_a_collapse_and_fails_a_config_that_has_one():
    assert not any(
        each["edits"] for each in check(CASES / "video.yaml", **VIDEO).to_json()["findings"]
    )
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in VIDEO.items()]
    gate = vorq_lab("check", CASES / "video-as-check-says.yaml", *flags, "--strict", "--github")
    assert gate.returncode == 1 and "title=collapse::It collapses in" in gate.stdout


def test_a_cure_that_makes_a_bad_day_worse_is_withheld():
    """A longer timeout would serve these jobs, but each that fails would then cost a penalty."""
    config = make_config(concurrency=4, timeout_s=200, capacity=20)  # Every job fails for free.
    findings = {each["code"]: each for each in check(config, **VIDEO).to_json()["findings"]}
    assert not findings["short-timeout"]["edits"] and "safely" in findings["short-timeout"]["cure"]


def test_a_quota_that_is_soon_spent_is_reported_as_that():
    said = words(forecast(CASES / "reseller.yaml", block_time=0, **RESELLER))
    assert "jobs a day" in said and "spent in about 2h 47m, and the daemon then idles" in said
    assert "This is for a provider at reputation 1000" in said[:400]


@pytest.mark.parametrize(("window", "count", "an_hour"), [("7d", 1680, 10), ("30d", 72_000, 100)])
def test_a_quota_of_more_than_a_day_sets_the_rate(window, count, an_hour):
    config = make_config(concurrency=4, timeout_s=280, rate_limit={window: count})
    report = forecast(config, job_time="90s", seeds=2, incident_lasts="1m")
    assert report.forecast.rate == pytest.approx(an_hour, rel=0.02)


def test_a_bolder_config_is_shown_and_can_be_written(tmp_path):
    report = size(make_config(concurrency=2), job_time="15s", backend_slots=2, ceiling=9, **BRIEF)
    said = report.to_json()
    assert said["recommended"]["models"]["example/chat"]["concurrency"] == 2
    assert said["bolder"]["settled_per_hour"] > 1.1 * said["advised"]["settled_per_hour"]
    running = said["bolder"]["limits"]["models"]["example/chat"]["concurrency"]
    assert f"But mind this: example/chat: the config runs up to {running} jobs" in words(report)
    report.write(tmp_path / "bold.yaml", bolder=True)
    assert f"concurrency: {running}" in (tmp_path / "bold.yaml").read_text()


def test_where_only_a_riskier_config_meets_the_target_it_is_offered_and_not_advised():
    text, options = random_provider(104)
    report = size(text, **options)
    assert not report.met and report.chosen(bolder=True)
    assert "Only a config that is riskier than yours" in words(report)
    assert report.to_json()["current"]["days"]["normal"]["late_failures"]["high"], "its own fault"
    assert "safest" not in report.to_text(verbose=True) + json.dumps(report.drawn())


def test_jobs_that_would_outlast_their_sla_are_handed_back_and_no_slot_is_cut():
    config = make_config(concurrency=4, timeout_s=3400, capacity=4)
    advice = size(config, job_time="8m,p95=24m", **BRIEF).to_json()["recommended"]
    assert advice["capacity"] == 4 and advice["models"]["example/chat"]["timeout_s"] <= 280


def test_the_bolder_config_gives_up_the_few_jobs_that_take_most_of_the_time(tmp_path):
    (tmp_path / "times.csv").write_text("seconds\n" + "20\n" * 90 + "250\n" * 10)
    config = make_config(concurrency=4, timeout_s=280)
    said = size(config, job_time=tmp_path / "times.csv", **BRIEF).to_json()
    assert said["bolder"]["limits"]["models"]["example/chat"]["timeout_s"] < 60
    assert said["bolder"]["settled_per_hour"] > 1.5 * said["advised"]["settled_per_hour"]


def test_the_bolder_config_gives_a_small_grant_to_the_quick_model_and_says_so(monkeypatch):
    backend = {"concurrency": 2, "timeout_s": 280}
    models = [{"model": name, "slas": {"1h": {}}, "backend": backend} for name in ("slow", "quick")]
    config = json.dumps({"provider": {}, "models": models})
    report = size(config, job_time=["slow=150s", "quick=20s"], ceiling=2, **BRIEF)
    assert report.to_json()["bolder"]["settled_per_hour"] > 0.8 * 2 * 3600 / 25
    assert report.to_json()["bolder"]["limits"]["models"]["slow"]["concurrency"] == 1
    monkeypatch.setattr("vorq_lab.report.document.SCREEN", 10)  # With no room for any remark.
    assert "settles under half as many jobs of slow." in words(report)


def advice_for(seed):
    text, options = random_provider(seed)
    _, advice, _ = searched(playable(ConfigFile.of(text), SizeOptions, options), lambda _: None)
    return advice


@pytest.mark.parametrize(
    ("seed", "challengers_rate"),
    [
        pytest.param(8020, 549, id="by raising the request and a concurrency together"),
        pytest.param(8042, 2.4, id="by starting a whole burst at once, with time to try it again"),
        pytest.param(15057, 1.33, id="by a timeout that leaves a hung burst time for its retry"),
        pytest.param(9004, 106, id="by a wary breaker, once a proof has failed"),
        pytest.param(9052, 80.1, id="by one job too many, with the timeout that this needs"),
        pytest.param(8059, 62.7, id="by giving up the model whose jobs can outlast their SLA"),
    ],
)
def test_the_bolder_config_keeps_up_with_a_challenger(seed, challengers_rate):
    advice = advice_for(seed)
    assert advice.bolder.rate > challenger.GOOD_ENOUGH * challengers_rate


def test_polled_jobs_that_are_handed_back_get_time_to_leave_their_backend():
    """They run on after the timeout. With no window they pile up, until nothing settles."""
    advice = advice_for(11042)
    assert advice.met
    assert advice.found.rate > 1.8


def test_retries_keep_a_hung_job_with_a_long_sla_in_its_slot():
    """Else each timeout makes room for a new job, and so for one more penalty."""
    advice = advice_for(12010)
    assert (advice.bolder or advice.found).rate > challenger.GOOD_ENOUGH * 400 / 24


@pytest.mark.parametrize(
    ("limits", "demand"), [({"rate_limit": {"24h": 400}}, None), ({}, 20)], ids=["quota", "demand"]
)
def test_no_ceiling_is_worth_asking_for_whose_slots_would_stand_empty(limits, demand):
    config = make_config(concurrency=2, timeout_s=280, **limits)
    report = size(config, job_time="90s", backend_slots=16, ceiling=4, demand=demand, **BRIEF)
    assert report.to_json()["ceiling_worth_asking"] <= 4


def test_a_plan_lets_a_slow_model_fill_what_a_quick_one_leaves_of_their_backend():
    text, options = random_provider(5000)
    current = playable(ConfigFile.of(text), SizeOptions, options).deployment
    planned = [plan.applied(current) for plan in overloading_plans(current)]
    orders, left = 102, 2 * 3600 - 102 * 25  # Of the quick model. Then the backend's idle seconds.
    rates = [Forecast(each, 3600).rate for each in planned]
    assert max(rates, default=0) > 0.96 * (orders + left / 200)


def test_no_rate_and_no_range_passes_what_the_chain_can_claim():
    config = replace(make_config(concurrency=90, timeout_s=280), poll_interval_s=1)
    report = forecast(config, job_time="9s", incident_lasts="1m", seeds=2).to_json()
    rate = report["days"]["normal"]["settled_per_hour"]
    assert 1790 < rate["typical"] <= rate["high"] < 1800.01


def test_fails_that_would_overflow_the_relay_are_spread_out_before_slots_are_cut():
    config = make_config(concurrency=20, timeout_s=280)
    advice = size(config, job_time="60s", relay_depth=4, **BRIEF).to_json()
    limits = advice["recommended"]["models"]["example/chat"]
    assert advice["current"]["days"]["outage"]["collapse"]["typical"] == 1
    assert limits["concurrency"] == 20 and limits["retries"] and "2s" in limits["rate_limit"]


@pytest.mark.parametrize("case", [rates.CASES[3], rates.CASES[8]])
def test_the_forecast_is_the_real_daemons_rate(case, monkeypatch):
    monkeypatch.setattr(rates, "JOBS", 200)
    monkeypatch.setattr(rates, "WARM_UP", 100)
    ours, real = rates.rates(*case)
    assert ours == pytest.approx(real, rel=rates.WITHIN)


@pytest.mark.parametrize("seed", [7, 11])
def test_a_general_optimiser_does_not_beat_the_advice(seed):
    flags = f"--first {seed} --providers 1 --trials 25 --cores 2".split()
    command = [sys.executable, "-m", "benchmarks.challenger", *flags]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "for 1 of 1 providers" in run.stdout and "the challenger 0.0" not in run.stdout


def test_the_pre_commit_hook_is_the_gate(tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (tmp_path / "vorq-lab.yaml").write_text("version: 1\nconfig: prod.yaml\n")
    statuses = []
    for retries in (0, 4):
        config = make_config(concurrency=4, timeout_s=280, retries=retries)
        (tmp_path / "prod.yaml").write_text(json.dumps(config.to_mapping()))
        statuses.append(vorq_lab(*hook["entry"].split()[1:], cwd=tmp_path).returncode)
    assert statuses == [0, 1]


def test_a_job_that_is_rarer_than_one_in_ten_thousand_does_not_refuse_all_advice():
    """With no end to the curve, one streamed job in some 25,000 would outlast its SLA."""
    text, options = random_provider(26)
    assert size(text, **options | {"ceiling": 1}).met


def test_a_penalty_that_no_config_avoids_is_shown_in_the_report_that_refuses():
    """No key cuts a stream off, and one of these in 3,000 outlasts its SLA."""
    report = size(make_config(concurrency=1, stream=True), job_time="230s,p95=690s", ceiling=1)
    assert not report.met and report.forecast.penalties_on_a_normal_day
