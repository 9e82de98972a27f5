"""A few of the random nights that `python -m benchmarks.explain` plays on the real vorqd."""

import pytest

from tests.explaining.nights import play, random_night

NIGHTS = [(0, "hang"), (1, "outage"), (0, "slowdown"), (0, "overclaim"), (4, "overclaim")]
NIGHTS += [(0, "downtime"), (0, "none")]


@pytest.mark.parametrize(("seed", "cause"), NIGHTS)
def test_the_truth_is_found(seed, cause):
    night = play(random_night(seed, cause), cause)
    report = night.explained("journalctl").to_json()
    assert night.truth["cause"] == cause
    assert {key: report[key] for key in night.truth} == night.truth
    assert report["replay"]["faithful"] and bool(report["remedy"]) == (cause != "none")
