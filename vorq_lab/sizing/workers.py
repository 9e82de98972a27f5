"""Spreads many runs over the machine's cores, where they are worth the second that it takes."""

import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from vorq_lab.errors import LabError

T = TypeVar("T")

WORTH_WORKERS = 150_000  # Jobs played.


def each(
    work: Callable[..., T], tasks: Sequence[tuple[Any, ...]], jobs: float
) -> Generator[T, None, None]:
    """Yield `work(*task)` for each task, in order. `jobs` is about how many they play in all."""
    if sys.platform == "emscripten" or jobs < WORTH_WORKERS:  # A browser has no processes.
        yield from (work(*task) for task in tasks)
        return
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, delayed

    try:
        with _deaf_to_ctrl_c():
            results = Parallel(n_jobs=-1, return_as="generator")(delayed(work)(*t) for t in tasks)
        with warnings.catch_warnings(), closing(results):
            warnings.filterwarnings(
                "ignore", ".*tasks.*", UserWarning
            )  # Those that a stop cancels.
            yield from results
    except BrokenProcessPool:
        raise LabError(
            "One of the processes that play the runs was killed, perhaps for want of memory. "
            "Try again, with fewer seeds or a shorter duration."
        ) from None


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started in here inherit the deafness, so Ctrl-C reaches the parent alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
