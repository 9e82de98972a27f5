"""Each lesson's prediction, panel and exercise. nbval checks the rest of the notebook."""

import ast
import re
from functools import cache
from importlib import import_module

import nbformat
import pytest

from tests.panels import (
    click,
    drawn,
    lesson_cell,
    lesson_panel,
    make,
    notebook_of,
    reply,
    run_cell,
    set_value,
    state,
)
from tests.regenerate_notebooks import UNRUN
from vorq_lab import InputError
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import solidity
from vorq_lab.progress.record import parse_record
from vorq_lab.progress.store import record_path

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("lessons")]

LESSONS = {number: notebook_of(number) for number in (*range(1, 14), "7b")}
ANSWERS = {1: "1", 2: "60", 3: "3", 4: "It is refused", 5: "1", 6: "the fail", 7: "3", 8: "150"}
ANSWERS |= {9: "35 an hour", 10: "quitter", 11: "exactly as many", 12: "downtime"}
ANSWERS |= {13: "about an hour", "7b": "4"}

# A plausible slip, as a change to the folded solution, and what the feedback must say.
SLIPS = [
    (1, "request(15)", "request(16)", "A smaller request"),
    (1, "request(15)", "request(3)", "Ask for more"),
    (1, "you.request(15)", "practice.curation.set_reputation(you, 999)", "curation's powers"),
    (2, "concurrency=4", "concurrency=20", "on a backend that sustains 4"),
    (2, "capacity=20", "capacity=8", "It took"),
    (3, "retries=2", "retries=4", "7m 35s after the claim"),
    (3, "retries=2", "retries=1", "gave up 4 jobs after at most 2 attempts"),
    (4, 'practice.reclaim("job-3")\nyou.claim()', "", "1 job of yours is overdue"),
    (4, "you.claim()", 'you.fail("job-2")', "could still have settled job-2"),
    (4, "you.claim()", 'job = you.claim(); practice.advance("6m"); you.fail(job)', "avoided"),
    (4, "you.claim()", "practice.curation.set_reputation(you, 1000); you.claim()", "curation's"),
    (4, "you.claim()", "", "Now claim a new job"),
    (1, "request(15)", "request(99)", "which your ceiling cuts to 16"),
    (2, "concurrency=4", "concurrency=3", "because concurrency is 3"),
    (3, "retries=2", "retries=2, timeout_s=30", "gave up 12 jobs"),
    (5, "lesson5.check", "practice.curation.set_listed(you, False)\nlesson5.check", "unlisted"),
    (6, '"B", True', '"A", True', "B is not authorised"),
    (7, 'a="window"', 'a="windows"', "Did you mean 'window'"),
    (5, '"example/embed", ', "", "replaced the old one"),
    (6, "for job in you.jobs:", "for job in you.jobs[1:]:", "1 job stranded"),
    (6, "you.settle(job)", "you.fail(job)", "ended unsettled"),
    (7, 'c="grant"', 'c="concurrency"', "concurrency is 4 and it holds only 2"),
    (8, "175", "240", "after the claim, and reputation fell"),
    (8, "175", "169", "Rivals took the other 71"),
    (8, "175", "100", "Rivals took the other 140"),
    (9, ", timeout_s=290", "", "6 on the hang day"),
    (9, "capacity=30", "capacity=3", "and you need 160"),
    (11, "job.units_out", "job.size", "job.size"),
    (11, "concurrency: 4", "concurrency: 0", "must be a whole number"),
    (12, 'stop_timeout="20m"', 'stop_timeout="30s"', "The stop timeout killed the daemon 30s"),
    (12, 'before="20m"', 'before="9m"', "The power cut killed the daemon 9m"),
    (12, 'before="20m"', 'before="1h"', "claim nothing for 1h"),
    (12, '"20m", stop_timeout="20m"', '"40m", stop_timeout="10s"', "most. The stop timeout killed"),
    (10, "retries=0", "retries=4", "`retries` was too high"),
    (10, "concurrency=4", "concurrency=2", "`concurrency` was too low"),
    ("7b", "8m", "4m", "started again from nothing"),
    ("7b", "8m", "1h", "would hold up a deploy"),
    # A step that reverts does not keep the answer from its verdict.
    (4, 'reclaim("job-3")', 'reclaim("job-2")', "reverted with `SlaNotExpired`. 1 job of yours is"),
    (5, "set_listed(you, True)", "set_listed(you, False)", "reverted with `NotListed`"),
    (13, "20m", "10m", "false alarms"),
    (13, "20m", "45m", "The hang gave 14m warning"),
]
# Right answers that are not the folded one, and what the verdict must say of that very run.
OTHER_ROUTES = [
    (1, "you.request(15)", "you.request(9); you.request(15)", "You requested 15."),
    (2, "capacity=20", "capacity=16", "a grant of 3. 10 settles later you had earned the fourth"),
    (2, "capacity=20", "capacity=500", "a grant of 4. Four jobs were running from the first poll"),
    (3, "retries=2", "retries=3", "3m 34s after the claim"),
    (3, "retries=2", "retries=6, retry_backoff_s=2", "2m 13s after the claim"),
    (4, "practice.reclaim", "you.fail", "job-1 was failed and job-3 was failed"),
    (4, 'practice.reclaim("job-3")', 'you.fail("job-3")', "was reclaimed and job-3 was failed"),
    (4, "you.claim()", 'you.settle("job-2"); you.claim()', "which left 920"),
    (5, '["example/embed", "example/chat"]', "None", "can still serve"),
    (5, 'you.claim("job-1")', 'you.settle(you.claim("job-1"))', "you claimed job-1"),
    (6, "for job in", "you.claim()\nfor job in", "All 4 jobs"),
    (6, "for job in", 'you.claim(practice.post(registry="B"))\nfor job in', "All 3 jobs"),
    (7, '"window"', '" Window"', "the 10m window"),
    (11, '"{job.units_out}"', "200", "failed none"),
    (9, "timeout_s=290", "timeout_s=250", "No seed had a penalty"),
    (12, 'stop_timeout="20m"', 'stop_timeout="1h"', "finished its jobs and exited"),
    (8, "175", "170", "You claimed 170 jobs"),
    (8, "175", "185", "You claimed 185 jobs"),
]


# The moves that solve each exercise with its own controls.
BY_CONTROLS = {
    1: [("request", 15)],
    2: [("capacity", 20)],
    3: [("retries", 2)],
    4: ["Reclaim job-1", "Reclaim job-3", "Claim a new job"],
    5: ["List you", "Allow example/chat and example/embed", "Claim job-1"],
    6: [("Registry B is authorised", True), *["Settle a job"] * 3, ("Registry A is authorised", 0)],
    7: [("daemon a", "window"), ("daemon b", "breaker"), ("daemon c", "grant")],
    "7b": [("stop timeout", "8m")],
    8: ["Add window", ("window 1 length", "24h"), ("window 1 count", 175)],
    9: [("capacity", 30), ("timeout_s", 290)],
    10: ["Remove window 1", ("capacity", 200), ("retries", 0), ("timeout_s", 280)],
    11: [("max_tokens", "{job.units_out}")],
    12: [("SIGTERM before", "20m"), ("stop timeout", "20m")],
    13: [("wait", "20m")],
}


def cell(number, tag):
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    return next(cell.source for cell in cells if tag in cell.metadata.get("tags", ()))


def solution(number):
    return re.search(r"```python\n(.*?)```", cell(number, "solution"), re.DOTALL)[1]


def verdict_of(number, code):
    """Run code after the notebook's imports."""
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    opening = ast.parse(next(cell.source for cell in cells if cell.cell_type == "code")).body
    imports = [ast.unparse(node) for node in opening if isinstance(node, ast.ImportFrom)]
    return run_cell("\n".join([*imports, code]), {"display": lambda *_: None})


shared_verdict = cache(verdict_of)  # Several tests look at each, and some take seconds.


@pytest.fixture
def quickly(monkeypatch):
    """Play a config's hours on the twin. Each exercise's own solution is played on the chain."""
    monkeypatch.setattr("vorq_lab.course.setting.DEFAULT_ENGINE", "twin")


def lesson(number):
    return import_module(f"vorq_lab.course.lesson{number}")


@pytest.mark.parametrize("number", LESSONS)
def test_untouched_it_says_not_yet_and_the_solution_passes(number):
    untouched = verdict_of(number, cell(number, "exercise"))
    assert not untouched.passed and repr(untouched).startswith("Not yet.")
    assert verdict_of(number, solution(number)).passed


@pytest.mark.parametrize("number", LESSONS)
def test_the_controls_solve_it_too_and_the_verdict_is_under_the_button(quickly, number):
    task = lesson_cell(number, ".task()")
    click(task, "Check")
    assert "Not yet." in reply(task) and not record_path().exists()
    make(task, BY_CONTROLS[number])
    assert "Not yet." not in reply(task)
    click(task, "Check")
    assert "Solved." in reply(task) and state(task)["reply"]["label"] == "Check"
    assert parse_record(record_path().read_text()).exercises[str(number)].solved


def test_an_answer_that_only_reverts_gets_a_hint_and_counts_as_a_try():
    verdict = verdict_of(
        4, cell(4, "exercise").replace('# practice.reclaim("job-...")', "you.claim()")
    )
    assert "reverted with `AtCapacity`" in repr(verdict) and "Hint" in verdict.html()
    assert parse_record(record_path().read_text()).exercises["4"].tries == 1


@pytest.mark.parametrize(("number", "right", "wrong", "says"), SLIPS)
def test_a_slip_is_explained(quickly, number, right, wrong, says):
    verdict = shared_verdict(number, solution(number).replace(right, wrong))
    assert not verdict.passed and says in repr(verdict)


@pytest.mark.parametrize("number", LESSONS)
def test_a_hint_is_folded_and_follows_the_readers_run(quickly, number):
    tries = [solution(number).replace(*slip[1:3]) for slip in SLIPS if slip[0] == number]
    cards = [shared_verdict(number, code).html() for code in (cell(number, "exercise"), *tries)]
    hints = {hint for card in cards for hint in re.findall("<details.*</details>", card, re.DOTALL)}
    assert "<details" in cards[0] and len(hints) > 1


def test_every_exercise_has_a_slip():
    assert {slip[0] for slip in SLIPS} == LESSONS.keys()


@pytest.mark.parametrize(("number", "ours", "theirs", "says"), OTHER_ROUTES)
def test_another_honest_route_passes(quickly, number, ours, theirs, says):
    assert ours in solution(number)
    verdict = verdict_of(number, solution(number).replace(ours, theirs))
    assert verdict.passed and says in repr(verdict)


@pytest.mark.parametrize("number", LESSONS)
def test_the_prediction_answers_a_right_and_a_wrong_guess(number):
    replies = lesson(number).predict().replies()
    assert f"Yes: {ANSWERS[number]}." in replies.pop(ANSWERS[number])["reply"]
    assert all(f"The answer: {ANSWERS[number]}." in wrong["reply"] for wrong in replies.values())


def test_lesson_1_shows_the_clamp_and_the_revert():
    panel = lesson_panel(1)
    set_value(panel, "reputation", 1200)
    assert "milli=1000" in drawn(panel)
    for _ in range(5):
        click(panel, "Claim a job")
    assert "AtCapacity" in drawn(panel) and state(panel)["stage"]["held"] == {"held": 4}


@pytest.mark.parametrize(("one_in", "drift"), [(8, -45), (9, 0), (10, 45)])
def test_lesson_3_breaks_even_at_one_in_nine(one_in, drift):
    panel = lesson_panel(3)
    set_value(panel, "one job in", one_in)
    panel.advance("190m")
    assert panel.lab.provider().reputation == 600 + drift


def test_lesson_4_has_an_idle_daemon_that_the_chain_blocks():
    panel = lesson_panel(4)
    panel.advance("19m")
    assert "vorqd holds<b>0" in drawn(panel) and "activeJobs<b>2" in drawn(panel)
    assert "reverted: AtCapacity" in drawn(panel) and state(panel)["stage"]["held"]["overdue"] == 2


def test_lesson_5_names_the_first_gate_that_is_shut():
    panel = lesson_panel(5)
    labels = [control["label"] for control in state(panel)["controls"][1:]]
    reverts = ("NotListed", "ModelNotAllowed", "NotDesignated", "AtCapacity")
    for revert, label in reversed(list(zip(reverts, labels, strict=True))):
        set_value(panel, label, True)
        assert f"Reverted with {revert}" in drawn(panel)


def test_lesson_6_strands_jobs():
    panel = lesson_panel(6)
    set_value(panel, "Registry A is authorised", False)
    panel.advance("5m")
    assert '"revert": "NotJobRegistry"' in drawn(panel)


def test_lesson_4_gives_the_reader_time_to_find_minute_59():
    shown = state(lesson_panel(4))
    assert (59 * 60 - shown["stage"]["at"]) / shown["speed"] > 19


# A slip in each lesson's rule, which its cases must expose.
WRONG_RULES = {
    1: ("max(1, ", "max(0, "),
    2: ("ceil(1000 * slot / request)", "1000 * slot // request"),
    3: ("<= 300", "< 300"),
    4: ("> 3600", ">= 3600"),
    5: ("if not listed:", "if not listed and model_allowed:"),
    6: ("> 300", ">= 300"),
    7: ("capacity, grant, ", "capacity, "),
    8: ('window == "24h"', 'window >= "24h"'),
}


@pytest.mark.parametrize("number", WRONG_RULES)
def test_the_chain_confirms_a_lessons_rule_and_no_slip_in_it(number):
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    saved = next(cell for cell in cells if cell.cell_type == "code" and "confirm(" in cell.source)
    assert "The chain agrees" in saved.outputs[0].data["text/plain"]  # A later test plays it again.
    assert "disagrees" in repr(lesson_cell(number, "confirm(", *WRONG_RULES[number]))


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_only_a_cell_that_is_tagged_for_notebooks_speaks_of_cells(path):
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown" and "notebook-only" not in cell.metadata.get("tags", ()):
            assert not re.search(r"\bcells?\b|Shift|\bkernel\b", cell.source)


def test_an_excerpt_that_no_longer_matches_is_an_error():
    with pytest.raises(InputError, match="no line with 'REWARD'"):
        solidity("fail", "REWARD")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_saved_notebook_pictures_its_panel_and_gives_no_answer_away(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert "widgets" not in notebook.metadata and all(cell.execution_count for cell in code)
    for cell in code:
        for data in (output.data for output in cell.outputs if "data" in output):
            pictured = "image/png" in data or "<img" in data["text/html"]
            assert pictured or data["text/html"] in (UNRUN, "<span></span>")
            assert pictured or not data["text/plain"].startswith("Live panel")
    for cell in notebook.cells:
        for link in re.findall(r"\]\(([^):]+)\)", cell.source):
            assert (NOTEBOOKS / link).exists()


@pytest.mark.parametrize("number", range(1, 9))
def test_after_the_solution_each_cell_says_the_same_again_in_any_order(number):
    cells = nbformat.read(LESSONS[number], as_version=4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    shown = []
    names = {"display": lambda *values: shown.extend(values)}
    run_cell(code[0].source, names)
    run_cell(solution(number), names)
    for cell in reversed(code):
        shown.clear()
        if (value := run_cell(cell.source, names)) is not None:
            shown.append(value)
        assert [*map(repr, shown)] == [output.data["text/plain"] for output in cell.outputs]
