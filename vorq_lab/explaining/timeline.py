"""A night's turning points, and the lines that show its cause."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, get_args

from vorq_lab.daemon.log import Symptom
from vorq_lab.durations import clock_time
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.causes import LINES_APART
from vorq_lab.logs.night import APART, Night, Quote
from vorq_lab.report.page import Table
from vorq_lab.words import counted

MOST_MOMENTS = 40

_PARTS = {
    "claim": "a job's claim",
    "unended": "a job whose end is not logged",
    "sign": "a failed attempt",
    "recovered": "its recovery",
    "end": "its end",
    "last": "the old daemon's last line",
    "first": "the new daemon's first line",
    "slow-claim": "a slow job's claim",
    "slow-end": "the slow job's end",
    "grant": "the next grant",
}


class Moment(NamedTuple):
    at: float
    line: int
    kind: str
    number: int = 0  # Of jobs, trips or slots.
    read: bool = True  # Else it is inferred.


def timeline(case: Case) -> list[Moment]:
    night, jobs, late = case.night, case.night.jobs.values(), case.cost.late

    def runs(kind: str, marks: Iterable[Quote], read: bool = True) -> Iterator[Moment]:
        """Lines of one kind that lie close together are one moment."""
        run: list[Quote] = []
        for mark in sorted(marks):
            if run and (
                mark.at - run[-1].at > APART
                if night.timed
                else mark.line - run[-1].line > LINES_APART
            ):
                yield Moment(run[0].at, run[0].line, kind, len(run), read)
                run = []
            run.append(mark)
        if run:
            yield Moment(run[0].at, run[0].line, kind, len(run), read)

    moments = [Moment(night.first.at, night.first.line, "begins")]
    for restart in night.restarts:
        moments.append(Moment(restart.before.at, restart.before.line, "down", restart.held, False))
        moments.append(Moment(restart.after.at, restart.after.line, "up", read=False))
    for kind in get_args(Symptom):
        moments += runs(kind, (job.sign for job in jobs if job.sign and job.symptom == kind))
    moments += runs("gave-up", (job.end for job in jobs if job.end and job.reason))
    moments += runs("stranded", (job.end for job in jobs if job.end and job.is_stranded))
    for kind, repeats in (("reads", night.failed_reads), ("polls", night.failed_polls)):
        moments += (Moment(run.first.at, run.first.line, kind, run.count) for run in repeats)
    moments += runs("tripped", night.trips)
    moments += runs("recovered", (job.recovered for job in jobs if job.recovered))
    for kind, failed in (("late", True), ("reclaimed", False)):
        endings = (each for each in late if bool(each.job.end and each.job.handed_back) == failed)
        moments += runs(kind, (Quote(ending.line, ending.at, "") for ending in endings), read=False)
    grants = night.grants
    for i, (quote, slots) in enumerate(grants):
        turns = not 0 < i < len(grants) - 1 or (
            (slots - grants[i - 1].slots) * (grants[i + 1].slots - slots) < 0
        )
        if turns:
            moments.append(Moment(quote.at, quote.line, "grant", slots))
    moments.append(Moment(night.last.at, night.last.line, "ends"))
    return sorted(moments, key=lambda moment: (moment.at if night.timed else 0, moment.line))


def evidence(case: Case) -> list[tuple[Quote, str]]:
    """Return the lines on the first job that the main cause cost, each with its part in that."""
    night, worst = case.night, case.inquiry.worst
    if worst is None or case.diagnosis is None:
        return []
    ending = next(
        ending for ending in worst.penalties if worst.diagnoses[ending.job] == case.diagnosis
    )
    job = ending.job
    parts = {next((g.quote for g in night.grants if g.quote.line > ending.line), None): "grant"}
    if case.diagnosis.cause == "downtime":
        since = job.claim.line if job.claim else 0
        restart = next((each for each in night.restarts if each.after.line > since), None)
        parts |= (
            {restart.before: "last", restart.after: "first"} if restart else {night.last: "last"}
        )
    if case.diagnosis.why == "slow" and worst.silence.slow:
        slowest = max(worst.silence.slow, key=lambda each: each.run_time)
        parts |= {slowest.claim: "slow-claim", slowest.end: "slow-end"}
    parts |= {job.sign: "sign", job.recovered: "recovered", job.end: "end"}
    parts[job.claim] = "claim" if job.end else "unended"
    return sorted((quote, part) for quote, part in parts.items() if quote)


def when(night: Night, at: float) -> str:
    zone = night.lines.zone
    if zone is None:
        return clock_time(at)
    long = night.lines.end - night.first.at > 20 * 3600
    return datetime.fromtimestamp(at, zone).strftime("%b %d %H:%M:%S" if long else "%H:%M:%S")


def _time_header(night: Night) -> list[str]:
    return ["time"] if night.timed else []


def _time_cell(night: Night, at: float) -> list[str]:
    return [when(night, at)] if night.timed else []


def evidence_table(night: Night, quotes: list[tuple[Quote, str]]) -> Table:
    rows = [
        (f"{quote.line:,}", *_time_cell(night, quote.at), _PARTS[part], quote.text)
        for quote, part in quotes
    ]
    caption = "A line is cut off where it could quote an address or your backend."
    header = ("line", *_time_header(night), "the evidence", "what vorqd wrote")
    return Table(header, rows, caption, align_left=True)


def sentence(moment: Moment) -> str:
    n = moment.number
    return {
        "begins": "The log begins.",
        "ends": "vorqd's last line.",
        "grant": f"The grant is {n}.",
        "silence": f"From here, {counted(n, 'job')} got no answer in time.",
        "error": f"From here, {counted(n, 'job')} met errors.",
        "throttled": f"From here, {counted(n, 'job')} met HTTP 429.",
        "no-connection": f"From here, {counted(n, 'job')} found no free connection.",
        "tripped": f"From here, the breaker tripped {counted(n, 'time')}.",
        "gave-up": f"From here, the daemon gave up {counted(n, 'job')}.",
        "stranded": f"From here, the fail of {counted(n, 'job')} did not reach the chain.",
        "reads": f"From here, {counted(n, 'read')} of a job's status met errors.",
        "polls": f"From here, {counted(n, 'request')} to the coordinator failed.",
        "late": f"From here, {counted(n, 'fail')} came after the grace window.",
        "down": f"The daemon went down after this line, holding {counted(n, 'job')}.",
        "up": "A new daemon started.",
        "recovered": f"It recovered {counted(n, 'job')}.",
        "reclaimed": f"From here, the keeper could reclaim {counted(n, 'job')}.",
    }[moment.kind]


def timeline_table(case: Case) -> Table:
    night, moments = case.night, timeline(case)
    shown, caption = moments, ""
    if len(moments) > MOST_MOMENTS:
        worst = case.inquiry.worst
        first = worst.penalties[0].line if worst else night.last.line
        before = sum(moment.line < first for moment in moments)
        start = max(0, min(before - MOST_MOMENTS // 4, len(moments) - MOST_MOMENTS))
        shown = moments[start : start + MOST_MOMENTS]
        caption = f"These are {len(shown)} of {len(moments):,} moments. The JSON has them all."
    rows = [
        (
            *_time_cell(night, m.at),
            f"{m.line:,}" if m.read else "",
            "read" if m.read else "inferred",
            sentence(m),
        )
        for m in shown
    ]
    header = (*_time_header(night), "line", "", "timeline")
    return Table(header, rows, caption, align_left=True)
