import json
from pathlib import Path

import pytest

from tests.tools import vorq_lab
from vorq_lab import InputError, check

PAGES = Path(__file__).parents[1] / "conformance/recordings/daemon/metrics"
CLEAN = """\
provider:
  wallet_key: env:NOT_SET_HERE
  capacity: 20
  pricing: {max_discount_pct: 10}
models:
  - model: example/chat
    slas: {"1h": {rate_in: "0.1", rate_out: "0.4"}}
    backend:
      preset: openai-chat
      base_url: http://127.0.0.1:8000/v1
      model: chat
      retry_statuses: [404]
      concurrency: 4
      retries: 3
      timeout_s: 200
"""


def codes(text, **options):
    return [warning.split("]")[0][1:] for warning in check(text, **options).warnings]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("concurrency", "concurency", ["misspelt"]),
        ("concurrency", "Concurrency", ["misspelt"]),
        ("timeout_s", "timeout", ["misspelt", "no-timeout"]),
        ("retries: 3", "ratelimit: {1m: 3}", ["misspelt"]),
        ("      timeout_s", "    timeout_s", ["misplaced", "no-timeout"]),
        ("retries: 3", "capacity: 3", ["misplaced"]),
        ("  capacity: 20", "  capacity: 20\n  concurrency: 2", ["misplaced"]),
        ("provider:", "capacity: 3\nprovider:", ["misplaced"]),
        ("models:\n", "models:" + CLEAN.split("models:")[1], ["listed-twice"]),
        ("retries: 3", "retries: 4", ["backoff"]),
        ("retries: 3", "retries: 1\n      retry_backoff_s: 301", ["backoff"]),
        ("retries: 3", "rate_limit: {60m: 140}", ["holding"]),
        ("retries: 3", "rate_limit: {30m: 140}", []),
        ("retries: 3", "rate_limit: {1h: 200}", ["holding", "budget"]),
        ('"1h"', '"60s"', ["margin"]),
    ],
)
def test_each_warning(old, new, expected):
    assert codes(CLEAN.replace(old, new), job_time="90s") == expected


def test_the_grant_and_the_settles_to_each_next_slot():
    said = repr(check(CLEAN.replace("capacity: 20", "capacity: 4"), reputation=200, ceiling=16))
    assert "the grant is 1 of 4" in said and "60  110  160" in said


def test_exit_codes_and_json(tmp_path):
    path = tmp_path / "vorqd.yaml"
    path.write_bytes(
        CLEAN.replace("retries: 3", "retries: 4").replace("\n", "\r\n").encode("utf-8-sig")
    )
    plain = vorq_lab("check", path, "--json")
    report = json.loads(plain.stdout)
    assert (plain.returncode, report["capacity"], report["may_hold"]) == (
        0,
        20,
        {"example/chat": 4},
    )
    assert list(report) == ["capacity", "may_hold", "warnings"] and "450 s" in report["warnings"][0]
    assert vorq_lab("check", path, "--strict").returncode == 1
    assert vorq_lab("check", path, "--strict", "--ignore", "backoff").returncode == 0
    path.write_text(CLEAN.replace("concurrency: 4", "concurrency: 0"))
    refused = vorq_lab("check", path)
    assert refused.returncode == 2 and "models[0].backend.concurrency must be" in refused.stderr


def test_a_healthy_page_gives_the_job_time():
    assert "a mean of 44.6 s" in (said := repr(check(CLEAN, metrics=PAGES / "healthy.txt")))
    assert "taken for the job time" in " ".join(said.split()) and "p95" not in said


def test_an_overloaded_page_is_not_taken_for_job_time(tmp_path):
    (tmp_path / "c.yaml").write_text(CLEAN)
    result = vorq_lab("forecast", tmp_path / "c.yaml", "--metrics", PAGES / "overloaded.txt")
    assert result.returncode == 2
    assert "includes waiting, and cannot be taken for job time" in result.stderr
    assert "Time each request at the backend" in result.stderr


def test_two_pages_give_the_stretch_between_them(tmp_path):
    first, later = PAGES / "healthy.txt", tmp_path / "later.txt"
    grown = first.read_text().replace("730.0", "830.0").replace("732.0", "832.0")
    later.write_text(grown.replace("32525.875", "38525.875"))
    (tmp_path / "c.yaml").write_text(CLEAN)
    said = vorq_lab(
        "check", tmp_path / "c.yaml", "--metrics", first, later, "--apart", "30m"
    ).stdout
    assert "a mean of 60.0 s over 100 jobs" in said and "200.0 an hour" in said
    with pytest.raises(InputError, match="Give the earlier page first"):
        check(CLEAN, metrics=[later, first])
