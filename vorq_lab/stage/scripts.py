"""An ES module and those that it imports, as the one text that a widget or a page takes."""

import re
from functools import cache
from pathlib import Path

from vorq_lab import rules

_IMPORT = re.compile(r'^import [^;]* from "(\S+\.js)";\n', re.MULTILINE)
_RULES = Path(__file__).resolve().with_name("rules.js")  # It exists only as rules.d.ts declares it.


def joined(module: Path) -> str:
    modules = dict.fromkeys(_needed(module.resolve()))
    return "\n".join(_IMPORT.sub("", _source(each)) for each in modules)


@cache
def _source(module: Path) -> str:
    if module == _RULES:
        names = re.findall(r"export const (\w+)", _source(_RULES.with_suffix(".d.ts")))
        return "".join(f"const {name} = {getattr(rules, name)};\n" for name in names)
    return module.read_text(encoding="utf-8")


def _needed(module: Path) -> list[Path]:
    imported = [(module.parent / name).resolve() for name in _IMPORT.findall(_source(module))]
    return [*(each for other in imported for each in _needed(other)), module]
