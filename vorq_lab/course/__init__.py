"""What the lessons import. Readers keep copies of the notebooks, so these names stay as they are.

Each `lessonN` has a `predict`, a `panel` and a `check`. They are built from a `prediction`, a
`verdict`, the contracts' `source`, and the scenarios of `stage`.
"""

from vorq_lab.course.setting import compare, start_daemon
from vorq_lab.course.source import solidity

__all__ = ["compare", "solidity", "start_daemon"]
