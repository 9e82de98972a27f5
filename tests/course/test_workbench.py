"""The workbench, worked as its page would. Its answer must be the command's on what it shows."""

import html
import json
from random import Random

import pytest

from harness.tools import ROOT, eventually
from tests.panels import click, control, drawn, reply, request, set_value, state, upload
from vorq_lab import InputError, check, make_config, size
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import lesson8, lesson9, lesson12, lesson13, workbench
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import CheckOptions, EveryOption, declared
from vorq_lab.inputs.reading import read_inputs

TWO_MODELS = Upload(
    "mine.yaml",
    b"""provider: {capacity: 8, wallet_key: s3cret}
models:
  - {model: chat, slas: {1h: {}}, backend: {concurrency: 2, timeout_s: 280}}
  - {model: code, slas: {1h: {}}, backend: {concurrency: 2, timeout_s: 280}}
""",
)
VIDEO = Upload("video.yaml", TWO_MODELS.data.replace(b"code", b"video"))
BOTH = Upload("both.csv", b"model,seconds\n" + b"chat,20\ncode,400\n" * 20)
NO_UNIT = Upload("elapsed.csv", b"elapsed\n53000\n47000\n")
SECONDS = Upload("seconds.csv", b"seconds\n200\n200\n")
BACKEND = Upload("gpus.yaml", b"backends:\n  gpus: {models: [chat], job_time: 50s}")


def page(name, settled):
    counts = {"jobs_claimed_total": settled, "jobs_settled_total": settled}
    counts['backend_latency_seconds_count{model="chat"}'] = settled
    counts['backend_latency_seconds_sum{model="chat"}'] = settled**2
    return Upload(name, "".join(f"vorqd_{key} {n}\n" for key, n in counts.items()).encode())


FILES = [
    *(TWO_MODELS, VIDEO, BOTH, NO_UNIT, SECONDS, BACKEND),
    Upload("elapsed.csv", b"elapsed\n53\n47\n"),
    Upload("broken.yaml", TWO_MODELS.data.replace(b"concurrency: 2", b"concurrency: 0")),
    *(page(f"page{n}.txt", n) for n in (10, 30, 70)),
    Upload("vorq-lab.yaml", b"version: 1\nburst: 12\nreputation: 600\n"),
    Upload("vorq-lab.yaml", b"version: 1\nbackend_slots: [chat=2, code=5]\njob_time: 2m,p95=5m"),
    Upload("load=8.csv", b"seconds\n33\n35\n"),
]
TYPED = {
    "job time": ["", "30s", "5m,p95=8m", "soon"],
    "burst": ["", "30"],
    "at a time": ["", "3"],
    "errors": ["", "2%"],
    "time unit": ["", "ms", "s"],
    "reputation": ["", "300", "7"],
    "ceiling": ["12", ""],
}
KEYWORDS = {
    opt.label or name.replace("_", " "): name for name, opt in declared(EveryOption).items()
}


@pytest.fixture
def bench():
    bench = workbench.start(seeds=2, risk="50%", duration="1h")
    add(bench, TWO_MODELS)
    return bench


def add(bench, *files):
    upload(bench.form, "Add files", *files)


def press(bench, button):
    click(bench.form, button)
    eventually(lambda: control(bench.form, button)["enabled"], 300)
    parts = json.dumps(bench._viewer._screen.parts, ensure_ascii=False)
    return html.unescape(parts + state(bench.form)["below"]) + reply(bench.form)


def value(bench, label):
    return control(bench.form, label)["text"]


def arguments_on_show(bench, files):
    """Return the config and the keywords that a reader would copy from the screen."""
    config, options = None, {}
    for shown in state(bench.form)["controls"]:
        whose, _, what = shown["label"].rpartition(": ")
        text = shown.get("text")
        if shown["kind"] == "menu" and text == "the config":
            config = files[whose]
        elif shown["kind"] == "menu" and text in ("the backend file", "the log"):
            options[text.split()[1]] = files[whose]
        elif shown["kind"] == "menu" and text in ("the earlier /metrics page", "the /metrics page"):
            options.setdefault("metrics", []).insert(0 if "earlier" in text else 1, files[whose])
        elif shown["kind"] == "field" and text and whose:
            given = [files.get(part, part) for part in text.split(" + ")]
            options.setdefault(KEYWORDS[what], {})[whose] = given if what == "job time" else text
        elif shown["kind"] == "field" and text:
            options[KEYWORDS[what]] = text
    uses = [shown.get("text") for shown in state(bench.form)["controls"]]
    times = [*options.get("job_time", {}).values()]
    if "job times of all models" in uses and all(each == times[0] for each in times):
        options["job_time"] = times[0]
    return config, options


def random_move(bench, files, dice):
    shown = dice.choice(state(bench.form)["controls"])
    typed = TYPED.get(shown["label"].rpartition(": ")[2])
    if shown["kind"] == "field" and typed:
        set_value(bench.form, shown["label"], dice.choice(typed))
    elif shown["kind"] == "menu":
        set_value(bench.form, shown["label"], dice.choice(shown["options"]))
    elif shown["label"].startswith("Remove"):
        click(bench.form, shown["label"])
    elif dice.random() < 0.4:
        file = dice.choice(FILES)
        add(bench, file)
        if "vq-good" in reply(bench.form):
            files[file.name] = file


def what_is_read(config, options):
    if not config:
        return "refused"
    try:
        return read_inputs(ConfigFile.of(config), CheckOptions, options).conditions
    except InputError:
        return "refused"


@pytest.mark.parametrize("seed", range(12))
def test_after_any_moves_a_command_is_given_just_what_is_on_show(bench, seed):
    dice, files = Random(seed), {**bench.desk.uploads}
    for _ in range(60):
        random_move(bench, files, dice)
        config, options = arguments_on_show(bench, files)
        if config:
            used, project = bench.desk.ready()
            assert used == config
            assert what_is_read(used, {"project": project}) == what_is_read(config, options)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 104))
def test_after_any_moves_its_answer_is_the_commands(bench, seed):
    dice, files = Random(seed), {**bench.desk.uploads}
    for _ in range(15):
        random_move(bench, files, dice)
    while what_is_read(*(shown := arguments_on_show(bench, files))) == "refused":
        add(bench, TWO_MODELS)
        random_move(bench, files, dice)
    press(bench, "Check")
    assert bench.report.warnings == check(shown[0], **shown[1]).warnings


@pytest.mark.slow
def test_one_file_of_two_models_gives_the_commands_advice_and_the_project_file_does_too(
    bench, tmp_path, monkeypatch
):
    given = {}
    monkeypatch.setattr(bench.form.widget, "download", given.__setitem__)
    add(bench, BOTH)
    press(bench, "Size")
    click(bench.form, "Download the project file")
    for file in (TWO_MODELS, BOTH):
        (tmp_path / file.name).write_bytes(file.data)
    (tmp_path / "vorq-lab.yaml").write_text(given["vorq-lab.yaml"])
    expected = size(tmp_path / "mine.yaml", project=tmp_path / "vorq-lab.yaml").to_json()
    assert bench.report.to_json()["recommended"] == expected["recommended"]
    assert expected["recommended"]["models"]["code"]["timeout_s"] > 400

    click(bench.form, "Download the advice")
    assert "timeout_s" in given["mine.advised.yaml"]
    set_value(bench.form, "ceiling", "64")
    assert bench.report is None and "Download the advice" not in drawn(bench.form)


def test_a_file_that_lacks_a_model_leaves_that_models_job_time(bench):
    add(bench, Upload("chat.csv", b"model,seconds\nchat,20\nother,9\n"))
    assert (value(bench, "chat: job time"), value(bench, "code: job time")) == ("chat.csv", "90s")
    assert "in place of 90s" in reply(bench.form)


def test_a_unit_goes_with_its_file_and_is_asked_for_by_its_controls_name(bench):
    add(bench, NO_UNIT)
    assert "“time unit”" in press(bench, "Check") and "time_unit" not in drawn(bench.form)
    set_value(bench.form, "elapsed.csv: time unit", "ms")
    add(bench, SECONDS)
    assert value(bench, "seconds.csv: time unit") == ""
    set_value(bench.form, "elapsed.csv: used as", "job times of chat")
    assert value(bench, "elapsed.csv: time unit") == "ms"


def test_a_missing_job_time_is_asked_for_in_words_that_the_page_has(bench):
    set_value(bench.form, "code: job time", "")
    assert "give “job time”, a backend file or a /metrics page." in press(bench, "Size")


def test_another_config_clears_nothing(bench):
    set_value(bench.form, "code: burst", "30")
    add(bench, VIDEO)
    assert value(bench, "video: job time") == "90s" and "for code is kept" in drawn(bench.form)
    set_value(bench.form, "mine.yaml: used as", "the config")
    assert value(bench, "code: burst") == "30"


def test_a_new_page_is_the_later_one_even_if_the_daemon_has_restarted(bench):
    for name, settled in (("old.txt", 500), ("older.txt", 400), ("new.txt", 3)):
        add(bench, page(name, settled))
    assert bench.desk.project().options["metrics"] == ["older.txt", "new.txt"]


def test_a_refused_upload_loses_nothing_and_says_so_under_its_button(bench):
    before = bench.desk.project()
    add(bench, SECONDS, Upload("new.yaml", b"models: 3"))
    assert bench.desk.project() == before and state(bench.form)["reply"]["label"] == "Add files"
    assert "new.yaml" in reply(bench.form)


def test_a_project_may_name_models_that_the_config_in_use_lacks():
    bench = workbench.start()
    add(bench, Upload("vorq-lab.yaml", b"version: 1\nbackend_slots: [chat=2, code=5]"))
    add(bench, TWO_MODELS)
    assert value(bench, "code: at a time") == "5"
    add(bench, VIDEO)
    assert (value(bench, "chat: at a time"), value(bench, "video: at a time")) == ("2", "")


@pytest.mark.parametrize(
    "line", ["time_unit: [ms]", "metrics: {a: b}", "burst: [[1]]", "reputation: high"]
)
def test_a_project_that_the_controls_cannot_show_is_refused(bench, line):
    before = bench.desk.project()
    add(bench, Upload("vorq-lab.yaml", f"version: 1\n{line}".encode()))
    assert "vq-warn" in reply(bench.form) and bench.desk.project() == before


def test_a_reload_keeps_every_setting_and_waits_for_the_files(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_bytes(VIDEO.data)  # It is not the one that was brought.
    add(bench, NO_UNIT)
    set_value(bench.form, "elapsed.csv: time unit", "ms")
    set_value(bench.form, "code: burst", "30")
    saved = json.dumps(state(bench.form)["saved"])
    assert "s3cret" not in saved + drawn(bench.form)

    again = workbench.start()
    request(again.form, "resume", saved=json.loads(saved), goals=[], changes=[])
    assert "Add mine.yaml and elapsed.csv" in press(again, "Check")
    add(again, TWO_MODELS, NO_UNIT)
    assert again.desk.project().to_yaml() == bench.desk.project().to_yaml()


@pytest.mark.slow
def test_a_night_is_explained_and_the_alerts_are_written(monkeypatch):
    bench, given = lesson12.yours(), {}
    monkeypatch.setattr(bench.form.widget, "download", given.__setitem__)
    assert "Add your log" in press(bench, "Explain")
    night = [NOTEBOOKS / "examples" / name for name in ("night.yaml", "night.log")]
    add(bench, *(Upload(path.name, path.read_bytes()) for path in night))
    assert "downtime" in press(bench, "Explain")
    click(bench.form, "Download the night")

    bench = lesson13.yours()
    monkeypatch.setattr(bench.form.widget, "download", given.__setitem__)
    set_value(bench.form, "seeds", "2")
    set_value(bench.form, "job label", "gpus")
    press(bench, "Write my alerts")
    click(bench.form, "Download the rules")
    click(bench.form, "Download the dashboard")
    assert "providers:" in given.pop("night.yaml")
    assert len(given) == 2 and all("gpus" in text for text in given.values())


def test_the_calls_in_a_readers_older_notebooks_open_it():
    day = lesson8.size_a_day(make_config(sla="24h", concurrency=4), burst=40, job_time="30m")
    assert value(day, "example/chat: burst") == "40"
    assert value(lesson9.panel(), "example/chat: job time") == "90s"


def test_what_the_lessons_forms_of_0_2_0_kept_is_taken_over():
    pages = json.loads((ROOT / "tests/site/lesson_forms_1.json").read_text())
    changes = [
        change | {"lesson": int(address.partition("/read/")[2][:2])}
        for address, page in pages.items()
        for form in page["widgets"].values()
        for change in form["changes"]
    ]
    changes.append({"lesson": 9, "label": "Upload", "value": ["mine.yaml"], "serial": 0})
    bench = workbench.start()
    request(bench.form, "resume", saved={"version": 0, "changes": changes}, goals=[], changes=[])
    assert bench.desk.project().options == {
        "job_time": "2m 30s,p95=4m",
        "backend_slots": "6",
        "error_rate": "1%",
        "burst": "300",
        "reputation": "900",
        "ceiling": "1000",
        "risk": "2%",
        "duration": "3h",
        "job": "gpus",
    }
    assert "In lesson 8: burst 300, reputation 700." in reply(bench.form)
    assert state(bench.form)["saved"]["version"] == 1
    config, project = bench.desk.ready()
    assert what_is_read(config, {"project": project}) != "refused"
