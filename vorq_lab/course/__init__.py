"""What the lessons import. Readers keep copies of the notebooks, so these names stay as they are.

Each `lessonN` has a `predict`, a `panel` and a `check`, built on `lesson` and `verdict`, with the
scenarios of `setting`. The `readiness` check ends the course, and `sharing` hands its record on.
"""

from vorq_lab.course.lesson import Finding, Lesson
from vorq_lab.course.setting import compare, scenario_for, start_daemon
from vorq_lab.course.showing import jobs, lines, metrics, with_web3
from vorq_lab.course.source import solidity
from vorq_lab.course.verdict import not_quite, not_yet, solved
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.goals import Goal

__all__ = [
    "Finding",
    "Goal",
    "Lesson",
    "compare",
    "jobs",
    "knobs",
    "lines",
    "metrics",
    "not_quite",
    "not_yet",
    "scenario_for",
    "solidity",
    "solved",
    "start_daemon",
    "with_web3",
]
