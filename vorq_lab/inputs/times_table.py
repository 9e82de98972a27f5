"""Job times from a table with a row for each request. Only a few numbers of a row are kept."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import fsum

from vorq_lab.durations import DAY
from vorq_lab.errors import InputError, option
from vorq_lab.inputs import cells
from vorq_lab.inputs.measured import LoadPoint, Measured, load_of, pooled
from vorq_lab.inputs.sheet import Row, Sheet
from vorq_lab.inputs.statuses import STATUSES, Status, spelled
from vorq_lab.inputs.times_columns import Columns, TableAnswers, columns_of, is_no_request

# A number of users counts as held if it lasts this many jobs, and this many seconds.
HELD_FOR_JOBS, HELD_FOR_SECONDS = 1.5, 3
STEADY = 2  # The most by which the load of a run's two halves may differ, as a factor.
FEW_JOBS = 20  # Too few to tell whether the load changed.

_ANY_DIGIT = str.maketrans("0123456789", "1" * 10)


@dataclass
class Stage:
    """The requests of one stated load, or of a stretch with one number of users."""

    label: int | None = None  # That load, or that number.
    times: "array[float]" = field(default_factory=lambda: array("d"))
    starts: "array[float]" = field(default_factory=lambda: array("d"))
    failed: int = 0

    def span(self) -> tuple[float, float]:
        ends = map(float.__add__, self.starts, self.times)
        return min(self.starts), max(ends)

    def is_held(self) -> bool:
        if len(self.times) + self.failed < (self.label or 1):
            return False
        if not self.times:
            return True
        first, last = self.span()
        mean = fsum(self.times) / len(self.times)
        return last - first >= max(HELD_FOR_JOBS * mean, HELD_FOR_SECONDS)

    def is_steady(self) -> bool:
        if len(self.times) < FEW_JOBS:
            return True
        first, last = self.span()
        middle = (first + last) / 2
        requests = zip(self.starts, self.times, strict=True)
        early = fsum(min(time, max(0, middle - start)) for start, time in requests)
        late = fsum(self.times) - early
        # In a single round of requests, the load can only fall as they end.
        is_one_round = max(self.starts) - first < fsum(self.times) / len(self.times)
        return is_one_round or max(early, late) <= STEADY * min(early, late)

    def point(self) -> LoadPoint:
        """Return the point at the load that the starts and the times imply."""
        point = LoadPoint.of(self.times, 1, self.failed)
        if not self.times:
            return point
        first, last = self.span()
        lasted = max(last - first, point.mean)
        return replace(point, load=load_of(point.jobs / lasted, point.mean))


def read_table(sheet: Sheet, answers: TableAnswers) -> list[Measured]:
    """Return the times of each model that the rows name."""
    columns = columns_of(sheet, answers)
    stages, left_out = _stages(sheet, columns)
    jobs = sum(len(stage.times) for own in stages.values() for stage in own)
    totals = sum(causes["totals"] for causes in left_out.values())
    if totals > max(jobs, 1) and not answers.column:
        raise InputError(
            f"{sheet.source}: holds the totals of a test, and not a row for each request. Give "
            f"its mean as {option('job_time')}."
        )
    title = "".join(sheet.header[columns.time : columns.time + 1])
    if columns.since is not None:
        title += f" - {sheet.header[columns.since]}"
    first = [row[columns.time] for _, row in sheet.head if row[columns.time :]]
    return [
        Measured(
            sheet.source,
            columns.tool,
            title,
            columns.unit or "s",
            _points(own, columns, sheet.source),
            left_out[model] + left_out[""],
            unit_stated=bool(columns.unit) or all(map(cells.has_unit, first)),
            load_stated=columns.load is not None,
            model=model,
        )
        for model, own in stages.items()
    ]


def _padded_rows(sheet: Sheet, columns: Columns) -> Iterator[Row]:
    width = max(len(sheet.header), columns.time + 1)
    for line, row in sheet.rows():
        yield line, row + [""] * (width - len(row)) if len(row) < width else row


def _decimal_mark(sheet: Sheet, columns: Columns) -> str:
    if columns.since is not None:
        return "."
    examples: dict[tuple[bool, str], str] = {}  # One for each way in which a time is written.
    for _, row in _padded_rows(sheet, columns):
        cell = row[columns.time].strip()
        if cell[:1].isdigit():
            examples.setdefault((cell[0] == "0", cell[:30].translate(_ANY_DIGIT)), cell)
    # Spreadsheets that save with semicolons group by points, and milliseconds run into thousands.
    may_group = sheet.separator == ";" and cells.UNITS[columns.unit or "s"] < 1
    return cells.decimal_mark(list(examples.values()), sheet.source, points_may_group=may_group)


def _stages(
    sheet: Sheet, columns: Columns
) -> tuple[dict[str | None, list[Stage]], dict[str | None, Counter[str]]]:
    """Return each model's stages and the rows left out. Under "" are rows that are no model's."""
    reader = _RowReader(sheet, columns)
    stages: dict[str | None, dict[int | None, Stage]] = defaultdict(dict)
    left_out: dict[str | None, Counter[str]] = defaultdict(Counter)
    users: int | None = None
    changes = 0  # Of the number of users. Each begins a new stage.
    for line, row in _padded_rows(sheet, columns):
        users_now = reader.users(row)
        if users_now not in (None, users):
            users = users_now
            changes += 1
        cause = reader.why_no_request(row)
        if cause:
            left_out[""][cause] += 1
            continue

        model = reader.model(line, row)
        load = reader.load(line, row)
        key = load or changes
        if key not in stages[model]:
            stages[model][key] = Stage(load or users)
        stage = stages[model][key]

        status = reader.status(line, row)
        if status != "ok":
            left_out[model][status] += 1
            if status == "failed":
                stage.failed += 1
        elif not row[columns.time].strip():
            left_out[model]["empty"] += 1
        else:
            reader.add(stage, line, row)
    return {model: list(own.values()) for model, own in stages.items()}, left_out


class _RowReader:
    def __init__(self, sheet: Sheet, columns: Columns) -> None:
        self._sheet, self._columns = sheet, columns
        self._decimal = _decimal_mark(sheet, columns)
        self._unit = cells.UNITS[columns.unit or "s"]
        self._judged = [column for column, _ in columns.judges]
        self._status_of = lru_cache(1000)(self._judge)

    def users(self, row: list[str]) -> int | None:
        columns = self._columns
        if columns.metric is not None and row[columns.metric].strip().lower() == "vus":
            return int(cells.number(row[columns.time]) or 0)
        return None if columns.users is None else int(cells.number(row[columns.users]) or 0)

    def why_no_request(self, row: list[str]) -> str | None:
        metric = self._columns.metric
        if metric is not None and row[metric].strip().lower() != "http_req_duration":
            return "other_metric"
        return is_no_request(self._sheet, row)

    def model(self, line: int, row: list[str]) -> str | None:
        if self._columns.model is None:
            return None
        model = row[self._columns.model].strip().lower()
        if not model:
            raise self._wrong(line, "names no model")
        return model

    def load(self, line: int, row: list[str]) -> int | None:
        if self._columns.load is None:
            return None
        load = cells.number(row[self._columns.load])
        if load is None or load <= 0:
            raise self._wrong(line, "needs a number of jobs in flight that is above 0")
        return max(1, round(load))

    def status(self, line: int, row: list[str]) -> Status:
        status = self._status_of(*[row[column] for column in self._judged])
        if not status:
            raise self._wrong(line, "has a status that the lab does not know")
        return status

    def add(self, stage: Stage, line: int, row: list[str]) -> None:
        columns = self._columns
        if columns.since is None:
            time = cells.seconds(row[columns.time].strip(), self._decimal, self._unit)
        else:
            time = self._moment(line, row, columns.time) - self._moment(line, row, columns.since)
        if time is None or not 0 < time <= DAY:
            raise self._wrong(line, "needs a job time above 0 and within a day")
        stage.times.append(time)
        if columns.started is not None:
            stage.starts.append(self._moment(line, row, columns.started))
        elif columns.ended is not None:
            stage.starts.append(self._moment(line, row, columns.ended) - time)

    def _judge(self, *texts: str) -> Status | None:
        judged = zip(self._columns.judges, texts, strict=True)
        found = {judge(spelled(text)) for (_, judge), text in judged}
        if found <= {"ok", None}:
            return None if None in found else "ok"
        return next(status for status in STATUSES if status in found)

    def _moment(self, line: int, row: list[str], column: int) -> float:
        moment = cells.moment(row[column])
        if moment is None:
            raise self._wrong(
                line, f"needs a Unix time or an ISO date in {self._sheet.title(column)}"
            )
        return moment

    def _wrong(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._sheet.source}: line {line} {problem}.")


def _points(stages: list[Stage], columns: Columns, source: str) -> list[LoadPoint]:
    if columns.load is not None:
        return [LoadPoint.of(stage.times, stage.label, stage.failed) for stage in stages]
    if columns.started is None and columns.ended is None:
        return [pooled([LoadPoint.of(stage.times, None, stage.failed) for stage in stages])]

    # A tester that ramps up leaves a few requests at each load on the way. They are no point.
    held = [stage for stage in stages if stage.is_held()]
    if len({stage.label for stage in held if stage.label}) > 1:
        return [stage.point() for stage in held]
    whole = Stage()
    for stage in stages:
        whole.times += stage.times
        whole.starts += stage.starts
        whole.failed += stage.failed
    if whole.is_steady():
        return [whole.point()]
    steady = [stage.point() for stage in held if stage.is_steady()]
    if not steady:
        raise InputError(
            f"{source}: its load changed during the run, so its times are of no one load. Hold "
            "each load for a few jobs, or make a run at each."
        )
    return steady
