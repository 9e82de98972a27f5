"""Measured job times, from a CSV as a spreadsheet saves it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection

from vorq_lab.durations import parse_duration
from vorq_lab.errors import InputError

Row = tuple[int, list[str]]  # A line's number, and its cells.

_TIME_NAME = re.compile(r"time|duration|latency|elapsed|took|sec|^(s|ms)$")
_NOT_TIME = re.compile(r"stamp|start|end\b|date|queue|wait|first|\bid\b")
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|average|avg|mean|median|min|max|count):?")
_UNITS = (("ms|msec|millis|milliseconds?", 0.001), ("min|mins|minutes?", 60), ("h|hours?", 3600))
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?")
_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_times(text: str, source: str, models: Collection[str]) -> dict[str | None, list[float]]:
    """Return the seconds for each of `models`, or under None if the file has no model column.

    >>> read_times("Run 7\\n\\nmodel;Time (ms)\\nchat;1500,5\\n", "times.csv", ["chat"])
    {'chat': [1.5005]}
    """
    rows = _rows(text, source)
    first = next((i for i, (_, cells) in enumerate(rows) if any(map(_is_time, cells))), None)
    if first is None:
        raise InputError(f"{source}: holds no job times. It needs a column of seconds.")
    # A title row can hold a number too, so a row that names a column of times outranks it.
    named = [i for i, (_, cells) in enumerate(rows[: first + 5]) if _is_header(cells)]
    first = named[-1] + 1 if named else first
    header = [cell.lower() for cell in rows[first - 1][1]] if first else []
    body = [
        (line, cells)
        for line, cells in rows[first:]
        if not any(_SUMMARY.fullmatch(cell.lower()) for cell in cells)
    ]
    column = _column(header, body, source)
    title = header[column] if column < len(header) else ""
    words = re.split(r"[^a-z]+", title)
    unit = next((size for names, size in _UNITS if any(re.fullmatch(names, w) for w in words)), 1)
    body = [(line, cells) for line, cells in body if cells[column:] and cells[column]]
    decimal = _decimal_mark([cells[column] for _, cells in body], source)
    model_at = next((i for i, name in enumerate(header) if re.match(r"model( name)?$", name)), None)

    times: dict[str | None, list[float]] = {}
    spelled = {model.lower(): model for model in models}
    for line, cells in body:
        seconds = _seconds(cells[column], decimal, unit)
        if seconds is None or not 0 < seconds <= 86_400:
            raise InputError(f"{source}: line {line} needs a job time above 0 and within a day.")
        if model_at is None:
            times.setdefault(None, []).append(seconds)
        elif not cells[model_at:] or not cells[model_at]:
            raise InputError(f"{source}: line {line} names no model.")
        elif model := spelled.get(cells[model_at].lower()):
            times.setdefault(model, []).append(seconds)
    if not times:
        raise InputError(f"{source}: has no job time for {', '.join(models)}.")
    return times


def _rows(text: str, source: str) -> list[Row]:
    def split(delimiter: str) -> list[Row]:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        return [row for row in rows if any(row[1]) and not row[1][0].startswith(("sep=", "#"))]

    try:
        for delimiter in "\t;|,":
            rows = split(delimiter)
            widths = Counter(len(cells) for _, cells in rows)
            if widths[1] < widths.total() / 2:
                break
        # In a file of one column, a comma can only be a decimal mark.
        header = [cells for _, cells in rows if not any(map(_is_time, cells))]
        alone = header and _is_header(header[-1]) and len(header[-1]) == 1
        return split(";") if alone and delimiter == "," else rows
    except csv.Error:
        raise InputError(f"{source}: is not a CSV file.") from None


def _is_header(cells: list[str]) -> bool:
    return not any(map(_is_time, cells)) and any(_TIME_NAME.search(c.lower()) for c in cells)


def _is_time(cell: str) -> bool:
    return _seconds(cell, ".", 1) is not None or _seconds(cell, ",", 1) is not None


def _column(header: list[str], body: list[Row], source: str) -> int:
    counts = Counter(i for _, cells in body for i, cell in enumerate(cells) if _is_time(cell))
    numeric = [i for i, count in counts.items() if count >= len(body) / 2]
    titles = {i: header[i].replace("_", " ") for i in numeric if i < len(header)}
    named = [i for i, t in titles.items() if _TIME_NAME.search(t) and not _NOT_TIME.search(t)]
    if len(named) > 1:  # A bare "time" beside a "duration" is the time of day.
        named = [i for i in named if titles[i] != "time"]
    if len(named or numeric) != 1:
        raise InputError(
            f"{source}: {len(named or numeric)} columns could be the job time. Keep one, or give "
            "it alone a header such as `seconds`."
        )
    return (named or numeric)[0]


def _decimal_mark(cells: list[str], source: str) -> str:
    if both := next((cell for cell in cells if "," in cell and "." in cell), None):
        return max(",.", key=both.rfind)
    commas = [cell for cell in cells if "," in cell]
    if commas and all(map(_GROUPED.fullmatch, commas)):
        if any("." in cell for cell in cells):
            return "."
        raise InputError(
            f"{source}: a time such as {commas[0]} could have a decimal comma or a thousands "
            "separator. Save the numbers with a decimal point, and no separator."
        )
    if commas and any("." in cell for cell in cells):
        raise InputError(f"{source}: mixes decimal commas and decimal points. Use one of them.")
    return "," if commas else "."


def _seconds(cell: str, decimal: str, unit: float) -> float | None:
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    cell = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell.lower())
    plain = cell.replace("," if decimal == "." else ".", "").replace(",", ".")
    try:
        if plain.endswith("ms"):
            return float(plain[:-2]) / 1000
        return float(plain) * unit if _NUMBER.fullmatch(cell) else parse_duration(plain)
    except (ValueError, InputError):
        return None
