"""What cost a seat most. Each figure in the sentence is checked by playing the advice."""

import re

import pytest

from harness.hosting import SAFE, on_twin
from vorq_lab.room.board import penalty_feed, ranking
from vorq_lab.room.cost_words import ordinal
from vorq_lab.room.costs import SMALL_ROOM, cost_most
from vorq_lab.room.round import load_round

pytestmark = pytest.mark.slow

RIVAL = {"capacity": 20, "concurrency": 4}
HOARDER = {"concurrency": 4, "rate_limit": {"24h": 360}}
HELD = {"concurrency": 4, "rate_limit": {"1h": 110}}


def played(name, keys, rivals=3):
    template = load_round(name) if isinstance(name, str) else name
    return on_twin(template, {"you": keys} | {f"rival {i}": RIVAL for i in range(rivals)})


SHORT_TIMEOUT = {"capacity": 4, "concurrency": 4, "timeout_s": 1200}


@pytest.mark.parametrize(
    ("name", "keys", "fault", "key", "rivals"),
    [
        ("day-batch", SHORT_TIMEOUT, "timeout was shorter than a job", "timeout_s", 3),
        ("day-batch", SHORT_TIMEOUT, "timeout was shorter than a job", "timeout_s", SMALL_ROOM + 3),
        ("day-batch", HOARDER, "hold budget let the daemon claim more", "capacity", 0),
        ("day-batch", HOARDER, "hold budget let the daemon claim more", "capacity", SMALL_ROOM + 3),
        ("outage", SAFE | {"concurrency": 2}, "`concurrency` was too low", "concurrency", 3),
        ("outage", SAFE | {"capacity": 2}, "too few slots", "capacity", 3),
        ("outage", HELD, "hold budget let the daemon claim more", "capacity", 3),
        ("outage", RIVAL, "You had no `timeout_s`", "timeout_s", 3),
        ("outage", RIVAL | {"retries": 4}, "You had no `timeout_s`", "timeout_s", 3),
        ("outage", SAFE | {"retries": 4}, "`retry_backoff_s` was too high", "retry_backoff_s", 3),
    ],
)
def test_the_advice_names_the_fault_and_comes_true(name, keys, fault, key, rivals):
    said = cost_most(played(name, keys, rivals), "you")
    value = int(re.search(rf"With `{key}: (\d+)`", said)[1])
    assert value < 20_000, "A smaller change does as well."
    rows = ranking(played(name, keys | {key: value}, rivals))
    after = next(row for row in rows if row["name"] == "you")
    assert fault in said and "Orders ran short" not in said and "has other luck" in said
    assert f"settled {after['settled']} with" in said and f"come {ordinal(after['rank'])}." in said


def test_a_window_that_holds_a_seat_back_is_named_and_left_alone():
    said = cost_most(played("outage", SAFE | {"rate_limit": {"10m": 5}}), "you")
    assert "`10m` window held you to 5 starts" in said and "you would have settled" not in said


def test_a_fall_in_reputation_is_told_from_where_it_fell():
    keys = {"capacity": 200, "concurrency": 4, "timeout_s": 280}
    traces = (on_twin(load_round("ramp"), {"you": keys}, seed) for seed in range(100))
    trace = next(trace for trace in traces if len(trace.provider("you").penalties) == 2)
    high, low = map(int, re.search(r"from (\d+) to (\d+)", cost_most(trace, "you")).groups())
    levels = [standing.reputation for standing in trace.provider("you").standings]
    assert levels[0] == 200 < low <= high - 40 and low in levels[levels.index(high) :]


def test_each_penalty_of_a_burst_keeps_its_own_reason():
    trace = played("day-batch", HOARDER)
    reasons = [job.reason for job in trace.provider("you").penalties]
    late, exhausted = map(reasons.count, ("deadline_wait", "backend_exhausted"))
    assert late > 100 and exhausted > 0
    feed = penalty_feed(trace)
    for why, count in (("ran out of time", late), ("ran out of attempts", exhausted)):
        assert sum(line["count"] for line in feed if line["why"] == why) == count
        assert f"{count} {why}" in cost_most(trace, "you")


def test_the_order_book_is_blamed_only_when_no_change_helps_and_orders_were_short():
    quiet = load_round("outage").replace(incidents=[])
    said = cost_most(played(quiet, SAFE), "you")
    assert "none did clearly better" in said and "Orders ran short" not in said
    modest = [quiet.providers[0].replace(ceiling=4)]  # So that holding more is no way out.
    scarce = quiet.replace(providers=modest, demand=[{"kind": "steady", "per_hour": 10}])
    assert "Orders ran short" in cost_most(played(scarce, SAFE), "you")
