"""vorqd's lines in a saved log, each with the time that whatever saved it wrote beside it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import partial
from typing import IO, Any

from vorq_lab.errors import InputError
from vorq_lab.files import Readable, open_bytes

MAX_LOG_BYTES = 2_000_000_000
_LONGEST_LINE = 1_000_000
_OUT_OF_ORDER = 120  # Seconds that a clock may step back.

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_SYSLOG = re.compile(rf"({'|'.join(_MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_ELAPSED = re.compile(r"\s*(\d{1,5}):(\d\d):(\d\d)\s")
_UNIX = re.compile(r"\s*(\d{10}\.\d+)\s")
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PROCESS = re.compile(r"\[(\d+)\]: $")
_SERVICE = re.compile(r"([\w.-]+) +\| ")

# The line's number, its time, the id of the process that wrote it, and vorqd's fields.
Line = tuple[int, float, str, dict[str, Any]]


class Lines:
    """Iterate once. The attributes then describe the whole file."""

    def __init__(self, path: Readable) -> None:
        self._path = path
        self.count = self.own = self.damaged = 0
        self.timed = True
        self.zone: tzinfo | None = None  # Of the first date. None if times count from a start.
        self.end = 0.0  # The latest time, on any program's line.
        self._year = self._month = 0
        self._service = ""

    def __iter__(self) -> Iterator[Line]:
        with open_bytes(self._path, MAX_LOG_BYTES) as file:
            try:
                yield from self._read(_as_text(file))
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(f"{self._path}: is a damaged gzip file.") from None
        if not self.own:
            cut = " Some were cut short: save it with journalctl --no-pager." * bool(self.damaged)
            raise InputError(
                f"{self._path}: holds no line of vorqd's log. Those are JSON, and start with "
                f'{{"level": …, "logger": "vorqd".{cut} vorqd writes them to stderr, so save '
                "docker logs with 2>&1."
            )

    def _read(self, text: IO[str]) -> Iterator[Line]:
        size, known, process, at, foreign = 0, None, "", 0.0, ""
        for self.count, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
            if (size := size + len(line)) > MAX_LOG_BYTES:
                raise InputError(
                    f"{self._path}: is larger than the limit of {MAX_LOG_BYTES:,} bytes."
                )
            prefix, fields = self._split(line) if "logger" in line else ("", None)
            if fields is None:
                if not line.startswith(("--", " ", "\n")):  # Not journalctl's own, or a run-on.
                    foreign = line
                continue
            if prefix != known:
                known, at = prefix, self._advance(prefix)
                process = found[1] if (found := _PROCESS.search(prefix[-16:])) else ""
            self.own, foreign = self.own + 1, ""
            yield self.count, at, process, fields
        if foreign and self.timed:
            self.end = max(self.end, self._time(_unwrapped(foreign)[0][:80]) or 0)

    def _split(self, line: str) -> tuple[str, dict[str, Any] | None]:
        prefix, body = _unwrapped(line.replace("\xa0", " "))  # As a web page pastes it.
        fields = _object(body)
        if fields is None:
            self.damaged += '"logger": "vorqd' in body
            return prefix, None
        ours = str(fields.get("logger")).startswith("vorqd") and type(fields.get("event")) is str
        return prefix, fields if ours else None

    def _advance(self, prefix: str) -> float:
        if "|" in prefix and (service := _SERVICE.search(_COLOUR.sub("", prefix[:200]))):
            if self._service not in ("", service[1]):
                raise InputError(
                    f"{self._path}: holds the lines of two daemons, the second from line "
                    f"{self.count:,}. Save the log of one service."
                )
            self._service = service[1]
        at = self._time(prefix[:200]) if self.timed else None
        if at is None:
            self.timed = False
        elif at < self.end - _OUT_OF_ORDER:
            raise InputError(
                f"{self._path}: goes back in time at line {self.count:,}. Save it oldest first, "
                "and with time zones, as journalctl -o short-iso does."
            )
        elif at > self.end:
            self.end = at
        return self.end

    def _time(self, prefix: str) -> float | None:
        try:
            if found := _ISO.search(prefix):
                moment = datetime.fromisoformat(found[0])
            elif found := _SYSLOG.search(prefix):
                moment = self._without_year(found)
            elif found := _UNIX.match(prefix):
                moment = datetime.fromtimestamp(float(found[1]), UTC)
            elif found := _ELAPSED.match(prefix):
                return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3])
            else:
                return None
        except ValueError:
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        self.zone = self.zone or moment.tzinfo
        return moment.timestamp()

    def _without_year(self, found: re.Match[str]) -> datetime:
        month, today = _MONTHS.index(found[1]) + 1, date.today()
        self._year = self._year or today.year - (month > today.month)
        self._year += self._month - month > 6
        self._month = month
        day, hour, minute, second = map(float, found.groups()[1:])
        since = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
        return datetime(self._year, month, 1, tzinfo=UTC) + since


def _as_text(file: Any) -> IO[str]:
    stream: Any = io.BufferedReader(file)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    wide = stream.peek(2).startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell's > writes.
    return io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig", errors="replace")


def _unwrapped(line: str) -> tuple[str, str]:
    """Return what was written around a program's line, and the line from its first brace."""
    around = ""
    if line[:1] == "{" and not line.startswith('{"level"') and (outer := _object(line)):
        if isinstance(inner := outer.get("log"), str):  # Docker's json-file.
            around, line = f"{outer.get('time')} ", inner
        elif isinstance(inner := outer.get("MESSAGE"), str):  # journalctl -o json.
            micros = str(outer.get("__REALTIME_TIMESTAMP"))
            around, line = f"{micros[:-6]}.{micros[-6:]} [{outer.get('_PID')}]: ", inner
    prefix, brace, rest = line.partition("{")
    return around + prefix, brace + rest


_decode = json.JSONDecoder().raw_decode


def _object(text: str) -> dict[str, Any] | None:
    try:
        found: dict[str, Any] = _decode(text)[0]
    except (ValueError, RecursionError):
        return None
    return found
