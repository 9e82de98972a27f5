"""The columns of a table that say how each request ended."""

import re
from collections.abc import Callable
from typing import Literal, get_args

from vorq_lab.errors import InputError
from vorq_lab.inputs.cells import number, words

# Why a row is left out, or "ok". When its columns differ, the earliest of these decides.
Status = Literal["skipped", "cached", "throttled", "failed", "ok"]
STATUSES: tuple[Status, ...] = get_args(Status)
Judge = Callable[[str], Status | None]  # It is given a `spelled` cell. None is for an unknown one.

_TRUE = {"true", "yes", "y", "1"}
_FALSE = {"false", "no", "n", "0"}
_NOTHING = {"", "-", "none", "null", "nil", "nan", "na", "n/a", "<na>"}
_SUCCESSES = {"ok", "success", "successful", "succeeded", "completed", "done"}
_THROTTLED = re.compile(r"\b429\b|rate[ _-]?limit|too[ _]many[ _]requests|throttl|quota")
_FAILED = re.compile(r"fail(ed|ure)?|error(ed)?|time[ _-]?out|timed[ _-]?out")
_HINTS = re.compile(
    r"status|state\b|error|\berr\b|fail|success|succeed|\bok\b|result|outcome|reason|\bcode\b"
    r"|exception|timeout|timed out|cancel|abort|cache|\bhit\b"
)


def spelled(cell: str) -> str:
    """Spell a cell in one way, whatever wrote it.

    >>> spelled(" Done"), spelled("503.0")
    ('done', '503')
    """
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell.strip().lower())


def by_status(text: str) -> Status | None:
    if _THROTTLED.search(text):
        return "throttled"
    if re.fullmatch(r"[1-5]\d\d", text):
        return "ok" if text.startswith("2") else "failed"
    if _FAILED.fullmatch(text):
        return "failed"
    return "ok" if text in _SUCCESSES else None


def by_known_status(text: str) -> Status:
    """Judge a load tester's status, where all that is no success is a failure."""
    return by_status(text) or "failed"


def by_success(text: str) -> Status | None:
    if text in _TRUE:
        return "ok"
    return "failed" if text in _FALSE else by_status(text)


def by_error(text: str) -> Status:
    if text in _NOTHING or text in _FALSE:
        return "ok"
    return "throttled" if _THROTTLED.search(text) else "failed"


def by_quota(text: str) -> Status:
    return "throttled" if _THROTTLED.search(text) else "ok"


def by_cache(text: str) -> Status | None:
    if text in _TRUE or text == "hit":
        return "cached"
    return "ok" if text in _NOTHING or text in _FALSE or text == "miss" else None


_JUDGES: dict[str, Judge] = {
    "status": by_status,
    "status code": by_status,
    "http status": by_status,
    "http code": by_status,
    "response code": by_status,
    "success": by_success,
    "ok": by_success,
    "error": by_error,
    "error code": by_error,
    "error msg": by_error,
    "error message": by_error,
    "cache hit": by_cache,
    "cached": by_cache,
}


def judge_of(title: str) -> Judge | None:
    """Return how to read a column whose title leaves no doubt."""
    return _JUDGES.get(" ".join(words(title)))


def may_hold_statuses(title: str, seen: dict[str, int]) -> bool:
    """Return whether a column may mark failures or cache hits, given the counts of its values."""
    texts = seen.keys() - _NOTHING
    if not texts:
        return False
    if _HINTS.search(" ".join(words(title))):
        return not (len(seen) == 1 and texts <= _SUCCESSES | {"200", "stop"})
    if any(number(text) is None and by_status(text) in ("failed", "throttled") for text in texts):
        return True
    if seen.get("0", 0) > 1 and len(seen) > 1:  # As in an exit code, or in a count of tokens.
        return True
    sorts_rows = 2 <= len(seen) <= sum(seen.values()) / 2
    has_words = any(not text[0].isdigit() for text in texts)
    are_statuses = all(map(by_status, texts))
    return sorts_rows and (has_words or texts <= {"0", "1"} or ("200" in texts and are_statuses))


def values_by_column(given: object) -> dict[str, set[str]]:
    """Read COLUMN=VALUE. More values, or more columns, follow after commas.

    >>> values_by_column("Outcome=done, cache=")
    {'outcome': {'done'}, 'cache': {''}}
    """
    found: dict[str, set[str]] = {}
    column = ""
    for part in str(given).split(","):
        title, equals, value = part.rpartition("=")
        if equals:
            column = title.strip().lower()
        if not column:
            raise InputError("must name a column and its values, such as outcome=done,ok")
        found.setdefault(column, set()).add(spelled(value))
    return found


def successes(given: object) -> dict[str, set[str]]:
    """Read the values that mark a success. With "all", no column needs any."""
    return {} if str(given).strip().lower() == "all" else values_by_column(given)
