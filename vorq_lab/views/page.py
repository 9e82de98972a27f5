"""HTML building blocks, and a whole page that opens offline. Every cell of text is escaped."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

from vorq_lab.views.theme import CSS

Tone = Literal["good", "bad", "warn", "info"]

MARKS: dict[Tone, str] = {"good": "✓", "bad": "✕", "warn": "!", "info": "○"}


class Shown(ABC):
    """A result with two forms: HTML for a notebook, and stable text for everywhere else."""

    @abstractmethod
    def __repr__(self) -> str: ...

    @abstractmethod
    def _html(self) -> str: ...

    def _repr_html_(self) -> str:
        return styled(self._html())


def styled(html: str) -> str:
    return f"<style>{CSS}</style><div class='vq'>{html}</div>"


def prose(text: str) -> str:
    """Escape a text, and set what it has in backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def card(tone: Tone, title: str, text: str = "") -> str:
    return (
        f"<div class='vq-card vq-{tone}'><span class='vq-mark'>{MARKS[tone]}</span> "
        f"<b>{prose(title)}</b> {prose(text)}</div>"
    )


def html_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, align_left: bool = False
) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table class='vq-table{' vq-prose' * align_left}'>{row('th', header)}{body}</table>"


@dataclass(frozen=True, repr=False)
class Table(Shown):
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    align_left: bool = False

    def __repr__(self) -> str:
        lines = [[str(cell) for cell in row] for row in (self.header, *self.rows)]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        pad = str.ljust if self.align_left else str.rjust
        text = ["  ".join([row[0].ljust(first), *map(pad, row[1:], widths)]) for row in lines]
        return "\n".join([*map(str.rstrip, text), self.caption]).rstrip()

    def _html(self) -> str:
        caption = f"<div class='vq-faint'>{prose(self.caption)}</div>"
        return html_table(self.header, self.rows, align_left=self.align_left) + caption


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
