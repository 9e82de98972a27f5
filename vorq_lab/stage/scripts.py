"""An ES module and those that it imports, as the one text that a widget or a page takes."""

import re
from functools import cache
from pathlib import Path

_IMPORT = re.compile(r'^import .* from "(\S+\.js)";\n', re.MULTILINE)


def joined(module: Path) -> str:
    return "\n".join(_IMPORT.sub("", _source(each)) for each in dict.fromkeys(_needed(module)))


@cache
def _source(module: Path) -> str:
    return module.read_text(encoding="utf-8")


def _needed(module: Path) -> list[Path]:
    imported = [module.parent / name for name in _IMPORT.findall(_source(module))]
    return [*(each for other in imported for each in _needed(other)), module.resolve()]
