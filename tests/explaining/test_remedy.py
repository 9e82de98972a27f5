"""What `explain` advises, tried on the night that really happened and on one twice as bad."""

import pytest

from harness.nights import long_hang_night, play, random_night, spent_quota_night
from tests.advice.test_properties import keeps_every_window
from vorq_lab import check, make_config, simulate
from vorq_lab.advice.edits import Edit, edited

pytestmark = pytest.mark.slow


def hang_with_retries(seed):
    night = random_night(seed, "hang")
    setup = night.providers[0].replace(config=make_config(concurrency=4, retries=4))
    return night.replace(providers=[setup], duration=7200)


def penalties(night, config, times):
    incidents = [each.replace(lasts=times * each.lasts) for each in night.incidents]
    longer = night.duration + (times - 1) * night.incidents[0].lasts
    setup = night.providers[0].replace(config=config)
    trace = simulate(night.replace(providers=[setup], incidents=incidents, duration=longer))
    return len(trace.provider().penalties)


@pytest.mark.parametrize(
    ("night", "cause"),
    [
        (hang_with_retries(1), "hang"),
        (long_hang_night(1), "hang"),
        (random_night(1, "hang"), "hang"),
        (random_night(1, "outage"), "outage"),
        (random_night(4, "outage"), "outage"),
        (random_night(1, "slowdown"), "slowdown"),
        (spent_quota_night(1), "outage"),
    ],
)
def test_a_cure_is_found_that_also_holds_for_an_incident_twice_as_long(night, cause):
    old = night.providers[0].config
    report = play(night, cause).explained()
    new = edited(old, [Edit(**edit) for edit in report.to_json()["remedy"]["changes"]])
    assert penalties(night, old, 1) > 0
    assert penalties(night, new, 1) == penalties(night, new, 2) == 0
    assert keeps_every_window(old, new)
    seen, said = check(old).warnings, " ".join(report.to_text().split())
    for finding in check(new).to_json()["findings"]:
        if finding["severity"] == "warning" and f"[{finding['code']}]" not in " ".join(seen):
            assert finding["problem"] in said
