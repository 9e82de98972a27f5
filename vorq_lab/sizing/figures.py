"""Fan charts of a forecast, and the curve of throughput against risk."""

from bisect import bisect_right
from collections.abc import Mapping
from statistics import median
from typing import Any

from vorq_lab.report.history import reputation_axis, time_axis
from vorq_lab.report.theme import BLUE, COLOURS, GREEN, GREY, ORANGE, Figure, layout
from vorq_lab.sizing.advisor import Advice
from vorq_lab.sizing.days import DAYS
from vorq_lab.sizing.forecast import Forecast
from vorq_lab.sizing.play import Outcome

_GAP = 0.025
_POINTS = 60
_COLUMNS = 3
_ROWS = ([0.6, 1], [0, 0.4])  # The height that each takes up.


def _lows(outcome: Outcome, moments: list[float]) -> list[int]:
    """Each point is the lowest reputation since the one before, so that no short dip is missed."""
    times, values = zip(*outcome.reputations, strict=True)
    ends = [bisect_right(times, at) for at in moments]
    return [
        min(values[min(start, end - 1) : end]) for start, end in zip([0, *ends], ends, strict=False)
    ]


def fans(forecasts: Mapping[str, Forecast]) -> Figure:
    """Draw reputation on each kind of day: the median seed, inside the band of all seeds."""
    colours = (COLOURS["reputation"],) if len(forecasts) == 1 else (ORANGE, BLUE)
    data: list[dict[str, Any]] = []
    axes: dict[str, Any] = {"annotations": []}
    for i, day in enumerate(DAYS):
        (row, column), suffix = divmod(i, _COLUMNS), str(i + 1) * bool(i)
        left, y_axis = column / _COLUMNS, "y2" if row else "y"
        outcomes = [run for each in forecasts.values() for run in each.days[day].outcomes]
        span = max(max(run.closes_at, run.reputations[-1][0]) for run in outcomes)
        x = [span * i / _POINTS for i in range(_POINTS + 1)]
        for (name, forecast), colour in zip(forecasts.items(), colours, strict=True):
            runs = list(zip(*(_lows(run, x) for run in forecast.days[day].outcomes), strict=True))
            trace = {"type": "scatter", "mode": "lines", "name": name}
            trace |= {"xaxis": f"x{suffix}", "yaxis": y_axis}
            band = {"x": x + x[::-1], "y": [*map(max, runs), *map(min, runs[::-1])]}
            data += [
                trace
                | band
                | {"fill": "toself", "fillcolor": colour, "opacity": 0.25, "line": {"width": 0}}
                | {"name": "all seeds", "showlegend": not i, "hoverinfo": "skip"},
                trace
                | {"x": x, "y": [*map(median, runs)], "showlegend": not i, "hoverinfo": "y"}
                | {"line": {"color": colour, "dash": "dot" if colour == ORANGE else "solid"}},
            ]
        axis = time_axis(0, span)
        axes[f"xaxis{suffix}"] = axis | {
            "domain": [left + _GAP / 2, left + 1 / _COLUMNS - _GAP / 2],
            **{key: axis[key][:-1][::2] for key in ("tickvals", "ticktext")},
            "title": axis["title"] if row and column == 1 else None,
            "anchor": y_axis,
        }
        axes["annotations"].append(
            {"text": f"<b>{day}</b>", "showarrow": False, "yanchor": "bottom"}
            | {"xref": f"x{suffix} domain", "x": 0.5, "yref": "paper", "y": _ROWS[row][1]}
        )
    axes["yaxis"], axes["yaxis2"] = (reputation_axis() | {"domain": rows} for rows in _ROWS)
    legend = {"orientation": "h", "x": 0, "y": 1.07, "yanchor": "bottom"}
    margin = {"l": 52, "r": 4, "t": 46, "b": 38}
    return {
        "data": data,
        "layout": layout(360, legend=legend, margin=margin, **axes),
    }


def curve(advice: Advice) -> Figure:
    """Draw what holding ever more jobs earns, against what it costs on a bad day."""

    def point(forecast: Forecast) -> tuple[float, float]:
        return forecast.late_on_a_bad_day, forecast.normal.per_hour.typical

    def points(name: str, shown: list[Forecast], **style: Any) -> dict[str, Any]:
        x, y = zip(*map(point, shown), strict=True) if shown else ((), ())
        trace = {"type": "scatter", "mode": "markers", "name": name, "x": list(x), "y": list(y)}
        return trace | {"cliponaxis": False} | style

    rungs = list(advice.curve.values())
    width, height = (
        max(side) or 1
        for side in zip(*map(point, [*rungs, advice.current, advice.found]), strict=True)
    )
    labels, last = [], (-width, -height)
    for held, forecast in advice.curve.items():
        x, y = point(forecast)
        apart = abs(x - last[0]) > width / 9 or abs(y - last[1]) > height / 9
        labels.append(f"holds {held}" if apart else "")
        last = (x, y) if apart else last
    risky = [forecast for forecast in rungs if not advice.is_safe(forecast)]
    line = {"mode": "lines+markers+text", "text": labels, "textposition": "bottom right"}
    data = [
        points("ever more jobs held", rungs, line={"color": GREY}, **line),
        points(
            "misses the target",
            risky,
            marker={"symbol": "x", "size": 10, "color": COLOURS["penalty"]},
        ),
        points(
            "current", [advice.current], marker={"symbol": "square", "size": 11, "color": ORANGE}
        ),
        points(
            "advised" if advice.met else "safest",
            [advice.found],
            marker={"symbol": "star", "size": 15, "color": GREEN},
        ),
    ]
    cliff = []
    if advice.cliff:
        x, y = point(advice.curve[advice.cliff])
        cliff = [{"x": x, "y": y, "text": "the cliff", "ax": 34, "ay": -20, "arrowcolor": GREY}]
    return {
        "data": data,
        "layout": layout(
            270,
            xaxis={
                "title": {"text": "risk: penalties on the worst kind of day", "standoff": 4},
                "range": [-0.03 * width, 1.15 * width],
            },
            yaxis={"title": {"text": "settled an hour, normal day"}, "range": [0, 1.25 * height]},
            annotations=cliff,
        ),
    }
