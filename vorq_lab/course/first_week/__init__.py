"""Your first week: a new provider is on call, and does not know what will go wrong.

`plan` draws a week from a seed, and `week` plays it with the reader's moves. `pager` rings its
alerts, `log` writes its log, `debrief` judges it, and `panel` is what the reader sees.
"""

from vorq_lab.course.first_week.panel import play

__all__ = ["play"]
