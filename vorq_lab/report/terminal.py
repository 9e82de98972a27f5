"""What the commands share to write to a terminal. Only a bar waits for rich to load."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from vorq_lab.durations import spoken
from vorq_lab.errors import ClosedPipe, InputError
from vorq_lab.network import Engine
from vorq_lab.outputs import Outputs
from vorq_lab.report.document import Document
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.words import printable

SECONDS_BETWEEN_LINES = 10  # Of progress, where there is no terminal to draw a bar in.


def say(text: str = "") -> None:
    try:
        print(printable(text), flush=True)
    except BrokenPipeError:
        raise ClosedPipe from None
    except OSError as error:
        raise InputError(f"The result could not be printed ({error.strerror}).") from None


def remark(text: str) -> None:
    """Say something beside the result, where a program that reads the result will not see it."""
    print(printable(text), file=sys.stderr, flush=True)


def printed(report: Document, *, as_json: bool, verbose: bool = False) -> str:
    return json.dumps(report.to_json()) if as_json else report.to_text(verbose=verbose)


def put_out(result: str, outputs: Outputs, **contents: Callable[[], str]) -> None:
    """Print a result, and write each output that was asked for. One that fails loses no other."""

    def write(kind: str) -> None:
        remark(f"Wrote {outputs.write(kind, contents[kind]())}.")

    with ExitStack() as afterwards:
        for kind in reversed(contents):
            if kind in outputs:
                afterwards.callback(write, kind)
        say(result)


@contextmanager
def progress(title: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    """Show a bar on stderr, and yield the function that says how much of `total` is done."""
    if not sys.stderr.isatty():
        yield _in_lines(title, total)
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


def _in_lines(title: str, total: float) -> Callable[[float], None]:
    began = told = monotonic()
    remark(f"{title}…")

    def tell(done: float) -> None:
        nonlocal told
        if 0 < done < total and monotonic() - told >= SECONDS_BETWEEN_LINES:
            told = monotonic()
            left = (told - began) * (total - done) / done
            remark(f"{title}… {done / total:.0%}, with about {spoken(left)} left.")

    return tell


def play(scenario: Scenario, engine: Engine) -> Trace:
    with progress(f"{scenario.name} on the {engine}", scenario.duration) as advance:
        return simulate(scenario, engine, progress=advance)
