"""The small chart under the stage: reputation, grant and jobs held, over time."""

from bisect import bisect_left, bisect_right
from math import ceil
from operator import attrgetter
from typing import Any

from vorq_lab.durations import clock_time
from vorq_lab.report.history import span, standings_from, thinned, time_axis
from vorq_lab.rules import MAX_REPUTATION
from vorq_lab.stage.picture.frames import frame
from vorq_lab.trace.ledger import ProviderRecord
from vorq_lab.trace.trace import Trace

POINTS = 150
MOST_MARKS = 40
MOST_RIVALS = 3


def chart(trace: Trace, provider: str) -> dict[str, Any]:
    record, (start, end) = trace.provider(provider), span(trace)
    rivals = [other for other in trace.ledger.providers.values() if other is not record]
    step = (end - start) / POINTS
    samples = [i * step for i in range(ceil(start / step), ceil(trace.now / step))] + [trace.now]
    lines = [_line(each, "reputation", start) for each in (record, *rivals[:MOST_RIVALS])]
    lowest = min(value for line in lines for _, value in line)
    highest = max(value for line in lines for _, value in line)
    penalties = record.penalties[bisect_left(record.penalties, start, key=attrgetter("ended_at")) :]
    axis = time_axis(start, end)
    return {
        "start": start,
        "end": end,
        "now": trace.now,
        "ticks": list(zip(axis["tickvals"], axis["ticktext"], strict=True)),
        "range": [max(0, lowest // 100 - 1) * 100, min(MAX_REPUTATION, highest // 100 * 100 + 200)],
        "reputation": lines[0],
        "rivals": lines[1:],
        "grant": _line(record, "grant", start),
        "held": [(round(at, 1), _held(record, at)) for at in samples],
        "penalties": thinned([job.ended_at or 0 for job in penalties], MOST_MARKS, float),
        "trouble": [
            (incident.at, incident.at + incident.lasts, incident.kind)
            for incident in record.incidents
            if incident.at + incident.lasts > start
        ],
    }


def moment(trace: Trace, provider: str, at: float) -> str:
    """Read out one moment: the standing, and why each poll's `free` was what it was."""
    then = frame(trace, provider, at)
    said = (
        f"{clock_time(then['at'])}: reputation {then['reputation']}, grant {then['grant']}, "
        f"{sum(then['held'].values())} held."
    )
    for entry in then["entries"]:
        if poll := entry["poll"]:
            model = f"{entry['model']}: " if len(then["entries"]) > 1 else ""
            said += f" {model}free = {poll['free']} because {poll['because']}."
    if then["daemon"] in ("down", "stopping"):
        said += f" vorqd was {then['daemon']}."
    return said


def _line(record: ProviderRecord, field: str, start: float) -> list[tuple[float, int]]:
    shown = standings_from(record, start, POINTS)
    return [(round(standing.at, 1), getattr(standing, field)) for standing in shown]


def _held(record: ProviderRecord, at: float) -> int:
    claimed = bisect_right(record.jobs, at, key=lambda job: job.phases[0][0])
    return claimed - bisect_right(record.ended, at, key=lambda job: job.ended_at or 0)
