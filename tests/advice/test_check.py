import json
from pathlib import Path

import pytest

from harness.tools import vorq_lab
from vorq_lab import InputError, check, make_config
from vorq_lab.advice.review import Review
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import CheckOptions
from vorq_lab.inputs.reading import read_inputs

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
      retries: 0
      timeout_s: 200
"""


def reviewed(text, **options):
    """Return what the rules find, with every cure taken to be safe, so that no day is played."""
    inputs = read_inputs(ConfigFile.of(text), CheckOptions, options)
    review = Review(inputs.file, inputs.deployment, inputs.pages)
    return review.prescribe(lambda old, new: True).diagnostics


def codes(text, **options):
    return [each.code for each in reviewed(text, **options) if each.warns]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("concurrency", "concurency", ["misspelt"]),
        ("concurrency", "Concurrency", ["misspelt"]),
        ("timeout_s", "timeout", ["misspelt"]),
        ("retries: 0", "ratelimit: {1m: 3}", ["misspelt"]),
        ("      timeout_s", "    timeout_s", ["misplaced"]),
        ("retries: 0", "capacity: 3", ["misplaced"]),
        ("  capacity: 20", "  capacity: 20\n  concurrency: 2", ["misplaced"]),
        ("provider:", "capacity: 3\nprovider:", ["misplaced"]),
        ("models:\n", "models:" + CLEAN.split("models:")[1], ["listed-twice"]),
        ("retries: 0", "retries: 4", ["backoff"]),
        ("retries: 0", "retries: 1\n      retry_backoff_s: 301", ["backoff"]),
        ("retries: 0", "rate_limit: {60m: 140}", ["holding"]),
        ("retries: 0", "rate_limit: {30m: 140}", []),
        ("retries: 0", "rate_limit: {1h: 200}", ["holding"]),
        ('"1h"', '"60s"', ["margin"]),
        ("retries: 0", "retries: 1", ["attempts"]),
        ("timeout_s: 200", "timeout_s: 299", []),
        ("timeout_s: 200", "timeout_s: 300", ["attempts"]),  # Its fail lands a block later.
        ("timeout_s: 200", "timeout: 9", ["misspelt"]),
        ("retries: 0\n      timeout_s: 200", "retries: 1\n      timeout_s: 130", []),
        ("retries: 0", "retries: 2\n      retries: 0", ["repeated-key"]),
        ("timeout_s: 200", "timeout_s: 30", ["short-timeout"]),
        ("timeout_s: 200", "timeout_s: 30\n      stream: true", []),
        ("timeout_s: 200", "timeout_s: 200\n      timeout: 240", ["misspelt"]),
        ("capacity: 20", "capacity: 20\n  poll_interval_s: 60", ["poll-interval"]),
        ('"1h"', '"2m"', ["longer-than-sla"]),
        ("openai-chat", "openai-responses", ["slow-reads"]),
        ("openai-chat", "openai-responses\n      max_polls: 400", []),
        ("preset: openai-chat", "response: {mode: poll, poll: {interval_s: 5}}", ["no-timeout"]),
    ],
)
def test_each_warning(old, new, expected):
    assert codes(CLEAN.replace(old, new), job_time="90s") == expected


@pytest.mark.parametrize(
    ("edits", "options", "says"),
    [
        ({"concurrency: 4": "concurrency: 400"}, {"backend_slots": 4}, "20 jobs on a backend that"),
        ({"retries: 0": "retries: 1"}, {}, "2 attempts of 200 s and their back-off take 430 s"),
        ({"retries: 0": "timeout: 240"}, {}, "uses the `timeout_s` that is also set. Delete it."),
        ({"openai-chat": "openai-responses", '"1h"': '"24h"'}, {}, "Set `max_polls` to 9600"),
        ({"openai-chat": "openai-batch", "retries: 0": "retries: 1"}, {}, "billed twice"),
        (
            {"preset: openai-chat": "response: {mode: poll, poll: {}}"},
            {},
            "response.poll.timeout_s",
        ),
        ({"timeout_s: 200": "timeout: 9"}, {}, "Write `timeout_s`. Then set `timeout_s` to 280."),
        ({"retries: 0": "retries: 2\n      retries: 0"}, {}, "lines 14 and 15. The second wins"),
    ],
)
def test_a_warning_gives_the_figure_or_the_key_that_matters(edits, options, says):
    text = CLEAN
    for old, new in edits.items():
        text = text.replace(old, new)
    assert says in " ".join(map(str, reviewed(text, job_time="90s", **options)))


def test_a_vendors_quota_that_the_config_can_pass():
    vendor = Upload(
        "b.yaml", b"backends: {v: {models: [example/chat], job_time: 20s, quota: {1m: 5}}}"
    )
    assert codes(CLEAN, backend=vendor) == ["quota"]
    assert codes(CLEAN.replace("retries: 0", "rate_limit: {1m: 5}"), backend=vendor) == []


def test_a_long_window_gets_a_note_on_restarts_that_strict_lets_pass():
    report = check(CLEAN.replace("retries: 0", "rate_limit: {24h: 1000}"))
    (finding,) = report.to_json()["findings"]
    assert (finding["code"], finding["severity"], report.warnings) == (
        "restart-forgets",
        "note",
        [],
    )


@pytest.mark.slow
def test_an_error_names_a_keyword_in_python_and_a_flag_in_a_terminal(tmp_path):
    says = "must be a whole number from 1 to 1,000,000"
    with pytest.raises(InputError, match=f"^`backend_slots` {says}"):
        check(CLEAN, backend_slots=1_000_001)
    (tmp_path / "c.yaml").write_text(CLEAN)
    assert (
        f"--backend-slots {says}"
        in vorq_lab("check", tmp_path / "c.yaml", "--backend-slots", 0).stderr
    )


@pytest.mark.slow
def test_a_models_name_stays_text_in_a_terminal_and_can_take_an_option(tmp_path):
    (tmp_path / "c.yaml").write_text(CLEAN.replace("example/chat", '"org/chat=v2\\u202e"'))
    said = vorq_lab("check", tmp_path / "c.yaml", "--job-time", "org/chat=v2\u202e=2h").stdout
    assert "\u202e" not in said and r"org/chat=v2\u202e: a job takes 2h" in said


@pytest.mark.parametrize("name", ['"chat\\e[2J"', '"a\\nb"', '""', "x" * 201])
def test_a_name_that_no_run_could_play_is_refused_at_its_own_key(name):
    with pytest.raises(InputError, match=r"models\[0\].model must be 1 to 200 characters"):
        check(CLEAN.replace("example/chat", name))


@pytest.mark.parametrize(
    ("old", "line"), [("concurrency: ", 13), ("wallet_key: ", 2), ("  - ", 6), ("slas: ", 7)]
)
def test_a_non_breaking_space_is_blamed_on_its_own_line(old, line):
    with pytest.raises(InputError, match=f"at line {line}, .*non-breaking space"):
        check(CLEAN.replace(old, old[:-1] + "\xa0"))


@pytest.mark.parametrize(
    "name", ["seeds", "duration", "burst", "off", "demand", "time_unit", "apart", "ignore", "sedes"]
)
def test_every_option_is_read_though_it_may_not_be_needed(name):
    with pytest.raises(InputError, match=name):
        check(CLEAN, **{name: "banana"})


def test_the_grant_and_the_settles_to_each_next_slot():
    report = check(CLEAN.replace("capacity: 20", "capacity: 4"), reputation=200, ceiling=16)
    said = report.to_text(verbose=True)
    assert "the grant is 1 of 4" in said and "60  110  160" in said


@pytest.mark.slow
def test_exit_codes_and_json(tmp_path):
    path = tmp_path / "vorqd.yaml"
    path.write_bytes(
        CLEAN.replace("retries: 0", "retries: 4").replace("\n", "\r\n").encode("utf-8-sig")
    )
    plain = vorq_lab("check", path, "--json")
    report = json.loads(plain.stdout)
    assert (plain.returncode, report["capacity"], report["may_hold"]) == (
        0,
        20,
        {"example/chat": 4},
    )
    assert "450 s" in report["warnings"][0] and report["findings"][0]["code"] == "backoff"
    assert vorq_lab("check", path, "--strict").returncode == 1
    assert vorq_lab("check", path, "--strict", "--ignore", "backoff").returncode == 0
    path.write_text(CLEAN.replace("concurrency: 4", "concurrency: 0"))
    refused = vorq_lab("check", path)
    assert refused.returncode == 2 and "models[0].backend.concurrency must be" in refused.stderr


@pytest.mark.slow
def test_a_healthy_page_gives_the_job_time():
    assert "a mean of 44.6 s" in (
        said := repr(check(CLEAN, metrics=PAGES / "healthy.txt", seeds=2))
    )
    assert "taken for the job time" in " ".join(said.split()) and "p95" not in said


@pytest.mark.slow
def test_an_overloaded_page_is_not_taken_for_job_time(tmp_path):
    (tmp_path / "c.yaml").write_text(CLEAN)
    result = vorq_lab("forecast", tmp_path / "c.yaml", "--metrics", PAGES / "overloaded.txt")
    assert result.returncode == 2
    assert "includes waiting, and cannot be taken for job time" in result.stderr
    assert "Time each request at the backend" in result.stderr


@pytest.mark.slow
def test_two_pages_give_the_stretch_between_them(tmp_path):
    first, later = PAGES / "healthy.txt", tmp_path / "later.txt"
    grown = first.read_text().replace("730.0", "830.0").replace("732.0", "832.0")
    later.write_text(grown.replace("32525.875", "38525.875"))
    (tmp_path / "c.yaml").write_text(CLEAN)
    said = vorq_lab(
        "check", tmp_path / "c.yaml", "--metrics", first, later, "--apart", "30m", "--seeds", 2
    ).stdout
    assert "a mean of 60.0 s over 100 jobs" in said and "200.0 an hour" in said
    with pytest.raises(InputError, match="Give the earlier page first"):
        check(CLEAN, metrics=[later, first])


def page(settled, *, booted=1e9, failed=0, grant=8, model="example/chat"):
    return Upload(
        "page.txt",
        f"""\
vorqd_jobs_claimed_total {settled + failed}.0
vorqd_jobs_settled_total {settled}.0
vorqd_jobs_settled_created {booted}
vorqd_jobs_failed_total{{reason="backend_exhausted"}} {failed}.0
vorqd_backend_latency_seconds_count{{model="{model}"}} {settled}.0
vorqd_backend_latency_seconds_sum{{model="{model}"}} {settled * 90}.0
vorqd_capacity_granted {grant}.0
""".encode(),
    )


@pytest.mark.slow
def test_a_restart_between_two_pages_is_seen_though_the_later_counter_is_higher():
    report = check(CLEAN, metrics=[page(14), page(37, booted=1e9 + 7200)], seeds=2).to_json()
    assert (report["metrics"]["restarted"], report["metrics"]["settled"]) == (True, 37)
    assert check(CLEAN, metrics=[page(14), page(37)], seeds=2).to_json()["metrics"]["settled"] == 23


@pytest.mark.slow
def test_the_pages_of_a_hang_give_the_job_time_the_failures_and_the_lost_grant():
    pages = [page(14, grant=7), page(94, failed=13, grant=5)]
    report = check(CLEAN, metrics=pages, seeds=2).to_json()
    assert report["job_times"]["example/chat"]["mean_s"] == 90
    failures, grant = (finding["problem"] for finding in report["findings"])
    assert "13 `backend_exhausted`" in failures and "grant of 5, down from 7" in grant
    clipped = check(
        CLEAN.replace("timeout_s: 200", "timeout_s: 100"), metrics=pages, seeds=2
    ).to_json()
    assert not clipped["job_times"] and "too low for the job time" in clipped["notes"][0]


def test_a_page_of_other_models_names_them():
    assert (
        "They name other/model"
        in check(CLEAN, metrics=page(9, model="other/model")).to_json()["notes"][0]
    )


@pytest.mark.parametrize(("ceiling", "hidden"), [(20, True), (4000, False)])
def test_a_budget_that_the_ceiling_keeps_out_of_reach_is_said_to_be(ceiling, hidden):
    config = CLEAN.replace("capacity: 20", "capacity: 4000").replace('"1h"', '"24h"')
    config = config.replace("retries: 0", "retries: 20\n      rate_limit: {24h: 9000}")
    found = reviewed(config, job_time="90s", backend_slots=4, ceiling=ceiling)
    (warning,) = (each for each in found if each.code == "budget")
    assert ("it cannot exceed" in warning.cost) == hidden


EXAMPLE = NOTEBOOKS / "examples/vorqd.yaml"
ANCHORS = Path(__file__).parents[1] / "cases/files/anchors.yaml"


def test_three_mistakes_are_three_warnings_each_at_its_line():
    found = [each for each in reviewed(EXAMPLE, job_time="90s", ceiling=400) if each.warns]
    assert [(each.code, each.line.number, each.line.text.strip()) for each in found] == [
        ("misspelt", 18, "timeout: 240"),
        ("backoff", 17, "retries: 4"),
        ("holding", 16, "1h: 400"),
    ]
    assert f"  --> {EXAMPLE}:17\n   |       retries: 4\n   = In a" in check(EXAMPLE).to_text()


def test_a_key_that_two_models_share_is_one_mistake():
    found = [each for each in reviewed(ANCHORS) if each.warns]
    assert [(each.code, each.line.number) for each in found] == [
        ("misspelt", 6),
        ("backoff", 5),
        ("holding", 8),
    ]
    assert {edit.model for edit in found[1].edits} == {"acme/chat", "acme/code"}


@pytest.mark.parametrize(
    ("backend", "shown"),
    [
        ("{api_key: S3CRET, retries: 4, concurrency: 1} # S3CRET", "… retries: 4"),
        ("{timeout: S3CRET, concurrency: 1}", "… timeout: …"),
        ("{ratelimit: {S3CRET: 1}, concurrency: 1}", "… ratelimit: …"),
        ("{timeout: 123456789012345678901234, concurrency: 1}", "… timeout: …"),
    ],
)
def test_only_a_limits_own_key_and_value_are_shown(backend, shown):
    report = check(
        f"provider: {{}}\nmodels:\n- model: a\n  slas: {{1h: {{}}}}\n  backend: {backend}"
    )
    assert f"| {shown}\n" in report.to_text()
    assert "S3CRET" not in report.to_text() + report.to_github() + json.dumps(report.to_json())


def test_an_annotation_points_at_the_line_and_keeps_a_name_as_text(tmp_path):
    path = tmp_path / "a,b.yaml"
    path.write_text(CLEAN.replace("retries: 0", "retries: 4").replace("example/chat", "50%0A"))
    (line,) = check(path).to_github().splitlines()
    assert line.startswith(f"::warning file={tmp_path}/a%2Cb.yaml,line=14,title=backoff::50%250A")


@pytest.mark.parametrize(
    ("keys", "options", "code", "says"),
    [
        ({"concurrency": 64}, {"job_time": "10s"}, "unfilled", "no more than about 13 slots"),
        ({"concurrency": 64}, {"job_time": "10s", "block_time": 0}, "unfilled", None),
        ({"concurrency": 4}, {"job_time": "10s"}, "unfilled", None),
        ({"concurrency": 80}, {"job_time": "200s"}, "full-relay", "queues 32 fails"),
        ({"concurrency": 80}, {"job_time": "200s", "relay_depth": 100}, "full-relay", None),
        ({"concurrency": 80}, {"job_time": "20s"}, "full-relay", None),
        ({"concurrency": 4}, {"reputation": 200, "ceiling": 100}, "larger-request", "ing 20 would"),
    ],
)
def test_each_note_on_slots(keys, options, code, says):
    found = [each for each in reviewed(make_config(**keys), **options) if each.code == code]
    assert [says in str(each) for each in found] == ([True] if says else [])


def test_with_no_job_time_nothing_is_offered_that_holds_more_jobs():
    found = check(make_config(concurrency=4), reputation=200, ceiling=100).to_json()["findings"]
    assert [each["code"] for each in found] == ["no-timeout"]


def test_with_no_job_time_a_late_fail_is_not_made_to_come_more_often():
    (found,) = check(make_config(concurrency=4, retries=1, timeout_s=1200)).to_json()["findings"]
    assert (found["code"], found["edits"]) == ("attempts", [])
