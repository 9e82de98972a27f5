import json

import pytest

from vorq_lab import InputError, check, forecast, make_config, size
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import Setting
from vorq_lab.inputs.reading import read_inputs

TWO_MODELS = Upload(
    "vorqd.yaml",
    b"""
provider: {capacity: 4}
models:
  - {model: chat, slas: {1h: {}}, backend: {concurrency: 2}}
  - {model: code, slas: {1h: {}}, backend: {model: coder}}
""",
)


def read(text, **options):
    text = text if isinstance(text, str) else json.dumps(text)
    given = {"job_time": {"chat": Upload("t.csv", text.encode())}, **options}
    return read_inputs(ConfigFile.of(TWO_MODELS), Setting, given).measured["chat"]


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
        'sep=;\nid;Job time (s);note\n1;61,5;"a;b"\n2;90;\n3;1.200,25;\nAverage;450,58;\n',
        "started\tlatency_ms\n10:00:01\t61500\n10:02:00\t90000\n10:03:00\t1200250\n",
        'job,elapsed_s\na,61.5\nb,90\nc,"1,200.25"\n',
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
        ("a,b\n1,2\n3,4\n", "no plain job time.*a .1., b .2.*`time_column`"),
        ('seconds\n"1,200"\n"1,500"\n', "decimal comma or a thousands separator"),
        ("id;latency_ms\na;53.173\nb;980\n", "53.173 could have a decimal point or a thousands"),
        ("seconds\n60\n70\nn/a\n", "line 4 needs a job time"),
        ("model,seconds\nchat,n/a\nchat,60\ncode,9\n", "line 2 needs a job time"),
        ("seconds\n60\n-5\n", "line 3 needs a job time"),
        ("model,seconds\nother,60\n", "no job time for chat. It has other"),
        ("seconds\n200\n210\n220\ntimeout\n60\n70\n", "line 5 needs a job time"),
        ("200\n210\nseconds\n60\n", "line 1 has a time, but comes before the header"),
        ("run,prompt_tokens,tokens_per_second\n1,501,41\n", "has no plain job time.*`time_column`"),
        ("tokens_per_second\n41\n42\n", "has no plain job time"),
        ("elapsed\n53173\n45754\n", "seconds or milliseconds. Give `time_unit`"),
        ('{"num_prompts": 5, "completed": 1}', "--percentile-metrics e2el"),
        ('{"benchmarks": [{}]}', "GuideLLM, but lacks its figures"),
        ("latency\n420\n380\n", "420 could be seconds or milliseconds. Give `time_unit`"),
        ("duration\n42\n38\n", "42 could be seconds or milliseconds"),
        ("420\n380\n", "420 could be seconds or milliseconds"),
        ("ttft_ms,e2e_ms\n300,9000\n310,9100\n", "several times.*ttft_ms .300., e2e_ms .9000."),
        ("ttft_ms\n300\n310\n", "a part of a job's time"),
        ("start,end,response_time_s\n100,130,0.6\n130,160,0.7\n", "has several times"),
        ("time_s\n" + "".join(f"{5 * i}\n" for i in range(1, 10)), "the readings of a clock"),
        ("requests,duration_s\n200,600\n", "the totals of a test"),
        ("test,min,max\na,20,40\nb,21,42\n", "the totals of a test"),
        ("figure,seconds\nmean,30\np50,28\np95,50\n", "the totals of a test"),
        ("users,seconds\n1,12\n16,18\n", "different loads: users has 1.*`time_load`"),
        ("concurrency,seconds\n1,12\n,18\n", "line 3 needs a number of jobs in flight"),
        ("seconds,from_cache\n30,0\n0.1,1\n", "may mark failures or cache hits"),
        ("seconds,note\n30,\n0.1,timeout\n", "may mark failures or cache hits"),
        ("seconds,status\n1,500\n2,500\n", "no request that succeeded"),
        ("seconds,rc\n30,0\n31,0\n1,137\n", "may mark failures"),
        ("seconds,n\n" + "12,1\n18,4\n45,16\n" * 2, "different loads: n has 1"),
        ("start_s,stop_s\n5,30\n10,40\n", "has no plain job time"),
        ("t_s\n" + "".join(f"{5 * i}\n" for i in range(1, 10)), "the readings of a clock"),
        ('```json\n{"seconds": 1}\n```', "not valid JSON at line 1"),
        ("[1, 2", "not valid JSON"),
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
    assert read("a,b\n1,2000\n3,4000\n", time_column="B", time_unit="ms").whole.mean == 3


MARKED = "seconds,verdict,tier\n" + "90,good,hot\n94,good,cold\n0.2,bad,cold\n" * 4


def test_a_question_shows_what_was_found_and_its_answers_sort_the_rows():
    with pytest.raises(InputError) as asked:
        read(MARKED)
    assert "verdict has good (8) and bad (4); tier has cold (8) and hot (4)" in str(asked.value)
    assert "`time_success`" in str(asked.value) and "`time_skip`" in str(asked.value)
    found = read(MARKED, time_success="Verdict=good", time_skip="tier=hot")
    assert (found.whole.mean, found.whole.error_rate, found.left_out["skipped"]) == (94, 0.5, 4)
    assert read(MARKED, time_success="all").whole.jobs == 12


@pytest.mark.parametrize("word", ["canceled", "pending", "", "1"])
def test_a_status_that_is_not_known_to_be_a_success_is_asked_about(word):
    text = f"seconds,status\n90,success\n0.2,{word}\n94,OK\n"
    with pytest.raises(InputError, match="may mark failures"):
        read(text)
    assert read(text, time_success="status=success,ok").whole.mean == 92


@pytest.mark.parametrize(
    ("title", "good", "bad", "cause"),
    [
        ("status", "200.0", "503.0", "failed"),
        ("Status", "completed", "fail", "failed"),
        ("httpStatus", "201", "429", "throttled"),
        ("success", "TRUE", "FALSE", "failed"),
        ("error", "NaN", "Connection reset", "failed"),
        ("error", "", "Rate limit reached", "throttled"),
        ("cache_hit", "False", "True", "cached"),
    ],
)
def test_a_plain_status_is_read_unasked(title, good, bad, cause):
    found = read(f"seconds,{title}\n90,{good}\n0.2,{bad}\n94,{good}\n")
    assert (found.whole.mean, found.left_out) == (92, {cause: 1})
    assert found.whole.failed == (cause == "failed")


def test_a_late_or_nested_key_of_json_records_is_seen():
    records = [{"seconds": 90}] * 20_000 + [{"seconds": 1, "error": {"code": 500}}]
    assert (read(records).whole.mean, read(records).whole.failed) == (90, 1)
    with pytest.raises(InputError, match=r"reply\.status has 200 .1. and 500"):
        read([{"seconds": 90, "reply": {"status": 200}}, {"seconds": 1, "reply": {"status": 500}}])


def test_a_question_quotes_no_text_that_could_be_a_secret():
    with pytest.raises(InputError, match="key has 2 or more different values") as asked:
        read("seconds,key\n" + "90,sk-s3cret-1\n94,sk-s3cret-2\n" * 2)
    assert "s3cret" not in str(asked.value)


@pytest.mark.parametrize("text", ["seconds\n200\n", "job,elapsed\n-,s\na,200\nb,200\n"])
def test_a_stated_unit_may_not_contradict_the_files(text):
    with pytest.raises(InputError, match="is in s, but `time_unit` says ms"):
        read(text, time_unit="ms")
    assert read(text, time_unit="s").whole.mean == 200


def test_the_reader_names_the_load():
    text = "users,seconds\n1,12\n16,18\n1,12\n16,18\n"
    assert read(text, time_load="Users").curve == {1: 12, 16: 18}
    assert read(text, time_load=8).curve == {8: 15}
    assert read(text, time_load="unknown").curve == {}


def failing(*loads):
    """Return a table with so many successes and failures at each load."""
    rows = (f"{n},{10 + n},200\n" * good + f"{n},1,503\n" * bad for n, good, bad in loads)
    return "concurrency,seconds,status\n" + "".join(rows)


def test_failures_that_overload_explains_end_the_curve_and_are_no_error_rate():
    found = read(failing((1, 48, 2), (8, 96, 4), (32, 100, 100)))
    assert (found.curve, found.whole.error_rate) == ({1: 11, 8: 18}, 0.04)
    assert read(failing((1, 10, 10), (8, 50, 50))).whole.error_rate == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("command", [check, forecast, size])
def test_a_files_failure_rate_is_played_and_reported(command):
    half = Upload("half.csv", ("seconds,status\n" + "90,200\n1,500\n1,429\n" * 10).encode())
    seeds = {} if command is check else {"seeds": 2, "incident_lasts": "1m", "duration": "1h"}
    report = command(make_config(concurrency=2), job_time=half, **seeds)
    notes = " ".join(report.to_json()["notes"])
    assert "50% of attempts fail, as 10 of 20 did in half.csv" in notes and "1%" not in notes
    assert read_backends(half)["chat"].error_rate == 0.5
    assert read_backends(half, error_rate="2%")["chat"].error_rate == 0.02


def vllm(model, mean, load):
    result = {"model_id": model, "completed": 40, "mean_e2el_ms": 1000 * mean}
    result["request_throughput"] = load / mean
    return Upload(f"{model}-{load}.json", json.dumps(result).encode())


def test_files_for_several_models_go_by_the_model_that_each_names():
    backends = read_backends([vllm("chat", 10, 1), vllm("coder", 50, 4), vllm("chat", 20, 8)])
    assert (backends["chat"].mean, backends["chat"].slots) == (10, 8)
    assert (backends["code"].mean, backends["code"].slots) == (50, 4)


def test_files_that_name_no_model_of_the_config_are_never_pooled():
    llama, qwen = vllm("llama", 10, 1), vllm("qwen", 50, 4)
    for job_time in ([llama, qwen], {"chat": [llama, qwen]}):
        with pytest.raises(InputError, match="as MODEL=FILE"):
            read_backends(job_time)
    backends = read_backends({"chat": llama, "code": qwen})
    assert (backends["chat"].mean, backends["code"].mean) == (10, 50)


def test_files_of_unknown_load_are_joined_only_once_it_is_stated():
    files = {"chat": [Upload("a.csv", b"seconds\n10\n"), Upload("b.csv", b"seconds\n30\n")]}
    with pytest.raises(InputError, match=r"a\.csv: does not say how many jobs.*`time_load`"):
        read_backends(files)
    assert read_backends(files, time_load=4)["chat"].mean == 20


def test_a_model_that_a_table_lacks_gets_no_job_time_from_it():
    rows = b"model,seconds\nchat,10\nchat,30\n"
    assert list(read_backends(Upload("t.csv", rows))) == ["chat"]
    backends = read_backends(Upload("t.csv", rows + b"code,70\n"))
    assert (backends["chat"].mean, backends["code"].mean) == (20, 70)


def test_stated_slots_outrank_the_load_of_one_run():
    assert read_backends({"chat": vllm("chat", 14, 4)}, backend_slots=16)["chat"].slots == 16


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


@pytest.mark.parametrize("success", ["status=200", "outcome=done"])
def test_a_429_is_no_failure_when_the_successes_are_named(success):
    rows = "seconds,status,outcome\n60,200,done\n70,200,done\n1,429,no\n1,503,no\n"
    measured = read(rows, time_success=success)
    assert (measured.whole.jobs, measured.whole.failed) == (2, 1)
