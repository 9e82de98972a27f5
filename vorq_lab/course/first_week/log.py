"""The week's log, in the real vorqd's words. The panel shows its end, and `explain` reads it."""

import json
from collections.abc import Iterable, Iterator
from math import inf, isclose
from typing import NamedTuple

from vorq_lab.course.first_week.plan import when
from vorq_lab.course.first_week.week import Week
from vorq_lab.daemon import events
from vorq_lab.durations import clock_time
from vorq_lab.files import Upload
from vorq_lab.network import Receipt, ops
from vorq_lab.rules import BLOCK_TIME
from vorq_lab.trace.events import Event
from vorq_lab.trace.ledger import JobRecord

_LANDED = {ops.Claim: "claimed", ops.SubmitAndSettle: "settled"}
_CLAIM_TAKES = 2 * BLOCK_TIME  # vorqd counts an SLA from when it signed the claim.
_GAVE_UP = {
    "sla_abandon": "abandoned (SLA)",
    "settle_http_503": "job not settled: the settle was refused with HTTP 503",
    "settle_transport_error": "job not settled: the settle could not be delivered",
}


class Line(NamedTuple):
    at: float
    level: str
    message: str
    job: str = ""

    def __str__(self) -> str:
        about = f"{self.job}: " if self.job else ""
        return f"{when(self.at)} {about}{self.message}"


def lines_of(week: Week, news: Iterable[Event]) -> Iterator[Line]:
    for event in news:
        match event:
            case Receipt(op=ops.Claim(job=job) | ops.SubmitAndSettle(job=job), revert=None):
                yield Line(event.at, "info", _LANDED[type(event.op)], job)
            case events.GrantRead():
                yield Line(event.at, "info", str(event))
            case events.Recovered(at, _, job):
                yield Line(at, "info", "recovered", job)
            case events.Suspended(at, _, job):
                yield Line(at, "info", "suspended", job)
            case events.BackingOff(at, _, job):
                yield Line(at, "warning", _how_it_failed(week, week.trace.ledger.jobs[job], at)[0])
                yield Line(at, "info", "backend_retry", job)
            case events.GaveUp():
                yield from _giving_up(week, event)
            case events.Stranded(at, _, job):
                yield Line(at, "warning", "could not report failure", job)
            case events.Tripped(at):
                yield Line(at, "warning", "backend tripped; asks withdrawn")


def journal(week: Week) -> Upload:
    """Return the log as journalctl would save it: with times, and the id of each process."""
    saved, process = [], 0
    for event in week.trace.events:
        process += isinstance(event, events.Booted)
        for at, level, message, job in lines_of(week, [event]):
            fields = {"level": level, "logger": "vorqd", "event": message}
            if job:
                fields |= {"job_id": job, "model": week.trace.ledger.jobs[job].model}
            saved.append(f"{clock_time(at)} vorqd[{process}]: {json.dumps(fields)}\n")
    saved.append(f"{clock_time(week.clock.now)} The week is over.\n")
    return Upload("week.log", "".join(saved).encode())


def _giving_up(week: Week, event: events.GaveUp) -> Iterator[Line]:
    at, reason, job = event.at, event.reason, week.trace.ledger.jobs[event.job]
    attempts = f"after {sum(start <= at for start in job.attempt_starts)} attempt(s)"
    was_running = [phase for since, phase in job.phases if since < at][-1:] == ["running"]
    if reason in _GAVE_UP:
        said = _GAVE_UP[reason]
    elif reason.startswith("settle_"):
        said = f"settle refused ({reason.removeprefix('settle_')})"
    elif reason == "deadline_wait" and not was_running:
        said = f"abandoned (backend): queued past the deadline {attempts}"
    elif reason == "deadline_wait" or reason.startswith("backend_"):
        warning, why = _how_it_failed(week, job, at)
        if warning:
            yield Line(at, "warning", warning)
        ending = "out of SLA budget" if reason == "deadline_wait" else "gave up"
        said = f"abandoned (backend): {ending} {attempts}: {why}"
    else:
        said = f"refusing claimed job ({reason})"
    yield Line(at, "warning", said, job.job)


def _how_it_failed(week: Week, job: JobRecord, at: float) -> tuple[str, str]:
    """Return vorqd's warning about an attempt that has just failed, and its reason for a fail."""
    config = week.config_at(at)
    began = max((start for start in job.attempt_starts if start <= at), default=at)
    deadline = (job.claimed_at or 0) + job.sla - config.safety_margin_s
    if at >= deadline - _CLAIM_TAKES:
        return "", "the attempt ran past the SLA budget"
    if isclose(at - began, config.entries[job.model].limits.timeout_s or inf):
        return "backend unreachable (ReadTimeout)", "the backend was unreachable"
    return "backend failed (HTTP 503)", "the backend failed with HTTP 503"
