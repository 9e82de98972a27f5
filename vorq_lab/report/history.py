"""Reputation and grant over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import cycle
from math import ceil
from operator import attrgetter
from typing import Any, TypeVar

from vorq_lab.durations import spoken
from vorq_lab.report.theme import COLOURS, GRID, SERIES, Figure, layout, plot_text
from vorq_lab.rules import MAX_REPUTATION
from vorq_lab.trace.events import Standing
from vorq_lab.trace.ledger import ProviderRecord
from vorq_lab.trace.trace import Trace

T = TypeVar("T")

MOST_POINTS = 400  # About a point to a pixel. More would cost time, and show nothing new.
HEADROOM = 1.08

_TICK_STEPS = (60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200, 86_400)
_DASHES = ("solid", "dash", "dot", "dashdot")
_AT = attrgetter("at")


def history(trace: Trace, provider: str, height: int = 190) -> Figure:
    """Draw one provider's reputation, grant and penalties, over the scenario's duration."""
    record, (start, end) = trace.provider(provider), span(trace)
    standings = standings_from(record, start)
    # At this scale the grant meets the reputation line wherever rounding down loses nothing.
    top = max(record.allowance, *(standing.grant for standing in standings))
    polls = (trace.poll_at(at, provider) for at in (*map(_AT, standings), trace.now))
    data = [
        _steps(standings, "reputation", trace.now, "reputation", {"color": COLOURS["reputation"]})
        | {"text": [str(poll or "") for poll in polls], "hoverinfo": "y+name+text"},
        _steps(standings, "grant", trace.now, "grant", {"color": COLOURS["grant"], "dash": "dot"})
        | {"yaxis": "y2"},
        _penalties(record, start),
    ]
    return {
        "data": data,
        "layout": layout(
            height,
            margin={"l": 52, "r": 44, "t": 22, "b": 36, "autoexpand": False},
            xaxis=time_axis(start, end),
            yaxis=reputation_axis(),
            yaxis2=_grant_axis(top) | {"overlaying": "y", "side": "right", "showgrid": False},
            shapes=_incidents(record, start, end),
            showlegend=True,
            hovermode="x",
        ),
    }


def comparison(trace: Trace, height: int = 320) -> Figure:
    """Draw every provider's reputation, and under it every provider's grant."""
    start, end = span(trace)
    records = list(trace.ledger.providers.values())
    data, top = [], 1
    for record, colour, dash in zip(records, cycle(SERIES), cycle(_DASHES), strict=False):
        standings, name = standings_from(record, start), plot_text(record.name)
        line = {"color": colour, "dash": dash}
        top = max(top, record.allowance, *(standing.grant for standing in standings))
        data += [
            _steps(standings, "reputation", trace.now, name, line),
            _steps(standings, "grant", trace.now, name, line)
            | {"yaxis": "y2", "showlegend": False},
        ]
    return {
        "data": data,
        "layout": layout(
            height,
            xaxis=time_axis(start, end) | {"anchor": "y2"},
            yaxis=reputation_axis() | {"domain": [0.55, 1]},
            yaxis2=_grant_axis(top) | {"domain": [0, 0.47]},
            shapes=_incidents(records[0], start, end),
        ),
    }


def time_axis(start: float, end: float) -> dict[str, Any]:
    days = ceil((end - start) / 6 / 86_400) * 86_400
    step = next((step for step in _TICK_STEPS if (end - start) / step <= 6), days)
    ticks = list(range(ceil(start / step) * step, int(end) + 1, step))
    return {
        "title": {"text": "simulated time", "standoff": 4},
        "range": [start, end],
        "tickvals": ticks,
        "ticktext": [spoken(tick) if tick else "0" for tick in ticks],
        "tickangle": 0,
    }


def reputation_axis() -> dict[str, Any]:
    title = {"text": "reputation", "standoff": 4}
    return {"title": title, "range": [0, MAX_REPUTATION * HEADROOM], "dtick": 250}


def shading(start: float, end: float, label: str) -> dict[str, Any]:
    """Return the shape that marks an incident."""
    return {
        "type": "rect",
        "x0": start,
        "x1": end,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": GRID,
        "line": {"width": 0},
        "layer": "below",
        "label": {"text": label, "textposition": "bottom center", "font": {"size": 10}},
    }


def span(trace: Trace) -> tuple[float, float]:
    """The stretch of time shown. It slides once a live run outlasts its scenario."""
    end = max(trace.now, trace.scenario.duration)
    return end - trace.scenario.duration, end


def _grant_axis(top: int) -> dict[str, Any]:
    title = {"text": "grant", "standoff": 4}
    return {"title": title, "range": [0, top * HEADROOM], "tick0": 0, "dtick": ceil(top / 4)}


def standings_from(record: ProviderRecord, start: float, most: int = MOST_POINTS) -> list[Standing]:
    """Return the standings to draw, from the one that held at `start`."""
    first = max(0, bisect_right(record.standings, start, key=_AT) - 1)
    return thinned(record.standings[first:], most, attrgetter("reputation"))


def thinned(points: Sequence[T], most: int, height: Callable[[T], float]) -> list[T]:
    """Return about `most` points, in order: the two ends, and each stretch's peak and dip.

    >>> thinned([5, 5, 9, 5, 4, 5, 1, 6, 5, 5], 4, float)
    [5, 9, 4, 1, 6, 5]
    """
    if len(points) <= most:
        return list(points)
    size = ceil(2 * len(points) / most)
    kept = {0, len(points) - 1}
    for first in range(1, len(points), size):
        heights = [height(point) for point in points[first : first + size]]
        kept |= {first + heights.index(min(heights)), first + heights.index(max(heights))}
    return [points[i] for i in sorted(kept)]


def _steps(
    standings: Sequence[Standing], field: str, now: float, name: str, line: dict[str, Any]
) -> dict[str, Any]:
    values = [getattr(standing, field) for standing in standings]
    return {
        "type": "scatter",
        "name": name,
        "x": [*map(_AT, standings), now],
        "y": [*values, values[-1]],
        "mode": "lines",
        "line": {"shape": "hv", "width": 2} | line,
        "hoverinfo": "y+name",
    }


def _penalties(record: ProviderRecord, start: float) -> dict[str, Any]:
    first = bisect_left(record.penalties, start, key=attrgetter("ended_at"))
    jobs = record.penalties[first:]
    moments = thinned([job.ended_at or 0 for job in jobs], MOST_POINTS, float)
    after = (record.standings[bisect_right(record.standings, at, key=_AT) - 1] for at in moments)
    return {
        "type": "scatter",
        "name": "penalty",
        "x": moments or [None],  # An empty trace would drop out of the legend.
        "y": [standing.reputation for standing in after] or [None],
        "mode": "markers",
        "marker": {"symbol": "x", "size": 8, "color": COLOURS["penalty"]},
        "hoverinfo": "y+name",
    }


def _incidents(record: ProviderRecord, start: float, end: float) -> list[dict[str, Any]]:
    return [
        shading(max(start, incident.at), min(end, incident.at + incident.lasts), incident.kind)
        for incident in record.incidents
        if incident.at + incident.lasts > start
    ]
