"""Each lesson's prediction, panel and exercise. nbval checks the rest of the notebook."""

import ast
import re
from importlib import import_module

import nbformat
import pytest
from ipywidgets import Button, Checkbox, IntSlider, SelectionSlider

from tests.panels import click, drawn, find, set_value, widgets_in
from vorq_lab import InputError
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import lesson1, lesson3, lesson4, lesson5, lesson6, solidity

LESSONS = {int(path.name[:2]): path for path in sorted(NOTEBOOKS.glob("[01]*.ipynb"))[1:]}
ANSWERS = {1: "1", 2: "60", 3: "3", 4: "It reverts", 5: "1", 6: "the fail", 7: "3", 8: "150"}
ANSWERS |= {9: "35 an hour", 10: "advised"}

# A plausible slip, as a change to the folded solution, and what the feedback must say.
SLIPS = [
    (1, "request(15)", "request(16)", "A smaller request"),
    (1, "request(15)", "request(3)", "Ask for more"),
    (1, "you.request(15)", "practice.curation.set_reputation(you, 999)", "curation's doing"),
    (2, "concurrency=4", "concurrency=20", "on a backend that sustains 4"),
    (2, "capacity=20", "capacity=8", "It took"),
    (3, "retries=2", "retries=4", "7m 35s after the claim"),
    (3, "retries=2", "retries=1", "you lost 4 jobs"),
    (4, 'practice.reclaim("job-3")\nyou.claim()', "", "1 job of yours is overdue"),
    (4, "you.claim()", 'you.fail("job-2")', "was still in time"),
    (5, '"example/embed", ', "", "replaced the old one"),
    (6, "for job in you.jobs:", "for job in you.jobs[1:]:", "1 job stranded"),
    (6, "you.settle(job)", "you.fail(job)", "ended unsettled"),
    (7, 'c="grant"', 'c="concurrency"', "concurrency is 4 and it holds only 2"),
    (8, "175", "240", "ran out of time"),
    (8, "175", "100", "Rivals took the other 140"),
    (9, ", timeout_s=290", "", "hang (6)"),
    (9, "capacity=30", "capacity=6", "The target is 160"),
    (10, "retries=0", "retries=4", "`retries` was too high"),
    (10, "concurrency=4", "concurrency=2", "`concurrency` was too low"),
]
OTHER_ROUTES = [
    (3, "retries=2", "retries=3"),
    (3, "retries=2", "retries=6, retry_backoff_s=2"),
    (4, "practice.reclaim", "you.fail"),
    (5, '["example/embed", "example/chat"]', "None"),
]


def cell(number, tag):
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    return next(cell.source for cell in cells if tag in cell.metadata.get("tags", ()))


def solution(number):
    return re.search(r"```python\n(.*?)```", cell(number, "solution"), re.DOTALL)[1]


def verdict_of(number, code):
    """Run code after the notebook's imports, and return its last expression."""
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    opening = ast.parse(next(cell.source for cell in cells if cell.cell_type == "code")).body
    *steps, last = ast.parse(code).body
    imports = [node for node in opening if isinstance(node, ast.ImportFrom)]
    names = {}
    exec(compile(ast.Module([*imports, *steps], []), "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)


def lesson(number):
    return import_module(f"vorq_lab.course.lesson{number}")


@pytest.mark.parametrize("number", LESSONS)
def test_untouched_it_says_not_yet_and_the_solution_passes(number):
    untouched = verdict_of(number, cell(number, "exercise"))
    assert not untouched.passed and repr(untouched).startswith("Not yet.")
    assert verdict_of(number, solution(number)).passed


@pytest.mark.parametrize(("number", "right", "wrong", "says"), SLIPS)
def test_a_slip_is_explained(number, right, wrong, says):
    verdict = verdict_of(number, solution(number).replace(right, wrong))
    assert not verdict.passed and says in repr(verdict)


def test_every_exercise_has_a_slip():
    assert {slip[0] for slip in SLIPS} == LESSONS.keys()


@pytest.mark.parametrize(("number", "ours", "theirs"), OTHER_ROUTES)
def test_another_honest_route_passes(number, ours, theirs):
    assert ours in solution(number)
    assert verdict_of(number, solution(number).replace(ours, theirs)).passed


@pytest.mark.parametrize("number", LESSONS)
def test_the_prediction_answers_a_right_and_a_wrong_guess(number):
    right, wrong = lesson(number).predict(), lesson(number).predict()
    find(right, ANSWERS[number]).click()
    next(b for b in wrong._buttons if b.description != ANSWERS[number]).click()
    assert f"Yes: {ANSWERS[number]}." in right._reply.value
    assert f"The answer: {ANSWERS[number]}." in wrong._reply.value


@pytest.mark.parametrize("number", range(1, 9))
def test_every_control_works_at_both_ends(number):
    panel = lesson(number).panel()
    for widget in list(widgets_in(panel._sidebar)):
        if isinstance(widget, Button):
            moves = [widget.click]
        elif isinstance(widget, IntSlider | SelectionSlider | Checkbox):
            options = [value for _, value in getattr(widget, "options", ())]
            ends = options or (getattr(widget, "min", False), getattr(widget, "max", True))
            values = (ends[0], ends[-1], widget.value)
            moves = [lambda w=widget, v=value: setattr(w, "value", v) for value in values]
        else:
            continue
        before = (panel.lab, len(panel.lab.trace.events), panel.scenario, drawn(panel))
        for move in moves:
            move()
            panel.advance("1m")
        assert (panel.lab, len(panel.lab.trace.events), panel.scenario, drawn(panel)) != before
    panel.close()


def test_lesson_1_shows_the_clamp_and_the_revert():
    panel = lesson1.panel()
    set_value(panel, "reputation", 1200)
    assert "milli=1000" in drawn(panel)
    for _ in range(5):
        click(panel, "Claim a job")
    assert "AtCapacity" in drawn(panel) and "4 held" in drawn(panel)


@pytest.mark.parametrize(("one_in", "drift"), [(8, -45), (9, 0), (10, 45)])
def test_lesson_3_breaks_even_at_one_in_nine(one_in, drift):
    panel = lesson3.panel()
    set_value(panel, "one job in", one_in)
    panel.advance("190m")
    assert panel.lab.provider().reputation == 600 + drift


def test_lesson_4_has_an_idle_daemon_that_the_chain_blocks():
    panel = lesson4.panel()
    panel.advance("12m")
    assert "vorqd holds<b>0" in drawn(panel) and "activeJobs<b>2" in drawn(panel)
    assert "reverted: AtCapacity" in drawn(panel) and "2 overdue" in drawn(panel)


def test_lesson_5_names_the_first_gate_that_is_shut():
    panel = lesson5.panel()
    for revert, (label, _) in reversed(lesson5._GATES.items()):
        set_value(panel, label, True)
        assert f"no: {revert}" in drawn(panel)


def test_lesson_6_strands_jobs():
    panel = lesson6.panel()
    set_value(panel, "Registry A is authorised", False)
    panel.advance("5m")
    assert "reverted: NotJobRegistry" in drawn(panel)


def test_an_excerpt_that_no_longer_matches_is_an_error():
    with pytest.raises(InputError, match="no line with 'REWARD'"):
        solidity("fail", "REWARD")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_saved_with_text_outputs_alone(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert "widgets" not in notebook.metadata and all(cell.execution_count for cell in code)
    kinds = {kind for cell in code for output in cell.outputs for kind in output.get("data", ())}
    assert kinds <= {"text/plain"}
    for cell in notebook.cells:
        for link in re.findall(r"\]\(([^):]+)\)", cell.source):
            assert (NOTEBOOKS / link).exists()
