import pytest

from vorq_lab import InputError, parse_config
from vorq_lab.sizing.conditions import read_backends
from vorq_lab.sizing.inputs.times_csv import read_times

TWO_MODELS = parse_config("""
provider: {capacity: 4}
models:
  - {model: chat, slas: {1h: {}}, backend: {concurrency: 2}}
  - {model: code, slas: {1h: {}}, backend: {}}
""")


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
        "time,duration\n10:00:00,0:01:01.5\n10:05:00,0:01:30\n10:07:00,20m 0.25s\n",
    ],
)
def test_a_csv_as_people_save_it(text):
    assert read_times(text, "t.csv", ["chat"]) == {None: [61.5, 90, 1200.25]}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "holds no job times"),
        ("a,b\n1,2\n3,4\n", "2 columns could be the job time"),
        ('seconds\n"1,200"\n"1,500"\n', "decimal comma or a thousands separator"),
        ("seconds\n60\n70\nn/a\n", "line 4 needs a job time"),
        ("seconds\n60\n-5\n", "line 3 needs a job time"),
        ("model,seconds\nother,60\n", "no job time for chat"),
    ],
)
def test_a_csv_that_is_unclear_is_refused(text, says):
    with pytest.raises(InputError, match=f"t.csv: .*{says}"):
        read_times(text, "t.csv", ["chat"])


def test_models_may_differ(tmp_path):
    (tmp_path / "t.csv").write_bytes("Model,seconds\r\nChat,10\r\nchat,30\r\n".encode("utf-8-sig"))
    times = [str(tmp_path / "t.csv"), "code=90s,p95=3m"]
    backends, _ = read_backends(TWO_MODELS, times, ["code=8"])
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
        read_backends(TWO_MODELS, job_time)
