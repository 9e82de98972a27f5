"""A CSV as a spreadsheet saves it: its rows, and the times in its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from vorq_lab.durations import parse_duration
from vorq_lab.errors import InputError

Row = tuple[int, list[str]]  # A line's number, and its cells.

UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
HEAD = 50  # The rows from which a file's layout is judged.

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


def separator_of(text: str, source: str) -> str:
    for separator in "\t;|,":
        head = list(islice(rows_of(text[:100_000], separator, source), HEAD))
        widths = Counter(len(cells) for _, cells in head)
        if widths[1] < widths.total() / 2:
            break
    # Under a lone title, a comma can only be a decimal mark. A tab splits nothing there, and unlike
    # a semicolon says nothing of how numbers are written.
    titles = [cells for _, cells in head if not any(map(is_time, cells))]
    alone = titles and all(len(cells) == 1 for cells in titles[:2]) and max(widths) <= 2
    return "\t" if alone and separator == "," else separator


def rows_of(text: str, separator: str, source: str) -> Iterator[Row]:
    """Yield the rows that hold anything. Cells are not yet stripped of spaces."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
    try:
        for cells in reader:
            if "".join(cells).strip() and not cells[0].startswith(("sep=", "# ")):
                yield reader.line_num, cells
    except csv.Error:
        raise InputError(f"{source}: is not a CSV file.") from None


def is_time(cell: str) -> bool:
    return seconds(cell, ".", 1) is not None or seconds(cell, ",", 1) is not None


def has_unit(cell: str) -> bool:
    return not _NUMBER.fullmatch(_ungrouped(cell))


def decimal_mark(cells: list[str], source: str, points_may_group: bool) -> str:
    commas, points = ([cell for cell in cells if mark in cell] for mark in ",.")
    if not commas:
        if points_may_group and points and all(map(_GROUPED.fullmatch, points)):
            raise InputError(
                f"{source}: a time such as {points[0]} could have a decimal point or a thousands "
                "separator. Save the numbers with no separator, and any fraction after a comma."
            )
        return "."
    if both := next((cell for cell in commas if "." in cell), None):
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
    if clock := _CLOCK.fullmatch(cell := _ungrouped(cell)):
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
