"""The windows and the breaker, apart from a daemon."""

import pytest

from vorq_lab.daemon.breaker import Breaker
from vorq_lab.daemon.config import Limits
from vorq_lab.daemon.windows import Windows


@pytest.mark.parametrize(
    ("now", "used", "edge", "next_exit"),
    [(20, [2, 3], 100, 20.5), (25, [1, 3], 100, 30), (100, [0, 2], 100, 110.5)],
)
def test_a_start_leaves_each_window_exactly_its_length_later(now, used, edge, next_exit):
    windows = Windows()
    windows.configure({100: 3, 10: 2})
    windows.starts += [0, 10.5, 20]
    assert [windows.used(window, now) for window in windows.windows] == used
    assert (windows.edge(now), windows.next_exit(now)) == (edge, next_exit)


def test_after_a_cooldown_one_fault_trips_the_breaker_unless_a_job_has_settled():
    breaker, limits = Breaker(), Limits(trip_after=2, trip_cooldown_s=60)
    assert [breaker.record_fault(at, limits) for at in (0, 1, 2, 61)] == [False, True, False, True]
    breaker.record_success(130)
    assert not breaker.record_fault(131, limits)
