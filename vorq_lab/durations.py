"""Durations as people write and read them. Inside the lab a duration is a number of seconds."""

import re

from vorq_lab.errors import InputError

HOUR = 3600
DAY = 86_400
UNITS = {"d": DAY, "h": HOUR, "m": 60, "s": 1}

_PART = re.compile(
    r"(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as `90s`, `1.5h` or `1h 30m`.

    >>> parse_duration("1h 30 MIN")
    5400.0
    """
    text = text.strip().lower()
    if not text or len(text) > 60 or _PART.sub("", text):
        raise InputError("must be a duration with its unit, such as 90s, 20m, 24h or 1h30m")
    return sum(float(count) * UNITS[unit[0]] for count, unit in _PART.findall(text))


def exact(seconds: float) -> str:
    """Write a duration in one unit, as a scenario or a vorqd.yaml window would.

    >>> exact(86_400), exact(5400), exact(90.5)
    ('24h', '90m', '90.5s')
    """
    for unit in "hm":
        if seconds and seconds % UNITS[unit] == 0:
            return f"{int(seconds // UNITS[unit])}{unit}"
    return f"{seconds:f}".rstrip("0").rstrip(".") + "s"


def spoken(seconds: float) -> str:
    """Write a duration for a reader, in its two largest units.

    >>> spoken(45), spoken(450), spoken(9240)
    ('45s', '7m 30s', '2h 34m')
    """
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m")] if hours else [(minutes, "m"), (rest, "s")]
    return " ".join(f"{count}{unit}" for count, unit in parts if count) or "0s"


def job_length(seconds: float) -> str:
    """Write a job's time, which may be less than a second.

    >>> job_length(0.25), job_length(90)
    ('0.25s', '1m 30s')
    """
    return f"{seconds:.2g}s" if seconds < 10 else spoken(seconds)


def clock_time(seconds: float) -> str:
    """Write a moment of simulated time.

    >>> clock_time(3725.5)
    '1:02:05'
    """
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
