"""Recent jobs, each drawn from its own claim, beside its grace and SLA marks.

A job takes a minute and its SLA is an hour or a day, so the axis runs on the square root of time.
"""

from itertools import islice
from math import sqrt
from typing import Any

from vorq_lab.durations import spoken
from vorq_lab.report.theme import COLOURS, GREY, Figure, layout, plot_text
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.trace.ledger import JobRecord, ProviderRecord
from vorq_lab.trace.trace import Trace

ROW_HEIGHT = 13
_TICKS = (0, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86_400)
_ENDINGS = {"settled": "settled", "failed_free": "free fail"}
_MARKERS: dict[str, dict[str, Any]] = {
    "settled": {"symbol": "circle", "color": COLOURS["settled"]},
    "free fail": {"symbol": "circle-open", "color": GREY, "line": {"width": 2}},
    "penalty": {"symbol": "x", "color": COLOURS["penalty"]},
}


def timeline(trace: Trace, provider: str, rows: int = 8) -> Figure:
    jobs = _recent(trace.provider(provider), rows)
    # Each line is a trace of its own, in which None lifts the pen.
    lines: dict[str, list[tuple[float | None, float | None]]] = {
        name: [] for name in ("running", "waiting", "backing off", "dropped", "grace", "SLA")
    }
    ends: dict[str, list[tuple[float | None, float | None]]] = {name: [] for name in _MARKERS}
    reach = max((job.sla for job in jobs), default=3600)
    for row, job in enumerate(jobs):
        assert job.claimed_at is not None
        until = trace.now if job.ended_at is None else job.ended_at
        phases = job.phases_until(until)
        ages = [sqrt(at - job.claimed_at) for at in (*(at for at, _ in phases), until)]
        for (_, phase), begin, end in zip(phases, ages, ages[1:], strict=False):
            if end > begin:
                lines[phase] += [(begin, row), (end, row), (None, None)]
        for mark, age in (("grace", FAIL_GRACE), ("SLA", job.sla)):
            lines[mark] += [(sqrt(age), row - 0.5), (sqrt(age), row + 0.5), (None, None)]
        if job.ended_at is not None:
            ends[_ENDINGS.get(job.outcome, "penalty")].append((ages[-1], row))
    data = [_line(name, points) for name, points in lines.items() if points]
    for name, points in ends.items():
        marker = {"size": 9} | _MARKERS[name]
        data.append(_trace(name, points) | {"mode": "markers", "marker": marker})
    oldest = max((x or 0 for points in lines.values() for x, _ in points), default=0)
    ticks = [tick for tick in _TICKS if tick != 60 or reach <= 3600]
    ticks = [tick for tick in ticks if tick not in (900, 1800) or reach <= 3 * 3600]
    return {
        "data": data,
        "layout": layout(
            rows * ROW_HEIGHT + 60,
            margin={"l": 64, "r": 12, "t": 22, "b": 36, "autoexpand": False},
            showlegend=True,
            xaxis={
                "title": {"text": "simulated time since the job's claim", "standoff": 4},
                "range": [0, 1.04 * max(sqrt(reach), oldest)],
                "tickvals": [sqrt(tick) for tick in ticks],
                "ticktext": [spoken(tick) if tick else "0" for tick in ticks],
                "tickangle": 0,
            },
            yaxis={
                "range": [rows - 0.5, -0.5],
                "tickvals": list(range(len(jobs))),
                "ticktext": [plot_text(job.job[:10]) for job in jobs],
                "tickfont": {"size": 10},
                "showgrid": False,
            },
        ),
    }


def _recent(record: ProviderRecord, rows: int) -> list[JobRecord]:
    """The jobs that ended last, and then the held jobs that are oldest."""
    ended = record.ended[-max(rows // 3, rows - len(record.held), 1) :]
    return [*ended, *islice(record.held.values(), rows - len(ended))]


def _line(name: str, points: list[tuple[float | None, float | None]]) -> dict[str, Any]:
    marks = {"grace": {"color": GREY, "dash": "2px,2px"}, "SLA": {"color": COLOURS["overdue"]}}
    line = marks[name] | {"width": 2} if name in marks else {"color": COLOURS[name], "width": 8}
    return _trace(name, points) | {"mode": "lines", "line": line, "showlegend": name in marks}


def _trace(name: str, points: list[tuple[float | None, float | None]]) -> dict[str, Any]:
    x, y = zip(*points or [(None, None)], strict=True)
    return {"type": "scatter", "name": name, "x": list(x), "y": list(y), "hoverinfo": "name"}
