import json
import time

import pytest

from harness.mock_server import Habits, serving
from harness.tools import vorq_lab
from tests.rehearsing.servers import THROTTLED, Server, peak_per_second, swept
from vorq_lab import LabError
from vorq_lab.files import Upload
from vorq_lab.rehearsing.api import measure
from vorq_lab.rehearsing.measure_curve import peak
from vorq_lab.rehearsing.measure_report import MeasureReport
from vorq_lab.rehearsing.requests_file import made_unique, read_requests, spread_of
from vorq_lab.scenario.file import parse_backends

pytestmark = pytest.mark.slow

MIX = (1, 1.5, 0.8, 1.2, 2, 1, 9, 12, 7, 15, 10, 8)


def reported(sweep):
    report = MeasureReport("vorqd.yaml", [sweep], [], 1)
    (backend,) = parse_backends(report.to_yaml(), "measured").values()
    return backend, " ".join(str(report).split())


@pytest.mark.parametrize(("slots", "batches"), [(4, False), (16, False), (16, True)])
def test_the_peak_is_within_a_fifth_on_nine_seeds_of_ten(slots, batches):
    servers = [Server(slots, spread=0.8, seed=seed, batches=batches) for seed in range(40)]
    peaks = [peak_per_second(swept(server)) for server in servers]
    assert sum(found == pytest.approx(slots / 10, rel=0.2) for found in peaks) >= 36


def test_a_margin_holds_the_truth_about_nine_times_in_ten():
    points = [each for seed in range(30) for each in swept(Server(spread=0.8, seed=seed)).estimates]
    held = [abs(10 * max(1, e.load / 16) / e.point.mean - 1) <= e.margin for e in points]
    assert 0.85 < sum(held) / len(held) < 0.98


def test_a_steady_server_costs_few_requests():
    server = Server(slots=4)
    backend, said = reported(swept(server))
    assert (backend.mean, backend.mean_for("chat", 8), server.sent) == (10, 20, 55)
    assert "Throughput stops growing at 4" in said and "connections" not in said
    assert "too busy" not in said


def test_every_load_gets_the_same_mix():
    sweep = swept(Server(times=MIX))
    means = [each.point.mean for each in sweep.estimates if each.load <= 16]
    assert means == pytest.approx([sum(MIX) / 12] * 5) and peak(sweep.curve) == 16


def test_loading_a_model_is_not_timed():
    backend, _ = reported(swept(Server(slots=4, loading=100), models=("chat", "code")))
    assert (backend.mean, backend.weights) == (10, {"code": 1})


@pytest.mark.parametrize("error", [Server.error, THROTTLED])
def test_stray_errors_are_a_rate_and_no_limit(error):
    for seed in range(5):
        sweep = swept(Server(errors=0.04, error=error, seed=seed))
        backend, _ = reported(sweep)
        assert (peak(sweep.curve), backend.quota) == (16, {})
        assert backend.error_rate == pytest.approx(0.04, abs=0.03)


@pytest.mark.parametrize("refusal", [Server.refusal, THROTTLED])
@pytest.mark.parametrize("most", [1, 4, 6, 12])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_overload_is_a_limit_and_no_rate(most, refusal, spread):
    backend, said = reported(swept(Server(most=most, refusal=refusal, spread=spread)))
    assert (backend.slots, backend.error_rate, backend.quota) == (most, 0, {})
    assert "That is overload" in said


@pytest.mark.parametrize("starts", [5, 20, 100])
@pytest.mark.parametrize("seconds", [0.3, 3, 7])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_a_quota_is_named_and_written(starts, seconds, spread):
    sweep = swept(Server(times=(seconds,), spread=spread, quota=(starts, 60)))
    backend, said = reported(sweep)
    assert (backend.quota, backend.error_rate) == ({"1m": starts}, 0)
    assert f"A quota allows {starts} requests in 1m" in said
    assert peak_per_second(sweep) >= 0.8 * starts / 60


def test_a_quota_that_does_not_lift_gets_the_safest_reading():
    backend, said = reported(swept(Server(quota=(50, 86_400))))
    assert backend.quota == {"24h": 50} and "Put your vendor's figure there" in said


def test_a_server_that_outruns_the_pool():
    _, said = reported(swept(Server(slots=128), budget=2000))
    assert "vorqd has 100 connections" in said and "about 34,200 jobs an hour" in said
    _, said = reported(swept(Server(slots=128)))
    assert "may be able to run more jobs at once than one vorqd can send" in said


@pytest.mark.parametrize(
    "request_",
    [
        {"messages": [{"role": "system", "content": "Be brief"}, {"content": "Why?"}]},
        {"messages": [{"content": [{"image_url": "data:x"}, {"text": "Be brief"}]}]},
        {"input": ["Be brief"]},
        {"caption": "Be brief", "size": "1 1"},
    ],
)
def test_a_prompt_is_made_unique_at_its_start(request_):
    one, other = json.dumps(made_unique(request_)), json.dumps(made_unique(request_))
    assert one != other and "] Be brief" in one and one.count("] ") == 1


def test_a_requests_length_is_read_or_refused():
    lengths = Upload("in.jsonl", b'{"max_tokens": "200"}\n{"max_tokens": 300.0}')
    assert json.dumps(read_requests(lengths)) == '[{"max_tokens": 200}, {"max_tokens": 300}]'
    with pytest.raises(LabError, match="request 1 needs a whole number"):
        read_requests(Upload("in.jsonl", b'{"max_tokens": "n/a"}'))


def test_many_requests_are_stood_for_by_a_few():
    mix = spread_of([{"max_tokens": tokens} for tokens in range(1000, 0, -1)], 4)
    assert [request["max_tokens"] for request in mix] == [126, 376, 626, 876]


def measured(folder, habits, **options):
    with serving(habits) as server:
        report = measure(server.write_config(folder), ask=bool, say=str, **options)
    (backend,) = parse_backends(report.to_yaml(), "measured").values()
    return backend, " ".join(str(report).split()), server


@pytest.mark.parametrize(
    ("fault", "says"),
    [("error", "vorqd would abandon the job"), ("empty", "was empty"), ("abort", "was aborted")],
)
def test_a_bad_answer_inside_a_200_is_no_job(tmp_path, fault, says):
    backend, said, _ = measured(tmp_path, Habits(seconds=0.15, healthy=2, fault=fault), max_jobs=50)
    assert backend.slots == 2 and backend.mean >= 0.15 and says in said


def test_a_prompt_cache_cannot_answer(tmp_path):
    (tmp_path / "input.json").write_text('{"messages": [{"role": "user", "content": "Why?"}]}')
    habits = Habits(seconds=0.01, prefill=0.1)
    backend, _, server = measured(tmp_path, habits, requests=tmp_path / "input.json", max_jobs=20)
    assert backend.mean >= 0.11 and len(server.requests) <= 20


def test_a_stall_of_the_lab_itself_is_reported(tmp_path):
    with serving(Habits(seconds=0.03)) as server:
        config = server.write_config(tmp_path)
        report = measure(config, ask=bool, say=lambda _: time.sleep(0.3), max_jobs=20)
    assert "This machine was too busy" in str(report)


def test_the_drivers_429_is_taken_for_a_quota(tmp_path, monkeypatch):
    monkeypatch.setattr("vorq_lab.rehearsing.measure_sweep.QUOTA_PATIENCE", 0)
    backend, _, _ = measured(tmp_path, Habits(seconds=0.01, quota=12))
    assert backend.quota == {"24h": 12}


@pytest.mark.parametrize("stream", [False, True])
def test_if_nothing_succeeds_no_file_is_written(tmp_path, stream):
    with serving(Habits(healthy=0, fault="error")) as server:
        config = server.write_config(tmp_path, stream=stream)
        result = vorq_lab("measure", config, "--yes", "--write", tmp_path / "backend.yaml")
    assert result.returncode == 1 and "could not be measured" in result.stderr
    assert "Task was destroyed" not in result.stderr and not (tmp_path / "backend.yaml").exists()


def test_a_server_that_only_refuses_is_not_measured():
    with pytest.raises(LabError, match="could not be measured: HTTP 429"):
        swept(Server(quota=(0, 60)))
