"""Logs as people save them, and the corners of what a log can say."""

import gzip
import json
import tracemalloc

import pytest

from tests.explaining.nights import SAVERS, saved
from vorq_lab import InputError, explain, make_config
from vorq_lab.explaining.lines import MAX_LOG_BYTES
from vorq_lab.explaining.night import read_night
from vorq_lab.files import Upload

CONFIG = make_config(concurrency=4, timeout_s=600)
GAVE_UP = "abandoned (backend): gave up after 1 attempt(s): the backend failed with HTTP 503"


def line(at, event, job=None):
    about = {"job_id": f"0x{job:04x}", "model": "example/chat"} if job else {}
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
    shown = repr(report) + json.dumps(report.to_json()) + str(report._drawn())
    assert "backend failed (HTTP 503)" in shown
    assert not any(word in shown for word in ("hunter2", "x.example", "[2J"))


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "holds no line of vorqd's log"),
        (b'Mar 04 22:00:00 h vorqd[1]: {"level": "info", "logger": "vorqd", "ev>\n', "--no-pager"),
        (saved(failing(400)[::-1]).data, "goes back in time at line 3"),
        (gzip.compress(saved(failing(400)).data)[:-20], "damaged gzip"),
        (saved(failing(9), "compose logs").data.replace(b"vorqd-1", b"vorqd-2", 1), "two daemons"),
    ],
    ids=range(5),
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
