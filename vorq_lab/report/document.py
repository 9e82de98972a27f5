"""A report's blocks, written as text, as HTML or on a notebook's screen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any, NamedTuple

from vorq_lab.report.markup import render
from vorq_lab.report.page import MARKS, Table, Tone, card, html_figure, offline_page, paragraph
from vorq_lab.report.theme import Figure
from vorq_lab.words import counted, printable

WIDTH, SCREEN = 96, 30  # In characters, and in lines.


class SourceLine(NamedTuple):
    """A place in the reader's file, and as much of what stands there as is safe to show."""

    source: str
    number: int
    column: int
    text: str


@dataclass(frozen=True)
class Note:
    """With a `code` it is a diagnostic, and each line of its text is one remark."""

    tone: Tone
    title: str
    text: str = ""
    code: str = ""
    line: SourceLine | None = None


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


def on_one_screen(blocks: list[Block], remarks: Sequence[str], last: str) -> list[Block]:
    """Return the blocks, then as many remarks as still fit on a screen, and then the last one."""

    def with_remarks(count: int) -> list[Block]:
        left_out = len(remarks) - count
        more = f" It has {counted(left_out, 'more remark')}." if left_out else ""
        return [*blocks, "\n".join([*remarks[:count], last + more])]

    def fits(screen: list[Block]) -> bool:
        texts = filter(None, map(_text, screen))
        return 1 + sum(2 + text.count("\n") for text in texts) <= SCREEN

    screens = map(with_remarks, range(min(len(remarks), SCREEN), 0, -1))
    return next(filter(fits, screens), with_remarks(0))


def _text(block: Block) -> str:
    if isinstance(block, Note) and block.code:
        return _diagnostic(block)
    if isinstance(block, Note):
        said = " ".join(filter(None, (MARKS[block.tone], block.title, block.text)))
        return fill(said, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    if isinstance(block, str):
        return "\n".join(map(_wrapped, block.splitlines()))
    if isinstance(block, Table):
        return repr(replace(block, caption=_text(block.caption)))
    return ""


def _diagnostic(note: Note) -> str:
    def wrapped(start: str, words: str) -> str:
        return fill(start + words, WIDTH, subsequent_indent=" " * 5, break_on_hyphens=False)

    lines = [wrapped(f"{'warning' if note.tone == 'warn' else 'note'}[{note.code}]: ", note.title)]
    if note.line:
        lines.append(f"  --> {note.line.source}:{note.line.number}")
    if note.line and note.line.text:
        lines.append(f"   | {note.line.text}")
    return "\n".join([*lines, *(wrapped("   = ", remark) for remark in note.text.splitlines())])


def _wrapped(line: str) -> str:
    indent = "  " if line.startswith("• ") else ""
    return fill(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _html(block: str | Note | Table) -> str:
    if isinstance(block, Note) and block.code:
        return render("diagnostic", block, MARKS[block.tone])
    if isinstance(block, Note):
        return card(block.tone, block.title, block.text)
    if isinstance(block, Table):
        return block.html()
    return paragraph(block)
