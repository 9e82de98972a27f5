"""One colour for each concept, wherever it appears. The palette is Okabe and Ito's."""

from html import escape
from pathlib import Path
from typing import Any

BLUE, SKY, GREEN = "#0072B2", "#56B4E9", "#009E73"
ORANGE, VERMILION, PURPLE, GREY = "#E69F00", "#D55E00", "#CC79A7", "#8C8C8C"

COLOURS = {
    "reputation": PURPLE,
    "grant": GREEN,
    "penalty": VERMILION,
    "running": BLUE,
    "waiting": SKY,
    "backing off": ORANGE,
    "overdue": VERMILION,
    "dropped": GREY,
    "settled": GREEN,
}
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, GREY)  # For providers or configs compared.

FONT = "system-ui, -apple-system, 'Segoe UI', 'Liberation Sans', sans-serif"
GRID = "rgba(140,140,140,0.22)"

PALETTE, LOST_WIDGET, _CARDS = (
    Path(__file__).with_name(f"{name}.css").read_text(encoding="utf-8")
    for name in ("palette", "lost_widget", "theme")
)
# Styles everything inside an element of class `vq`, by JupyterLab's theme where there is one.
CSS = PALETTE + _CARDS + LOST_WIDGET

Figure = dict[str, Any]  # A plotly figure, as its `data` and its `layout`.


def layout(height: int, **settings: Any) -> dict[str, Any]:
    """Return a plotly layout that is see-through, so that it suits the light and the dark theme."""
    axis = {"gridcolor": GRID, "linecolor": GRID, "zeroline": False, "fixedrange": True}
    axis |= {"ticklabelstandoff": 4, "title": {"font": {"size": 11}}}
    return {
        "template": {"layout": {"xaxis": axis, "yaxis": axis, "colorway": SERIES}},
        "height": height,
        "margin": {"l": 52, "r": 12, "t": 26, "b": 38},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": FONT, "size": 11, "color": GREY},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    } | settings


def plot_text(text: str) -> str:
    """Make a user's text safe for plotly, which reads tags and templates in labels."""
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
