"""The values of options, as people type them."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os.path import isfile
from typing import Any, TypeVar

from vorq_lab.durations import parse_duration
from vorq_lab.errors import InputError, did_you_mean, option
from vorq_lab.files import Readable, Upload
from vorq_lab.inputs.conditions import DAY, Off

Value = Readable | float
# One value for all models, or "MODEL=VALUE" texts, or a mapping from model to value.
PerModel = Value | Sequence[Value] | Mapping[str, Value | Sequence[Value]] | None
T = TypeVar("T")

LONGEST_RUN = 7 * DAY

_OFF = re.compile(r"(\d\d?)(?:[:.](\d\d))?\s*(?:[-–]|to)\s*(\d\d?)(?:[:.](\d\d))?")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the option's name before the complaint of whatever reads its value."""
    try:
        yield
    except InputError as error:
        said = str(error)
        raise InputError(f"{option(name)} {said}{'.' * (said[-1] not in '.?')}") from None


def by_model(given: PerModel, models: Collection[str]) -> dict[str, list[Any]]:
    """Return the values given for each model. Those that name it outrank the rest.

    >>> by_model(["90s", "org/chat=v2=3m"], ["org/chat=v2", "code"])
    {'org/chat=v2': ['3m'], 'code': ['90s']}
    """
    named: dict[str | None, list[Any]] = {}
    if isinstance(given, Mapping):
        named = {_known(model, models): _listed(values) for model, values in given.items()}
    else:
        for value in _listed(given):
            model, value = _split(value, models)
            named.setdefault(model, []).append(value)
    return {model: values for model in models if (values := named.get(model, named.get(None)))}


def per_model(
    name: str, given: PerModel, models: Collection[str], read: Callable[[str], T]
) -> dict[str, T]:
    with reading(name):
        return {model: read(only(values)) for model, values in by_model(given, models).items()}


def only(values: list[Any]) -> str:
    if len(values) > 1:
        raise InputError("is given twice. To set one model's, write MODEL=VALUE")
    return str(values[0]).strip()


def whole(given: object, least: int, most: int) -> int:
    text = str(given).strip()
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        raise InputError(f"must be a whole number from {least:,} to {most:,}")
    return int(text)


def share(given: str | float) -> float:
    """Read "5%" or "0.05".

    >>> share("5 %"), share(0.05)
    (0.05, 0.05)
    """
    text = str(given).strip()
    number = _number(text.removesuffix("%"))
    if not 0 <= (value := number / 100 if text.endswith("%") else number) <= 1:
        raise InputError("must be a share, such as 5% or 0.05")
    return value


def per_hour(text: str) -> float:
    if not 0 < (rate := _number(re.sub(r"\s*/\s*h(our)?$", "", text))) <= 1e6:
        raise InputError("must be a number of orders an hour, above 0 and up to 1,000,000")
    return rate


def lasting(given: object) -> tuple[float, float]:
    """Read one length, or a range of them.

    >>> lasting("35m"), lasting("10m-2h")
    ((2100.0, 2100.0), (600.0, 7200.0))
    """
    ends = [*map(parse_duration, re.split(r"[-–]|\.\.|\bto\b", str(given), maxsplit=1))]
    if not 1 <= ends[0] <= ends[-1] <= LONGEST_RUN:
        raise InputError("must be a length from 1s to 7d, or a range such as 10m-2h")
    return ends[0], ends[-1]


def off_hours(given: object) -> Off:
    """Read the hours in which a machine is off.

    >>> off_hours("22:00-08:00")
    Off(starts=79200, lasts=36000, notice=0)
    """
    found = _OFF.fullmatch(str(given).strip())
    parts = [int(part or 0) for part in found.groups()] if found else [99] * 4
    starts, ends = (3600 * parts[i] + 60 * parts[i + 1] for i in (0, 2))
    if max(starts, ends) > DAY or max(parts[1::2]) > 59 or not (ends - starts) % DAY:
        raise InputError("must be two different times of day, such as 22:00-08:00")
    return Off(starts % DAY, (ends - starts) % DAY)


def sla_shares(given: str | Mapping[str, str | float]) -> dict[int, float]:
    """Read the share of orders at each SLA.

    >>> sla_shares("1h=70%, 24h=30%")
    {3600: 0.7, 86400: 0.3}
    """
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else (part.partition("=")[::2] for part in re.split("[,;]", str(given)))
    )
    try:
        shares = {int(parse_duration(sla)): share(part) for sla, part in pairs}
    except InputError:
        shares = {}
    if abs(sum(shares.values()) - 1) > 0.015:
        raise InputError("must give shares that add up to 100%, such as 1h=70%,24h=30%")
    return {sla: part for sla, part in shares.items() if part}


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _split(value: Any, models: Collection[str]) -> tuple[str | None, Any]:
    if isinstance(value, Upload) or "=" not in (text := str(value).strip()):
        return None, value
    for model in sorted(models, key=len, reverse=True):  # A name may itself hold an equals sign.
        if found := re.match(rf"{re.escape(model)}\s*=\s*", text):
            return model, text[found.end() :]
    name = text.partition("=")[0]
    unnamed = name.lower().rstrip().endswith("p95") or isfile(text)  # noqa: PTH113 (never raises)
    return (None if unnamed else _known(name, models)), value


def _known(model: str, models: Collection[str]) -> str:
    if model not in models:
        listed = ", ".join(models)
        raise InputError(f"must name a model of the config: {listed}.{did_you_mean(model, models)}")
    return model


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -1
