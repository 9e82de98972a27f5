"""`--log`, on days of the real daemon. `benchmarks.logs` plays more of them."""

import pytest

from harness.months import MODEL, misread, random_day, read, rehearsed_log
from harness.tools import ROOT, vorq_lab
from vorq_lab import InputError, alerts, forecast, make_config, size
from vorq_lab.files import Upload
from vorq_lab.inputs.project import Project

pytestmark = pytest.mark.slow

CONFIG = make_config(concurrency=4, timeout_s=280)
BACKEND = {"job_time": 60, "slots": 4}


@pytest.fixture(scope="module")
def busy():
    return rehearsed_log(CONFIG, BACKEND, {"kind": "unlimited"}, duration=2400)


def test_the_true_values_are_read_from_the_log_alone():
    truth, found = random_day(1, jobs=200)
    assert None not in (found["job_time"], found["error_rate"]) and not misread(truth, found, 200)


@pytest.mark.parametrize(
    ("config", "demand", "says"),
    [
        (CONFIG, {"kind": "steady", "per_hour": 60}, "Orders came at"),
        (CONFIG, {"kind": "batch", "orders": 30, "every": 3000}, "come in bursts"),
        (make_config(concurrency=4, rate_limit={"10m": 8}), {"kind": "unlimited"}, "always full"),
    ],
)
def test_demand_is_read_only_where_the_daemon_had_room(config, demand, says):
    inputs = read(config, rehearsed_log(config, BACKEND, demand, duration=3600))
    assert says in inputs.log.said_of(MODEL)
    assert inputs.conditions.demand.get(MODEL, 0) == pytest.approx(demand.get("per_hour", 0), 0.3)


def test_a_slowdown_that_lasts_is_the_new_job_time():
    slowdown = {"kind": "slowdown", "at": 900, "lasts": 9000, "factor": 2}
    log = rehearsed_log(CONFIG, BACKEND, {"kind": "unlimited"}, slowdown, duration=2400)
    assert read(CONFIG, log).conditions.backend(MODEL).mean == pytest.approx(120, rel=0.1)


def drifted(report):
    return {each["figure"] for each in report.to_json()["drift"] if each["drifted"]}


def test_a_forecast_names_what_has_drifted(busy):
    assert not drifted(forecast(CONFIG, log=busy, job_time="60s", seeds=2))
    project = Project({"job_time": "30s", "block_time": "4s"})
    report = forecast(CONFIG, log=busy, project=project, seeds=2)
    assert drifted(report) == {"job_time", "settled_an_hour", "block_time"}
    assert report.forecast.rate == pytest.approx(report.to_json()["drift"][0]["logged"], rel=0.07)
    assert "differs from the forecast" in report.to_text()


def test_a_flag_overrules_the_log_and_the_log_overrules_the_project(busy):
    def job_time(**options):
        return read(CONFIG, busy, **options).conditions.backend(MODEL).mean_for(MODEL, 4)

    described = Upload("b.yaml", f"version: 1\nbackends: {{{MODEL}: {{job_time: 20s}}}}".encode())
    project = Project({"backend": "b.yaml"}, uploads={"b.yaml": described})
    assert (job_time(job_time="30s"), job_time(backend=described)) == (30, 20)
    assert job_time(project=project) == pytest.approx(60, rel=0.05)


def test_size_and_alerts_need_nothing_but_the_log(busy):
    assert size(CONFIG, log=busy, seeds=2, risk="30%").met
    assert "mean job time is outside its range: " in " ".join(
        alerts(CONFIG, log=busy, seeds=2).to_text().split()
    )


@pytest.mark.parametrize(
    ("log", "says"),
    [("level-warning.log", "has no claims"), ("logcli.log", "times only 4 jobs")],
)
def test_a_log_that_cannot_bear_a_forecast_says_why(log, says):
    logs = ROOT / "tests/explaining/logs"
    done = vorq_lab("forecast", logs / "night.yaml", "--log", logs / log)
    assert done.returncode == 2 and says in done.stderr
    with pytest.raises(InputError, match=r"no job of this config's models|has no claims"):
        read(CONFIG, logs / log)
