"""Each option as people type it, and the figures that follow from a config in its conditions."""

import pytest

from vorq_lab import InputError, make_config
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import EveryOption, read
from vorq_lab.inputs.reading import read_inputs


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("block_time", "0", 0),
        ("block_time", " 0.5s", 0.5),
        ("block_time", 4, 4),
        ("relay_depth", "8", 8),
        ("risk", "2 %", 0.02),
        ("day", "Away", "away"),
        ("incident_lasts", "10m to 2h", (600, 7200)),
        ("sla_mix", "1h=0.7; 24h=0.3", {3600: 0.7, 86_400: 0.3}),
        ("demand", "b=12/h", {"b": 12}),
        (
            "job_time",
            ["1m", "a=90s p95 3m"],
            {"a": {"job_time": 90, "p95": 180}, "b": {"job_time": 60}},
        ),
    ],
)
def test_a_value_is_read(name, typed, value):
    assert read(EveryOption, {name: typed}, "ab")[name] == value


@pytest.mark.parametrize(
    ("name", "typed", "says"),
    [
        ("block_time", "-1", "from 0s to 60s"),
        ("block_time", "nan", "from 0s to 60s"),
        ("block_time", "2000ms", "such as 2s"),
        ("relay_depth", "0", "from 1 to"),
        ("reputation", "99", "from 100 to 1,000"),
        ("job_time", "90", "such as 90s"),
        ("demand", "c=12", "must name a model"),
        ("sla_mix", "1h=70%", "add up to 100%"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, typed, says):
    with pytest.raises(InputError, match=f"^`{name}` .*{says}"):
        read(EveryOption, {name: typed}, ["a", "b"])


def deployed(keys, **options):
    return read_inputs(ConfigFile.of(make_config(**keys)), EveryOption, options).deployment


@pytest.mark.parametrize(
    ("keys", "options", "held", "running", "an_hour"),
    [
        ({"concurrency": 4}, {"job_time": "90s", "block_time": 0}, 4, 4, 156),
        ({"concurrency": 4}, {"job_time": "90s"}, 4, 4, 152),
        ({"concurrency": 4}, {"job_time": "90s", "ceiling": 2}, 2, 2, 76),
        ({"concurrency": 4, "rate_limit": {"1h": 300}}, {"job_time": "90s"}, 300, 4, 160),
        ({"concurrency": 4, "rate_limit": {"1m": 1}}, {"job_time": "90s"}, 4, 4, 60),
        ({"concurrency": 24}, {"job_time": "18s"}, 24, 24, 1604),  # As the real daemon settles.
    ],
)
def test_what_a_config_holds_runs_and_settles(keys, options, held, running, an_hour):
    deployment = deployed(keys, **options)
    assert (deployment.held, deployment.running) == (held, running)
    assert 3600 * deployment.pace == pytest.approx(an_hour, rel=0.02)


@pytest.mark.parametrize(
    ("block_time", "sent_after", "is_late"),
    [(0, 300, False), (0, 301, True), (2, 299, False), (2, 300, True), (7, 295, True)],
)
def test_a_fail_is_judged_when_it_lands(block_time, sent_after, is_late):
    conditions = deployed({"concurrency": 1}, block_time=block_time).conditions
    assert conditions.fail_is_late(sent_after) == is_late
