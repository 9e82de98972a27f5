"""A few of the random nights that `python -m benchmarks.explain` plays on the real vorqd."""

import json

import pytest

from harness import nights
from harness.nights import SHAPES, play, random_night, shaped_night
from vorq_lab import Scenario, make_config
from vorq_lab.files import Upload

pytestmark = pytest.mark.slow

NIGHTS = [(0, "hang"), (1, "outage"), (0, "slowdown"), (0, "overclaim"), (4, "overclaim")]
NIGHTS += [(0, "downtime"), (0, "none")]


@pytest.mark.parametrize(("seed", "cause"), NIGHTS)
def test_the_truth_is_found(seed, cause):
    night = play(random_night(seed, cause), cause)
    report = night.explained("journalctl").to_json()
    assert night.truth["cause"] == cause
    assert {key: report[key] for key in night.truth} == night.truth
    assert report["replay"]["faithful"] and bool(report["remedy"]) == (cause != "none")


@pytest.mark.parametrize("seed", [1008, 1044])
def test_a_severe_slowdown_that_answers_nothing_is_not_a_decided_hang(seed):
    night, day, right = nights.bad_night(seed, "40m")
    report = night.explained()
    assert day == "slowdown" and (report.cause in right or not report.case.decided)


@pytest.mark.parametrize("seed", [1000, 1001, 1009, 1011, 1016])
def test_each_other_kind_of_bad_night_is_decided(seed):
    night, _, right = nights.bad_night(seed, "40m")
    report = night.explained()
    assert report.cause in right and report.case.decided


@pytest.mark.parametrize("seed", [13001, 13004, 13007, 13047, 13054])
def test_a_slowdown_that_the_timeout_hides_is_no_sure_hang_and_no_sure_timeout(seed):
    report = play(random_night(seed, "slowdown"), "slowdown").explained()
    assert report.cause == "slowdown" or not report.case.decided


def test_a_hang_says_how_slow_a_backend_would_look_the_same(no_remedy):
    report = play(random_night(13022, "slowdown"), "slowdown").explained()
    assert "4 or more times slower than usual" in " ".join(report.to_text().split())


@pytest.mark.parametrize(
    ("seed", "costly"),
    [
        pytest.param(9036, True, id="a slowdown keeps two long jobs silent"),
        pytest.param(9012, False, id="a timeout lets only the quickest jobs through"),
        pytest.param(14457, False, id="only one job ever gets through"),
        pytest.param(19037, False, id="only the first job gets through, and barely"),
        pytest.param(16052, True, id="the job times would have cut off far more jobs"),
        pytest.param(17028, True, id="a slowdown catches a long job that began in a gap"),
        pytest.param(14032, True, id="polled jobs that were given up crowd the backend"),
        pytest.param(18012, True, id="only another model's answers show the slowdown"),
        pytest.param(14255, False, id="long jobs retry while the coordinator is away"),
        pytest.param(20053, False, id="a full backend is slower when it has more jobs"),
        pytest.param(22056, True, id="a slowdown strikes the first jobs of the log"),
        pytest.param(26058, True, id="a long tail hides the slowdown that kept a job queued"),
        pytest.param(30013, True, id="an outage delays the reads of jobs that are done"),
    ],
)
def test_a_night_that_looks_like_other_trouble_is_not_decided_as_that(seed, costly):
    night, _, right = nights.bad_night(seed, costly=costly)
    for report in (night.explained(), night.explained(backend=night.backend_file)):
        assert report.cause in right or not report.case.decided


@pytest.mark.parametrize(
    ("seed", "cause"),
    [
        pytest.param(14127, "timeout", id="a job is cut off now and then, all night"),
        pytest.param(14197, "timeout", id="it is too short even on a backend that keeps up"),
        pytest.param(18022, "overclaim", id="other models fill the backend"),
        pytest.param(20032, "overclaim", id="polled jobs that were given up fill the backend"),
    ],
)
def test_job_times_decide_a_night_whose_own_limits_cut_jobs_off(seed, cause):
    night, _, _ = nights.bad_night(seed, costly=False)
    report = night.explained(backend=night.backend_file)
    assert (report.cause, report.case.decided) == (cause, True)


def test_job_times_that_the_settled_jobs_refute_decide_nothing():
    night, day, _ = nights.bad_night(30060)
    stated = json.loads(night.backend_file.data)
    for backend in stated["backends"].values():
        backend["weights"] = {"acme/chat": 1.5}
    report = night.explained(backend=Upload("slower.yaml", json.dumps(stated).encode()))
    assert day == "slowdown" and not report.case.decided


def test_a_hang_is_judged_by_the_pace_of_the_jobs_around_it():
    night, _, _ = nights.bad_night(20030, costly=False)  # Its first jobs ran at half the load.
    report = night.explained()
    assert (report.cause, report.case.decided) == ("hang", True)


def test_a_polled_job_whose_status_could_not_be_read_shows_no_job_time():
    night, _, _ = nights.bad_night(30013)  # Its outage lasts 45 minutes.
    jobs = night.explained().case.night.jobs.values()
    assert 0 < max(job.run_time for job in jobs) < 45 * 60


def counts(report):
    keys = ("settled", "free_failures", "late_failures", "lowest_reputation")
    return [report[key] for key in keys]


@pytest.mark.parametrize("cause", ["hang", "slowdown", "downtime"])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_work_is_counted_exactly_and_never_misjudged(shape, cause, no_remedy):
    night = play(shaped_night(0, cause, shape), cause)
    report = night.explained().to_json()
    assert counts(report) == counts(night.truth)
    assert report["cause"] == night.truth["cause"] or not report["decided"]
    if cause != "slowdown":
        assert report["decided"] and report["replay"]["faithful"]


def test_an_outage_of_one_model_is_replayed_for_that_model_alone(no_remedy):
    report = play(shaped_night(0, "outage", "models"), "outage").explained()
    assert {incident.model for incident in report.scenario.incidents} == {"b"}
    assert report.to_json()["replay"]["faithful"]


def test_a_timeout_that_cuts_long_jobs_is_the_cause():
    night = play(nights.long_tail_night(0), "timeout")
    report = night.explained().to_json()
    assert {key: report[key] for key in night.truth} == night.truth
    assert report["decided"] and report["remedy"]["played"]["late_failures"] == 0


def test_retries_that_use_up_a_quota_are_named(no_remedy):
    night = play(nights.spent_quota_night(0), "outage")
    said = " ".join(repr(night.explained()).split())
    assert "Retries used up the quota" in said and "of the 60 attempts allowed in 24h" in said
    assert f"so {night.truth['late_failures']} jobs never started" in said


def test_a_hang_under_a_window_is_replayed_with_the_jobs_that_settled(no_remedy):
    replay = play(nights.long_hang_night(4), "hang").explained().to_json()["replay"]
    assert replay["played"]["settled"] == pytest.approx(replay["logged"]["settled"], abs=3)


def test_a_full_pool_is_named(no_remedy):
    provider = {"config": make_config(concurrency=150), "ceiling": 150, "backend": {"slots": None}}
    scenario = Scenario(duration=40, providers=[provider], demand=[{"kind": "unlimited"}])
    assert "used all its 100 connections" in repr(play(scenario, "none").explained())


@pytest.fixture
def no_remedy(monkeypatch):
    """The search for one takes longer than the night."""
    monkeypatch.setattr("vorq_lab.explaining.case.Case.remedy", None)
