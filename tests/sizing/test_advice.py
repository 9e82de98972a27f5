import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from joblib import parallel_config
from vorqd.config import load_config_text

from tests.tools import VORQ_LAB, eventually, vorq_lab
from vorq_lab import InputError, forecast, make_config, size
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.sizing import advisor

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
    standing = ["--reputation", 200, "--ceiling", 20]
    result = vorq_lab(
        "size", original, *OPTIONS, *standing, "--json", "--write", copy, "--html", page, env=ENV
    )
    report = json.loads(result.stdout)
    advice = report["recommended"]
    assert advice["capacity"] == 20 and advice["models"]["example/chat"]["timeout_s"] <= 300
    assert [change["key"] for change in report["changes"]] == [
        "capacity",
        "example/chat: timeout_s",
    ]
    rates = [report[side]["days"]["normal"]["settled_per_hour"] for side in ("current", "advised")]
    assert rates[0]["high"] < 0.9 * 160 < rates[1]["typical"]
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


def test_a_forecast_shows_each_trap_and_its_worst_seed_replays_on_the_chain():
    config = make_config(concurrency=4, rate_limit={"1h": 140})
    report = forecast(config, ceiling=140, **QUICK)
    days = report.to_json()["days"]
    assert days["normal"]["late_failures"]["high"] == 0 == days["normal"]["collapse"]["typical"]
    assert (
        days["outage"]["collapse"]["typical"] >= 0.5 and days["hang"]["late_failures"]["low"] >= 4
    )
    assert days["normal"]["settled_per_hour"]["typical"] == pytest.approx(140, abs=2)
    panel = report.replay()
    panel.advance("4h")
    worst = max(day["late_failures"]["high"] for day in days.values())
    assert len(panel.lab.trace.provider().penalties) == worst
    panel.close()


def test_the_result_does_not_depend_on_the_joblib_backend():
    config = make_config(concurrency=4)
    with parallel_config(backend="sequential"):
        alone = forecast(config, demand=60, **QUICK).to_json()
    assert forecast(config, demand=60, **QUICK).to_json() == alone
    assert alone["days"]["normal"]["settled_per_hour"]["typical"] == pytest.approx(60, rel=0.15)


def test_advice_keeps_to_a_quota_finds_the_cliff_and_is_shown_on_fresh_seeds(monkeypatch):
    calls, play = [], advisor.forecasts
    monkeypatch.setattr(advisor, "forecasts", lambda *a: calls.append(set(a[3])) or play(*a))
    config = make_config(concurrency=8, rate_limit={"1h": 120, "1m": 3}, retries=5)
    report = size(config, ceiling=400, **QUICK).to_json()
    limits = report["recommended"]["models"]["example/chat"]
    assert limits["rate_limit"]["1h"] <= 120 and limits["rate_limit"]["1m"] == 3
    assert limits["concurrency"] <= 4 and limits["retries"] <= 3
    assert report["cliff"] and report["curve"][-1]["collapse"] > 0.05
    *search, _curve, shown = calls
    assert not shown & set().union(*search)


def test_a_quota_that_only_switched_on_holding_is_kept_without_it(tmp_path):
    report = size(NOTEBOOKS / "examples/vorqd.yaml", reputation=200, ceiling=20, **QUICK)
    report.write(tmp_path / "new.yaml")
    assert "        61m: 400 # The vendor's quota.\n" in (tmp_path / "new.yaml").read_text()
    assert report.to_json()["advised"]["days"]["normal"]["settled_per_hour"]["typical"] > 0.9 * 160


def test_when_nothing_meets_the_target_it_says_so(tmp_path):
    report = size(make_config(concurrency=2), job_time="70m", seeds=2, duration="3h")
    assert not report.met and report.to_json()["recommended"] is None
    assert "No config that was tried meets the target" in repr(report)
    with pytest.raises(InputError, match="no advice to write"):
        report.write(tmp_path / "new.yaml")


def ignores_ctrl_c(pid):
    mask = Path(f"/proc/{pid}/status").read_text().split("SigIgn:")[1].split()[0]
    return int(mask, 16) >> (signal.SIGINT - 1) & 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ctrl_c_stops_cleanly(tmp_path):
    (tmp_path / "vorqd.yaml").write_text(PLANTED)
    command = [*VORQ_LAB, "size", tmp_path / "vorqd.yaml", "--job-time", "90s", "--seeds", "900"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        parent = psutil.Process(process.pid)
        family = eventually(lambda: len(found := parent.children()) > 2 and found)
        eventually(lambda: not ignores_ctrl_c(process.pid))
        os.killpg(process.pid, signal.SIGINT)  # While the workers are still starting.
        assert process.stderr.read() == "Searching…\n"
    assert process.returncode == 130
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
