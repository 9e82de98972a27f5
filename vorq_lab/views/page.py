"""HTML building blocks, and a whole page that opens offline. Every cell of text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from vorq_lab.views.theme import CSS


def html_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table class='vq-table'>{row('th', header)}{body}</table>"


def html_figure(figure: Any) -> str:
    """Return a plotly figure, or its dict, as a part of an `offline_page`."""
    from plotly.io import to_html

    config = {"displayModeBar": False, "responsive": True}
    return str(to_html(figure, config=config, include_plotlyjs=False, full_html=False))


def offline_page(title: str, parts: Iterable[str]) -> str:
    """Return a page of HTML `parts` that carries its own styles and its own plotly.js."""
    from plotly.offline import get_plotlyjs

    return (
        "<!doctype html><html lang='en'><meta charset='utf-8'>"
        "<meta name='viewport' content='width=device-width'>"
        f"<title>{escape(title)}</title><style>{CSS}</style><script>{get_plotlyjs()}</script>"
        f"<body class='vq vq-page'><h1>{escape(title)}</h1>{''.join(parts)}</body></html>"
    )
