"""The rules, judged by Prometheus itself. `benchmarks.alerts` plays more, and longer."""

import os
import re
import subprocess

import pytest

from harness.monitoring import (
    BOOTING,
    ODD_NAME,
    PROVIDERS,
    SET_UPS,
    STEP,
    TWO_MODELS,
    SetUp,
    Watched,
    modelled_pages,
    pages_of,
    stored,
)
from harness.tools import ROOT
from vorq_lab import make_config
from vorq_lab.alerting import promtool
from vorq_lab.alerting.dashboard import dashboard_file
from vorq_lab.alerting.promtool import first_rings
from vorq_lab.alerting.series import Series
from vorq_lab.durations import DAY, HOUR
from vorq_lab.rehearsing.virtual import Rehearsal

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (promtool.is_installed() or os.environ.get("CI")), reason="needs promtool"
    ),
]

CASES = ROOT / "tests/cases"
HANG = {"kind": "hang", "at": 900, "lasts": 3000}
FOUR = make_config(concurrency=4)


@pytest.mark.parametrize("demand", [None, 6])
@pytest.mark.parametrize("name", ["eight seconds", "eight minutes", "holder", "two models"])
def test_deploys_to_new_pods_wake_nobody(name, demand):
    config, options = PROVIDERS[name]
    you = Watched(config, **options, demand=demand, restarts_per_day=24)
    assert you.rings(modelled_pages(you.scenario(4 * HOUR)), SET_UPS["pods"]) == {}


@pytest.mark.parametrize("set_up", [*SET_UPS.values(), SetUp(15, 15, missed=0.2)])
def test_a_hang_rings_in_any_set_up(set_up):
    you = Watched(FOUR, job_time="8m")
    rings = you.rings(modelled_pages(you.scenario(HOUR, HANG)), set_up)
    assert rings.keys() == {"VorqdJobsStalled"} and 900 < rings["VorqdJobsStalled"] < 900 + 1800


@pytest.mark.parametrize("name", ["scrape-1m", "pod-replaced", "pod-vanishes"])
def test_scrapes_as_a_real_cluster_gives_them(tmp_path, name):
    (tmp_path / "monitoring").mkdir()
    rules = Watched(CASES / "alerts/fast.yaml", job_time="8s").rules
    (tmp_path / "monitoring/vorqd.rules.yaml").write_text(rules)
    test = (CASES / f"alerts/{name}.test.yaml").read_text()
    (tmp_path / "test.yaml").write_text(test.replace("VorqdDownWithJobs", "VorqdDown"))
    subprocess.run(["promtool", "test", "rules", "test.yaml"], cwd=tmp_path, check=True)


def test_the_model_has_every_family_that_the_files_use_and_rings_as_the_real_daemon_does():
    you = Watched(make_config(concurrency=2, retries=4), job_time="2m")
    scenario = you.scenario(2400, {"kind": "outage", "at": 900, "lasts": 1500})
    with Rehearsal(scenario) as run:
        real = pages_of(run, run.metrics)
    modelled = modelled_pages(scenario)
    used = set(re.findall(r"vorqd_\w+", you.rules + dashboard_file(you.series, 60)))
    assert used <= set(re.findall(r"vorqd_\w+", real[-1][1]))
    assert you.rings(modelled) == you.rings(real) != {}
    assert "VorqdGrantFalling" in you.rings(real, severity="warning")


def test_a_hang_that_is_failed_for_free_wakes_nobody():
    you = Watched(make_config(concurrency=4, timeout_s=280), job_time="90s")
    pages = modelled_pages(you.scenario(HOUR, HANG))
    assert not you.rings(pages) and "VorqdJobsFailing" in you.rings(pages, severity="warning")


def test_short_jobs_under_a_daily_quota_ring_in_minutes():
    backend = CASES / "advice/reseller-backend.yaml"
    you = Watched(CASES / "advice/reseller.yaml", backend=backend, sla_mix="1h=60%,24h=40%")
    pages = modelled_pages(you.scenario(2400, HANG))
    assert you.rings(pages, severity="warning")["VorqdJobsFailing"] < 900 + 900
    config, options = PROVIDERS["daily quota"]
    you = Watched(config, **options)
    pages = modelled_pages(you.scenario(1200, HANG | {"at": 120}))
    assert you.rings(pages)["VorqdJobsStalled"] < 120 + 600


def test_a_retry_that_waits_for_tomorrows_quota_wakes_nobody():
    config = make_config(sla="24h", concurrency=4, retries=2, rate_limit={"23h": 1})
    you = Watched(config, job_time="12s")
    pages = modelled_pages(you.scenario(HOUR, {"kind": "outage", "lasts": 20}))
    assert "vorqd_capacity_free 3" in pages[-1][1]
    assert not you.rings(pages, SetUp(missed=0.1))


def test_providers_that_share_a_job_label_are_told_apart_by_another():
    named = Watched(FOUR, Series("vorqd", "provider"), job_time="90s")
    days = {"hung": named.scenario(HOUR, HANG), "busy": named.scenario(HOUR)}
    daemons = {name: stored(modelled_pages(day), SetUp())["pod-0"] for name, day in days.items()}
    for you, alert in ((named, "JobsStalled"), (Watched(FOUR, job_time="90s"), "SeveralDaemons")):
        rings = first_rings(you.rules, you.series, daemons)
        assert [ring.alert for ring in rings] == [f"Vorqd{alert}"]


def test_one_model_that_hangs_is_not_hidden_by_another_that_works():
    you = Watched(TWO_MODELS, job_time="90s")
    pages = modelled_pages(you.scenario(HOUR, HANG | {"model": ODD_NAME}))
    assert 900 < you.rings(pages)["VorqdModelStalled"] < 900 + 720


def test_a_drain_with_a_quick_model_and_a_slow_one_wakes_nobody():
    you = Watched(TWO_MODELS, job_time={ODD_NAME: "10s", "c.d": "20m"})
    pages = modelled_pages(you.scenario(HOUR, {"kind": "stop", "at": 62}))
    assert not you.rings(pages) and "VorqdAsksWithdrawn" in you.rings(pages, severity="warning")


@pytest.mark.parametrize(("held", "too_many"), [(170, False), (260, True)])
def test_a_backlog_that_cannot_finish_rings_hours_before_its_deadline(held, too_many):
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": held})
    you = Watched(config, job_time="30m", burst=held)
    rings = you.rings(modelled_pages(you.scenario(19 * HOUR)), SetUp(60, 180))
    assert ("VorqdBacklogTooLong" in rings) == too_many


@pytest.mark.parametrize("set_up", ["once a minute", "pods"])
@pytest.mark.parametrize(
    ("incident", "rings"),
    [
        ({"kind": "crash", "lasts": 120}, set()),
        ({"kind": "crash", "lasts": 1200}, {"VorqdDown"}),
        ({"kind": "stop", "lasts": 1800}, {"VorqdDown"}),
    ],
)
def test_a_daemon_that_stays_down_is_critical_whatever_it_held(incident, rings, set_up):
    you = Watched(FOUR, job_time="8m")
    pages = modelled_pages(you.scenario(HOUR, incident | {"at": 700}))
    assert you.rings(pages, SET_UPS[set_up]).keys() == rings


IDLE = BOOTING.replace("granted 0", "granted 99").replace("free 0", "free 99")


def pages(*stretches):
    """Each stretch is a number of minutes, the count of starts, and the page."""
    return [(n, page) for minutes, n, page in stretches for _ in range(minutes * 60 // STEP)]


@pytest.mark.parametrize(
    "afterwards",
    [
        [(1, 2, BOOTING), (20, 2, None)],
        [(20, 2, BOOTING)],
        [stretch for n in range(2, 9) for stretch in ((2, n, None), (1, n, IDLE))],
        [(2, n, IDLE) for n in range(2, 12)],
    ],
    ids=["caught starting", "never starts", "seldom up", "up at every scrape"],
)
def test_a_crash_loop_is_critical(afterwards):
    rings = Watched(FOUR, job_time="90s").rings(pages((10, 1, IDLE), *afterwards))
    assert 600 < rings["VorqdDown"] <= 600 + 720


def test_a_job_label_with_no_target_is_critical():
    you = Watched(FOUR, job_time="90s")
    rings = first_rings(you.rules, Series("other"), stored(pages((5, 1, IDLE)), SetUp()))
    assert [ring.alert for ring in rings] == ["VorqdDown"]


def failed(reason, count=1):
    return f'{IDLE}vorqd_jobs_failed_total{{reason="{reason}"}} {count}\n'


@pytest.mark.parametrize(
    ("page", "dropped"),
    [
        *((failed(why), True) for why in ("sla_abandon", "internal_error", "settle_SlaExpired")),
        *((failed(why), True) for why in ("settle_transport_error", "settle_http_503")),
        *((failed(why), False) for why in ("settle_reverted", "settle_http_413", "backend_error")),
        (failed("backend_exhausted", 80), True),
        (failed("backend_exhausted", 12), False),
    ],
    ids=lambda value: str(value)[-28:],
)
def test_a_job_that_may_be_stranded_rings_until_the_restart(page, dropped):
    you = Watched(make_config(concurrency=99), job_time="90s")
    day = pages((5, 1, IDLE), (20, 1, page), (10, 2, IDLE))
    assert you.rings(day) == ({"VorqdJobDropped": 300} if dropped else {})
    if dropped:
        assert you.rings(day, since=1400) and not you.rings(day, since=1560)


def test_an_old_drop_does_not_ring_when_scraping_starts_or_skips():
    old = failed("sla_abandon", 3)
    assert not Watched(FOUR, job_time="90s").rings(pages((20, 1, old), (1, 1, None), (9, 1, old)))


@pytest.mark.parametrize(("takes", "drifted"), [("30s", True), ("90s", False), ("170s", True)])
def test_a_job_time_that_has_drifted_is_a_warning(takes, drifted):
    day = modelled_pages(Watched(FOUR, job_time=takes).scenario(DAY / 12))
    rings = Watched(FOUR, job_time="90s").rings(day, severity="warning")
    assert rings.keys() == ({"VorqdJobTimeDrifted"} if drifted else set())
