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
    _title: str

    @abstractmethod
    def _blocks(self) -> list[Block]: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""

    def to_html(self) -> str:
        """Return a page that opens offline."""
        parts = (part if isinstance(part, str) else html_figure(part) for part in self._drawn())
        return offline_page(self._title, parts)

    def __repr__(self) -> str:
        return printable("\n\n".join([self._title, *filter(None, map(_text, self._blocks()))]))

    def _drawn(self) -> list[str | Figure]:
        return [block if isinstance(block, dict) else _html(block) for block in self._blocks()]


def _text(block: Block) -> str:
    if isinstance(block, Note):
        said = " ".join(filter(None, (MARKS[block.tone], block.title, block.text)))
        return fill(said, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    if isinstance(block, str):
        return "\n".join(fill(line, WIDTH, break_on_hyphens=False) for line in block.splitlines())
    if isinstance(block, Table):
        return repr(replace(block, caption=_text(block.caption)))
    return ""


def _html(block: str | Note | Table) -> str:
    if isinstance(block, Note):
        return card(block.tone, block.title, block.text)
    if isinstance(block, Table):
        return block._html()
    return paragraph(block)
