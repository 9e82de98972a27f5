"""A CSV or JSON records as rows of cells. Rows are read anew for each pass, and never all kept."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs import cells

Row = tuple[int, list[str]]  # A line's number, and its cells.

HEAD = 50  # The rows from which a file's layout is judged.
CHUNK = 1 << 16
LONGEST_NUMBER = 100

_BETWEEN_VALUES = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Sheet:
    source: str
    header: list[str]  # Empty if there is none.
    units: list[str]  # From a row under the header.
    above: list[Row]
    head: list[Row]  # The first of `rows`.
    rows: Callable[[], Iterator[Row]]  # Cells are not yet stripped of spaces.
    separator: str = ","

    @property
    def titles(self) -> list[str]:
        return [title.lower() for title in self.header]

    def title(self, column: int) -> str:
        """Return what a column is called: its title, or else its number."""
        return "".join(self.header[column : column + 1]) or str(column + 1)


def csv_sheet(file: IO[str], source: str) -> Sheet:
    separator = _separator(file, source)
    head = _head(_csv_rows(file, separator, source))
    header_at, units_at = _header_and_units([row for _, row in head], source)
    first = max(header_at, units_at) + 1

    def rows() -> Iterator[Row]:
        return islice(_csv_rows(file, separator, source), first, None)

    header = head[header_at][1] if header_at >= 0 else []
    units = head[units_at][1] if units_at >= 0 else []
    return Sheet(source, header, units, head[: max(header_at, 0)], head[first:], rows, separator)


def json_sheet(file: IO[str], source: str) -> Sheet:
    """Return records as rows. A nested key gets a title such as `response.status`."""
    # A key such as `error` may be in few of the records.
    header = list({title: None for each in records(file, source) for title, _ in _flat(each)})

    def rows() -> Iterator[Row]:
        for line, record in enumerate(records(file, source), 1):
            texts = dict(_flat(record))
            yield line, [texts.get(title, "") for title in header]

    return Sheet(source, header, [], [], _head(rows()), rows)


def records(file: IO[str], source: str) -> Iterator[Json]:
    """Yield JSON values one by one: those of a list, or those that a tool appended."""
    file.seek(0)
    decoder = json.JSONDecoder()
    text, at, lines = "", 0, 0
    in_list = ended = False
    while True:
        gap = _BETWEEN_VALUES.match(text, at)
        at = gap.end() if gap else at
        if text.startswith("]" if in_list else "[", at):
            in_list = not in_list
            at += 1
            continue
        if ended and at == len(text) and not in_list:
            return
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if ended:
                line = lines + error.lineno
                raise InputError(f"{source}: is not valid JSON at line {line}.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{source}: nests too deeply, or has too long a number.") from None
        else:
            if ended or end + LONGEST_NUMBER < len(text):  # Else it may be half of a number.
                yield value if isinstance(value, dict) else {"": value}
                at = end
                continue
        more = file.read(max(CHUNK, len(text) - at))
        lines += text.count("\n", 0, at)
        text, at, ended = text[at:] + more, 0, not more


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value and key != "error":
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "" if value in (None, {}, []) else str(value)


def _head(rows: Iterator[Row]) -> list[Row]:
    return [(line, [cell.strip() for cell in row]) for line, row in islice(rows, HEAD)]


def _csv_rows(file: IO[str], separator: str, source: str) -> Iterator[Row]:
    """Yield the rows that hold anything."""
    file.seek(0)
    reader = csv.reader(file, delimiter=separator)
    try:
        for row in reader:
            if "".join(row).strip() and not row[0].startswith(("sep=", "# ", "```")):
                yield reader.line_num, row
    except csv.Error:
        raise InputError(f"{source}: is not a CSV file.") from None


def _separator(file: IO[str], source: str) -> str:
    for separator in "\t;|,":
        head = _head(_csv_rows(file, separator, source))
        widths = Counter(len(row) for _, row in head)
        if widths[1] < widths.total() / 2:
            break
    # Under a lone title, a comma can only be a decimal mark. A tab splits nothing there, and unlike
    # a semicolon says nothing of how numbers are written.
    titles = [row for _, row in head if not any(map(cells.is_time, row))]
    alone = titles and all(len(row) == 1 for row in titles[:2]) and max(widths) <= 2
    return "\t" if alone and separator == "," else separator


def _header_and_units(rows: list[list[str]], source: str) -> tuple[int, int]:
    """Return which of the first rows is the header, and which has units. -1 is for none."""
    data = [i for i, row in enumerate(rows) if any(map(cells.is_time, row))]
    if not data:
        raise InputError(f"{source}: holds no job times. It needs a column of seconds.")
    worded = [i for i in range(len(rows)) if i not in data]
    naming = [i for i in worded if any(map(cells.names_a_length, rows[i]))]
    # A title can hold a number too, so the header may come after the first row that has one.
    start = next((i for i in data if naming and i > naming[0]), data[0])
    units_at = start - 1 if start - 2 in worded and _is_units(rows[start - 1]) else -1

    def likeness(i: int) -> tuple[bool, int, int]:
        filled = sum(map(bool, rows[i]))
        return i in naming, filled, i if i in naming else -i

    candidates = [i for i in worded if i < start and i != units_at]
    return max(candidates, key=likeness, default=-1), units_at


def _is_units(row: list[str]) -> bool:
    units = [cells.unit_named(word) for text in row for word in cells.words(text)]
    return bool(units) and all(units)
