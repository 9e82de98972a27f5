"""The command, its report, and the two files that it writes."""

import json
import shutil
import subprocess

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from harness.monitoring import SERIES, TWO_MODELS, Watched, modelled_pages
from harness.tools import vorq_lab
from tests.alerting.test_alerts import FOUR, pytestmark
from vorq_lab import InputError, alerts, make_config
from vorq_lab.alerting.dashboard import dashboard_file
from vorq_lab.durations import HOUR

__all__ = ["pytestmark"]

BOARD = json.loads(dashboard_file(SERIES, 300))
QUERIES = {panel["title"]: panel["targets"] for panel in BOARD["panels"] if "targets" in panel}


def test_the_command_writes_files_that_prometheus_accepts_and_that_git_can_keep(tmp_path):
    (tmp_path / "vorqd.yaml").write_text(TWO_MODELS.replace("2,", "2, retries: 5,"))
    command = ["alerts", "vorqd.yaml", "--job-time", "90s", "--job", "gpu/eu 1"]
    command += ["--provider-label", "site", "--seeds", 2]
    refused = vorq_lab(*command, "--ceiling", "x", "--write", "new/monitoring", cwd=tmp_path)
    assert refused.returncode == 2 and not (tmp_path / "new").exists()
    done = vorq_lab(*command, "--json", "--write", "new/monitoring", cwd=tmp_path)
    days = json.loads(done.stdout)["days"]
    assert days["hang"]["alert"] == "VorqdJobsStalled" and days["hang"]["lead_s"] > 40 * 60
    assert days["outage"]["alert"] == "VorqdRetriesOutlastGrace" and days["outage"]["lead_s"] > 300
    assert days["crash"]["alert"] == "VorqdDown" and 360 <= days["crash"]["rings_after_s"] <= 540
    assert days["away"]["alert"] == "VorqdJobDropped" and days["away"]["lead_s"] > 40 * 60
    assert days["deploy"]["first_penalty_after_s"] is None

    clone = shutil.copytree(
        tmp_path / "new/monitoring", tmp_path / "clone", False, None, shutil.copy
    )
    rules = clone / "vorqd.rules.yaml"
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", rules], check=True)
    assert vorq_lab(*command, "--check", clone, cwd=tmp_path).returncode == 0
    slower = vorq_lab(*command, "--error-rate", "20%", "--check", clone, cwd=tmp_path)
    assert slower.returncode == 1 and "vorqd.rules.yaml: is not what" in slower.stdout
    other = alerts(FOUR, job_time="8m", seeds=2)
    other.write(clone)
    assert rules.read_text() == other.rules
    rules.write_text(f"# Edited by hand.\n{other.rules}")
    with pytest.raises(InputError, match="exists"):
        other.write(clone)


def test_every_key_of_the_dashboard_is_one_of_grafanas():
    """Grafana's models are made from its schemas, and drop a key that those do not have."""
    register_default_plugins()
    assert json.loads(JSONEncoder().encode(Dashboard.from_json(BOARD))) == BOARD
    graphs = [panel for panel in BOARD["panels"] if panel["type"] == "timeseries"]
    assert graphs and all(panel["options"]["legend"]["showLegend"] for panel in graphs)


def shown(you, pages, queries, with_rules=True):
    """Return the names of the queries that find something, once the rules have run for a while."""
    rules = yaml.safe_load(you.rules)["groups"][0]["rules"] if with_rules else []
    rules += [
        {"alert": name, "expr": f"count({query})", "labels": {"severity": "query"}}
        for name, query in queries.items()
    ]
    probe = Watched(FOUR, job_time="90s")
    probe.rules = yaml.safe_dump({"groups": [{"name": "vorqd", "rules": rules}]})
    return probe.rings(pages, severity="query", since=300).keys()


def test_every_query_of_the_dashboard_finds_something_on_a_bad_night():
    you = Watched(make_config(concurrency=4, retries=4), job_time="90s")
    pages = modelled_pages(you.scenario(HOUR, {"kind": "outage", "at": 1200, "lasts": 2400}))
    targets = [target for each in QUERIES.values() for target in each]
    queries = {f"Query{n}": target["expr"] for n, target in enumerate(targets)}
    assert shown(you, pages, queries) == queries.keys()


def test_the_dashboard_says_no_only_where_it_can_see_alerts():
    you = Watched(FOUR, job_time="90s")
    pages = modelled_pages(you.scenario(900))
    coming, names = (
        QUERIES[title][0]["expr"] for title in ("A penalty is coming", "Critical alerts")
    )
    queries = {"No": f"({coming}) == 0", "None": f"({names}) == 0", "Unknown": f"({names}) < 0"}
    assert shown(you, pages, queries) == {"No", "None"}
    assert shown(you, pages, queries, with_rules=False) == {"Unknown"}


def test_where_no_alert_can_come_in_time_the_report_says_what_would_buy_it():
    report = alerts(make_config(concurrency=4, timeout_s=320), job_time="90s", seeds=2)
    hang = report.to_json()["days"]["hang"]
    assert (hang["lead_s"] or 0) < 300 and hang["buys_time"][0]["key"] == "timeout_s"
    assert "no alert can come in time: hang" in " ".join(report.to_text().split())


def test_without_promtool_the_report_says_how_to_get_it_and_still_judges_the_config(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    config = make_config(concurrency=4, timeout_s=320)
    said = " ".join(alerts(config, job_time="8m", seeds=2).to_text().split())
    assert "with no incident at all" in said and "a server on port 9090" in said


@pytest.mark.parametrize("name", ['a"} or up{a="', "$job", "", "a\nb"])
@pytest.mark.parametrize("option", ["job", "provider_label"])
def test_a_label_that_would_not_stay_text_is_refused(option, name):
    with pytest.raises(InputError, match=f"`{option}` must be"):
        alerts(FOUR, job_time="90s", **{option: name})


def test_one_change_buys_time_for_all_the_models():
    report = alerts(TWO_MODELS.replace("2,", "2, timeout_s: 320,"), job_time="90s", seeds=2)
    assert len({edit["model"] for edit in report.to_json()["days"]["hang"]["buys_time"]}) == 2
