"""The kinds of value that a scenario holds, each with its limits."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
)

from vorq_lab import rules
from vorq_lab.durations import exact, parse_duration
from vorq_lab.errors import InputError, did_you_mean

MAX_DURATION = 90 * 86_400
MAX_ORDERS = {"twin": 1_000_000, "chain": 100_000}


def _seconds(value: object, info: ValidationInfo) -> float:
    # In a file a bare number is a guess at the unit, and YAML even reads 1:30 as 90.
    bare = type(value) in (int, float) and (value == 0 or info.context != "file")
    try:
        seconds = float(value) if bare else parse_duration(str(value))  # type: ignore[arg-type]
    except InputError as error:
        raise ValueError(str(error)) from None
    if not 0 <= seconds <= MAX_DURATION:
        raise ValueError("must be between 0s and the limit of 90 days")
    return seconds


def positive_seconds(value: object, info: ValidationInfo) -> float:
    seconds = _seconds(value, info)
    if not seconds:
        raise ValueError("must be longer than 0s")
    return seconds


def _sla(value: object, info: ValidationInfo) -> int:
    seconds = positive_seconds(value, info)
    if seconds % 1:
        raise ValueError("must be a whole number of seconds")
    return int(seconds)


_written = PlainSerializer(exact)
Time = Annotated[float, PlainValidator(_seconds), _written]
Span = Annotated[float, PlainValidator(positive_seconds), _written]
Sla = Annotated[int, PlainValidator(_sla), _written]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\p{Cc}]*$")]
Reputation = Annotated[int, Field(strict=True, ge=rules.MIN_REPUTATION, le=rules.MAX_REPUTATION)]
Slots = Annotated[int, Field(strict=True, ge=0, le=rules.MAX_SLOTS)]
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_ORDERS["twin"])]
Registry = Literal["A", "B"]
Factor = Annotated[float, Field(strict=True, ge=0.001, le=100_000)]


def check_known(path: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        hint = did_you_mean(name, known)
        raise ValueError(f"{path} names {name!r}, which is not one of: {', '.join(known)}.{hint}")
