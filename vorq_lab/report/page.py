"""HTML building blocks, and a whole page that opens offline. Every cell of text is escaped."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from vorq_lab.report.markup import render
from vorq_lab.report.theme import CSS
from vorq_lab.words import printable

Tone = Literal["good", "bad", "warn", "info"]

MARKS: dict[Tone, str] = {"good": "✓", "bad": "✕", "warn": "!", "info": "○"}


class Shown(ABC):
    """A result with two forms: HTML for a notebook, and stable text for everywhere else."""

    @abstractmethod
    def __repr__(self) -> str: ...

    @abstractmethod
    def html(self) -> str: ...

    def _repr_html_(self) -> str:
        return styled(self.html())


def styled(html: str) -> str:
    return render("styled", CSS, html)


def card(tone: Tone, title: str, text: str = "", hint: str = "") -> str:
    return render("card", tone, MARKS[tone], title, text, hint)


def paragraph(text: str) -> str:
    return render("text", text.splitlines())


def html_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, align_left: bool = False
) -> str:
    return render("table", header, rows, "", align_left)


@dataclass(frozen=True, repr=False)
class Aside(Shown):
    text: str
    tone: Tone = "info"

    def __repr__(self) -> str:
        return self.text

    def html(self) -> str:
        return card(self.tone, "", self.text)


@dataclass(frozen=True, repr=False)
class Lines(Shown):
    """Lines of a log, or of a /metrics page."""

    lines: Sequence[str]

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def html(self) -> str:
        return render("lines", self.lines)


@dataclass(frozen=True, repr=False)
class Numbers(Shown):
    """A row of large numbers, each under its name."""

    figures: Mapping[str, object]

    def __repr__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.figures.items())

    def html(self) -> str:
        return render("stats", self.figures)


@dataclass(frozen=True, repr=False)
class Table(Shown):
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    align_left: bool = False

    def __repr__(self) -> str:
        from tabulate import tabulate  # Imported late: it is slow to load.

        others = "left" if self.align_left else "right"
        grid = tabulate(
            [[printable(str(cell)) for cell in row] for row in self.rows],
            [str(title) for title in self.header],
            tablefmt="plain",
            colalign=["left"] + [others] * (len(self.header) - 1) if self.rows else None,
            disable_numparse=True,
        )
        return f"{grid}\n{self.caption}".rstrip()

    def html(self) -> str:
        return render("table", self.header, self.rows, self.caption, self.align_left)


def html_figure(figure: Any) -> str:
    """Return a plotly figure, or its dict, as a part of an `offline_page`."""
    from plotly.io import to_html

    config = {"displayModeBar": False, "responsive": True}
    return str(to_html(figure, config=config, include_plotlyjs=False, full_html=False))


def offline_page(title: str, parts: Iterable[str]) -> str:
    """Return a page of HTML `parts` that carries its own styles and its own plotly.js."""
    from plotly.offline import get_plotlyjs

    return render("page", title, CSS, get_plotlyjs(), parts)
