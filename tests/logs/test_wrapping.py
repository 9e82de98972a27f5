"""vorqd's line is found in whatever is round it, and no other program's is."""

import json

import pytest

from vorq_lab.logs.wrapping import in_text

OWN = {"logger": "vorqd.scheduler", "event": "claimed"}
LINE = json.dumps(OWN)


@pytest.mark.parametrize(
    ("text", "around"),
    [
        (f"Dec 31 23:30:00 vorqd[8]: {LINE}", "Dec 31 23:30:00 vorqd[8]:"),
        (json.dumps({"log": LINE, "time": "2026-01-01T00:00:00Z"}), "2026-01-01T00:00:00Z"),
        (json.dumps({"ingestTime": 1800000000, "ts": 1700000000, "log": OWN}), "1700000000"),
    ],
)
def test_the_line_comes_with_the_time_at_which_it_was_written(text, around):
    (found,) = in_text(text)
    assert (found.fields, found.around.strip()) == (OWN, around)


@pytest.mark.parametrize(
    "text", [LINE.replace("vorqd", "nginx"), LINE[:-1], json.dumps(OWN | {"event": 1})]
)
def test_anything_else_is_passed_over(text):
    assert in_text(text) == []
