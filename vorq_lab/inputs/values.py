"""The values of options, as people type them. Each complaint follows the option's name."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os.path import isfile
from typing import Any

from vorq_lab.durations import DAY, exact, parse_duration
from vorq_lab.errors import InputError, did_you_mean, option
from vorq_lab.files import Readable, Upload
from vorq_lab.inputs.conditions import Off
from vorq_lab.scenario.model import MAX_BLOCK_TIME

Value = Readable | float
# One value for all models, or "MODEL=VALUE" texts, or a mapping from model to value.
PerModel = Value | Sequence[Value] | Mapping[str, Value | Sequence[Value]] | None

LONGEST_RUN = 7 * DAY

_OFF = re.compile(r"(\d\d?)(?:[:.](\d\d))?\s*(?:[-–]|to)\s*(\d\d?)(?:[:.](\d\d))?")
_WITH_P95 = re.compile(r"(.+?)[\s,;]+p95\s*[=:]?\s*(.+)", re.IGNORECASE)
_OWN_LABELS = ("job", "model", "reason", "le", "severity", "alertname", "alertstate")
_FILES_OF_TIMES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".jtl")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the option's name before the complaint of whatever reads its value."""
    try:
        yield
    except InputError as error:
        complaint = str(error)
        if not complaint.endswith((".", "?")):
            complaint += "."
        raise InputError(f"{option(name)} {complaint}") from None


def by_model(given: PerModel, models: Collection[str]) -> dict[str, list[Any]]:
    """Return the values given for each model. Those that name it outrank the rest.

    >>> by_model(["90s", "org/chat=v2=3m"], ["org/chat=v2", "code"])
    {'org/chat=v2': ['3m'], 'code': ['90s']}
    """
    named: dict[str | None, list[Any]] = {}
    if isinstance(given, Mapping):
        named = {_known(model, models): listed(values) for model, values in given.items()}
    else:
        for value in listed(given):
            model, value = _split(value, models)
            named.setdefault(model, []).append(value)
    found = {model: named.get(model, named.get(None)) for model in models}
    return {model: values for model, values in found.items() if values}


def listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | set | frozenset) else [given]


def only(values: list[Any]) -> str:
    if len(values) > 1:
        raise InputError("is given twice. To set one model's, write MODEL=VALUE")
    return str(values[0]).strip()


def whole(least: int, most: int) -> Callable[[object], int]:
    def read(given: object) -> int:
        text = str(given).strip()
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise InputError(f"must be a whole number from {least:,} to {most:,}")
        return int(text)

    return read


def duration(shortest: float = 0, longest: float = LONGEST_RUN) -> Callable[[object], float]:
    def read(given: object) -> float:
        seconds = parse_duration(str(given))
        if not shortest <= seconds <= longest:
            raise InputError(f"must be between {exact(shortest)} and {longest / DAY:g}d")
        return seconds

    return read


def block_time(given: object) -> float:
    """Read seconds, with or without their unit.

    >>> block_time(0), block_time("2s")
    (0.0, 2.0)
    """
    text = str(given).strip()
    seconds = _number(text.removesuffix("s"))
    if not 0 <= seconds <= MAX_BLOCK_TIME:
        raise InputError(f"must be from 0s to {MAX_BLOCK_TIME}s, such as 2s or 0.5s")
    return seconds


def one_of(words: Collection[str]) -> Callable[[object], str]:
    def read(given: object) -> str:
        word = str(given).strip().lower()
        if word not in words:
            raise InputError(f"must be one of {', '.join(words)}.{did_you_mean(word, words)}")
        return word

    return read


def share(given: str | float) -> float:
    """Read "5%" or "0.05".

    >>> share("5 %"), share(0.05)
    (0.05, 0.05)
    """
    text = str(given).strip()
    value = _number(text.removesuffix("%"))
    if text.endswith("%"):
        value /= 100
    if not 0 <= value <= 1:
        raise InputError("must be a share, such as 5% or 0.05")
    return value


def per_hour(text: str) -> float:
    rate = _number(re.sub(r"\s*/\s*h(our)?$", "", text))
    if not 0 < rate <= 1e6:
        raise InputError("must be a number of orders an hour, above 0 and up to 1,000,000")
    return rate


def job_time(values: list[Any]) -> dict[str, float] | list[Readable]:
    """Read a mean with its p95, or else the files of times, which are the steps of one sweep.

    >>> job_time(["90s, p95=3m"]), job_time(["a.csv", "b.csv"])
    ({'job_time': 90.0, 'p95': 180.0}, ['a.csv', 'b.csv'])
    """
    if all(map(is_file, values)):
        return values
    text = only(values)
    both = _WITH_P95.fullmatch(text)
    try:
        if both:
            return {"job_time": parse_duration(both[1]), "p95": parse_duration(both[2])}
        return {"job_time": parse_duration(text)}
    except InputError:
        raise InputError("must be a mean such as 90s, or 90s,p95=3m, or a file of times") from None


def lasting(given: object) -> tuple[float, float]:
    """Read one length, or a range of them.

    >>> lasting("35m"), lasting("10m-2h")
    ((2100.0, 2100.0), (600.0, 7200.0))
    """
    ends = [parse_duration(end) for end in re.split(r"[-–]|\.\.|\bto\b", str(given), maxsplit=1)]
    if not 1 <= ends[0] <= ends[-1] <= LONGEST_RUN:
        raise InputError("must be a length from 1s to 7d, or a range such as 10m-2h")
    return ends[0], ends[-1]


def off_hours(given: object) -> Off:
    """Read the hours in which a machine is off.

    >>> off_hours("22:00-08:00")
    Off(starts=79200, lasts=36000, notice=0)
    """
    found = _OFF.fullmatch(str(given).strip())
    if found:
        from_hour, from_minute, to_hour, to_minute = (int(part or 0) for part in found.groups())
        starts = 3600 * from_hour + 60 * from_minute
        ends = 3600 * to_hour + 60 * to_minute
        lasts = (ends - starts) % DAY
        if lasts and max(starts, ends) <= DAY and max(from_minute, to_minute) < 60:
            return Off(starts % DAY, lasts)
    raise InputError("must be two different times of day, such as 22:00-08:00")


def sla_shares(given: str | Mapping[str, str | float]) -> dict[int, float]:
    """Read the share of orders at each SLA.

    >>> sla_shares("1h=70%, 24h=30%")
    {3600: 0.7, 86400: 0.3}
    """
    if isinstance(given, Mapping):
        pairs: list[Any] = list(given.items())
    else:
        pairs = [part.partition("=")[::2] for part in re.split("[,;]", str(given))]
    try:
        shares = {int(parse_duration(str(sla))): share(part) for sla, part in pairs}
    except InputError:
        shares = {}
    if abs(sum(shares.values()) - 1) > 0.015:
        raise InputError("must give shares that add up to 100%, such as 1h=70%,24h=30%")
    return {sla: part for sla, part in shares.items() if part}


def job_label(given: object) -> str:
    # Grafana would take a $ or a bracket for one of its variables.
    if not re.fullmatch(r"[\w./: -]{1,100}", str(given)):
        raise InputError("must be 1 to 100 letters, digits, spaces or any of . / : - _")
    return str(given)


def label_name(given: object) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", str(given)) or given in _OWN_LABELS:
        raise InputError("must be the name of a label that your scrape config adds")
    return str(given)


def exists(value: object) -> bool:
    return isinstance(value, Upload) or isfile(str(value))  # noqa: PTH113 (never raises)


def is_file(value: object) -> bool:
    return exists(value) or str(value).lower().endswith(_FILES_OF_TIMES)


def _split(value: Any, models: Collection[str]) -> tuple[str | None, Any]:
    text = str(value).strip()
    if isinstance(value, Upload) or "=" not in text:
        return None, value
    for model in sorted(models, key=len, reverse=True):  # A name may itself hold an equals sign.
        if found := re.match(rf"{re.escape(model)}\s*=\s*", text):
            return model, text[found.end() :]
    name = text.partition("=")[0]
    unnamed = name.lower().rstrip().endswith("p95") or exists(text)
    return (None if unnamed else _known(name, models)), value


def _known(model: str, models: Collection[str]) -> str:
    if model not in models:
        names = ", ".join(models)
        raise InputError(f"must name a model of the config: {names}.{did_you_mean(model, models)}")
    return model


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -1
