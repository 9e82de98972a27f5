"""What the lessons import. Readers keep copies of the notebooks, so these names stay as they are.

A notebook holds its own experiment: a scenario from `setting`, controls and goals. Its `lessonN`
holds what would give an answer away, which is `predict`, `task` and `check`, and what only draws.
The `readiness` check ends the course, and `sharing` hands its record on.
"""

from vorq_lab.course.evidence import drained, reverted
from vorq_lab.course.lesson import Finding, Lesson
from vorq_lab.course.setting import BY_HAND, compare, scenario_for, start_daemon
from vorq_lab.course.showing import confirm, jobs, last_receipt, lines, metrics, with_web3
from vorq_lab.course.source import solidity
from vorq_lab.course.tasks import check_button, oldest_job, send
from vorq_lab.course.verdict import not_quite, not_yet, solved
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Button, Heading, Slider, Switch
from vorq_lab.stage.widgets.goals import Goal

__all__ = [
    "BY_HAND",
    "Button",
    "Finding",
    "Goal",
    "Heading",
    "Lesson",
    "Slider",
    "Switch",
    "check_button",
    "compare",
    "confirm",
    "drained",
    "jobs",
    "knobs",
    "last_receipt",
    "lines",
    "metrics",
    "not_quite",
    "not_yet",
    "oldest_job",
    "reverted",
    "scenario_for",
    "send",
    "solidity",
    "solved",
    "start_daemon",
    "with_web3",
]
