"""vorq-lab.yaml: what it says, where its files are, and what overrules it."""

import json

import pytest

from harness.tools import vorq_lab
from vorq_lab import InputError, check, make_config
from vorq_lab.files import Upload
from vorq_lab.inputs.conditions import Off
from vorq_lab.inputs.options import EveryOption, ForecastOptions, declared
from vorq_lab.inputs.project import Project, read_options

MODELS = ["a", "b"]


def options(text, **flags):
    project = Project.parse(f"version: 1\n{text}")
    return read_options(ForecastOptions, {"project": project, **flags}, MODELS)


@pytest.mark.parametrize(
    ("text", "flags", "name", "value"),
    [
        ("reputation: 200", {}, "reputation", 200),
        ("reputation: 200", {"reputation": "300"}, "reputation", 300),
        ("reputation:", {}, "reputation", None),
        ("off: 22:00-08:00", {}, "off", Off(79_200, 36_000)),
        ("error_rate: 2%", {}, "error_rate", {"a": 0.02, "b": 0.02}),
        ("sla_mix: {1h: 70%, 24h: 30%}", {}, "sla_mix", {3600: 0.7, 86_400: 0.3}),
        ("demand: {a: 10, b: 20}", {"demand": "b=5"}, "demand", {"a": 10, "b": 5}),
        ("demand: [a=10, b=20]", {"demand": "5"}, "demand", {"a": 5, "b": 5}),
        ("backend: b.yaml", {"job_time": "9s"}, "backend", None),
        ("job_time: 9s", {"backend": "b.yaml"}, "job_time", None),
        ("metrics: [1.txt, 2.txt]\napart: 5m", {"metrics": "3.txt"}, "apart", None),
        ("job_time: t.csv\ntime_unit: ms", {}, "time_unit", {None: "ms"}),
        ("job_time: t.csv\ntime_unit: ms", {"job_time": "a=u.csv"}, "time_unit", {"t.csv": "ms"}),
        ("risk: 1%\nday: hang\njob: mine", {}, "risk", None),  # They are for other commands.
    ],
)
def test_a_flag_overrules_the_file(text, flags, name, value):
    assert options(text, **flags).get(name) == value


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("version: 1\njob-time: 90s", "`job-time` is not an option. Did you mean 'job_time'?"),
        ("version: 1\nCeiling: 2", "Did you mean 'ceiling'?"),
        ("version: 1\nsk-S3CRET: 2", "one of its keys is not an option."),
        ("reputation: 200", "needs the line `version: 1`"),
        ("version: 2", "needs a newer VORQ Lab"),
        ("version: 1\nceiling: 2\nceiling: 3", "line 3, column 1: a key is repeated"),
        ("version: 1\nceiling: S3CRET", "vorq-lab.yaml: `ceiling` must be a whole number"),
        ("version: 1\nconfig: {provider: S3CRET}", "config must be the path"),
        ("provider: {}\nmodels: []", "is a vorqd.yaml"),
        ("- 1", "must be a mapping"),
    ],
)
def test_a_slip_is_named_and_no_value_is_quoted(text, says):
    with pytest.raises(InputError) as error:
        read_options(ForecastOptions, {"project": Project.parse(text)}, MODELS)
    assert says in str(error.value) and "S3CRET" not in str(error.value)


def test_every_option_is_a_key_and_comes_back_as_it_was_saved():
    typed = {name: opt.example for name, opt in declared(EveryOption).items() if name != "project"}
    project = Project(typed, "vorqd.yaml")
    assert Project.parse(project.to_yaml()) == project


@pytest.mark.slow
def test_each_file_of_times_has_its_own_unit():
    models = [{"model": name, "slas": {"1h": {}}, "backend": {"concurrency": 1}} for name in "ab"]
    uploads = {name: Upload(name, b"took\n9000\n11000\n") for name in ("a.csv", "b.csv")}
    keys = {"job_time": {"a": "a.csv", "b": "b.csv"}, "time_unit": {"a.csv": "ms", "b.csv": "s"}}
    config = json.dumps({"provider": {}, "models": models})
    times = check(config, project=Project(keys, uploads=uploads), seeds=2).to_json()["job_times"]
    assert (times["a"]["mean_s"], times["b"]["mean_s"]) == (10, 10_000)


@pytest.mark.slow
def test_a_command_finds_the_file_and_the_file_finds_the_rest(tmp_path):
    folder = tmp_path / "my provider"
    folder.mkdir()
    (folder / "prod.yaml").write_text(json.dumps(make_config(concurrency=2).to_mapping()))
    (folder / "n=2.csv").write_text("seconds\n40\n60\n")
    project = "version: 1\r\nconfig: prod.yaml\r\njob_time: n=2.csv\r\nseeds: 2\r\n"
    (folder / "vorq-lab.yaml").write_bytes(project.encode("utf-8-sig"))
    alone = vorq_lab("check", "--json", cwd=folder)
    beside = vorq_lab("check", folder / "prod.yaml", "--json", cwd=tmp_path)
    for result in (alone, beside):
        report = json.loads(result.stdout)
        assert report["job_times"]["example/chat"]["mean_s"] == 50
        assert report["project"].endswith("vorq-lab.yaml")
    nothing = vorq_lab("check", cwd=tmp_path)
    assert nothing.returncode == 2 and "Name your vorqd.yaml" in nothing.stderr
