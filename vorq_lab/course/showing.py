"""Ways for a cell to show part of a lab, which work in the browser edition too."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import TypeVar

from vorq_lab.course.recordings import real_step
from vorq_lab.durations import clock_time, exact
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.report.page import Lines, Shown, Table
from vorq_lab.stage.run import Run
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.words import engine_name

T = TypeVar("T")


def with_web3(step: Callable[[], T]) -> T | Shown:
    """Take a step that needs a real chain. A browser shows its recording."""
    return real_step("the real chain", step)


def confirm(
    rule: Callable[..., object], ask: Callable[..., object], cases: Sequence[Sequence[object]]
) -> Table:
    """Set what `rule` works out for each case beside what `ask` finds by playing it."""
    rows, differing = [], 0
    for case in cases:
        expected, found = rule(*case), ask(*case)
        differing += expected != found
        rows.append((*map(_plain, (*case, expected, found)), "✓" if expected == found else "✕"))
    inputs = [name.replace("_", " ") for name in signature(rule).parameters]
    engine = engine_name(DEFAULT_ENGINE)
    caption = f"The {engine} agrees with the rule in every case."
    if differing:
        caption = f"The {engine} disagrees with the rule in {differing} of {len(rows)}."
    return Table((*inputs, "the rule", f"the {engine}", ""), rows, caption)


def _plain(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value


def last_receipt(run: Run) -> Transaction | None:
    """A panel's readout: the last transaction that a control sent."""
    return run.latest


def lines(*texts: object) -> Lines:
    return Lines([*map(str, texts)])


def metrics(lab: Lab, *prefixes: str) -> Lines:
    """Return the lines of a daemon's /metrics page that start with one of these."""
    return Lines([line for line in lab.metrics().splitlines() if line.startswith(prefixes)])


def jobs(lab: Lab, *, rows: int = 5) -> Table:
    """Return the first jobs that the first provider claimed."""
    shown = []
    for job in lab.trace.provider().jobs[:rows]:
        claimed = clock_time(job.claimed_at or 0)
        started = ", ".join(map(clock_time, job.attempt_starts)) or "–"
        shown.append((job.job, exact(job.sla), claimed, started, _state(job, lab)))
    return Table(("job", "SLA", "claimed", "started", "now"), shown)


def _state(job: JobRecord, lab: Lab) -> str:
    if job.outcome != "held":
        return job.outcome.replace("_", " ")
    state = job.state(lab.now)
    return state if lab.trace.scenario.providers or state == "overdue" else "held"
