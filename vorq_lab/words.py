"""Small helps for sentences."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey, so that a name stays a name.

    >>> print(printable("chat\x1b[2J"))
    chat\x1b[2J
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(n: int, thing: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "job"), counted(2, "penalty")
    ('1 job', '2 penalties')
    """
    plural = f"{thing[:-1]}ies" if thing.endswith("y") else f"{thing}s"
    return f"{n:,} {thing if n == 1 else plural}"


def joined(parts: Sequence[str]) -> str:
    """Return a list as it is said.

    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def percent(share: float) -> str:
    """Write a share so that a small one does not read as none.

    >>> percent(0.5), percent(0.031), percent(0.0004)
    ('50%', '3.1%', '0.04%')
    """
    return f"{share:.0%}" if share >= 0.1 or not share else f"{float(f'{100 * share:.2g}'):g}%"


def engine_name(engine: str) -> str:
    """Return what a reader calls an engine."""
    return "simulator" if engine == "twin" else engine
