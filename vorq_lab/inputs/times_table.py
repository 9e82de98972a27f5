"""Job times from a table with a row for each request."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from statistics import median

from vorq_lab.errors import InputError, option
from vorq_lab.inputs import cells as cell
from vorq_lab.inputs.cells import UNITS, Row
from vorq_lab.inputs.load_testers import LOCUST_TITLES, layout_of, locust
from vorq_lab.inputs.measured import Measured, Run

# With no unit in sight, a typical number below this is taken for seconds. Above it, milliseconds
# are as likely. A bare list is documented as seconds, so it is doubted later than a titled one.
PLAINLY_SECONDS, PLAINLY_SECONDS_UNTITLED = 600, 3600

_TIME_WORDS = {"time", "times", "duration", "latency", "elapsed", "took", "runtime", "walltime"}
_OTHER_WORDS = {
    *("per", "token", "tokens", "ttft", "tpot", "itl", "first", "queue", "queued", "wait", "idle"),
    *("stamp", "timestamp", "start", "started", "finished", "created", "at", "date", "id", "run"),
    *("connect", "dns", "bytes", "count", "status", "code", "throughput", "rate", "concurrency"),
}
_TOTALS = re.compile(r"(grand |sub)?(total|sum|average|avg|mean|median|min|max|count):?")
_MODEL = (["model"], ["model", "name"], ["model", "id"])
_IN_FLIGHT = (["concurrency"], ["in", "flight"])


def _bad_status(text: str) -> bool:
    failed = ("error", "failed", "failure", "timeout", "cancelled")
    return text.lower() in failed or (text.isdecimal() and not 200 <= int(text) < 300)


# The titles that say whether a request failed, and how each says it.
_FAILED: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("status", "status code", "http status", "response code"), _bad_status),
    **dict.fromkeys(("success", "ok"), lambda text: text.lower() in ("false", "no", "0")),
    **dict.fromkeys(
        ("error", "error code", "error msg"),
        lambda text: text.lower() not in ("", "0", "false", "no", "none"),
    ),
}


def read_table(
    rows: Iterator[Row], source: str, column: str | None, unit: str | None, separator: str = ","
) -> dict[str | None, Measured]:
    """Return the times by the model that each row names, or under None if no column does."""
    head = [(line, [each.strip() for each in row]) for line, row in islice(rows, cell.HEAD)]
    above, header, units, body = _parts(head, source)
    titles = [title.lower() for title in header]
    if set(LOCUST_TITLES) <= set(titles):
        records = [dict(zip(titles, row, strict=False)) for _, row in chain(body, rows)]
        try:
            return {None: locust(records, source)}
        except (KeyError, ValueError):
            raise InputError(f"{source}: looks like Locust's, but lacks its figures.") from None

    layout = None if column else layout_of(titles)
    at = titles.index(layout.column) if layout else _column(header, body, source, column)
    for line, row in above:
        if len(row) == len(header) and all(cell.is_time(row[i]) for i in {at, *_numeric(body)}):
            raise InputError(f"{source}: line {line} has a time, but comes before the header.")
    names = [cell.words(title) for title in header]
    model_at = next((i for i, name in enumerate(names) if name in _MODEL), None)
    load_at = next((i for i, name in enumerate(names) if name in _IN_FLIGHT), None)
    if layout and layout.in_flight in titles:
        load_at = titles.index(layout.in_flight or "")
    only = layout and layout.only and (titles.index(layout.only[0]), layout.only[1])
    tests = [
        (i, _FAILED[key]) for i, name in enumerate(names) if (key := " ".join(name)) in _FAILED
    ]

    left_out: Counter[str] = Counter()
    groups: dict[tuple[str | None, str], list[tuple[int, str]]] = defaultdict(list)
    for line, row in chain(body, rows):
        row += [""] * (max(len(header), at + 1) - len(row))
        if only and row[only[0]] != only[1]:
            left_out["other_metric"] += 1
        elif header and row[at].strip() == header[at]:
            left_out["header"] += 1
        elif not layout and _is_totals(row, at):
            left_out["totals"] += 1
        elif tests and any(failed(row[i].strip()) for i, failed in tests):
            left_out["failed"] += 1
        elif not (text := row[at].strip()):
            left_out["empty"] += 1
        elif model_at is not None and not row[model_at].strip():
            raise InputError(f"{source}: line {line} names no model.")
        else:
            model = None if model_at is None else row[model_at].strip().lower()
            groups[model, "" if load_at is None else row[load_at].strip()].append((line, text))
    if not groups:
        raise InputError(f"{source}: holds no request that succeeded.")

    title = header[at] if at < len(header) else ""
    texts = [text for group in groups.values() for _, text in group]
    unit = unit or (layout.unit if layout else _unit_in(" ".join([title, *units[at : at + 1]])))
    # Spreadsheets that save with semicolons group by points, and milliseconds run into thousands.
    decimal = cell.decimal_mark(texts, source, separator == ";" and UNITS[unit or "s"] < 1)
    stated = bool(unit) or all(map(cell.has_unit, texts))
    if not stated:
        _check_seconds(texts, decimal, title, source)
    found: dict[str | None, Measured] = {}
    for (model, load), group in groups.items():
        new = Measured(
            source, layout.tool if layout else None, title, unit or "s", [], left_out, stated
        )
        times = _times(group, decimal, UNITS[unit or "s"], source)
        found.setdefault(model, new).runs.append(
            Run.of(times, int(load) if load.isdecimal() else None)
        )
    return found


def _parts(head: list[Row], source: str) -> tuple[list[Row], list[str], list[str], list[Row]]:
    """Split a file's first rows: those above its header, the header, any units, and the rest."""
    rows = [row for _, row in head]
    data = [i for i, row in enumerate(rows) if any(map(cell.is_time, row))]
    if not data:
        raise InputError(f"{source}: holds no job times. It needs a column of seconds.")
    # A title can hold a number too, so the header may come after the first row that has one.
    naming = [i for i, row in enumerate(rows) if i not in data and any(map(_names_a_time, row))]
    start = next((i for i in data if naming and i > naming[0]), data[0])
    units = (
        start - 1 if start > 1 and _is_units(rows[start - 1]) and start - 2 not in data else None
    )

    def likeness(i: int) -> tuple[bool, int, int]:
        return i in naming, sum(map(bool, rows[i])), i if i in naming else -i

    at = max((i for i in range(start) if i not in data and i != units), key=likeness, default=None)
    if at is None:
        return [], [], [], head
    rest = [row for i, row in enumerate(head) if i > at and i != units]
    return head[:at], rows[at], rows[units] if units else [], rest


def _is_units(row: list[str]) -> bool:
    units = [cell.unit_named(word) for text in row for word in cell.words(text)]
    return bool(units) and all(units)


def _names_a_time(title: str) -> bool:
    words = cell.words(title)
    if _OTHER_WORDS & set(words) or "/" in title or ("end" in words and "to" not in words):
        return False
    return bool(_TIME_WORDS & set(words) or _unit_in(title))


def _unit_in(title: str) -> str | None:
    return next(filter(None, map(cell.unit_named, cell.words(title)[-1:])), None) or next(
        (unit for word in cell.words(title) if word != "min" and (unit := cell.unit_named(word))),
        None,
    )


def _numeric(body: list[Row]) -> list[int]:
    counts = Counter(i for _, row in body for i, text in enumerate(row) if cell.is_time(text))
    return sorted(i for i, count in counts.items() if count >= len(body) / 2)


def _column(header: list[str], body: list[Row], source: str, wanted: str | None) -> int:
    titles = {i: header[i] if header[i:] and header[i] else str(i + 1) for i in _numeric(body)}
    listed = ", ".join(titles.values())
    if wanted:
        known = {title.lower(): i for i, title in (titles | dict(enumerate(header))).items()}
        if wanted.strip().lower() not in known:
            raise InputError(f"{source}: has no column {wanted}. Those with numbers are: {listed}.")
        return known[wanted.strip().lower()]
    named = [i for i, title in titles.items() if _names_a_time(title)]
    if len(named) > 1:  # A bare "time" beside a "duration" is the time of day.
        named = [i for i in named if titles[i].lower() != "time"]
    possible = named or [i for i, t in titles.items() if not _OTHER_WORDS & set(cell.words(t))]
    if len(possible) == 1 and (named or len(titles) == 1):
        return possible[0]
    said = f"{len(possible)} columns could be the job time" if possible[1:] else "has no job time"
    raise InputError(
        f"{source}: {said}. The columns with numbers are: {listed or 'none'}. If one of them is "
        f"the time of a whole job, name it with {option('time_column')}."
    )


def _is_totals(row: list[str], at: int) -> bool:
    return at > 0 and any(_TOTALS.fullmatch(text.strip().lower()) for text in row[:at])


def _check_seconds(texts: list[str], decimal: str, title: str, source: str) -> None:
    typical = median(cell.seconds(text, decimal, 1) or 0 for text in texts)
    if typical >= (PLAINLY_SECONDS if title else PLAINLY_SECONDS_UNTITLED):
        raise InputError(
            f"{source}: {title or 'its column'} has no unit, and {typical:,.0f} could be "
            "seconds or "
            f"milliseconds. Give {option('time_unit')}: one of {', '.join(UNITS)}."
        )


def _times(group: list[tuple[int, str]], decimal: str, unit: float, source: str) -> list[float]:
    times = []
    for line, text in group:
        seconds = cell.seconds(text, decimal, unit)
        if seconds is None or not 0 < seconds <= 86_400:
            raise InputError(f"{source}: line {line} needs a job time above 0 and within a day.")
        times.append(seconds)
    return times
