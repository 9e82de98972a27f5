"""Finds vorqd's line inside whatever a collector wrapped round it.

There is one rule. The line is a JSON object whose `logger` is vorqd and which has an `event`. It
may stand in text, in a quoted field, or at any depth of other JSON. Its time is the one nearest
to it, going outwards.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from vorq_lab.files import Json

MARK = re.compile(r'logger[\\"]+: *[\\"]+vorqd')

_MOST_BRACES = 20  # That are tried in one line.
_DEEPEST = 12
_TIME_KEY = re.compile(r"time|date|^[_@]?ts$", re.IGNORECASE)
_NOT_WHEN_WRITTEN = re.compile(r"ingest|receiv|observ|monotonic|zone", re.IGNORECASE)
_TIME_LIKE = re.compile(r"\d{4}-\d\d-\d\d|\d{10}")
_ESCAPE = re.compile(r'\\(["\\])')

_decode = json.JSONDecoder().raw_decode


class Found(NamedTuple):
    around: str  # What the collector wrote beside the line. Each piece of it starts a new line.
    fields: Json


def in_text(text: str, depth: int = 0) -> list[Found]:
    """Return vorqd's lines in one line of a file, or in one string of its JSON.

    >>> in_text('12:00 {app="x"} {"logger": "vorqd", "event": "claimed"}')
    [Found(around='12:00 {app="x"} ', fields={'logger': 'vorqd', 'event': 'claimed'})]
    """
    if depth > _DEEPEST or not MARK.search(text):
        return []
    found: list[Found] = []
    start = text.find("{")
    for _ in range(_MOST_BRACES):
        if start < 0:
            break
        value, end = _json_at(text, start)
        before, after = text[:start], text[end:].strip()
        outside = f"{before}\n{after}" if after else before
        for around, fields in in_json(value, depth + 1):
            found.append(Found(f"{around}\n{outside}" if around else outside, fields))
        if found:
            return found
        start = text.find("{", end)
    unquoted = _unquoted(text)
    return in_text(unquoted, depth + 1) if unquoted != text else []


def in_json(value: Any, depth: int = 0) -> Iterator[Found]:
    if isinstance(value, str):
        yield from in_text(value, depth + 1)
    elif _is_own(value):
        yield Found(_stamp(value), value)
    elif isinstance(value, dict | list) and depth <= _DEEPEST:
        stamp = _stamp(value)
        for part in value.values() if isinstance(value, dict) else value:
            for around, fields in in_json(part, depth + 1):
                yield Found(f"{around}\n{stamp}" if around else stamp, fields)


def around_other(line: str) -> str:
    """Return what a collector wrote beside another program's line."""
    before, brace, _ = line.partition("{")
    if before or not brace:
        return before[:80]
    return _stamp(_json_at(line, 0)[0] or {})


def _is_own(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("logger")).startswith("vorqd")
        and isinstance(value.get("event"), str)
    )


def _stamp(record: Json | list[Any]) -> str:
    """Return a record's time and process, in the form that a line of text gives them."""
    if isinstance(record, list):  # A row, which starts with its time.
        times, process = record[:1], None
    else:
        times = [record[key] for key in _time_keys(tuple(record))]
        process = record.get("_PID")
    written = (str(time) for time in times if isinstance(time, str | int | float))
    stamp = next(filter(_TIME_LIKE.match, written), "")[:80]
    return f"{stamp} [{process}]: " if process else stamp


@lru_cache(maxsize=100)
def _time_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if _TIME_KEY.search(key) and not _NOT_WHEN_WRITTEN.search(key)]


def _json_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return _decode(text, start)
    except (ValueError, RecursionError):
        return None, start + 1


def _unquoted(text: str) -> str:
    """Take off one layer of quoting: CSV doubles a quote, and others put a backslash before it."""
    if '""logger""' in text:
        return text.replace('""', '"')
    return _ESCAPE.sub(r"\1", text)
