"""Shapes of work with known right answers: a day's batch, a long tail, a fleet, a full pool."""

import json
from pathlib import Path

import nbformat
import pytest

from harness.tools import ROOT
from vorq_lab import check, compare, forecast, make_config, rehearse, size
from vorq_lab.bundled import NOTEBOOKS

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases" / "sizing"
FLEET = ROOT / "benchmarks/fleet.yaml"
DAY = {"backend": CASES / "day-backend.yaml", "ceiling": 300, "incident_lasts": "2h"}
TAIL = {"job_time": CASES / "tail.csv", "backend_slots": 8}
VIDEO = {"job_time": "8m,p95=8m30s", "backend_slots": 4, "reputation": 200, "ceiling": 20}


def found(name, **options):
    return {each["code"]: each for each in check(CASES / name, **options).to_json()["findings"]}


def words(report):
    return " ".join(report.to_text().split())


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    report = size(CASES / "day.yaml", risk="20%", seeds=4, **DAY)
    report.write(path := tmp_path_factory.mktemp("day") / "advised.yaml")
    return report, path


@pytest.mark.xdist_group("day")
def test_with_no_new_option_the_advice_keeps_a_days_work(day):
    report, path = day
    days = forecast(path, burst=300, seeds=3, **DAY).to_json()["days"]
    del days["away"]
    assert 24 * days["normal"]["settled_per_hour"]["typical"] >= 150  # Half of the window.
    assert not any(each["late_failures"]["high"] for each in days.values())
    assert not check(path, **DAY).warnings
    assert "An outage of up to" in words(report) and "A hang of up to" in words(report)
    assert len(report.to_text().splitlines()) <= 30


@pytest.mark.xdist_group("day")
def test_the_more_is_taken_in_the_morning_the_shorter_the_outage_survived(day):
    trade = day[0].to_json()["trade"]
    assert trade[0]["taken"] < 100 and trade[-1]["taken"] > 280
    assert trade[0]["outage_s"] >= 3 * 3600 and trade[-1]["outage_s"] <= 3600
    assert "longest outage survived" in day[0].to_html()


@pytest.mark.xdist_group("day")
def test_the_real_daemon_takes_the_advised_day_through_an_outage(day):
    real = rehearse(day[1], day="outage", burst=300, **DAY).trace.provider()
    assert real.outcomes["settled"] >= 150 and not real.penalties


def test_compare_sees_that_a_days_work_is_lost():
    unheld = (CASES / "day-240.yaml").read_text().replace('"24h": 300', '"1441m": 300')
    assert compare(CASES / "day-240.yaml", unheld, seeds=2, **DAY).slower


def test_for_a_holder_patience_is_cheap_and_failing_fast_costs():
    patient = (CASES / "day-240.yaml").read_text()
    assert not check(patient).warnings
    (warning,) = check(patient.replace("retries: 10", "retries: 2")).warnings
    assert warning.startswith("[fails-fast]")
    assert found("day.yaml")["headroom"]["edits"][0]["new"] < 280


def test_a_burst_lasts_as_long_as_asked():
    config = make_config(concurrency=2, timeout_s=280)
    taken = [
        forecast(config, job_time="60s", burst="example/chat=300", burst_lasts=lasts, seeds=2)
        for lasts in (None, "30m")
    ]
    first = [report.to_json()["taken_each_morning"][0] for report in taken]
    assert first == pytest.approx([20, 58], rel=0.15)


def test_a_timeout_that_cuts_healthy_jobs_late_is_a_warning_with_its_penalties():
    finding = found("tail.yaml", **TAIL)["late-timeout"]
    assert "3% of healthy jobs" in finding["problem"] and "about 20 penalties" in finding["cost"]


def test_a_long_tail_gets_both_choices_and_the_share_that_is_given_up():
    text = (CASES / "tail.yaml").read_text().replace("360", "300")
    report = size(text, risk="20%", seeds=3, **TAIL)
    choices = report.to_json()["long_jobs"]
    hangs = {name: each["days"]["hang"]["late_failures"]["high"] for name, each in choices.items()}
    assert hangs["hand them back"] == 0 < hangs["serve them"]
    assert "It loses every job of acme/reason that takes over" in words(report)
    assert report.to_json()["given_up"] == pytest.approx(0.04, abs=0.012)


def test_size_and_compare_agree_on_long_jobs(tmp_path):
    size(CASES / "video.yaml", risk="20%", seeds=6, **VIDEO).write(tmp_path / "new.yaml")
    assert not compare(CASES / "video.yaml", tmp_path / "new.yaml", seeds=6, **VIDEO).riskier


def test_check_names_the_request_that_gets_more_slots_now():
    config = make_config(concurrency=4, timeout_s=280)
    report = check(config, job_time="90s", reputation=200, ceiling=100, seeds=3).to_json()
    assert report["findings"][0]["problem"].startswith("Requesting 20 would get you 4 slots now")


def test_size_names_the_ceiling_worth_asking_for():
    config = make_config(concurrency=4, timeout_s=280)
    report = size(config, job_time="90s", backend_slots=12, ceiling=4, risk="30%", seeds=2)
    assert (
        "A ceiling of 12 is worth asking curation for. To use it, `capacity` must be 12"
        in words(report)
    )


def test_models_at_one_address_share_a_backend():
    finding = found(FLEET, job_time="60s", backend_slots=16, seeds=2)["too-many"]
    assert "32 jobs on a backend that sustains 16" in finding["problem"]


def test_each_sla_has_its_row():
    config = json.dumps(make_config(concurrency=4).to_mapping()).replace('"1h"', '"24h": {}, "1h"')
    report = forecast(config, job_time="90s", sla_mix="1h=70%,24h=30%", demand=100, seeds=3)
    slas = report.to_json()["days"]["normal"]["models"]["example/chat"]["slas"]
    rates = {sla: row["settled_per_hour"] for sla, row in slas.items()}
    assert rates == pytest.approx({"1h": 70, "24h": 30}, rel=0.15)


@pytest.mark.parametrize(("apart", "stalled"), [("30m", True), ("1m", False)])
def test_jobs_that_are_held_while_none_settles(apart, stalled):
    pages = [CASES / "hung-before.txt", CASES / "hung-after.txt"]
    assert ("stalled" in found("hung.yaml", metrics=pages, apart=apart)) == stalled


def test_a_full_pool_is_a_warning_and_size_never_fills_it():
    assert "make vorqd exit" in found("pool-150-health.yaml")["pool"]["cost"]
    options = {"job_time": "100s", "block_time": 0, "incident_lasts": "10m"}
    text = (CASES / "pool-150.yaml").read_text().replace("concurrency: 150", "concurrency: 50")
    report = size(text, risk="50%", seeds=2, backend_slots=150, ceiling=150, **options).to_json()
    (limits,) = report["recommended"]["models"].values()
    assert 80 < limits["concurrency"] < 100


@pytest.mark.parametrize(
    ("path", "warned"), [("/health", True), ("/models", False), ("http://127.0.0.1/health", False)]
)
def test_a_health_path_that_is_glued_under_v1(path, warned):
    text = (CASES / "health-under-v1.yaml").read_text().replace("/health", path)
    assert any("health-path" in warning for warning in check(text).warnings) == warned


def test_lesson_8s_solution_gets_no_warning():
    notebook = nbformat.read(NOTEBOOKS / "08_day_batch.ipynb", as_version=4)
    (cell,) = (cell for cell in notebook.cells if "solution" in cell.metadata.get("tags", ()))
    names = {"make_config": make_config}
    exec(cell.source.split("```python")[1].split("lesson8")[0], names)
    assert not check(names["config"], job_time="30m", incident_lasts="1h", seeds=5).warnings
