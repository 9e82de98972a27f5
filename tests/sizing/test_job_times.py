import json

import pytest

from vorq_lab import InputError, parse_config
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import Setting
from vorq_lab.inputs.reading import read_inputs
from vorq_lab.inputs.times_file import read_times

TWO_MODELS = parse_config("""
provider: {capacity: 4}
models:
  - {model: chat, slas: {1h: {}}, backend: {concurrency: 2}}
  - {model: code, slas: {1h: {}}, backend: {}}
""")


def read(text, **options):
    text = text if isinstance(text, str) else json.dumps(text)
    return read_times(Upload("t.csv", text.encode()), ["chat"], **options)["chat"]


def read_backends(job_time, **setting):
    return read_inputs(
        ConfigFile.of(TWO_MODELS), Setting, {"job_time": job_time, **setting}
    ).conditions.backends


@pytest.mark.parametrize(
    "text",
    [
        "61.5\n90\n1200.25\n",
        "Seconds\r\n61.5\r\n\r\n90\r\n1200.25",
        "seconds\n61,5\n90\n1200,25\n",
        "Load test, 2026\n,,\nid,Duration (s),tokens\n1,61.5,7\n2,90,8\n,,\n3,1200.25,9\n",
        'sep=;\nid;Job time;note\n1;61,5;"a;b"\n2;90;\n3;1.200,25;\nAverage;450,58;\n',
        "started\tlatency_ms\n10:00:01\t61500\n10:02:00\t90000\n10:03:00\t1200250\n",
        'job,elapsed\na,61.5\nb,90\nc,"1,200.25"\n',
        "requestId,durationMs\nr0,61500\nr1,90000\nr2,1200250\n",
        "REQUESTID,DURATIONMS\nr0,61500\nr1,90000\nr2,1200250\n",
        "job,elapsed\n-,ms\na,61500\nb,90000\nc,1200250\n",
        "```\njob,seconds\na,61.5\nb,90\nc,1200.25\n```\n",
        "seconds\n61.5\nseconds\n90\n1200.25\n",
        "Job times\nseconds,status\n61.5,200\n0.1,429\n90,200\n1200.25,200\n",
        "time,duration\n10:00:00,0:01:01.5\n10:05:00,0:01:30\n10:07:00,20m 0.25s\n",
    ],
)
def test_a_csv_as_people_save_it(text):
    assert read(text).whole.times == [61.5, 90, 1200.25]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "holds no job times"),
        ("a,b\n1,2\n3,4\n", "2 columns could be the job time"),
        ('seconds\n"1,200"\n"1,500"\n', "decimal comma or a thousands separator"),
        ("id;latency_ms\na;53.173\nb;980\n", "53.173 could have a decimal point or a thousands"),
        ("seconds\n60\n70\nn/a\n", "line 4 needs a job time"),
        ("model,seconds\nchat,n/a\nchat,60\ncode,9\n", "line 2 needs a job time"),
        ("seconds\n60\n-5\n", "line 3 needs a job time"),
        ("model,seconds\nother,60\n", "no job time for chat. It has other"),
        ("seconds\n200\n210\n220\ntimeout\n60\n70\n", "line 5 needs a job time"),
        ("200\n210\nseconds\n60\n", "line 1 has a time, but comes before the header"),
        ("run,prompt_tokens,tokens_per_second\n1,501,41\n", "has no job time.*`time_column`"),
        ("tokens_per_second\n41\n42\n", "has no job time"),
        ("elapsed\n53173\n45754\n", "seconds or milliseconds. Give `time_unit`"),
        ('{"total_output_tokens": 5, "completed": 1}', "--percentile-metrics e2el"),
        ('{"benchmarks": [{}]}', "GuideLLM, but lacks its figures"),
        ('{"a": ', "not valid JSON at line 1"),
    ],
)
def test_a_csv_that_is_unclear_is_refused(text, says):
    with pytest.raises(InputError, match=f"t.csv: .*{says}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("id;seconds\na;53.173\n", 53.173),
        ("id,latency_ms\na,853.125\n", 0.853125),
        ("latency_ms\n853.125\n", 0.853125),
        ("id;latency_ms\na;853.125\nb;1146.875\n", 1),
    ],
)
def test_three_decimals_are_decimals_where_nothing_hints_at_thousands(text, mean):
    assert read(text).whole.mean == pytest.approx(mean)


def test_the_reader_names_a_column_or_a_unit_that_is_not_plain():
    assert read("a,b\n1,2000\n3,4000\n", column="B", unit="ms").whole.mean == 3


def guidellm(mean, streams):
    latency = {"mean": mean, "count": 40, "percentiles": {"p95": 1.5 * mean}}
    return {
        "metrics": {
            "request_latency": {"successful": latency, "errored": {"count": 1}},
            "request_concurrency": {"successful": {"mean": streams - 0.02}},
        }
    }


def vllm(mean, load):
    return {"model_id": "llama", "completed": 40, "num_prompts": 41, "max_concurrency": load} | {
        "mean_e2el_ms": 1000 * mean,
        "p95_e2el_ms": 1500 * mean,
    }


# Each has jobs of 20 s and 40 s, or a summary with that mean, and one request that failed.
TESTERS = {
    "JMeter": "timeStamp,elapsed,label,responseCode,success,allThreads,Latency\n"
    "1790000000000,20000,chat,200,true,4,900\n1790000005000,40000,chat,200,true,4,900\n"
    "1790000006000,12,chat,503,false,4,12\n",
    "k6": "metric_name,timestamp,metric_value,error,status\nhttp_reqs,1790000000,1.000000,,200\n"
    "http_req_duration,1790000000,20000.000000,,200\nhttp_req_waiting,1790000000,19997.0,,200\n"
    "http_req_duration,1790000020,40000.000000,,200\nhttp_req_duration,1790000021,0.000000,reset,0\n",
    "hey": "response-time,DNS+dialup,DNS,Response-delay,status-code,offset\n"
    "20,0.001,0,19.9,200,0\n40,0.001,0,39.9,200,9\n0.04,0.001,0,0.039,429,60\n",
    "oha": "request-start,DNS,DNS+dialup,request-duration,bytes,status\n"
    "0.1,0,0.001,20,2100,200\n0.2,0,0.001,40,2100,200\n0.3,0,0.001,0.04,20,429\n",
    "llmperf": [
        {"error_code": code, "inter_token_latency_s": 0.2, "ttft_s": 0.8, "end_to_end_latency_s": s}
        for code, s in ((None, 20), (None, 40), (429, 0.1))
    ],
    "vllm bench serve": vllm(30, 8),
    "GuideLLM": {"benchmarks": [guidellm(30, 8)]},
    "AIPerf": {
        "request_latency": {"unit": "ms", "avg": 30_000, "p95": 40_000},
        "request_count": {"avg": 40},
        "error_request_count": {"avg": 1},
    },
}


@pytest.mark.parametrize("tool", TESTERS)
def test_a_load_testers_file_is_known_by_its_own_headers(tool):
    found = read(TESTERS[tool])
    assert (found.tool, found.whole.mean, found.left_out["failed"]) == (tool, 30, 1)


def test_locust_gives_a_summary_and_is_refused_if_its_mean_has_failures():
    header = "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s,95%\n"
    rows = "POST,/v1/chat,200,0,24000.0,0.33,39000\n,Aggregated,200,0,24000.0,0.33,39000\n"
    whole = read(header + rows).whole
    assert (whole.rows, whole.mean, whole.p95) == (200, 24, 39)
    with pytest.raises(InputError, match="includes the 7 requests that failed"):
        read(header + rows.replace("200,0", "200,7"))


@pytest.mark.parametrize(
    "files",
    [
        [{"benchmarks": [guidellm(12, 1), guidellm(18, 16)]}],
        [vllm(12, 1), vllm(18, 16)],
        [json.dumps(vllm(12, 1)) + "\n" + json.dumps(vllm(18, 16))],
        ["concurrency,seconds\n1,12\n7,99\n" + "16,18\n" * 16],
    ],
)
def test_a_sweep_gives_a_curve(files):
    texts = (file if isinstance(file, str) else json.dumps(file) for file in files)
    backend = read_backends([Upload(f"{i}.json", text.encode()) for i, text in enumerate(texts)])[
        "chat"
    ]
    assert (backend.mean, backend.slots, backend.mean_for("chat", 16)) == (12, 16, 18)


def test_a_long_file_is_read_whole_and_played_with_its_mean():
    rows = "".join(f"{i:064x},{1 + i % 100}\n" for i in range(30_000))
    (backend, _) = read_backends(Upload("day.csv", f"id,seconds\n{rows}".encode())).values()
    assert backend.mean == pytest.approx(50.5) and len(backend.samples) < 30_000


def test_models_may_differ(tmp_path):
    (tmp_path / "t.csv").write_bytes("Model,seconds\r\nChat,10\r\nchat,30\r\n".encode("utf-8-sig"))
    times = [str(tmp_path / "t.csv"), "code=90s,p95=3m"]
    backends = read_backends(times, backend_slots=["code=8"])
    assert (backends["chat"].mean, backends["chat"].slots) == (20, 2)
    assert (backends["code"].mean, backends["code"].p95, backends["code"].slots) == (90, 180, 8)


@pytest.mark.parametrize(
    ("job_time", "says"),
    [
        ("90", "must be a mean such as 90s"),
        ("chta=90s", "Did you mean 'chat'"),
        ("90s,p95=10s", "needs a p95 between"),
        (["90s", "60s"], "given twice"),
    ],
)
def test_a_wrong_job_time(job_time, says):
    with pytest.raises(InputError, match=says):
        read_backends(job_time)
