"""The `vorq-lab` command: how it starts, and how it ends."""

import gc
import signal
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from vorq_lab import errors
from vorq_lab.words import printable

_received: list[int] = []


class _Signalled(BaseException):
    """Raised where the command is, so that whatever it has started is ended on the way out."""


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _raise)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    errors.in_terminal.set(True)
    warnings.formatwarning = lambda message, *_, **__: f"vorq-lab: {printable(str(message))}\n"
    gc.set_threshold(100_000)  # Loading makes no garbage, and looking for some slows the start.
    try:
        from vorq_lab.cli.app import dispatch  # In here, because Ctrl-C may come while it loads.

        try:
            dispatch(sys.argv[1:])
        finally:
            sys.stdout.flush()
            if _received:  # Python drops an exception that is raised in a finalizer.
                raise _Signalled(_received[0])
    except errors.LabError as error:
        _leave(str(error), 2 if isinstance(error, errors.InputError) else 1)
    except (errors.ClosedPipe, BrokenPipeError):
        _leave("", 128 + signal.SIGPIPE)
    except OSError as error:  # Such as a full disk under the help text. Status 1 is a verdict.
        _leave(f"{error.filename or 'The command stopped'}: {error.strerror or error}.", 2)
    except _Signalled as signalled:
        (sent,) = signalled.args
        _leave(f"Stopped by {'Ctrl-C' if sent == signal.SIGINT else 'SIGTERM'}.", 128 + sent)


def _raise(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # A second one would cut the tidying short.
    _received.append(number)
    raise _Signalled(number)


def _leave(sentence: str, status: int) -> NoReturn:
    with suppress(OSError):
        if sentence:
            print(f"vorq-lab: {printable(sentence)}", file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # Else Python tries again as it exits, and changes the status.
            stream.close()
    sys.exit(status)
