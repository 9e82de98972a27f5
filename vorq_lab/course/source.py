"""Lines of the contracts, read from their source when a lesson runs."""

import re
from dataclasses import dataclass
from textwrap import dedent

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import SolidityLexer

from vorq_lab.bundled import CONTRACTS
from vorq_lab.errors import InputError
from vorq_lab.report.markup import render
from vorq_lab.report.page import Shown

_CUT = "    // …"


@dataclass(frozen=True, repr=False)
class Excerpt(Shown):
    file: str
    lines: list[str]
    marked: list[int]

    def __repr__(self) -> str:
        lines = (f"{'>' if i in self.marked else ' '} {line}" for i, line in enumerate(self.lines))
        return "\n".join([self.file, *map(str.rstrip, lines)])

    def html(self) -> str:
        code = highlight("\n".join(self.lines), SolidityLexer(), HtmlFormatter(nowrap=True))
        return render("source", self.file, code.splitlines(), self.marked)


def solidity(function: str, *mark: str, brief: bool = False) -> Excerpt:
    """Show a function and its constants. Lines with a `mark` stand out; `brief` cuts the rest."""
    for path in sorted((CONTRACTS / "src").glob("*.sol")):
        source = path.read_text(encoding="utf-8")
        pattern = rf"(?:^    ///[^\n]*\n)*^    function {re.escape(function)}\(.*?^    }}"
        found = re.search(pattern, source, re.MULTILINE | re.DOTALL)
        if not found:
            continue
        declared = re.findall(r"^    (.* public constant (\w+) .*)", source, re.MULTILINE)
        constants = [line for line, name in declared if name in found[0]]
        lines = dedent(found[0]).splitlines()
        if constants:
            lines = [*constants, "", *lines]
        for word in mark:
            if not any(word in line for line in lines):
                raise InputError(f"{function} has no line with {word!r}.")
        if brief:
            lines = _cut(lines, mark)
        marked = [i for i, line in enumerate(lines) if any(word in line for word in mark)]
        return Excerpt(path.name, lines, marked)
    raise InputError(f"Neither contract has a function called {function!r}.")


def _cut(lines: list[str], mark: tuple[str, ...]) -> list[str]:
    """Keep a function's outline, and each marked statement with the block that it opens."""
    kept: list[str] = []
    in_block = False
    for line in lines:
        marked = any(word in line for word in mark)
        if marked or in_block or (line and not line.startswith((" ", "///"))):
            kept.append(line)
        elif line.startswith(" ") and kept[-1] != _CUT:
            kept.append(_CUT)
        in_block = (in_block or (marked and line.endswith("{"))) and line != "    }"
    return kept
