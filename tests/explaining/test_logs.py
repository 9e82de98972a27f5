"""Logs as people save them, and the corners of what a log can say."""

import gzip
import json
import tracemalloc
from datetime import timedelta
from pathlib import Path

import pytest

from harness.nights import DUSK, SAVERS, millis, saved
from vorq_lab import InputError, explain, make_config
from vorq_lab.daemon.loader import config_from
from vorq_lab.explaining import healthy
from vorq_lab.explaining.replay import Replay, Totals
from vorq_lab.files import Upload
from vorq_lab.logs.fold import read_night
from vorq_lab.logs.lines import MAX_LOG_BYTES

LOGS = Path(__file__).with_name("logs")  # Written from the source of each release, not recorded.
CONFIG = make_config(concurrency=4, timeout_s=600)
GAVE_UP = "abandoned (backend): gave up after 1 attempt(s): the backend failed with HTTP 503"
TIMED_OUT = "backend unreachable (ReadTimeout): http://x"
UNANSWERED = "abandoned (backend): gave up after 1 attempt(s): the backend was unreachable"


def line(at, event, job=None, model="example/chat"):
    about = {"job_id": f"0x{job:04x}", "model": model} if job else {}
    return at, json.dumps({"level": "info", "logger": "vorqd", "event": event} | about)


def grant(at, slots):
    return line(at, f"the network grants {slots} of the 4 slots configured")


def failing(age, message="backend failed (HTTP 503): http://x — busy"):
    """Three jobs settle. The fourth is claimed before midnight, and fails at this age."""
    calm = [line(60 * n + d, e, n) for n in (1, 2, 3) for d, e in ((0, "claimed"), (50, "settled"))]
    end = 1700 + age
    return [*calm, line(1700, "claimed", 4), line(end, message), line(end, GAVE_UP, 4)]


def told(log, **keys):
    return explain(CONFIG, log, **{"reputation": 1000, "ceiling": 4} | keys).to_json()


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize(("age", "late"), [(290, 0), (310, 1)])
def test_each_saver_gives_the_times(saver, age, late):
    report = told(saved(failing(age), saver))
    assert (report["settled"], report["late_failures"], report["free_failures"]) == (
        3,
        late,
        1 - late,
    )
    assert report["has_times"] and not report["doubts"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", "\xa0").encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode() + b"\xff\x00 caf\xe9 {logger\n-- Boot 1f --",
    ],
)
def test_a_resaved_log_reads_the_same(resave):
    text = saved(failing(400)).data.decode()
    report = told(Upload("log", resave(text)))
    assert (report["cause"], report["settled"], report["lowest_reputation"]) == ("outage", 3, 960)


def test_a_failure_at_the_edge_of_grace_is_left_open_unless_a_grant_decides():
    open_ = told(saved(failing(301)))
    assert not open_["decided"] and "0 to 1 penalties" in open_["doubts"][0]
    decided = told(saved([*failing(301), grant(2005, 3)]))
    assert (decided["late_failures"], decided["doubts"]) == (1, [])


def test_jobs_are_reclaimed_if_other_programs_log_on_past_their_sla():
    lines = [*failing(10), line(1800, "claimed", 5)]
    assert told(saved(lines))["held_at_end"] == 1
    report = told(saved([*lines, (6000, "cron: still here")]))
    assert (report["cause"], report["reclaimed_while_down"]) == ("downtime", 1)


def test_a_job_that_a_running_daemon_never_ends_is_a_gap_in_the_log():
    busy = [
        line(100 * n + d, e, n) for n in range(2, 60) for d, e in ((0, "claimed"), (50, "settled"))
    ]
    report = told(saved([line(0, "claimed", 1), *busy]))
    assert report["late_failures"] == 0 and not report["decided"]
    assert "Lines seem to be missing" in report["doubts"][0]


def test_a_grant_that_curation_lowers_is_no_restart():
    report = told(saved([grant(0, 3), line(0, "claimed", 1), grant(20, 1), line(50, "settled", 1)]))
    assert report["restarts"] == 0


def test_a_job_from_before_the_log_fails_late_once_the_log_is_old_enough():
    assert told(saved([grant(0, 4), line(400, GAVE_UP, 9)]))["late_failures"] == 1
    assert not told(saved([grant(0, 4), line(100, GAVE_UP, 9)]))["decided"]


def test_nothing_of_a_backend_or_an_address_is_shown():
    message = "backend failed (HTTP 503): https://u:hunter2@x.example/?key=hunter2 — \x1b[2J<b>"
    lines = [*failing(400, message), line(2200, "claimed", 5)]
    lines += [line(2900, "abandoned (backend): the backend answered 'hunter2'", 5)]
    report = explain(CONFIG, saved(lines))
    shown = repr(report) + json.dumps(report.to_json()) + str(report.drawn())
    assert "backend failed (HTTP 503)" in shown
    assert not any(word in shown for word in ("hunter2", "x.example", "[2J"))


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "holds no line of vorqd's log"),
        (b'Mar 04 22:00:00 h vorqd[1]: {"level": "info", "logger": "vorqd", "ev>\n', "--no-pager"),
        (saved(failing(400)[::-1]).data, "goes back in time at line 3"),
        (b'{\n"events": [\n', "cut short or damaged"),
        (gzip.compress(saved(failing(400)).data)[:-20], "damaged gzip"),
        (saved(failing(9), "compose logs").data.replace(b"vorqd-1", b"vorqd-2", 1), "two daemons"),
    ],
    ids=range(6),
)
def test_a_log_that_cannot_be_read_says_why(data, says):
    with pytest.raises(InputError, match=says):
        told(Upload("log", data))


def test_a_log_past_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "log").open("wb") as file:
        file.truncate(MAX_LOG_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2,000,000,000 bytes"):
        told(path)


def test_memory_follows_the_jobs_and_not_the_lines(tmp_path):
    def peak(repeats):
        again = [line(0, "backend_queued", 1), line(0, "backend failed (HTTP 503): x"), grant(0, 4)]
        lines = [line(0, "claimed", 1), *again[:2] * repeats, *again[2:] * repeats]
        (path := tmp_path / "log").write_bytes(saved(lines).data)
        tracemalloc.start()
        read_night(path, CONFIG)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(300) + 50_000 > peak(3000)


def test_of_a_long_log_the_worst_stretch_is_replayed():
    lines = []
    for n in range(1, 1300):
        at = 500 * n
        ending = [line(at + 50, "settled", n)]
        if n == 900:
            ending = [line(at + 400, "backend failed (HTTP 503): x"), line(at + 400, GAVE_UP, n)]
        lines += [line(at, "claimed", n), *ending]
    report = explain(CONFIG, saved(lines), reputation=1000)
    replay = report.to_json()["replay"]
    assert not replay["whole"] and replay["logged"]["late_failures"] == 1
    assert report.scenario.duration < 2 * 3600 and "Jan 06" in repr(report)


@pytest.mark.parametrize(
    ("name", "counts", "decided"),
    [
        ("level-warning.log", (0, 6, 0), False),
        ("settle-reverted.log", (4, 1, 0), True),
        ("settle-retried.log", (7, 0, 0), True),
        ("backend-gone.log", (4, 3, 0), True),
        ("logcli.log", (4, 0, 4), True),
        ("cloudwatch.json", (4, 0, 4), True),
    ],
)
def test_every_release_and_collector_is_read(name, counts, decided):
    report = explain(LOGS / "night.yaml", LOGS / name, reputation=1000).to_json()
    assert (report["settled"], report["free_failures"], report["late_failures"]) == counts
    assert report["decided"] == decided
    lines = (LOGS / name).read_text().splitlines()
    assert all(each["text"].rstrip(": …") in lines[each["line"] - 1] for each in report["evidence"])


def test_the_reasons_of_a_later_release_are_known():
    night = read_night(LOGS / "backend-gone.log", CONFIG)
    assert night.failures() == {"backend_gone": 3} and len(night.trips) == 1


def test_a_log_without_claims_names_the_level_and_gives_no_reputation():
    said = repr(explain(LOGS / "night.yaml", LOGS / "level-warning.log", reputation=1000))
    assert "log_level" in said and "1000" not in said and "cost nothing" not in said


def test_a_fail_whose_claim_was_lost_is_not_taken_for_a_late_one():
    report = told(saved([*failing(10), line(9000, GAVE_UP, 9)]))
    assert (report["late_failures"], report["decided"]) == (0, False)
    assert "no claim for 1 job" in report["doubts"][0]


def test_a_grant_that_falls_for_no_logged_reason_leaves_the_night_open():
    assert told(saved([grant(0, 4), *failing(10)]))["decided"]
    assert not told(saved([grant(0, 4), *failing(10), grant(1800, 2)]))["decided"]


@pytest.mark.parametrize(
    ("last", "late", "decided"),
    [("job not settled: HTTP 502", 1, False), ("settle refused (NotClaimed)", 0, False)],
)
def test_a_settle_that_is_retried_ends_with_its_last_line(last, late, decided):
    retried = [line(50, "settle mined reverted (0x1)", 1), line(50, "settle not delivered (x)", 1)]
    report = told(saved([line(0, "claimed", 1), *retried, line(900, last, 1)]))
    assert (report["free_failures"], report["late_failures"]) == (0, late)
    assert report["decided"] == decided


DOCUMENTS = {
    "Loki's API": lambda rows: {"result": [{"values": [[f"{ms}000000", x] for ms, x in rows]}]},
    "CloudWatch": lambda rows: {
        "events": [
            {"ingestionTime": 1700000000000, "message": x, "timestamp": ms} for ms, x in rows
        ]
    },
    "parsed": lambda rows: [{"jsonPayload": json.loads(x), "timestamp": ms} for ms, x in rows],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("export", DOCUMENTS)
def test_a_log_in_one_piece_of_json_is_read(export, indent):
    rows = [(millis(DUSK + timedelta(seconds=at)), text) for at, text in failing(310)]
    text = json.dumps(DOCUMENTS[export](rows), indent=indent)
    report = told(Upload("log", f"```json\n{text}\n```".encode()))
    assert (report["settled"], report["late_failures"], report["doubts"]) == (3, 1, [])


@pytest.mark.parametrize(
    ("settled", "penalties", "faithful"),
    [(110, 11, True), (65, 9, False), (118, 0, False), (118, 20, False)],
)
def test_a_replay_is_faithful_only_near_the_log(settled, penalties, faithful):
    logged, played = Totals(118, 0, 9, 640), Totals(settled, 0, penalties, 640)
    assert Replay(None, 0, True, logged, played).faithful == faithful


def test_no_change_is_judged_by_a_replay_that_differs_from_the_log():
    another = make_config(model="tern/chat-8b", concurrency=8, timeout_s=200)
    report = explain(another, LOGS / "logcli.log", reputation=1000)
    assert not report.to_json()["replay"]["faithful"]
    assert report.config is None and "differs too much" in repr(report)


def one_at_a_time(silent_for, models=("a",), slow=1):
    """Each model settles 30 one-minute jobs. Then one of the first's gets no answer in time."""
    names = [{"model": name, "slas": {"1h": {}}} for name in models]
    limits = {"concurrency": 1, "timeout_s": silent_for}
    config = config_from({"provider": {}, "models": [each | {"backend": limits} for each in names]})
    lines = []
    for place, model in enumerate(models):
        now = 0
        for job in range(100 * place + 1, 100 * place + 40):
            lines.append(line(now, "claimed", job, model=model))
            if job == 30:
                now += silent_for
                lines += [line(now, TIMED_OUT), line(now, UNANSWERED, job, model=model)]
            else:
                now += (55 + job % 10) * (slow if 130 <= job < 134 else 1)
                lines.append(line(now, "settled", job, model=model))
    report = explain(config, saved(sorted(lines, key=lambda each: each[0])), reputation=1000)
    return report.cause, report.case.decided


def test_one_silent_job_is_a_sure_hang_only_if_a_backend_ten_times_slower_would_have_answered():
    assert one_at_a_time(silent_for=500) == ("hang", False)
    assert one_at_a_time(silent_for=1800) == ("hang", True)


def test_another_model_that_was_slow_at_the_same_time_decides():
    assert one_at_a_time(500, models=("a", "b")) == ("hang", False)
    assert one_at_a_time(500, models=("a", "b"), slow=6) == ("slowdown", True)


def test_a_job_that_only_a_restart_made_old_is_put_down_to_downtime():
    lines = [grant(0, 4), line(1, "claimed", 1), grant(200, 4), line(200, "recovered", 1)]
    report = told(saved([*lines, line(400, TIMED_OUT), line(400, UNANSWERED, 1)]))
    assert (report["cause"], report["decided"]) == ("downtime", True)


def never_answered(jobs=3):
    """One job after another is cut off at the timeout of 600 s."""
    events = ((0, "claimed", True), (600, TIMED_OUT, False), (600, UNANSWERED, True))
    ids = range(1, jobs + 1)
    return saved([line(610 * n + d, e, n if own else None) for n in ids for d, e, own in events])


@pytest.mark.parametrize(
    ("job_time", "cause", "decided"),
    [
        (None, "timeout", False),
        ("20m", "timeout", True),
        ("10m", "timeout", False),
        ("60s", "hang", False),
    ],
)
def test_a_stated_job_time_decides_only_if_it_is_surely_past_the_timeout(job_time, cause, decided):
    report = told(never_answered(), job_time=job_time)
    assert (report["cause"], report["decided"]) == (cause, decided)


def test_a_healthy_backend_is_not_played_for_all_of_a_long_hang(monkeypatch):
    """In two days, it would settle over 20,000 jobs like these."""
    quick = [
        line(4 * n + d, e, n) for n in range(1, 41) for d, e in ((0, "claimed"), (3, "settled"))
    ]
    hung = [line(164, "claimed", 41), line(170_000, TIMED_OUT), line(170_000, UNANSWERED, 41)]
    played = []
    monkeypatch.setattr(healthy, "_share_cut", lambda jobs: played.append(len(jobs)) or 0)
    config = make_config(sla="24h", concurrency=1, timeout_s=10)
    explain(config, saved([*quick, *hung]), reputation=1000, ceiling=1, job_time="3s")
    assert 0 < max(played) < 2 * healthy.JOBS_TO_PLAY


def test_an_error_rate_is_refused_since_the_log_has_the_errors():
    with pytest.raises(InputError, match="error_rate"):
        told(never_answered(), job_time="20m", error_rate="5%")


def test_a_model_that_settled_nothing_is_replayed_with_its_stated_job_time():
    report = explain(CONFIG, never_answered(), reputation=1000, ceiling=4, job_time="20m")
    assert report.scenario.providers[0].backends["example/chat"].mean == pytest.approx(1200, 0.01)
    said = " ".join(report.to_text().split())
    assert "is taken to need" not in said and "It also holds with other luck." in said


@pytest.mark.parametrize(("windows", "decided"), [({}, True), ({"61m": 100}, False)])
def test_a_restart_may_explain_a_429_only_if_it_forgot_a_window(windows, decided):
    log = [grant(0, 4), grant(10, 4), *failing(310, "backend failed (HTTP 429): http://x")[:-1]]
    log.append(line(2010, GAVE_UP.replace("503", "429"), 4))
    config = make_config(concurrency=4, rate_limit=windows)
    report = explain(config, saved(log), reputation=1000, ceiling=4)
    assert (report.cause, report.case.decided) == ("overclaim", decided)


@pytest.mark.parametrize(("timeout", "why"), [(300, "unread"), (700, "never")])
def test_a_polled_job_that_times_out_before_its_first_read_is_no_hang(timeout, why):
    poll = {"interval_s": 600, "timeout_s": timeout}
    config = make_config(concurrency=4, response={"mode": "poll", "poll": poll})
    end = 600 * (timeout // 600 + 1)
    gave_up = "abandoned (backend): gave up after 1 attempt(s): backend poll timed out"
    case = explain(config, saved([line(0, "claimed", 1), line(end, gave_up, 1)])).case
    assert (case.diagnosis.why, case.decided) == (why, why == "unread")


def test_a_job_that_a_new_daemon_takes_up_backs_off_from_the_start():
    retried = [line(10, "backend_retry", 1), line(50, "backend_retry", 1)]
    again = [line(100, "recovered", 1), line(110, "backend_retry", 1)]
    config = make_config(concurrency=4, retries=4, retry_backoff_s=30)
    (job,) = read_night(saved([line(0, "claimed", 1), *retried, *again]), config).jobs.values()
    assert job.started - job.claim.at == 110 + 30


@pytest.mark.parametrize(("back_after", "decided"), [(60, True), (400, False)])
def test_a_job_that_ended_unseen_is_no_doubt_while_a_fail_was_still_free(back_after, decided):
    report = told(saved([grant(0, 4), line(10, "claimed", 1), grant(10 + back_after, 4)]))
    assert (report["cause"], report["decided"]) == ("none", decided)
