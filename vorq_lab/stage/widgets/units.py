"""How a control writes its number, and reads one that is typed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from vorq_lab.durations import exact, parse_duration, spoken
from vorq_lab.errors import InputError


@dataclass(frozen=True)
class Unit:
    example: str
    show: Callable[[float], str]
    parse: Callable[[str], float]


def _whole(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}|\d{1,3}(,\d{3}){1,3}", text, re.ASCII):
        raise InputError(text)
    return int(text.replace(",", ""))


def _seconds(text: str) -> float:
    return parse_duration(f"{text}s" if text[-1:].isdigit() and " " not in text else text)


def _whole_seconds(text: str) -> int:
    seconds = _seconds(text)
    if seconds % 1:
        raise InputError(text)
    return int(seconds)


def _share(text: str) -> float:
    number = re.fullmatch(r"(\d{1,3}(?:\.\d{1,4})?) ?%?", text, re.ASCII)
    if not number:
        raise InputError(text)
    return float(number[1]) / 100


def _duration(seconds: float) -> str:
    said = spoken(seconds)
    return said if parse_duration(said) == seconds else exact(round(seconds, 2))


WHOLE = Unit("a whole number", "{:.10g}".format, _whole)
SECONDS = Unit("a number of seconds", "{:.10g}".format, _seconds)
DURATION = Unit("a duration such as 90s or 4m 30s", _duration, _seconds)
WINDOW = Unit("a length in whole seconds such as 30s, 10m or 1h", exact, _whole_seconds)
PERCENT = Unit("a percentage", lambda share: f"{100 * share:.4g}%", _share)
