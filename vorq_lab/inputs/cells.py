"""The titles and the cells of a table, as people and spreadsheets write them."""

import re
from datetime import datetime
from math import isfinite

from vorq_lab.durations import parse_duration
from vorq_lab.errors import InputError

UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
# Words that make a title a length of time, where "time" alone may be the time of day.
LENGTH_WORDS = {"duration", "latency", "elapsed", "took", "runtime", "walltime", "job"}
# Words for a part of a job's time.
PART_WORDS = {"ttft", "ttfb", "tpot", "itl", "first", "token", "queue", "queued", "wait", "idle"}
PART_WORDS |= {"connect", "dns", "prefill", "decode", "load"}

_TIME_WORDS = (LENGTH_WORDS - {"job"}) | {"time", "times", "ttft", "ttfb", "tpot", "itl"}
_NO_LENGTH = {"per", "stamp", "timestamp", "start", "started", "created", "at", "date", "id"}
_NO_LENGTH |= {"throughput", "rate", "count"}
_LATEST_UNIX_TIME = 1e11  # In seconds, that is the year 5138.
_UNIT_NAMES = {
    "ns": "ns|nanos|nanoseconds?",
    "us": "us|µs|micros|microseconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "min|mins|minutes?",
    "h": "h|hrs?|hours?",
}
# As in DURATIONMS, where no change of case parts them. A lone "s" makes a plural.
_GLUED_TO_UNIT = re.compile(
    rf"(duration|latency|elapsed|time)(?!s\b)(?=({'|'.join(_UNIT_NAMES.values())})\b)"
)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?")
_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")


def words(title: str) -> list[str]:
    """Split a column's title into its words.

    >>> words("durationMs"), words("Job time (s)")
    (['duration', 'ms'], ['job', 'time', 's'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()
    return re.findall(r"[a-zµ]+", _GLUED_TO_UNIT.sub(r"\1 ", spaced))


def unit_named(word: str) -> str | None:
    return next((unit for unit, names in _UNIT_NAMES.items() if re.fullmatch(names, word)), None)


def unit_in(title: str) -> str | None:
    """Return the unit that a title states.

    >>> unit_in("latency_ms"), unit_in("time (min)"), unit_in("min latency")
    ('ms', 'min', None)
    """
    *first, last = words(title) or [""]
    candidates = [last, *(word for word in first if word != "min")]
    return next(filter(None, map(unit_named, candidates)), None)


def names_a_length(title: str) -> bool:
    """Return whether a title is that of a length of time, and not of a moment or a rate.

    >>> names_a_length("ttft"), names_a_length("startTime"), names_a_length("tokens/s")
    (True, False, False)
    """
    said = set(words(title))
    if said & _NO_LENGTH or "/" in title or names_an_end(title):
        return False
    return bool(said & _TIME_WORDS or unit_in(title))


def names_an_end(title: str) -> bool:
    said = set(words(title))
    return bool(said & {"end", "ended", "stop", "finish", "finished"}) and "to" not in said


def is_clock(cell: str) -> bool:
    return bool(_CLOCK.fullmatch(cell))


def number(cell: str) -> float | None:
    """Read a plain number, which a spreadsheet may have given a decimal comma."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if isfinite(value) else None


def moment(cell: str) -> float | None:
    """Read a moment as seconds: a date, an offset, or a Unix time in any unit.

    >>> moment("1790000000500"), moment("1970-01-01T00:01:00Z")
    (1790000000.5, 60.0)
    """
    value = number(cell)
    if value is None:
        try:
            return datetime.fromisoformat(cell.strip().upper().replace("/", "-")).timestamp()
        except (ValueError, OverflowError):
            return None
    while value > _LATEST_UNIX_TIME:
        value /= 1000
    return value


def is_time(cell: str) -> bool:
    return seconds(cell, ".", 1) is not None or seconds(cell, ",", 1) is not None


def has_unit(cell: str) -> bool:
    return not _NUMBER.fullmatch(_ungrouped(cell))


def decimal_mark(cells: list[str], source: str, *, points_may_group: bool) -> str:
    commas = [cell for cell in cells if "," in cell]
    points = [cell for cell in cells if "." in cell]
    if not commas:
        if points_may_group and points and all(map(_GROUPED.fullmatch, points)):
            raise InputError(
                f"{source}: a time such as {points[0]} could have a decimal point or a thousands "
                "separator. Save the numbers with no separator, and any fraction after a comma."
            )
        return "."
    both = next((cell for cell in commas if "." in cell), None)
    if both:
        return max(",.", key=both.rfind)
    if all(map(_GROUPED.fullmatch, commas)):
        if points:
            return "."
        raise InputError(
            f"{source}: a time such as {commas[0]} could have a decimal comma or a thousands "
            "separator. Save the numbers with a decimal point, and no separator."
        )
    if points:
        raise InputError(f"{source}: mixes decimal commas and decimal points. Use one of them.")
    return ","


def seconds(cell: str, decimal: str, unit: float) -> float | None:
    """Read a number in `unit`, or a time that brings its own."""
    if decimal == "." and cell.replace(".", "", 1).isdecimal():
        return float(cell) * unit
    cell = _ungrouped(cell)
    clock = _CLOCK.fullmatch(cell)
    if clock:
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    plain = cell.replace("," if decimal == "." else ".", "").replace(",", ".")
    try:
        if plain.endswith("ms"):
            return float(plain[:-2]) / 1000
        return float(plain) * unit if _NUMBER.fullmatch(cell) else parse_duration(plain)
    except (ValueError, InputError):
        return None


def _ungrouped(cell: str) -> str:
    return re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell.strip().lower())
