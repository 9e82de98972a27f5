"""What the commands share to write to a terminal. Only a table or a bar waits for rich to load."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from vorq_lab.network import Engine
from vorq_lab.report.summary import SUMMARY_HEADER, headline, summary_rows
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.words import printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def remark(text: str) -> None:
    """Say something beside the result, where a program that reads the result will not see it."""
    print(printable(text), file=sys.stderr, flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print with markup off, so that a name from a file stays text."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    tight = len(header) > 6  # To fit 80 columns.
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, int(not tight)))
    for i, title in enumerate(header):
        lines = title.replace(" ", "\n") if tight else title
        grid.add_column(lines, justify="right" if i else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, highlight=False, emoji=False).print(grid)


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a bar on stderr, and yield the function that says how much of `total` is done."""
    if not sys.stderr.isatty():
        remark(f"{title}…")
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # Its thread would keep a forecast from forking its workers.
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda done: bar.update(task, completed=done, refresh=True)


def play(scenario: Scenario, engine: Engine) -> Trace:
    with progress(f"{scenario.name} on the {engine}", scenario.duration) as advance:
        return simulate(scenario, engine, progress=advance)


def sum_up(trace: Trace) -> None:
    say(headline(trace))
    say_table(SUMMARY_HEADER, summary_rows(trace))
