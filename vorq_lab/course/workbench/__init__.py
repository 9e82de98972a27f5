"""The workbench: the commands as buttons, on the reader's own files.

All that it knows is a project file and the files that it names, which `desk` holds. `controls`
shows them, and `bench` runs a command on them.
"""

from vorq_lab.course.workbench.bench import Workbench, start

__all__ = ["Workbench", "start"]
