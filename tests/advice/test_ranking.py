"""The order of played configs, and what `advise` holds against a move."""

import pytest

from vorq_lab import make_config
from vorq_lab.advice.edits import Edit
from vorq_lab.advice.moves import Move, move_to
from vorq_lab.advice.ranking import Score, Trial, advise, caveat, ranked
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.deployment import Deployment


def trial(name, misses_by=0, work=100, penalties=0, warnings=0, edits=1):
    move = Move((Edit("retries", 0, 1),) * edits, None)
    return Trial(move, Score(misses_by, work, penalties, name), ["a warning"] * warnings)


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"work": 1}, {"misses_by": 1}),
        ({"penalties": 9, "warnings": 3, "edits": 5}, {"work": 95}),
        ({"work": 99, "warnings": 3}, {"penalties": 1}),
        ({"work": 99, "penalties": 0.4, "edits": 5}, {"warnings": 1}),
        ({"work": 99}, {"edits": 2}),
        ({"edits": 2}, {"work": 98}),
    ],
)
def test_the_goal_then_the_work_then_penalties_warnings_and_edits(better, worse):
    assert ranked([trial("worse", **worse), trial("better", **better)])[0].score.result == "better"


def test_of_moves_that_play_alike_one_that_brings_a_warning_comes_last_and_says_so():
    current = Deployment(make_config(concurrency=4), Conditions({}, 1000, 4))  # It has no timeout.
    configs = [current.config.with_limits("example/chat", retries=n) for n in (4, 3)]
    moves = [move_to(config, current) for config in configs[::-1]]
    moves.insert(0, Move((), configs[0]))  # With fewer edits, it would win a tie.
    best, *_, last = advise(current, lambda config: Score(0, 100, 0, None), moves=moves)
    assert best.move.config == configs[1] and caveat(best.warnings) == ""
    assert [each.code for each in last.warnings] == ["backoff"]
    assert caveat(last.warnings).startswith(" But mind this: example/chat: `retries: 4`")
