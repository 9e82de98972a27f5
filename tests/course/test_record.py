"""The lesson API, the readiness check and the sharing page, with the record that they keep."""

import re
import subprocess
import sys

import nbformat
import pytest

from harness.tools import vorq_lab
from tests.panels import click, drawn, request, set_value, state
from vorq_lab import InputError, make_config
from vorq_lab.course import Finding, Lesson, lesson1, lesson3, readiness, sharing
from vorq_lab.progress.readiness import judge, situations
from vorq_lab.progress.record import Attempts, Readiness, Record, parse_record
from vorq_lab.progress.store import record_path, update


def kept():
    return parse_record(record_path().read_text())


@pytest.mark.slow
def test_the_first_guess_and_the_tries_are_kept_but_no_config():
    for guess in ("4", "1"):
        request(lesson1.predict(), "answer", value=guess)
    for retries in (0, 1, 2, 4):  # As handed out, wrong, right, and wrong again.
        lesson3.check(make_config(capacity=20, concurrency=4, retries=retries))
    assert (kept().predictions["1"].chosen, kept().predictions["1"].answer) == ("4", "1")
    assert kept().exercises == {"3": Attempts(tries=2, solved=True)}
    assert "retries" not in record_path().read_text()


@pytest.mark.parametrize("damaged", [b"{", b"", b"\xff\xfe", b'{"version": 2, "exercises": 3}'])
def test_a_damaged_record_is_set_aside_and_recording_goes_on(damaged):
    record_path().write_bytes(damaged)
    prediction = lesson1.predict()
    request(prediction, "answer", value="4")
    (aside,) = record_path().parent.glob("*.damaged-*")
    assert aside.read_bytes() == damaged and aside.name in drawn(prediction)
    assert "could not be read" not in repr(lesson3.check(make_config(capacity=20, retries=2)))
    assert kept().predictions.keys() == {"1"} and kept().exercises.keys() == {"3"}


def test_a_later_releases_record_is_left_alone_and_stops_no_lesson():
    record_path().write_text('{"version": 3}')
    verdict = lesson3.check(make_config(capacity=20, concurrency=4, retries=2))
    assert verdict.passed and "was not kept" in repr(verdict)
    assert record_path().read_text() == '{"version": 3}'


def test_the_share_page_follows_the_record_by_itself():
    page = sharing.share()
    request(lesson1.predict(), "answer", value="4")
    request(page, "look")
    assert state(page)["watches"] and "✕ 4" in state(page)["below"]


@pytest.mark.parametrize(
    ("experiment", "says"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: Finding("c", ""), "not one of the choices")],
)
def test_a_hosts_broken_experiment_is_shown(experiment, says):
    prediction = Lesson("mine").prediction("?", "ab", experiment)
    request(prediction, "answer", value="a")
    assert says in drawn(prediction) and state(prediction)["given"] is None


def test_an_exercise_names_orders_that_the_config_cannot_serve():
    with pytest.raises(InputError, match="an SLA of 1h, which this config does not serve"):
        lesson3.check(make_config(sla="24h", concurrency=4))


def test_the_readiness_check_names_the_lessons_to_revisit():
    check = readiness.check()
    request(check, "answer", value="many")
    assert "Type a whole number" in drawn(check)
    for i, situation in enumerate(situations(check._seed)):
        request(check, "answer", value="9999" if i in (1, 4) else situation.answer)
        request(check, "answer", value="0")  # A second click is ignored.
        request(check, "onward", value=state(check)["onward"])
    assert "6 of 8" in drawn(check) and "Go back to lessons 2, 4." in drawn(check)
    assert judge(kept().readiness).score == 6
    request(check, "onward", value="Take it again")
    assert check._seed != kept().readiness.seed and state(check)["done"] == 0


def test_what_is_saved_is_what_is_shown(monkeypatch):
    page, saved = sharing.share(), []
    monkeypatch.setattr(page.widget, "download", lambda name, text: saved.append(text))
    request(lesson1.predict(), "answer", value="4")
    click(page, "Save as a file")
    assert "Type your name" in drawn(page) and not saved
    set_value(page, "your name", "<b>row 3")
    right = Readiness(seed=7, answers=[situation.answer for situation in situations(7)])
    update(lambda record: record.merged(Record(readiness=right)))
    click(page, "Save as a file")
    assert parse_record(saved[0]) == kept().model_copy(update={"name": "<b>row 3"})
    assert "&lt;b&gt;row 3" in state(page)["below"] and "How many jobs" in state(page)["below"]
    assert "Ready." in drawn(page) and "8 of 8" in drawn(page) and "is saving" in drawn(page)


@pytest.mark.slow
def test_a_new_lesson_passes_nbval_and_its_solution_solves_it(tmp_path):
    name = "Bob's {first} lesson"
    assert vorq_lab("new-lesson", name, cwd=tmp_path).returncode == 0
    again = vorq_lab("new-lesson", name, cwd=tmp_path)
    assert again.returncode == 2 and "already exists" in again.stderr
    nbval = [sys.executable, "-m", "pytest", "--nbval", "."]
    assert "4 passed" in subprocess.run(nbval, cwd=tmp_path, capture_output=True, text=True).stdout

    cells, names = nbformat.read(tmp_path / f"{name}.ipynb", as_version=4).cells, {}
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), names)
    assert names["experiment"]().answer == 4
    assert eval(re.search(r"python\n(.*)", cells[-1].source)[1], names).passed
    assert kept().exercises == {name: Attempts(tries=1, solved=True)}
