"""Lesson 9's workbench, worked as its page would."""

import html
import json

import pytest

from harness.tools import eventually
from tests.advice.test_check import page
from tests.inputs.test_job_times import MARKED
from tests.panels import click, control, drawn, set_value, state
from vorq_lab import make_config, size
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import lesson8, lesson9, lesson11
from vorq_lab.course.log_desk import LogDesk
from vorq_lab.files import Upload

pytestmark = pytest.mark.slow

TWO_MODELS = b"""provider: {capacity: 8}
models:
  - {model: chat, slas: {1h: {}}, backend: {concurrency: 2, timeout_s: 280}}
  - {model: code, slas: {1h: {}}, backend: {concurrency: 2, timeout_s: 280}}
"""


@pytest.fixture
def bench():
    bench = lesson9.panel()
    upload(bench, Upload("mine.yaml", TWO_MODELS))
    for label, value in (
        ("seeds", 2),
        ("risk", "50%"),
        ("length of a run", "1h"),
        ("job time", 90),
    ):
        set_value(bench._form, label, value)
    return bench


def upload(bench, *files):
    request = {"do": "set", "label": "Upload", "value": [file.name for file in files]}
    bench._form.widget._handle_custom_msg(request, [file.data for file in files])


def report(bench, after=None):
    if after:
        click(bench._form, after)
        eventually(lambda: control(bench._form, after)["enabled"], 300)
    return html.unescape(json.dumps(bench._viewer._screen.parts, ensure_ascii=False))


def test_the_goals_tick_themselves_off_from_the_reports(bench):
    def met():
        return [goal["reached"] for goal in state(bench._form)["goals"]]

    assert met() == [False, False, False]
    report(bench, "Advise")
    assert met() == [False, False, True]
    upload(bench, Upload("slow.yaml", TWO_MODELS.replace(b"280", b"600")))
    set_value(bench._form, "job time", "15m")
    report(bench, "Forecast")
    assert met() == [True, True, True]


def test_a_question_about_a_file_of_times_is_answered_on_the_form():
    bench = lesson9.panel()
    upload(bench, Upload("times.csv", MARKED.encode()))
    assert "verdict has good (8) and bad (4)" in report(bench)
    set_value(bench._form, "succeeded", "verdict=good")
    set_value(bench._form, "skip", "tier=hot")
    assert "4 jobs, with a mean of 94.00 s" in report(bench)


def test_each_model_takes_its_own_numbers_and_the_days_take_theirs(bench):
    for label, value in (
        ("model", "code"),
        ("job time", "4m 30s"),
        ("orders/hour", 7),
        ("errors", "3%"),
        ("incidents last", "35m"),
    ):
        set_value(bench._form, label, value)
    said = report(bench, "Forecast")
    assert "chat: 2 at a time, 90.0 s each" in said and "lasts 35m" in said
    assert (
        "code: 2 at a time, 270.0 s each (p95 assumed a third higher), 3.0% errors" in said
        and "7 an hour for code" in said
    )


@pytest.mark.parametrize(
    ("files", "says"),
    [
        (
            [Upload("times.csv", b"model,seconds\nchat,40\nchat,50\ncode,9\n")],
            "chat: 2 at a time, 45.0 s each",
        ),
        ([page(30, model="chat"), page(10, model="chat")], "mean of 90.0 s over 20 jobs"),
        (
            [Upload("b.yaml", b"backends:\n  gpus: {models: [chat, code], job_time: {4: 50s}}")],
            "gpus runs chat, code",
        ),
    ],
)
def test_an_upload_is_taken_for_what_it_is_and_reaches_the_forecast(bench, files, says):
    set_value(bench._form, "job time", "unset")
    if "page" in files[0].name:  # They time one model of the two.
        set_value(bench._form, "model", "code")
        set_value(bench._form, "job time", 90)
    upload(bench, *files)
    assert says in report(bench, "Forecast")


def test_a_file_with_no_plain_unit_waits_for_one(bench):
    upload(bench, Upload("times.csv", b"elapsed\n53000\n47000\n"))
    assert "Give <code>time_unit</code>" in report(bench)
    set_value(bench._form, "time unit", "ms")
    assert "a mean of 50.00 s" in report(bench)


def test_a_refused_upload_loses_nothing(bench):
    upload(bench, Upload("new.yaml", TWO_MODELS.replace(b"concurrency: 2", b"concurrency: 0")))
    assert "concurrency must be" in drawn(bench._form) and "Check of mine.yaml" in report(bench)
    upload(bench)
    assert "One upload may have" in drawn(bench._form)


def test_advice_stays_until_an_input_changes_its_meaning(bench):
    assert "Advice for mine.yaml" in report(bench, "Advise")
    set_value(bench._form, "model", "code")
    set_value(bench._form, "ceiling", 20)
    assert "Advice for" in report(bench) and control(bench._form, "Download advice")["enabled"]
    set_value(bench._form, "ceiling", 64)
    assert "Check of" in report(bench) and not control(bench._form, "Download advice")["enabled"]


def test_the_example_is_called_so_and_its_job_time_is_not_taken_for_the_readers():
    bench = lesson9.panel()
    assert "Check of the example" in report(bench)
    assert control(bench._form, "job time")["text"] != "unset"
    upload(bench, Upload("vorqd.yaml", (NOTEBOOKS / "examples/vorqd.yaml").read_bytes()))
    report(bench, "Advise")
    assert "example/chat needs a job time" in drawn(bench._form)


def test_the_panel_and_the_command_give_one_answer_from_one_file_of_two_models(bench):
    times = Upload("times.csv", b"model,seconds\n" + b"chat,20\ncode,400\n" * 20)
    upload(bench, times)
    report(bench, "Advise")
    options = {"reputation": 200, "ceiling": 20, "risk": "50%", "seeds": 2, "duration": "1h"}
    expected = size(Upload("mine.yaml", TWO_MODELS), job_time=times, **options).to_json()
    assert bench._report().to_json() == expected
    assert expected["recommended"]["models"]["code"]["timeout_s"] > 400


@pytest.mark.parametrize("removed", [True, False])
def test_a_unit_goes_with_the_file_that_it_was_typed_for(bench, removed):
    upload(bench, Upload("times.csv", b"elapsed\n53000\n47000\n"))
    set_value(bench._form, "time unit", "ms")
    if removed:
        click(bench._form, "Remove the measured times")
    upload(bench, Upload("other.csv", b"seconds\n200\n200\n"))
    assert "a mean of 200.00 s" in report(bench)


def test_a_backend_sustains_what_the_latest_config_runs(bench):
    upload(bench, Upload("mine.yaml", TWO_MODELS.replace(b"concurrency: 2", b"concurrency: 3")))
    assert "chat: 3 at a time" in report(bench, "Forecast")


def test_a_job_time_is_not_carried_over_to_other_models(bench):
    upload(bench, Upload("other.yaml", TWO_MODELS.replace(b"code", b"video")))
    assert control(bench._form, "job time")["text"] == "unset"


def test_times_beside_a_backend_file_are_not_passed_over(bench):
    set_value(bench._form, "job time", "unset")
    upload(bench, Upload("b.yaml", b"backends:\n  gpus: {models: [chat, code], job_time: 50s}"))
    upload(bench, page(10, model="chat"))
    assert "b.yaml is used, and not the metrics" in report(bench)
    upload(bench, Upload("times.csv", b"seconds\n200\n200\n"))
    assert "is described twice" in report(bench)


def test_a_burst_reaches_the_forecast(bench):
    set_value(bench._form, "burst", 30)
    set_value(bench._form, "burst lasts", "5m")
    assert "30 at once each day for chat, which rivals take after 5m" in report(bench, "Forecast")


def test_lesson_8_ends_with_the_trade_of_a_day():
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 60})
    bench = lesson8.size_a_day(config, burst=40, job_time="30m")
    set_value(bench._form, "seeds", 2)
    said = report(bench, "Advise")
    assert "Of a burst of 40, it takes" in said and "longest outage survived" in said
    assert [goal["reached"] for goal in state(bench._form)["goals"]] == [True]


def test_lesson_12_drops_its_report_with_the_files_that_it_came_from():
    desk = LogDesk()

    def choose(*files):
        request = {"do": "set", "label": "Choose your vorqd.yaml and your log"}
        request["value"] = [file.name for file in files]
        desk._form.widget._handle_custom_msg(request, [file.data for file in files])

    examples = [NOTEBOOKS / "examples" / name for name in ("night.yaml", "night.log")]
    choose(*(Upload(path.name, path.read_bytes()) for path in examples))
    click(desk._form, "Explain")
    assert "The cause was" in report(desk)
    choose(Upload("mine.yaml", TWO_MODELS))
    click(desk._form, "Download the changed config")
    assert "The cause was" not in report(desk) and "Press Explain first" in drawn(desk._form)


def test_lesson_11_shows_the_real_daemons_lines_and_ticks_its_goals():
    panel = lesson11.panel()
    for button in ("Crash vorqd", "Outage", "Send SIGTERM"):
        panel.advance("2m")
        click(panel, button)
    panel.advance("10s")
    assert '"logger": "vorqd"' in drawn(panel).replace(
        "\\", ""
    ) and '"reached": false' not in drawn(panel)
    panel.close()
