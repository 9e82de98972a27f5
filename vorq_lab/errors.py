"""Failures that the reader can mend. Each carries a whole message, so none needs a traceback."""

from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches

in_terminal = ContextVar("in_terminal", default=False)


class LabError(Exception):
    """The lab cannot go on. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of the stack.
        return [f"{type(self).__name__}: {self}"]


class InputError(LabError):
    """A file or an argument is wrong."""


class LimitReached(LabError):
    """A run has grown as large as the lab allows. What it has played so far is sound."""


class ClosedPipe(Exception):
    """Whoever read the output has seen enough, as `head` does. That is nobody's fault."""


def option(name: str) -> str:
    """Name an option as the reader types it: a flag in a terminal, and else a keyword.

    >>> option("job_time")
    '`job_time`'
    """
    return f"--{name.replace('_', '-')}" if in_terminal.get() else f"`{name}`"


def did_you_mean(word: object, allowed: Iterable[str]) -> str:
    """Return a sentence naming the closest allowed word, or nothing if none is close.

    >>> did_you_mean("Celing", ["ceiling", "reputation"])
    " Did you mean 'ceiling'?"
    """
    close = get_close_matches(str(word).lower(), list(allowed), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
