"""A file of measured job times, whatever wrote it."""

from collections.abc import Collection, Iterator
from typing import Any

from vorq_lab.errors import InputError
from vorq_lab.files import Readable, json_values, read_text
from vorq_lab.inputs.cells import Row, rows_of, separator_of
from vorq_lab.inputs.load_testers import summaries
from vorq_lab.inputs.measured import Measured
from vorq_lab.inputs.times_table import read_table

MAX_TIMES_BYTES = 300_000_000  # A million rows, as wide as JMeter's.


def read_times(
    file: Readable, models: Collection[str], column: str | None = None, unit: str | None = None
) -> dict[str, Measured]:
    """Return what the file says of each of `models`. A file that names none is about them all."""
    text, source = read_text(file, MAX_TIMES_BYTES), str(file)
    if text.lstrip().startswith(("{", "[")):
        objects = _objects(text, source)
        found = summaries(objects, source)
        if found and len(found) == 1:  # It has the backend's name for the model, not VORQ's.
            found = {None: found.popitem()[1]}
        found = found or read_table(_rows(objects), source, column, unit)
    else:
        separator = separator_of(text, source)
        found = read_table(rows_of(text, separator, source), source, column, unit, separator)
    spelled = {name and name.lower(): each for name, each in found.items() if each.runs}
    mine = {m: each for m in models if (each := spelled.get(m.lower(), spelled.get(None)))}
    if not mine:
        others = ", ".join(list(filter(None, found))[:10])
        has = f"It has {others}." if others else "None of its requests succeeded."
        raise InputError(f"{source}: has no job time for {', '.join(models)}. {has}")
    return mine


def _objects(text: str, source: str) -> list[dict[str, Any]]:
    values = json_values(text, source)
    if not values:
        raise InputError(f"{source}: holds no job times.")
    return [value if isinstance(value, dict) else {"": value} for value in values]


def _rows(objects: list[dict[str, Any]]) -> Iterator[Row]:
    titles = list(dict.fromkeys(key for each in objects for key in each))
    yield 0, [title or "time" for title in titles]
    for line, each in enumerate(objects, 1):
        yield line, ["" if each.get(title) is None else str(each[title]) for title in titles]
