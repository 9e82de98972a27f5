"""Ways for a cell to show part of a lab, which work in the browser edition too."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar

from vorq_lab.durations import clock_time, exact
from vorq_lab.lab.lab import Lab
from vorq_lab.network import DEFAULT_ENGINE
from vorq_lab.report.page import Aside, Lines, Table
from vorq_lab.trace.ledger import JobRecord

T = TypeVar("T")


def with_web3(step: Callable[[], T]) -> T | Aside:
    """Take a step that needs a real chain, or say that there is none here."""
    if DEFAULT_ENGINE == "chain":
        return step()
    return Aside(
        "This cell needs a real chain. In the browser the lab runs on the twin, a copy of the "
        "contracts' rules, so install the lab to try it."
    )


def lines(*texts: object) -> Lines:
    return Lines([*map(str, texts)])


def metrics(lab: Lab, *prefixes: str) -> Lines | Aside:
    """Return the lines of a daemon's /metrics page that start with one of these."""
    if not find_spec("prometheus_client"):
        return Aside("The browser edition has no `/metrics` page. Install the lab to see one.")
    return Lines([line for line in lab.metrics().splitlines() if line.startswith(prefixes)])


def jobs(lab: Lab, *, rows: int = 5) -> Table:
    """Return the first jobs that the first provider claimed."""
    return Table(
        ("job", "SLA", "claimed", "started", "now"),
        [
            (
                *(job.job, exact(job.sla), clock_time(job.claimed_at or 0)),
                ", ".join(map(clock_time, job.attempt_starts)) or "–",
                _state(job, lab),
            )
            for job in lab.trace.provider().jobs[:rows]
        ],
    )


def _state(job: JobRecord, lab: Lab) -> str:
    if job.outcome != "held":
        return job.outcome.replace("_", " ")
    state = job.state(lab.now)
    return state if lab.trace.scenario.providers or state == "overdue" else "held"
