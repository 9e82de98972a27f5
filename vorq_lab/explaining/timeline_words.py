"""A night moment by moment, and the lines that show its cause."""

from datetime import datetime

from vorq_lab.durations import clock_time
from vorq_lab.explaining.case import Case
from vorq_lab.explaining.timeline import Moment, timeline
from vorq_lab.logs.night import Night, Quote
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
