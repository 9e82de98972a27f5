"""A report's blocks, written as text, as HTML or on a notebook's screen."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any

from vorq_lab.report.page import MARKS, Table, Tone, card, html_figure, offline_page, paragraph
from vorq_lab.report.theme import Figure
from vorq_lab.words import printable

WIDTH = 96


@dataclass(frozen=True)
class Note:
    tone: Tone
    title: str
    text: str = ""


Block = str | Note | Table | Figure


class Document(ABC):
    title: str

    @abstractmethod
    def _blocks(self) -> list[Block]: ...

    def _brief(self) -> list[Block]:
        """Return what is printed unless all of it is asked for."""
        return self._blocks()

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""

    def to_html(self) -> str:
        """Return a page that opens offline."""
        parts = (part if isinstance(part, str) else html_figure(part) for part in self.drawn())
        return offline_page(self.title, parts)

    def to_text(self, *, verbose: bool = False) -> str:
        """Return what the command prints."""
        blocks = self._blocks() if verbose else self._brief()
        return printable("\n\n".join([self.title, *filter(None, map(_text, blocks))]))

    def __repr__(self) -> str:
        return self.to_text()

    def drawn(self) -> list[str | Figure]:
        return [block if isinstance(block, dict) else _html(block) for block in self._blocks()]


def _text(block: Block) -> str:
    if isinstance(block, Note):
        said = " ".join(filter(None, (MARKS[block.tone], block.title, block.text)))
        return fill(said, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    if isinstance(block, str):
        return "\n".join(map(_wrapped, block.splitlines()))
    if isinstance(block, Table):
        return repr(replace(block, caption=_text(block.caption)))
    return ""


def _wrapped(line: str) -> str:
    indent = "  " if line.startswith("• ") else ""
    return fill(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _html(block: str | Note | Table) -> str:
    if isinstance(block, Note):
        return card(block.tone, block.title, block.text)
    if isinstance(block, Table):
        return block.html()
    return paragraph(block)
