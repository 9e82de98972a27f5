"""A browser cannot run the real chain or the real vorqd, so it shows what they did at the build."""

import json
import linecache
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.files import Json
from vorq_lab.report.document import Document
from vorq_lab.report.markup import render
from vorq_lab.report.page import Aside, Shown, card

T = TypeVar("T")

_taken: list[Json] = []  # Holds the recordings while a site is being built.


@dataclass(frozen=True, repr=False)
class Recording(Shown):
    of: str
    text: str
    drawn: str

    def __repr__(self) -> str:
        return f"A recording of {self.of}.\n{self.text}"

    def html(self) -> str:
        said = f"This is what {self.of} did when this site was built."
        return card("info", "A recording.", said) + self.drawn


@contextmanager
def taking() -> Iterator[Json]:
    _taken.append({})
    try:
        yield _taken[-1]
    finally:
        _taken.pop()


def keep(key: str, value: object) -> None:
    for recordings in _taken:
        recordings[key] = value


@cache
def kept() -> Json:
    """Return the recordings that the site's build has put beside this file."""
    return dict(json.loads(Path(__file__).with_name("recordings.json").read_bytes()))


def real_step(of: str, step: Callable[[], T], key: str = "") -> T | Shown:
    """Take a step, or in a browser show its recording. That is known by the cell that took it."""
    key = key or "".join(linecache.getlines(step.__code__.co_filename)).strip()
    if not IN_BROWSER:
        result = step()
        if _taken:
            keep(key, [repr(result), _drawn(result)])
        return result
    if key in kept():
        return Recording(of, *kept()[key])
    return Aside(
        f"A browser cannot run {of}, and has a recording of this step only as the lesson wrote it. "
        "Install the lab to try your own."
    )


def _drawn(result: Any) -> str:
    if isinstance(result, Document):
        return "".join(part for part in result.drawn() if isinstance(part, str))
    return result.html() if isinstance(result, Shown) else render("printed", repr(result))
