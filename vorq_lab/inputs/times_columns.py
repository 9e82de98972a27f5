"""What each column of a table of requests means. Where that is not plain, the lab asks."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from statistics import median
from typing import NoReturn

from vorq_lab.errors import InputError, option
from vorq_lab.inputs import cells, statuses
from vorq_lab.inputs.sheet import Sheet
from vorq_lab.inputs.statuses import Judge, Status, spelled
from vorq_lab.words import joined

PLAINLY_SECONDS = 100  # A list with no title is in seconds. From here on it may be milliseconds.
MOST_VALUES, MOST_SHOWN = 40, 6  # Of a column: those that are counted, and those in a question.

_MODEL = (["model"], ["model", "name"], ["model", "id"])
_LOAD = (["concurrency"], ["in", "flight"], ["inflight"])
_LOAD_HINTS = re.compile(
    r"concurren|flight|parallel|\b(users?|vus|threads?|workers|clients|streams|load|batch|qps|rps"
    r"|request rate|connections)\b"
)
_STATISTICS = {"mean", "avg", "average", "median", "p", "percentile", "max", "sum", "std"}
_TOTALS = re.compile(
    r"\s*(grand |sub)?(totals?|sum|average|avg|mean|median|min|max|count|std|p\d\d)\s*:?\s*", re.I
)


@dataclass(frozen=True)
class TableAnswers:
    """What the reader has said about a table, by the options `time_column` and so on."""

    column: str | None = None
    unit: str | None = None
    success: dict[str, set[str]] | None = None
    skip: dict[str, set[str]] = field(default_factory=dict)
    load: str | None = None


@dataclass(frozen=True)
class Columns:
    """Where a table has what. Each is the index of a column."""

    time: int
    unit: str | None  # Unset, each cell brings its own, or is in seconds.
    judges: list[tuple[int, Judge]]
    tool: str | None = None
    model: int | None = None
    load: int | None = None
    since: int | None = None  # If set, `time` is a moment, and a job lasted from this one.
    started: int | None = None  # With this or `ended`, the load can be worked out.
    ended: int | None = None
    users: int | None = None
    metric: int | None = None  # In k6's table, which has a row for each metric of a request.


def columns_of(sheet: Sheet, answers: TableAnswers) -> Columns:
    columns = _of_a_tool(sheet)
    if columns and (answers.column or "").strip().lower() in ("", sheet.titles[columns.time]):
        _agreed_unit(sheet, columns.time, columns.unit, answers)
        columns.judges.extend(_answered(sheet, answers))
        return columns

    time = _named(sheet, answers.column) if answers.column else _time_column(sheet)
    _check_above(sheet, time)
    unit = _unit(sheet, time, answers)
    model = _titled(sheet, _MODEL)
    load = _stated_load(sheet, answers)
    seen = _values_seen(sheet, set(range(len(sheet.header))) - {time, model, load})
    if not answers.load:
        _ask_about_loads(sheet, seen)
    return Columns(time, unit, _judges(sheet, seen, answers), model=model, load=load)


def _of_a_tool(sheet: Sheet) -> Columns | None:
    at = {title: i for i, title in enumerate(sheet.titles)}

    def has(*titles: str) -> bool:
        return at.keys() >= set(titles)

    def judged(judges: dict[str, Judge]) -> list[tuple[int, Judge]]:
        return [(at[title], judge) for title, judge in judges.items() if title in at]

    if has("timestamp", "label", "success", "elapsed"):
        judges = judged({"success": statuses.by_success, "responsecode": statuses.by_quota})
        users = at.get("allthreads")
        return Columns(at["elapsed"], "ms", judges, "JMeter", started=at["timestamp"], users=users)
    if has("metric_name", "metric_value", "timestamp"):
        judges = judged({"status": statuses.by_known_status, "error": statuses.by_error})
        metric = at["metric_name"]
        return Columns(at["metric_value"], "ms", judges, "k6", ended=at["timestamp"], metric=metric)
    if has("dns+dialup", "status-code", "response-time"):
        judges = judged({"status-code": statuses.by_known_status})
        return Columns(at["response-time"], "s", judges, "hey", started=at.get("offset"))
    if has("request-start", "status", "request-duration"):
        judges = judged({"status": statuses.by_known_status})
        return Columns(at["request-duration"], "s", judges, "oha", started=at["request-start"])
    if has("inter_token_latency_s", "ttft_s", "end_to_end_latency_s"):
        judges = judged({"error_code": statuses.by_error, "error_msg": statuses.by_error})
        return Columns(at["end_to_end_latency_s"], "s", judges, "llmperf")
    if has("call_type", "starttime", "endtime"):
        # Its `response_time` of a streamed call is the time to the first token.
        judges = judged(
            {
                "status": statuses.by_known_status,
                "cache_hit": statuses.by_cache,
                "error_information.error_code": statuses.by_quota,
            }
        )
        model, since = at.get("model"), at["starttime"]
        return Columns(at["endtime"], "s", judges, "LiteLLM", model=model, since=since)
    if has("metric", "type", "data.time", "data.value"):
        _ask(sheet, "is k6's JSON. Run k6 with --out csv=FILE, which gives each request.")
    if has("metadata.credit_issued_ns") or has("metric", "avg", "p1", "std"):
        _ask(sheet, "is AIPerf's. Give the profile_export_aiperf.json that is beside it.")
    return None


def _ask(sheet: Sheet, question: str) -> NoReturn:
    raise InputError(f"{sheet.source}: {question}")


def _titled(sheet: Sheet, names: Iterable[list[str]]) -> int | None:
    return next((i for i, title in enumerate(sheet.header) if cells.words(title) in names), None)


def _first_cells(sheet: Sheet, column: int) -> list[str]:
    return [row[column] for _, row in sheet.head if row[column:] and row[column]]


def _numeric(sheet: Sheet) -> list[int]:
    counts = Counter(
        i for _, row in sheet.head for i, cell in enumerate(row) if cells.is_time(cell)
    )
    return sorted(i for i, count in counts.items() if count >= len(sheet.head) / 2)


def _shown(sheet: Sheet, columns: Iterable[int]) -> str:
    """List columns of numbers, each with its first value."""
    firsts = {i: next(filter(cells.is_time, _first_cells(sheet, i)), "") for i in columns}
    return ", ".join(f"{sheet.title(i)} ({first})" for i, first in firsts.items()) or "none"


def _named(sheet: Sheet, wanted: str) -> int:
    width = max(len(sheet.header), *(len(row) for _, row in sheet.head), 1)
    known = {sheet.title(i).lower(): i for i in range(width)}
    if wanted.strip().lower() not in known:
        titles = ", ".join(map(sheet.title, range(min(width, MOST_VALUES))))
        _ask(sheet, f"has no column {wanted}. It has: {titles}.")
    return known[wanted.strip().lower()]


def _time_column(sheet: Sheet) -> int:
    numeric = _numeric(sheet)
    # A column of times is empty wherever a request failed.
    lengths = [
        i
        for i, title in enumerate(sheet.header)
        if cells.names_a_length(title) and any(map(cells.is_time, _first_cells(sheet, i)))
    ]
    if len(numeric) == 1 and not any(sheet.header):
        lengths = numeric
    if len(lengths) > 1:
        lengths = [i for i in lengths if not _holds_moments(sheet, i)] or lengths
    if len(lengths) == 1:
        doubt = _doubt(sheet, lengths[0])
    else:
        doubt = "has several times" if lengths else "has no plain job time"
    if doubt:
        shown = sorted([*lengths, *(i for i in numeric if i not in lengths)][:MOST_VALUES])
        _ask(
            sheet,
            f"{doubt}. Its columns of numbers are: {_shown(sheet, shown)}. "
            f"If one of them is the time of a whole job, name it with {option('time_column')}.",
        )
    return lengths[0]


def _doubt(sheet: Sheet, column: int) -> str | None:
    """Return why the one length of time in a table may not be that of each job."""
    title = sheet.title(column)
    said = set(cells.words(title))
    if said & cells.PART_WORDS:
        return f"{title} looks like a part of a job's time"
    if _holds_moments(sheet, column):
        return f"{title} looks like the readings of a clock"
    is_one_row = len(sheet.head) == 1 and len(_numeric(sheet)) > 1
    if is_one_row or said & _STATISTICS or any(map(_names_a_statistic, sheet.header)):
        return "looks like the totals of a test, and not a row for each request"
    if any(map(cells.names_an_end, sheet.header)) and not said & cells.LENGTH_WORDS:
        return "has several times"
    return None


def _names_a_statistic(title: str) -> bool:
    said = {word for word in cells.words(title) if not cells.unit_named(word)}
    return bool(said) and said <= _STATISTICS


def _holds_moments(sheet: Sheet, column: int) -> bool:
    said = {word for word in cells.words(sheet.title(column)) if not cells.unit_named(word)}
    first = _first_cells(sheet, column)
    if any(map(cells.is_clock, first)) and not said & cells.LENGTH_WORDS:
        return True
    times = [cells.seconds(cell, ".", 1) or 0 for cell in first]
    always_rises = len(times) > 7 and all(early < late for early, late in pairwise(times))
    is_unix_time = bool(times) and min(times) > 1e9
    may_be_a_clock = bool(said) and not said & (cells.LENGTH_WORDS - {"elapsed"})
    return may_be_a_clock and (always_rises or is_unix_time)


def _check_above(sheet: Sheet, time: int) -> None:
    numeric = {time, *_numeric(sheet)}
    for line, row in sheet.above:
        if len(row) == len(sheet.header) and all(
            row[i:] and cells.is_time(row[i]) for i in numeric
        ):
            _ask(sheet, f"line {line} has a time, but comes before the header.")


def _unit(sheet: Sheet, time: int, answers: TableAnswers) -> str | None:
    title = " ".join(sheet.header[time : time + 1] + sheet.units[time : time + 1])
    unit = _agreed_unit(sheet, time, cells.unit_in(title), answers)
    bare = [c for c in _first_cells(sheet, time) if cells.is_time(c) and not cells.has_unit(c)]
    if unit or not bare:
        return unit
    typical = median(cells.seconds(cell, ".", 1) or 0 for cell in bare)
    if title or typical >= PLAINLY_SECONDS:
        _ask(
            sheet,
            f"{title or 'its column'} has no unit, and {bare[0]} could be seconds or milliseconds. "
            f"Give {option('time_unit')}: one of {', '.join(cells.UNITS)}.",
        )
    return None


def _agreed_unit(sheet: Sheet, time: int, own: str | None, answers: TableAnswers) -> str | None:
    if own and answers.unit not in (None, own):
        _ask(
            sheet,
            f"its column {sheet.title(time)} is in {own}, but {option('time_unit')} says "
            f"{answers.unit}. Leave the option out, or correct the column's title.",
        )
    return own or answers.unit


def _stated_load(sheet: Sheet, answers: TableAnswers) -> int | None:
    said = (answers.load or "").strip().lower()
    if said and said != "unknown" and not said.isdecimal():
        return _named(sheet, said)
    return _titled(sheet, _LOAD)


def _values_seen(sheet: Sheet, columns: set[int]) -> dict[int, Counter[str]]:
    """Count each column's values, until it has too many to be a way of sorting rows."""
    seen: dict[int, Counter[str]] = {i: Counter() for i in sorted(columns)}
    counting = dict(seen)
    for _, row in sheet.rows():
        if not counting:
            break
        if is_no_request(sheet, row):
            continue
        for i, counts in list(counting.items()):
            counts[row[i] if row[i:] else ""] += 1
            if len(counts) > MOST_VALUES:
                del counting[i]
    for i, counts in list(seen.items()):
        seen[i] = Counter()
        for cell, count in counts.items():
            seen[i][spelled(cell)] += count
    return seen


def is_no_request(sheet: Sheet, row: list[str]) -> str | None:
    """Return "header" or "totals" for a row that is one."""
    header = sheet.header
    if header and row[0].strip() == header[0] and [cell.strip() for cell in row] == header:
        return "header"
    label = next((cell for cell in row if cell.strip()), "")
    return "totals" if _TOTALS.fullmatch(label) else None


def _ask_about_loads(sheet: Sheet, seen: dict[int, Counter[str]]) -> None:
    if _titled(sheet, _LOAD) is not None:
        return
    for i, counts in seen.items():
        if _may_hold_loads(sheet.header[i], counts):
            _ask(
                sheet,
                f"may hold runs at different loads: {_described(sheet, i, counts)}. If that column "
                f"has the jobs in flight, name it with {option('time_load')}. If all rows had one "
                "load, give its number, or `unknown`.",
            )


def _may_hold_loads(title: str, counts: Counter[str]) -> bool:
    said = " ".join(cells.words(title))
    numbers = sorted(filter(None, map(cells.number, counts)))
    if _LOAD_HINTS.search(said):
        return len(numbers) > 1
    doubles = all(high >= 2 * low for low, high in pairwise(numbers))
    return doubles and 2 < len(numbers) == len(counts) <= counts.total() / 2 and "token" not in said


def _answered(sheet: Sheet, answers: TableAnswers) -> list[tuple[int, Judge]]:
    def succeeded(values: set[str], text: str) -> Status:
        if text in values:
            return "ok"
        return "throttled" if statuses.by_quota(text) == "throttled" else "failed"

    def skipped(values: set[str], text: str) -> Status:
        return "skipped" if text in values else "ok"

    judges: list[tuple[int, Judge]] = []
    for title, values in (answers.success or {}).items():
        judges.append((_named(sheet, title), partial(succeeded, values)))
    for title, values in answers.skip.items():
        judges.append((_named(sheet, title), partial(skipped, values)))
    return judges


def _judges(
    sheet: Sheet, seen: dict[int, Counter[str]], answers: TableAnswers
) -> list[tuple[int, Judge]]:
    judges = _answered(sheet, answers)
    doubtful = []
    for i, counts in seen.items():
        title = sheet.titles[i]
        if title in (answers.success or {}):
            continue
        is_answered = answers.success is not None or title in answers.skip
        judge = statuses.judge_of(sheet.header[i])
        if judge:
            unknown = {text for text in counts if not judge(text)} - answers.skip.get(title, set())
            if not unknown:
                judges.append((i, judge))
            elif answers.success != {}:
                doubtful.append(i)
        elif not is_answered and statuses.may_hold_statuses(sheet.header[i], counts):
            doubtful.append(i)
    if doubtful:
        found = "; ".join(_described(sheet, i, seen[i]) for i in doubtful[:MOST_SHOWN])
        _ask(
            sheet,
            f"may mark failures or cache hits: {found}. Say which rows succeeded with "
            f"{option('time_success')}, as {sheet.header[doubtful[0]]}=VALUE, or as `all`. Rows "
            f"that are neither jobs nor failures go in {option('time_skip')}, in the same form.",
        )
    return judges


def _described(sheet: Sheet, column: int, counts: Counter[str]) -> str:
    """Describe a column's values. Only short words are quoted, since others may hold secrets."""
    common = counts.most_common(MOST_SHOWN)
    parts = [
        f"{text or 'nothing'} ({count:,})"
        for text, count in common
        if re.fullmatch(r"[a-z_ -]{0,20}|[\d.,]{1,6}", text)
    ]
    if len(parts) < len(counts):
        parts.append("other values" if parts else f"{len(counts)} or more different values")
    return f"{sheet.title(column)} has {joined(parts)}"
