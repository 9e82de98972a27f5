"""Spreads many runs over the machine's cores, where that is worth the time it takes to start."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import LabError

T = TypeVar("T")
Tasks = Sequence[tuple[Any, ...]]

# In jobs played. A fork is ready in milliseconds, and a new Python in about a second.
WORTH_A_FORK, WORTH_A_NEW_PYTHON = 3_000, 100_000


def each(work: Callable[..., T], tasks: Tasks, jobs: float) -> Generator[T, None, None]:
    """Yield `work(*task)` for each task, in order. `jobs` is about how many they play in all."""
    # A fork is safe only with no other thread. A program that has joblib may have set it up.
    forks = (
        sys.platform == "linux" and threading.active_count() == 1 and "joblib" not in sys.modules
    )
    worth = WORTH_A_FORK if forks else WORTH_A_NEW_PYTHON
    if IN_BROWSER or len(tasks) < 2 or jobs < worth:
        yield from (work(*task) for task in tasks)
        return
    from concurrent.futures import BrokenExecutor

    try:
        yield from (_in_forks if forks else _in_joblib)(work, tasks)
    except BrokenExecutor:
        raise LabError(
            "One of the processes that play the runs was killed, perhaps for want of memory. "
            "Try again, with fewer seeds or a shorter duration."
        ) from None


def _in_forks(work: Callable[..., T], tasks: Tasks) -> Iterator[T]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    cores, others = min(len(tasks), len(os.sched_getaffinity(0))), set(active_children())
    with ProcessPoolExecutor(cores, get_context("fork"), _follow, (os.getpid(),)) as pool:
        try:
            with _deaf_to_ctrl_c():
                futures = [pool.submit(work, *task) for task in tasks]
            yield from (future.result() for future in futures)
        except BaseException:  # A stop, or a caller that has seen enough, waits for no run.
            for worker in set(active_children()) - others:
                worker.kill()
            raise


def _follow(parent: int) -> None:
    """End this worker when its parent has gone, however it went."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _in_joblib(work: Callable[..., T], tasks: Tasks) -> Iterator[T]:
    from joblib import Parallel, delayed

    with _deaf_to_ctrl_c():
        results = Parallel(n_jobs=-1, return_as="generator")(delayed(work)(*t) for t in tasks)
    with warnings.catch_warnings(), closing(results):
        warnings.filterwarnings("ignore", ".*tasks.*", UserWarning)  # Those that a stop cancels.
        yield from results


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started in here inherit the deafness, so Ctrl-C reaches the parent alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Blocking it as well keeps one that comes meanwhile, for when the handler is back.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
