import json
import os

import pytest
from vorqd.config import load_config_text

from harness.tools import vorq_lab
from vorq_lab import InputError, check, forecast, make_config, size
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.forecasting.play import DayPlayed
from vorq_lab.sizing.proving import SEARCH_SEEDS

pytestmark = pytest.mark.slow

SECRETS = ("0xS3CRETWALLET", "s3cretboxkey", "s3cret.internal", "sk-s3cretapikey", "s3cretfromenv")
PLANTED = """\
provider:
  wallet_key: 0xS3CRETWALLET # Keep safe.
  box_key: s3cretboxkey
  api_url: https://s3cret.internal
models:
  - model: example/chat
    slas: {"1h": {rate_in: "0.1", rate_out: "0.4"}}
    backend:
      preset: openai-chat
      base_url: https://s3cret.internal/v1
      model: chat
      api_key: sk-s3cretapikey
      headers: {X-Key: env:PLANTED}
      concurrency: 4
"""
QUICK = {"job_time": "90s", "backend_slots": 4, "seeds": 4, "duration": "2h"}
OPTIONS = [word for key, value in QUICK.items() for word in (f"--{key.replace('_', '-')}", value)]
ENV = os.environ | {"PLANTED": "s3cretfromenv"}


def leaks(*texts):
    return [secret for secret in SECRETS for text in texts if secret.lower() in text.lower()]


def test_size_writes_a_copy_that_vorqd_accepts_and_shows_no_secret(tmp_path, monkeypatch):
    original, copy, page = (tmp_path / name for name in ("vorqd.yaml", "new.yaml", "page.html"))
    original.write_text(PLANTED)
    standing = ["--reputation", 200, "--ceiling", 20, "--risk", "30%"]
    result = vorq_lab(
        "size", original, *OPTIONS, *standing, "--json", "--write", copy, "--html", page, env=ENV
    )
    report = json.loads(result.stdout)
    advice = report["recommended"]
    assert advice["capacity"] == 20 and advice["models"]["example/chat"]["timeout_s"] <= 300
    assert [change["key"] for change in report["changes"]] == [
        "capacity",
        "poll_interval_s",
        "example/chat: timeout_s",
    ]
    assert report["advised"]["settled_per_hour"] > report["current"]["settled_per_hour"] > 0.9 * 160
    assert not leaks(result.stdout, result.stderr, page.read_text(encoding="utf-8"))

    monkeypatch.setenv("PLANTED", "set")
    assert load_config_text(copy.read_text()).provider.capacity == 20
    assert set(PLANTED.splitlines()) < set(copy.read_text().splitlines())
    assert copy.stat().st_mode & 0o077 == 0
    assert vorq_lab("size", original, *OPTIONS, "--write", original).returncode == 2
    assert original.read_text() == PLANTED


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("", "", 0),
        ("api_key: sk-s3cretapikey", "sk-s3cretapikey: timeout", 0),
        ("api_key: sk-s3cretapikey", "api_key: 'sk-s3cretapikey", 2),
        ("api_key: sk-s3cretapikey", "api_key: sk-s3cretapikey: x", 2),
        ("api_key: sk-s3cretapikey", "api_key: *sk-s3cretapikey", 2),
        ("api_key: sk-s3cretapikey", "api_key: !sk-s3cretapikey x", 2),
        ("api_key: sk-s3cretapikey", "api_key: !!int sk-s3cretapikey", 2),
        ("concurrency: 4", "concurrency: sk-s3cretapikey", 2),
        ("concurrency: 4", "rate_limit: {sk-s3cretapikey: 4}", 2),
        ("box_key", "capacity", 2),
        ("box_key: s3cretboxkey", "capacity: env:PLANTED", 2),
        ("box_key", "poll_interval_s", 2),
        (PLANTED, "0xS3CRETWALLET", 2),
    ],
)
def test_no_secret_in_any_message(tmp_path, old, new, status):
    (tmp_path / "vorqd.yaml").write_text(PLANTED.replace(old, new))
    result = vorq_lab("check", tmp_path / "vorqd.yaml", env=ENV)
    assert result.returncode == status and "Traceback" not in result.stderr
    assert not leaks(result.stdout, result.stderr)


@pytest.mark.parametrize("option", ["job_time", "metrics"])
def test_no_secret_when_the_config_is_given_as_another_file(tmp_path, option):
    (tmp_path / "vorqd.yaml").write_text(PLANTED)
    with pytest.raises(InputError) as error:
        forecast(PLANTED, **{option: tmp_path / "vorqd.yaml"})
    assert not leaks(str(error.value))


def test_advice_keeps_to_a_quota_and_is_proved_on_fresh_seeds_that_bound_the_risk():
    config = make_config(concurrency=8, rate_limit={"1h": 120, "1m": 3}, retries=5)
    sized = size(config, ceiling=400, **QUICK)
    report = sized.to_json()
    limits = report["recommended"]["models"]["example/chat"]
    assert limits["rate_limit"] == {"61m": 120, "1m": 3}
    assert limits["concurrency"] <= 4 and limits["retries"] <= 3
    assert {run.seed for run in sized.forecast.normal.all_runs}.isdisjoint(SEARCH_SEEDS)
    assert max(day["collapse"]["high"] for day in report["advised"]["days"].values()) <= 0.05
    assert "tested with 1% of attempts failing" in " ".join(report["notes"])


def test_the_curve_changes_one_thing_and_finds_the_cliff():
    report = size(make_config(concurrency=4), reputation=200, ceiling=200, risk="25%", **QUICK)
    curve = {point["holds"]: point for point in report.to_json()["curve"]}
    assert curve[4]["settled_per_hour"] <= curve[8]["settled_per_hour"] > 150
    assert curve[4]["late_failures"] < curve[8]["late_failures"] < curve[16]["late_failures"]
    assert 8 < report.to_json()["cliff"] < 200


def test_advice_for_three_models_survives_a_long_outage_and_passes_a_strict_check(tmp_path):
    entries = "".join(
        f"  - {{model: {name}, slas: {{1h: {{}}}}, backend: {{concurrency: {n}, timeout: 9}}}}\n"
        for name, n in (("large", 8), ("small", 6), ("reasoner", 16))
    )
    setting = {
        "job_time": ["large=90s", "small=60s", "reasoner=6m"],
        "reputation": 300,
        "ceiling": 64,
    }
    size(f"provider: {{}}\nmodels:\n{entries}", risk="20%", seeds=2, **setting).write(
        copy := tmp_path / "c.yaml"
    )
    assert not check(copy).warnings and not check(copy, **setting).warnings
    days = forecast(copy, incident_lasts="35m", seeds=3, **setting).to_json()["days"]
    assert days["outage"]["late_failures"]["high"] <= 4
    assert all(each["settled_per_hour"] > 9 for each in days["normal"]["models"].values())


@pytest.mark.parametrize(
    ("keys", "advised"),
    [
        ({"preset": "openai-batch", "retries": 2}, {"retries": 0, "max_polls": 1800}),
        ({"stream": True}, {"timeout_s": 60}),
        (
            {"response": {"mode": "poll", "poll": {"interval_s": 120}}},
            {"response.poll.interval_s": 2, "response.poll.timeout_s": 278},
        ),
    ],
)
def test_advice_uses_the_keys_that_work_for_the_kind_of_backend(keys, advised):
    report = size(make_config(concurrency=4, **keys), risk="40%", **QUICK).to_json()
    assert advised.items() <= report["recommended"]["models"]["example/chat"].items()


def test_short_jobs_with_errors_get_retries_where_orders_are_scarce_and_else_a_quicker_poll():
    options = {"job_time": "10s", "error_rate": "20%", "incident_lasts": "5m", "seeds": 2}
    scarce, plenty = (
        size(make_config(concurrency=2), risk="40%", demand=demand, **options).to_json()
        for demand in (150, None)
    )
    assert scarce["recommended"]["models"]["example/chat"]["retries"] > 0
    assert plenty["recommended"]["poll_interval_s"] == 1


def test_a_quota_that_only_switched_on_holding_is_kept_without_it(tmp_path):
    report = size(
        NOTEBOOKS / "examples/vorqd.yaml", reputation=200, ceiling=20, risk="30%", **QUICK
    )
    report.write(tmp_path / "new.yaml")
    assert '        "61m": 400 # The vendor\'s quota.\n' in (tmp_path / "new.yaml").read_text()
    assert report.to_json()["advised"]["days"]["normal"]["settled_per_hour"]["typical"] > 0.9 * 160


def test_when_nothing_meets_the_target_it_says_so(tmp_path):
    report = size(make_config(concurrency=2), job_time="70m", seeds=2, duration="3h")
    assert not report.met and report.to_json()["recommended"] is None
    assert "No config that was tried meets the target" in repr(report)
    assert "advised" not in repr(report) + json.dumps(report.drawn())
    with pytest.raises(InputError, match="no advice to write"):
        report.write(tmp_path / "new.yaml")


def test_a_proof_goes_on_until_the_top_of_its_interval_is_within_the_risk(monkeypatch):
    one_collapse = property(lambda run: run.seed == 3 and run.bad_day is not None)
    monkeypatch.setattr(DayPlayed, "collapsed", one_collapse)
    advised = size(make_config(concurrency=1), risk="20%", **QUICK).to_json()["advised"]
    chance = advised["days"]["hang"]["collapse"]
    assert 0 < chance["typical"] < chance["high"] <= 0.2
