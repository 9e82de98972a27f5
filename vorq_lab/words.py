"""Small helps for sentences."""

import re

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
