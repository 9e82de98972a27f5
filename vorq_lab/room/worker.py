"""Long work in a process of its own, so that it and the web server cannot slow each other."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from vorq_lab.errors import LabError

_log = logging.getLogger(__name__)


class Worker:
    """Runs a generator in a new process, and passes each of its items to `receive`."""

    def __init__(
        self,
        work: Callable[[], Iterator[Any]],
        receive: Callable[[Any], None],
        *,
        niceness: int = 0,
    ) -> None:
        context = get_context("spawn")
        ours, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(theirs, niceness), daemon=True)
        self._process.start()
        theirs.close()
        self._thread = Thread(target=self._listen, args=(ours, work, receive), daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        self._process.terminate()
        self.wait()

    def _listen(self, pipe: Connection, work: object, receive: Callable[[Any], None]) -> None:
        with pipe, suppress(EOFError, ConnectionError):
            pipe.send(work)
            while True:
                receive(pipe.recv())
        self._process.join()


def _run(pipe: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to act on.
    os.nice(niceness)
    try:
        for item in pipe.recv()():
            pipe.send(item)
    except (BrokenPipeError, EOFError):  # The server has gone, so nobody wants the rest.
        pass
    except LabError as error:
        _log.error(error)
