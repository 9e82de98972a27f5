"""vorqd's lines in a saved log, each with the time that whatever saved it wrote beside it."""

import gzip
import io
import json
import re
import zlib
from calendar import FRIDAY, SUNDAY
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import partial
from itertools import chain
from math import ceil
from typing import IO, Any

from vorq_lab.durations import HOUR
from vorq_lab.errors import InputError
from vorq_lab.files import Json, Readable, open_bytes
from vorq_lab.logs import wrapping

MAX_LOG_BYTES = 2_000_000_000
MAX_DOCUMENT_BYTES = 200_000_000  # Of a log that is one piece of JSON, and so is read whole.
_LONGEST_LINE = 1_000_000
_OUT_OF_ORDER = 120  # Seconds that a clock may step back.

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?)"
    r"(?: ?(Z|[+-]\d\d(?::?\d\d)?)\b| (UTC|[A-Z]{2,3}T)\b)?"  # An offset, or a zone's name.
)
_SUMMER_TIME = re.compile(r"\w+DT|[CEMW]EST|[BI]ST")
_SYSLOG = re.compile(rf"({'|'.join(_MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_ELAPSED = re.compile(r"\s*(\d{1,5}):(\d\d):(\d\d)\s")
# Seconds since 1970, or thousandths, millionths or billionths of them.
_UNIX = re.compile(r'^[\s",]*([12]\d{9})(?:\.(\d+)|((?:\d{3}){0,3}))\b', re.MULTILINE)
_DOCUMENT = re.compile(r'[\[{\s]+$|\[\s*[\[{"]')  # Its first line.
_COMMENTS = ("#", "//", "```")
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PROCESS = re.compile(r"\[(\d+)\]: $", re.MULTILINE)
_SERVICE = re.compile(r"([\w.-]+) +\| ")

# The line's number, its time, the id of the process that wrote it, and vorqd's fields.
Line = tuple[int, float, str, Json]


class LogLines:
    """Iterate once. The attributes then describe the whole file."""

    def __init__(self, path: Readable) -> None:
        self._path = path
        self.count = self.own = self.damaged = 0
        self.timed = True
        self.zone: tzinfo | None = None  # Of the first date. None if times count from a start.
        self.end = 0.0  # The latest time, on any program's line.
        self.clock_changes: list[float] = []  # The times that may be an hour ahead of the last.
        self._year = self._month = 0
        self._service = ""

    def __iter__(self) -> Iterator[Line]:
        with open_bytes(self._path, MAX_LOG_BYTES) as file:
            try:
                yield from self._read(_as_text(file))
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(f"{self._path}: is a damaged gzip file.") from None
        if not self.own:
            cut = ""
            if self.damaged:
                cut = " Some were cut short: save it with journalctl --no-pager."
            raise InputError(
                f"{self._path}: holds no line of vorqd's log. Those are JSON, and start with "
                f'{{"level": …, "logger": "vorqd".{cut} vorqd writes them to stderr, so save '
                "docker logs with 2>&1."
            )

    def _read(self, text: IO[str]) -> Iterator[Line]:
        known, process, at = None, "", 0.0
        for around, fields in self._found(text):
            if around != known:
                known, at = around, self._advance(around)
                named = _PROCESS.search(around)
                process = named[1] if named else ""
            self.own += 1
            yield self.count, at, process, fields

    def _found(self, text: IO[str]) -> Iterator[wrapping.Found]:
        lines = iter(partial(text.readline, _LONGEST_LINE), "")
        first = ""
        for first in lines:
            if first.strip() and not first.startswith(_COMMENTS):
                break
            self.count += 1
        endless = first.startswith("{") and len(first) == _LONGEST_LINE
        if first.strip() and (endless or _DOCUMENT.match(first)):
            return self._in_document(first + text.read(MAX_DOCUMENT_BYTES))
        return self._in_lines(chain([first], lines))

    def _in_lines(self, lines: Iterator[str]) -> Iterator[wrapping.Found]:
        size, foreign = 0, ""
        for line in lines:
            self.count += 1
            size += len(line)
            if size > MAX_LOG_BYTES:
                raise InputError(
                    f"{self._path}: is larger than the limit of {MAX_LOG_BYTES:,} bytes."
                )
            line = line.replace("\xa0", " ")  # As a web page pastes it.
            found = wrapping.in_text(line)
            if found:
                foreign = ""
                yield found[0]
                for further in found[1:]:  # Each needs a number of its own.
                    self.count += 1
                    yield further
            elif wrapping.MARK.search(line):
                self.damaged += 1
            elif not line.startswith(("--", " ", "\n")):  # Not journalctl's own, or a run-on.
                foreign = line
        if foreign and self.timed:
            self.end = max(self.end, self._time(wrapping.around_other(foreign)) or 0)

    def _in_document(self, text: str) -> Iterator[wrapping.Found]:
        if len(text) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{self._path}: is one piece of JSON, and larger than the limit of "
                f"{MAX_DOCUMENT_BYTES:,} bytes for that. Save one record to a line."
            )
        text = text.replace("\xa0", " ")
        numbered = enumerate(text.split("\n"), self.count + 1)
        marked = iter([number for number, line in numbered if wrapping.MARK.search(line)])
        for value in self._values(text):
            for found in wrapping.in_json(value):
                self.count = max(self.count + 1, next(marked, 0))
                yield found

    def _values(self, text: str) -> Iterator[Any]:
        """An export that was saved page by page holds several."""
        decode, end = json.JSONDecoder().raw_decode, 0
        for start in re.finditer(r"^[\[{]|\A\s*[\[{]", text, re.MULTILINE):
            if start.end() <= end:
                continue
            try:
                value, end = decode(text, start.end() - 1)
            except (ValueError, RecursionError):
                raise InputError(
                    f"{self._path}: starts as JSON, but is cut short or damaged. Export it again."
                ) from None
            yield value

    def _advance(self, around: str) -> float:
        service = _SERVICE.search(_COLOUR.sub("", around[:200])) if "|" in around else None
        if service:
            if self._service not in ("", service[1]):
                raise InputError(
                    f"{self._path}: holds the lines of two daemons, the second from line "
                    f"{self.count:,}. Save the log of one service."
                )
            self._service = service[1]
        at = self._time(around[:2000]) if self.timed else None
        if at is None:
            self.timed = False
        elif at < self.end - _OUT_OF_ORDER:
            raise InputError(
                f"{self._path}: goes back in time at line {self.count:,}. Save it oldest first, "
                "and with time zones, as journalctl -o short-iso and logcli --forward do."
            )
        elif at > self.end:
            self.end = at
        return self.end

    def _time(self, around: str) -> float | None:
        try:
            if found := _ISO.search(around):
                moment = datetime.fromisoformat(found[1] + (found[2] or _offset(found[3])))
            elif found := _SYSLOG.search(around):
                moment = self._without_year(found)
            elif found := _UNIX.search(around):
                fraction = found[2] or found[3] or "0"
                moment = datetime.fromtimestamp(float(f"{found[1]}.{fraction}"), UTC)
            elif found := _ELAPSED.match(around):
                return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3])
            else:
                return None
        except ValueError:
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
            if self.end and _may_skip_an_hour(self.end, moment.timestamp()):
                self.clock_changes.append(moment.timestamp())
        self.zone = self.zone or moment.tzinfo
        return moment.timestamp()

    def _without_year(self, found: re.Match[str]) -> datetime:
        month, today = _MONTHS.index(found[1]) + 1, date.today()
        self._year = self._year or today.year - (month > today.month)
        self._year += self._month - month > 6
        self._month = month
        day, hour, minute, second = map(float, found.groups()[1:])
        since = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
        return datetime(self._year, month, 1) + since


def _offset(zone: str | None) -> str:
    """Only the time between lines matters, so it is enough that summer time is an hour ahead."""
    if not zone:
        return ""
    return "+01:00" if _SUMMER_TIME.fullmatch(zone) else "Z"


def _may_skip_an_hour(before: float, after: float) -> bool:
    """Whether the clocks may have gone forward between two local times.

    They do that in spring, north or south, in the small hours of a Sunday or a Friday.
    """
    whole_hours = range(ceil(before / HOUR), min(int(after // HOUR), ceil(before / HOUR) + 168))
    starts = (datetime.fromtimestamp(hour * HOUR, UTC) for hour in whole_hours)
    return any(
        start.month in (3, 4, 9, 10) and start.weekday() in (FRIDAY, SUNDAY) and start.hour < 4
        for start in starts
    )


def _as_text(file: Any) -> IO[str]:
    stream: Any = io.BufferedReader(file)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    wide = stream.peek(2).startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell's > writes.
    return io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig", errors="replace")
