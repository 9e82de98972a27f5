"""The files of load testers. The README in `times` says where each came from."""

import json
from pathlib import Path

import pytest

from vorq_lab import InputError
from vorq_lab.files import Upload
from vorq_lab.inputs.times_columns import TableAnswers
from vorq_lab.inputs.times_file import read_times
from vorq_lab.sizing.api import check

TIMES = Path(__file__).parent / "times"
SWEEP = {1: 12, 16: 18, 64: 45}


def files(pattern):
    paths = sorted(TIMES.glob(pattern))
    assert paths
    return paths


def read(given):
    if not isinstance(given, list):
        given = [Upload("t.csv", given.encode())]
    return read_times(given, {"example/chat": ["chat"]}, lambda file: TableAnswers())[
        "example/chat"
    ]


@pytest.mark.parametrize(
    ("pattern", "tool", "curve", "error_rate"),
    [
        ("excerpts/aiperf-*", "AIPerf", {2: 0.5, 8: 1}, 0.1),
        ("excerpts/guidellm.json", "GuideLLM", {1: 0.5, 8: 0.95}, 0.1),
        ("recorded/vllm.json", "vllm bench serve", {2: 0.5}, 0.1),
        ("recorded/sglang.jsonl", "SGLang", {1: 0.5, 8: 1}, 0.1),
        ("recorded/k6.csv", "k6", {4: 0.5}, 0.1),
        ("recorded/locust_stats.csv", "Locust", {4: 0.5}, 0),
        ("recorded/locust-steps_stats_history.csv", "Locust", {1: 0.5, 4: 0.5, 8: 1}, 0),
    ],
)
def test_what_a_real_tool_wrote_of_a_server_with_four_slots(pattern, tool, curve, error_rate):
    found = read(files(pattern))
    assert (found.tool, found.curve) == (tool, pytest.approx(curve, rel=0.1))
    assert found.whole.error_rate == pytest.approx(error_rate, abs=0.02)


@pytest.mark.parametrize(
    ("pattern", "curve"),
    [
        ("aiperf-013.json", {32: 24}),
        ("sglang.jsonl", SWEEP),
        ("aiperf-sweep-*", SWEEP),
        ("vllm-rate-*", SWEEP),
        ("locust-steps_stats_history.csv", SWEEP),
        ("vllm-cap-*", {1: 12, 8: 15, 12: 16}),
        ("guidellm-cut.json", {1: 12, 64: 45}),
        ("vegeta-report.json", {9: 29.55}),
        ("load-as-float.csv", {1: 21, 8: 41, 32: 161}),
    ],
)
def test_the_load_of_a_run_is_its_throughput_times_its_mean(pattern, curve):
    found = read(files(f"written/{pattern}"))
    assert (found.curve, found.whole.failed) == (pytest.approx(curve, rel=0.001), 0)


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("litellm-stream.jsonl", 29.55),
        ("litellm-spend.csv", 29.55),
        ("status-words.csv", 92),
        ("error-null.csv", 92),
    ],
)
def test_only_whole_jobs_that_succeeded_are_timed(name, mean):
    assert read(files(f"written/{name}")).whole.mean == pytest.approx(mean, abs=0.01)


@pytest.mark.parametrize(
    ("pattern", "says"),
    [
        ("written/k6-summary.json", "--out csv"),
        ("recorded/k6-summary.json", "--out csv"),
        ("written/result-column.csv", r"outcome has done \(3\) and failed \(2\)"),
        ("written/clock-times.csv", "the readings of a clock"),
    ],
)
def test_a_file_that_is_not_plain(pattern, says):
    with pytest.raises(InputError, match=says):
        read(files(pattern))


@pytest.mark.slow
def test_one_run_bounds_what_the_backend_is_known_to_sustain():
    report = check(TIMES / "vorqd.yaml", job_time=TIMES / "written/vllm-one-load.json").to_json()
    assert report["job_times"]["example/chat"]["curve"] == {4: 14}
    assert "too-many" in [finding["code"] for finding in report["findings"]]


# Each has jobs of 20 s and 40 s, and one request that failed.
TABLES = {
    "JMeter": "timeStamp,elapsed,label,responseCode,success,allThreads,Latency\n"
    "1790000000000,20000,chat,200,true,4,900\n1790000005000,40000,chat,200,true,4,900\n"
    "1790000006000,12,chat,503,false,4,12\n1790000006000,12,chat,429,false,4,12\n",
    "hey": "response-time,DNS+dialup,DNS,Response-delay,status-code,offset\n"
    "20,0.001,0,19.9,200,0\n40,0.001,0,39.9,200,9\n0.04,0.001,0,0.039,503,60\n",
    "oha": "request-start,DNS,DNS+dialup,request-duration,bytes,status\n"
    "0.1,0,0.001,20,2100,200\n0.2,0,0.001,40,2100,200\n0.3,0,0.001,0.04,20,500\n",
    "llmperf": json.dumps(
        [
            {"error_code": code, "inter_token_latency_s": 0, "ttft_s": 1, "end_to_end_latency_s": s}
            for code, s in ((None, 20), (None, 40), (500, 0.1))
        ]
    ),
}


@pytest.mark.parametrize("tool", TABLES)
def test_a_load_testers_table_is_known_by_its_own_titles(tool):
    found = read(TABLES[tool])
    assert (found.tool, found.whole.mean, found.whole.failed) == (tool, 30, 1)


def jmeter(stages, rounds=4, pause=0):
    """Return the table of a test that holds each number of threads for some rounds of jobs."""
    rows, now = ["timeStamp,elapsed,label,success,allThreads"], 1_790_000_000
    for threads, seconds in stages.items():
        for _ in range(rounds):
            rows += [f"{now}000,{seconds}000,chat,true,{threads}"] * threads
            now += seconds + pause
    return "\n".join(rows)


def test_threads_part_a_table_into_loads_but_are_not_the_load():
    assert read(jmeter(SWEEP)).curve == SWEEP
    assert read(jmeter({64: 10}, rounds=50, pause=30)).curve == {16: 10}


def test_a_load_that_never_stands_still_is_refused():
    with pytest.raises(InputError, match="its load changed during the run"):
        read(jmeter(dict.fromkeys(range(1, 40), 10), rounds=1))


def test_a_mean_that_has_failures_in_it_is_refused():
    text = (TIMES / "recorded/locust_stats.csv").read_text().replace(",52,0,", ",52,7,")
    with pytest.raises(InputError, match="includes the 7 requests that failed"):
        read(text)
