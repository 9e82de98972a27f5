"""Fan charts of a forecast, and what holding more jobs earns and risks."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

from vorq_lab.durations import HOUR
from vorq_lab.files import Json
from vorq_lab.forecasting.forecast import Day, Forecast
from vorq_lab.forecasting.play import DayPlayed
from vorq_lab.inputs.conditions import DAYS
from vorq_lab.report.history import reputation_axis, time_axis
from vorq_lab.report.theme import BLUE, COLOURS, GREEN, GREY, ORANGE, Figure, layout
from vorq_lab.sizing.trades import Holding

_GAP = 0.025
_POINTS = 60
_COLUMNS = 3
_ROWS = ([0.6, 1], [0, 0.4])  # The height that each takes up.
_STAR = {"symbol": "star", "size": 15, "color": GREEN}
_SQUARE = {"symbol": "square", "size": 11, "color": ORANGE}
_CROSS = {"symbol": "x", "size": 10, "color": COLOURS["penalty"]}


def fans(forecasts: Mapping[str, Forecast]) -> Figure:
    """Draw reputation on each kind of day: the median seed, inside the band of all seeds."""
    colours = (COLOURS["reputation"],) if len(forecasts) == 1 else (ORANGE, BLUE)
    data: list[Json] = []
    axes: Json = {"annotations": []}
    for i, day in enumerate(DAYS):
        row, column = divmod(i, _COLUMNS)
        number = str(i + 1) if i else ""
        place = {"xaxis": f"x{number}", "yaxis": "y2" if row else "y", "showlegend": not i}
        runs = [run for each in forecasts.values() for run in each.days[day].runs]
        span = max(max(run.closes_at, run.reputations[-1][0]) for run in runs)
        for (name, forecast), colour in zip(forecasts.items(), colours, strict=True):
            data += [trace | place for trace in _fan(name, forecast.days[day], span, colour)]
        axes[f"xaxis{number}"] = _time_axis(span, row, column)
        title = {
            "text": f"<b>{day}</b>",
            "showarrow": False,
            "xref": f"x{number} domain",
            "x": 0.5,
            "yref": "paper",
            "y": _ROWS[row][1],
            "yanchor": "bottom",
        }
        axes["annotations"].append(title)
    axes["yaxis"], axes["yaxis2"] = (reputation_axis() | {"domain": rows} for rows in _ROWS)
    legend = {"orientation": "h", "x": 0, "y": 1.07, "yanchor": "bottom"}
    margin = {"l": 52, "r": 4, "t": 46, "b": 38}
    return {"data": data, "layout": layout(360, legend=legend, margin=margin, **axes)}


def _fan(name: str, day: Day, span: float, colour: str) -> list[Json]:
    x = [span * i / _POINTS for i in range(_POINTS + 1)]
    seeds_at = list(zip(*(_lows(run, x) for run in day.runs), strict=True))
    band = {
        "name": "all seeds",
        "x": x + x[::-1],
        "y": [*map(max, seeds_at), *map(min, seeds_at[::-1])],
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.25,
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    middle = {
        "name": name,
        "x": x,
        "y": [*map(median, seeds_at)],
        "line": {"color": colour, "dash": "dot" if colour == ORANGE else "solid"},
        "hoverinfo": "y",
    }
    return [{"type": "scatter", "mode": "lines", **trace} for trace in (band, middle)]


def _lows(run: DayPlayed, moments: list[float]) -> list[int]:
    """Each point is the lowest reputation since the one before, so that no short dip is missed."""
    times, values = zip(*run.reputations, strict=True)
    ends = [bisect_right(times, at) for at in moments]
    return [min(values[min(start, end - 1) : end]) for start, end in pairwise([0, *ends])]


def _time_axis(span: float, row: int, column: int) -> Json:
    axis, left = time_axis(0, span), column / _COLUMNS
    return axis | {
        "domain": [left + _GAP / 2, left + 1 / _COLUMNS - _GAP / 2],
        "tickvals": axis["tickvals"][:-1:2],
        "ticktext": axis["ticktext"][:-1:2],
        "title": axis["title"] if row and column == 1 else None,
        "anchor": "y2" if row else "y",
    }


def curve(
    points: Mapping[int, Forecast],
    missed: Collection[Forecast],
    cliff: int | None,
    pair: Mapping[str, Forecast],
) -> Figure:
    """Draw what holding ever more jobs earns, against what it costs on a bad day."""

    def place(forecast: Forecast) -> tuple[float, float]:
        return forecast.penalties_on_a_bad_day, forecast.rate

    places = [place(each) for each in (*points.values(), *pair.values())]
    width = max(x for x, _ in places) or 1
    height = max(y for _, y in places) or 1
    labels = _apart([f"holds {held}" for held in points], places, width, height)
    data = [
        _line("ever more jobs held", places[: len(points)], labels, "bottom right"),
        _markers("misses the target", [place(each) for each in missed], marker=_CROSS),
    ]
    for (name, forecast), marker in zip(pair.items(), (_SQUARE, _STAR), strict=False):
        data.append(_markers(name, [place(forecast)], marker=marker))
    notes = []
    if cliff:
        x, y = place(points[cliff])
        notes.append({"x": x, "y": y, "text": "the cliff", "ax": 34, "ay": -20, "arrowcolor": GREY})
    across = _axis("risk: penalties on the worst kind of day", -0.03 * width, 1.15 * width)
    up = _axis("settled an hour, normal day", 0, 1.25 * height)
    return {"data": data, "layout": layout(270, xaxis=across, yaxis=up, annotations=notes)}


def trade(points: Sequence[Holding], advised: int) -> Figure:
    """Draw the jobs taken in the morning, against the longest outage that is survived."""
    places = {point.capacity: (point.taken, point.outage.seconds / HOUR) for point in points}
    width = max(x for x, _ in places.values()) or 1
    longest = max(y for _, y in places.values()) or 1
    labels = _apart(list(map(str, places)), list(places.values()), width, longest)
    data = [_line("ever more held, with each capacity", list(places.values()), labels, "top right")]
    if advised in places:
        data.append(_markers("advised", [places[advised]], marker=_STAR))
    across = _axis("jobs taken in the morning", 0, 1.1 * width)
    up = _axis("longest outage survived, hours", -0.04 * longest, 1.25 * longest)
    return {"data": data, "layout": layout(270, xaxis=across, yaxis=up)}


def _apart(
    labels: Sequence[str], places: Sequence[tuple[float, float]], width: float, height: float
) -> list[str]:
    """Blank each label that would overlap an earlier one."""
    shown: list[tuple[float, float]] = []
    kept = []
    for label, (x, y) in zip(labels, places, strict=False):
        is_clear = all(abs(x - a) > width / 9 or abs(y - b) > height / 9 for a, b in shown)
        if is_clear:
            shown.append((x, y))
        kept.append(label if is_clear else "")
    return kept


def _axis(title: str, low: float, high: float) -> Json:
    return {"title": {"text": title, "standoff": 4}, "range": [low, high]}


def _line(name: str, places: list[tuple[float, float]], labels: list[str], side: str) -> Json:
    return _markers(
        name,
        places,
        mode="lines+markers+text",
        line={"color": GREY},
        text=labels,
        textposition=side,
    )


def _markers(name: str, places: Sequence[tuple[float, float]], **style: Any) -> Json:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [x for x, _ in places],
        "y": [y for _, y in places],
        "cliponaxis": False,
        **style,
    }
