"""Fills a sentence with a remark's facts."""

from string import Formatter
from typing import Any

from vorq_lab.durations import exact, spoken
from vorq_lab.errors import option
from vorq_lab.words import counted


class _Wording(Formatter):
    """Adds the formats `spoken`, `exact`, `list` and `of NOUN`. `{--name}` names an option."""

    def get_value(self, key: Any, args: Any, kwargs: Any) -> Any:
        return option(key[2:]) if key.startswith("--") else kwargs[key]

    def format_field(self, value: Any, spec: str) -> str:
        if spec.startswith("of "):
            return counted(value, spec[3:])
        special: Any = {"spoken": job_length, "exact": exact, "list": ", ".join}.get(spec)
        return str(special(value) if special else format(value, spec))


def fill(sentence: str, facts: dict[str, Any]) -> str:
    """Put the facts into a sentence.

    >>> fill("{n:of job} took {mean:spoken}.", {"n": 1, "mean": 90})
    '1 job took 1m 30s.'
    """
    return _Wording().vformat(sentence, (), facts)


def job_length(seconds: float) -> str:
    return f"{seconds:.2g}s" if seconds < 10 else spoken(seconds)
