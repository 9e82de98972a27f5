"""The rules and the dashboard, judged by Prometheus itself."""

import json
import os
import re
import subprocess
from random import Random

import pytest
import yaml

from harness.random_scenarios import KINDS, api_keys
from harness.tools import vorq_lab
from vorq_lab import InputError, alerts, make_config
from vorq_lab.alerting import promtool
from vorq_lab.alerting.dashboard import dashboard_file
from vorq_lab.alerting.promtool import Scrapes, first_rings
from vorq_lab.alerting.report import AlertsOptions
from vorq_lab.alerting.rules import Rules, rules_file
from vorq_lab.alerting.series import Series
from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting.days import open_scenario
from vorq_lab.forecasting.preparing import playable, with_some_errors
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing.virtual import Rehearsal
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.metrics import Scraper

pytestmark = pytest.mark.skipif(
    not (promtool.is_installed() or os.environ.get("CI")), reason="needs promtool"
)

PATIENT = {"retries": 12, "retry_backoff_s": 60, "retry_backoff_max_s": 1800, "timeout_s": 410}
HOLDER = make_config(
    sla="24h", capacity=100, concurrency=2, rate_limit={"24h": 300, "1h": 20}, **PATIENT
)
TWO_MODELS = """provider: {capacity: 8}
models:
  - {model: 'a"{{b', slas: {1h: {}}, backend: {concurrency: 2, base_url: "http://a.invalid"}}
  - {model: c, slas: {1h: {}}, backend: {concurrency: 2, base_url: "http://c.invalid"}}
"""


def seeded(kind):
    """Return a config that takes no penalty on a normal day, and pays for a hang."""
    draw = Random(f"alerts/{kind}")
    mean = draw.choice([120, 150, 200])
    limits = {"concurrency": draw.choice([1, 2, 4]), "timeout_s": draw.choice([None, 1500])}
    keys = api_keys(kind, draw)
    if kind == "polled":
        keys["response"]["poll"] |= {"interval_s": 15, "timeout_s": None}
    return make_config(**limits, **keys), {"job_time": f"{mean}s,p95={mean * 1.5}s"}


CASES = {kind: seeded(kind) for kind in KINDS} | {
    "eight minutes": (make_config(concurrency=4), {"job_time": "8m"}),
    "retries": (make_config(concurrency=2, retries=4), {"job_time": "2m"}),
    "holder": (HOLDER, {"job_time": "90s", "burst": 300}),
}


def prepared(config, **options):
    inputs = with_some_errors(playable(ConfigFile.of(config), AlertsOptions, options))
    config, conditions = inputs.file.config, inputs.conditions
    return config, conditions, rules_file(Rules(config, conditions, Series("vorqd")).alerts())


def on_twin(scenario, every):
    with Simulation(scenario, "twin") as run:
        return Scrapes.of(run, Scraper(run.trace).scrape, scenario.duration, every)


def rings(rules, severity="critical", **daemons):
    found = first_rings(rules, "vorqd", daemons)
    return {ring.alert: ring.at for ring in found if ring.severity == severity}


@pytest.mark.parametrize("name", CASES)
def test_no_critical_alert_in_a_week_of_busy_or_quiet_days(name):
    config, options = CASES[name]
    weeks = {}
    for daemon, demand in (("busy", None), ("quiet", 3)):
        _, conditions, rules = prepared(config, **options, demand=demand, restarts_per_day=1)
        weeks[daemon] = on_twin(open_scenario(config, conditions, 7 * DAY, 1), 60)
    assert float(weeks["quiet"].series["vorqd_jobs_settled_total"][-1]) > 10
    document = yaml.safe_load(rules)
    (group,) = document["groups"]  # Leaving the warnings out halves promtool's time.
    group["rules"] = [rule for rule in group["rules"] if rule["labels"]["severity"] == "critical"]
    assert rings(json.dumps(document), **weeks) == {}


@pytest.mark.parametrize(
    ("name", "trouble"),
    [
        *((name, "hang") for name in CASES),
        ("retries", "outage"),
        ("holder", "outage"),
        ("plain", "crash"),
        ("openai-batch", "crash"),
    ],
)
def test_on_the_real_daemon_an_alert_rings_before_the_first_penalty(name, trouble):
    config, options = CASES[name]
    _, conditions, rules = prepared(config, **options)
    lasts = 6 * HOUR if name == "holder" else 2 * HOUR
    scenario = open_scenario(config, conditions, 1800 + lasts, 1)
    scenario = scenario.replace(incidents=[{"kind": trouble, "at": 1800, "lasts": lasts}])
    with Rehearsal(scenario) as real:
        scrapes = Scrapes.of(real, real.metrics, scenario.duration, 30)
    penalty = next(job.ended_at for job in real.trace.provider().penalties if job.ended_at > 1800)
    assert 1800 < min(rings(rules, real=scrapes).values()) < penalty - 180


def test_the_twin_has_every_family_that_the_files_use_and_rings_as_the_real_daemon_does():
    config, conditions, rules = prepared(make_config(concurrency=2, retries=4), job_time="2m")
    scenario = open_scenario(config, conditions, 2400, 1)
    scenario = scenario.replace(incidents=[{"kind": "outage", "at": 900, "lasts": 1500}])
    with Rehearsal(scenario) as run:
        real = Scrapes.of(run, run.metrics, scenario.duration, 15)
    twin = on_twin(scenario, 15)
    used = set(re.findall(r"vorqd_\w+", rules + dashboard_file(Series("vorqd"), 60)))
    for scrapes in (real, twin):
        assert used <= {name.split("{")[0] for name in scrapes.series}
    assert first_rings(rules, "vorqd", {"a": twin}) == first_rings(rules, "vorqd", {"a": real})
    assert "VorqdGrantFalling" in rings(rules, "warning", real=real)


def day(config, *incidents, duration=HOUR, every=15, played_as=None, **options):
    """Return the rules, and the scrapes of a day whose options are changed by `played_as`."""
    rules = prepared(config, **options)[2]
    config, conditions, _ = prepared(config, **options | (played_as or {}))
    scenario = open_scenario(config, conditions, duration, 1).replace(incidents=incidents)
    return rules, on_twin(scenario, every)


def test_a_hang_that_is_failed_for_free_wakes_nobody():
    hang = {"kind": "hang", "at": 600, "lasts": 3000}
    rules, scrapes = day(make_config(concurrency=4, timeout_s=280), hang, job_time="90s")
    assert not rings(rules, a=scrapes) and "VorqdJobsFailing" in rings(rules, "warning", a=scrapes)


def test_one_daemon_that_hangs_is_not_hidden_by_another_that_works():
    config, hang = make_config(concurrency=4), {"kind": "hang", "at": 600, "lasts": 3000}
    (rules, hung), (_, busy) = day(config, hang, job_time="90s"), day(config, job_time="90s")
    assert rings(rules, hung=hung, busy=busy).keys() == {"VorqdJobsStalled"}


def test_one_model_that_hangs_is_not_hidden_by_another_that_works():
    hang = {"kind": "hang", "at": 600, "lasts": 3000, "model": 'a"{{b'}
    rules, scrapes = day(TWO_MODELS, hang, job_time="90s")
    assert 600 < rings(rules, a=scrapes)["VorqdModelStalled"] < 1200
    assert not rings(rules, a=day(TWO_MODELS, duration=12 * HOUR, job_time="90s", demand=9)[1])


@pytest.mark.parametrize(("held", "too_many"), [(170, False), (260, True)])
def test_a_backlog_that_cannot_finish_rings_hours_before_its_deadline(held, too_many):
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": held})
    rules, scrapes = day(config, duration=DAY - 120, every=60, job_time="30m", burst=held)
    assert (rings(rules, a=scrapes).get("VorqdBacklogTooLong", DAY) < 18 * HOUR) == too_many


@pytest.mark.parametrize(
    ("incident", "critical"),
    [
        ({"kind": "crash", "lasts": 120}, False),
        ({"kind": "crash", "lasts": 1200}, True),
        ({"kind": "stop", "lasts": 2400, "kill_after": None}, False),
        ({"kind": "stop", "lasts": 2400, "kill_after": 20}, True),
    ],
)
def test_a_daemon_that_is_down_is_critical_only_if_it_left_jobs(incident, critical):
    rules, scrapes = day(make_config(concurrency=4), incident | {"at": 700}, job_time="8m")
    assert rings(rules, a=scrapes).keys() == ({"VorqdDownWithJobs"} if critical else set())


def pages(*stretches):
    """Each stretch is a number of minutes, and the lines that an idle daemon's page has then."""
    idle = "vorqd_jobs_claimed_total 9\nvorqd_jobs_settled_total 8\nvorqd_asks_published 1\n"
    scrapes = Scrapes(60)
    for minutes, more in stretches:
        for _ in range(minutes):
            scrapes.add(None if more is None else idle + more)
    return scrapes


@pytest.mark.parametrize(
    ("reason", "dropped"),
    [("sla_abandon", True), ("internal_error", True), ("settle_SlaExpired", True)]
    + [(reason, False) for reason in ("settle_reverted", "settle_http_500", "backend_error")],
)
def test_the_first_job_that_is_dropped_rings_though_its_series_is_new(reason, dropped):
    rules = prepared(make_config(concurrency=4), job_time="90s")[2]
    failed = f'vorqd_jobs_failed_total{{reason="{reason}"}} 1'
    assert rings(rules, a=pages((5, ""), (5, failed))) == (
        {"VorqdJobDropped": 300} if dropped else {}
    )


def test_an_old_drop_does_not_ring_when_scraping_starts_or_skips():
    rules = prepared(make_config(concurrency=4), job_time="90s")[2]
    failed = 'vorqd_jobs_failed_total{reason="sla_abandon"} 3'
    assert not rings(rules, a=pages((20, failed), (1, None), (20, failed)))


@pytest.mark.parametrize(("takes", "drifted"), [("30s", True), ("90s", False), ("170s", True)])
def test_a_job_time_that_has_drifted_is_a_warning(takes, drifted):
    played_as = {"job_time": takes}
    config = make_config(concurrency=4)
    rules, scrapes = day(config, duration=2 * HOUR, job_time="90s", played_as=played_as)
    assert ("VorqdJobTimeDrifted" in rings(rules, "warning", a=scrapes)) == drifted


def test_the_command_writes_files_that_prometheus_accepts(tmp_path):
    (tmp_path / "vorqd.yaml").write_text(TWO_MODELS.replace("2,", "2, retries: 4,"))
    folder = tmp_path / "new/monitoring"
    command = ["alerts", tmp_path / "vorqd.yaml", "--job-time", "90s", "--seeds", 2, "--json"]
    days = json.loads(vorq_lab(*command, "--job", "gpu/eu 1", "--write", folder).stdout)["days"]
    assert days["hang"]["alert"] == "VorqdJobsStalled" and days["hang"]["lead_s"] > 40 * 60
    assert days["outage"]["alert"] == "VorqdRetriesOutlastGrace" and days["outage"]["lead_s"] > 180
    assert days["crash"]["alert"] == "VorqdDownWithJobs"
    assert days["deploy"]["first_penalty_after_s"] is None

    board = json.loads((folder / "vorqd.dashboard.json").read_text())
    assert board["panels"][0]["title"] == "Am I about to lose reputation?"
    queries = [target["expr"] for panel in board["panels"] for target in panel.get("targets", ())]
    assert len(queries) > 10 and all('job="gpu/eu 1"' in query for query in queries)
    records = [{"record": f"query:{n}", "expr": query} for n, query in enumerate(queries)]
    (folder / "queries.yaml").write_text(json.dumps({"groups": [{"name": "a", "rules": records}]}))
    for name in ("vorqd.rules.yaml", "queries.yaml"):
        subprocess.run(["promtool", "check", "rules", "--lint-fatal", folder / name], check=True)
    for rule in yaml.safe_load((folder / "vorqd.rules.yaml").read_text())["groups"][0]["rules"]:
        assert rule["labels"]["severity"] in ("critical", "warning")
        assert rule["annotations"]["summary"] and rule["annotations"]["description"]


def test_every_query_of_the_dashboard_finds_something_on_a_bad_night():
    outage = {"kind": "outage", "at": 1200, "lasts": 2400}
    rules, scrapes = day(make_config(concurrency=4, retries=4), outage, job_time="90s")
    panels = json.loads(dashboard_file(Series("vorqd"), 300))["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    document = yaml.safe_load(rules)
    document["groups"][0]["rules"] += [
        {"alert": f"Query{n}", "expr": f"count({query})", "labels": {"severity": "query"}}
        for n, query in enumerate(queries)
    ]
    assert len(rings(json.dumps(document), "query", a=scrapes)) == len(queries)


def test_where_no_alert_can_come_in_time_the_report_says_what_would_buy_it():
    report = alerts(make_config(concurrency=4, timeout_s=320), job_time="90s", seeds=2)
    hang = report.to_json()["days"]["hang"]
    assert hang["lead_s"] < 300 and hang["buys_time"][0]["key"] == "timeout_s"
    assert "no alert can come in time: hang" in " ".join(report.to_text().split())


def test_without_promtool_the_files_are_written_and_the_report_says_how_to_get_it(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    report = alerts(make_config(concurrency=4), job_time="90s", seeds=2)
    report.write(tmp_path)
    assert "apt install prometheus" in " ".join(report.to_text().split())
    assert (tmp_path / "vorqd.rules.yaml").read_text() == report.rules
    (tmp_path / "vorqd.rules.yaml").write_text("# Edited by hand.\n" + report.rules)
    with pytest.raises(InputError, match="exists"):
        report.write(tmp_path)


@pytest.mark.parametrize("job", ['a"} or up{a="', "$job", "", "a\nb"])
def test_a_job_label_that_would_not_stay_text_is_refused(job):
    with pytest.raises(InputError, match="`job` must be"):
        alerts(make_config(concurrency=4), job_time="90s", job=job)
