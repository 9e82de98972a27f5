import json
import subprocess
import sys

import pytest

from vorq_lab import InputError
from vorq_lab.progress import store
from vorq_lab.progress.readiness import judge, situations
from vorq_lab.progress.record import Attempts, Guess, Readiness, Record, parse_record

# As version 1 wrote it. Its answers are the right ones for seed 7.
SAVED = """{"version": 1, "name": "row 3",
 "predictions": {"1": {"question": "?", "choices": ["1", "4"], "chosen": "4", "answer": "1"}},
 "exercises": {"1": {"tries": 2, "solved": true}},
 "readiness": {"seed": 7, "answers": ["7", "34", "800", "5", "3", "NotDesignated", "6", "55"]}}"""


def test_a_saved_record_is_judged_as_it_was():
    record = parse_record(SAVED)
    assert parse_record(record.to_text()) == record
    assert judge(record.readiness).score == 8


def test_a_record_of_format_1_gets_an_id_of_its_own_and_loses_nothing():
    ids = []
    for _ in ("one reader", "another, with the very same record"):
        store.record_path().write_text(SAVED)
        for _ in range(2):
            store.update(lambda record: record, lambda record: ids.append(record.id))
        stored = json.loads(store.record_path().read_text())
        assert stored == json.loads(SAVED) | {"version": 2, "id": ids[-1]}
    assert ids[0] == ids[1] != ids[2] == ids[3]


def test_kernels_that_update_at_once_lose_nothing():
    program = """
import sys
from vorq_lab.progress import store
from vorq_lab.progress.record import Attempts, Record
print(flush=True)
input()
for i in range(20):
    one = Record(exercises={f"{sys.argv[1]}{i}": Attempts(tries=1, solved=True)})
    store.update(lambda kept: kept.merged(one))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    kernels = [subprocess.Popen([sys.executable, "-c", program, name], **pipes) for name in "ab"]
    for kernel in kernels:
        kernel.stdout.readline()
    for kernel in kernels:
        kernel.stdin.write(b"\n")
        kernel.stdin.flush()
    for kernel in kernels:
        kernel.communicate()
    assert len(parse_record(store.record_path().read_text()).exercises) == 40


def test_wrong_answers_name_their_lessons():
    answers = [f" {situation.answer.upper()}" for situation in situations(3)]
    answers[0], answers[7] = "", "999"
    result = judge(Readiness(seed=3, answers=answers))
    assert (result.score, result.ready, result.revisit) == (6, False, [1, 8])


def test_every_situation_has_fresh_numbers_and_several_answers():
    for drawn in zip(*map(situations, range(30)), strict=True):
        assert len({s.question for s in drawn}) > 5 and len({s.answer for s in drawn}) > 3
        assert all(s.answer in s.choices if s.choices else s.answer.isdigit() for s in drawn)


def test_merging_keeps_the_first_guess_and_a_solved_exercise():
    second = Guess(question="?", choices=["1", "4"], chosen="1", answer="1")
    later = Record(predictions={"1": second}, exercises={"1": Attempts(tries=3, solved=False)})
    merged = parse_record(SAVED).merged(later)
    assert merged.predictions["1"].chosen == "4" and merged.name == "row 3" and merged.readiness
    assert merged.exercises["1"] == Attempts(tries=3, solved=True)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{}", "no version"),
        ("[1", "not a progress record"),
        ('{"version": 3, "new": 1}', "newer VORQ Lab"),
        ('{"version": 1, "score": 8}', "'score'"),
        ('{"version": 1, "readiness": {"seed": 1, "answers": []}}', "readiness.answers"),
        (json.dumps({"version": 1, "name": "\x1b[2J"}), "'name'"),
        (" " * 40_000, "larger than"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_refused_by_name(text, says):
    with pytest.raises(InputError, match=f"^mine.json: .*{says}"):
        parse_record(text, "mine.json")
