"""The notebook that `vorq-lab new-lesson` writes, for a host to make their own."""

import os
import re
from pathlib import Path

from nbformat import writes
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from vorq_lab.course.lesson import Lesson
from vorq_lab.errors import InputError
from vorq_lab.files import write_text

_OPENING = """# {title}

*10 minutes.* Ask one question here. This example asks what a hung backend costs. Guess before \
you read on."""

_FOR_NOTEBOOKS = """Run the next cell with Shift+Enter.

*For the author:* this cell is tagged `notebook-only`, so the lesson's web page leaves it out. Put \
every sentence about cells or keys in such a cell. The cell that a reader may edit is tagged \
`exercise`, and the page shows it as a box with a button. All other code is folded away."""

_PREDICTION = """from vorq_lab import make_config, simulate
from vorq_lab.course import (
    Finding,
    Goal,
    Lesson,
    check_button,
    knobs,
    not_quite,
    not_yet,
    scenario_for,
    solved,
)

lesson = Lesson({name!r})  # A roster lists guesses and exercises under this name.
starter = make_config(capacity=20, concurrency=4)
hang = {{"kind": "hang", "at": "10m", "lasts": "20m"}}


def play(config):
    trace = simulate(scenario_for(config, incidents=[hang], duration="75m"))
    return trace.summary()["providers"]["you"]


def experiment():
    you = play(starter)
    return Finding(you["failed_late"], f"Reputation fell to {{you['lowest_reputation']}}.")


lesson.prediction(
    "Your backend runs four jobs at a time, and hangs for 20 minutes. "
    "How many jobs cost a penalty?",
    [0, 1, 4, 40],
    experiment,
)"""

_PANEL = """def failed_free(trace):
    return trace.summary()["providers"]["you"]["failed_free"]


lesson.panel(
    scenario_for(starter),
    [knobs.TIMEOUT, knobs.RETRIES, knobs.HANG],
    goals=[Goal("Get out of a hang with a free fail", lambda run: failed_free(run.trace))],
)"""

_CHECK = """@lesson.exercise
def check(config):
    you = play(config)
    said = f"You settled {you['settled']} jobs, and {you['failed_late']} cost a penalty."
    if config == starter:
        return not_yet(said)
    return not_quite(said) if you["failed_late"] or you["settled"] < 100 else solved(said)


lesson.panel(
    scenario_for(starter, incidents=[hang]),
    [knobs.replaying(knobs.TIMEOUT), check_button(lambda run: check(run.config))],
)"""

_EXERCISE = "check(make_config(capacity=20, concurrency=4))"

_SOLUTION = """<details><summary>Solution</summary>

```python
check(make_config(capacity=20, concurrency=4, timeout_s=200))
```

</details>"""


def write_lesson(name: str) -> Path:
    """Write the notebook `name`, which may be a path, and never replace a file."""
    path = Path(name if name.lower().endswith(".ipynb") else f"{name}.ipynb")
    title = Lesson(path.name[: -len(".ipynb")]).name
    if os.path.lexists(path):
        raise InputError(f"{path}: already exists. Choose another name.")
    cells = [
        new_markdown_cell(_OPENING.format(title=re.sub(r"([^\w\s])", r"\\\1", title))),
        new_markdown_cell(_FOR_NOTEBOOKS, metadata={"tags": ["notebook-only"]}),
        new_code_cell(_PREDICTION.format(name=title)),
        new_markdown_cell("## Play\n\nSet a timeout, and then press **Hang**."),
        new_code_cell(_PANEL),
        new_markdown_cell("## Exercise\n\n**Settle 100 jobs, with no penalty.**"),
        new_code_cell(_CHECK),
        new_code_cell(_EXERCISE, metadata={"tags": ["exercise", "fold: Or solve it in Python"]}),
        new_markdown_cell(_SOLUTION, metadata={"tags": ["solution"]}),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    write_text(path, writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n")
    return path
