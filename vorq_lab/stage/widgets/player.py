"""The loop behind a panel: apply the reader's changes, let time pass, draw, wait for the paint."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic

from vorq_lab.errors import InputError

FRAME_S = 0.11  # The least time between frames, unless the reader is waiting on a change.
LONGEST_FRAME_S = 0.5  # After a longer gap, such as a busy kernel, the run does not leap ahead.
PATIENCE_S = 1.0  # How long a change waits for a paint that may never be reported.


class Player:
    """Calls `frame` with the real seconds that have passed, and `fail` if anything raises."""

    def __init__(
        self,
        frame: Callable[[float], None],
        unpainted: Callable[[], int],
        refuse: Callable[[InputError], None],
        fail: Callable[[Exception], None],
    ) -> None:
        self._frame, self._unpainted, self._refuse, self._fail = frame, unpainted, refuse, fail
        self.playing = False
        self._changes: dict[object, Callable[[], object]] = {}
        self._serial = count()
        self._news = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        with suppress(RuntimeError):  # Outside a notebook there is no loop, and nobody to watch.
            self._task = asyncio.get_running_loop().create_task(self._play())

    def queue(self, action: Callable[[], object], key: str = "") -> None:
        """Have the loop call `action`, in place of any that still waits under `key`."""
        self._changes[key or next(self._serial)] = action
        self.nudge()

    def nudge(self) -> None:
        """Have the loop look again at whether a frame is due. Any thread may call this."""
        if self._task:
            self._task.get_loop().call_soon_threadsafe(self._news.set)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def apply_changes(self) -> None:
        while self._changes:
            try:
                self._changes.pop(next(iter(self._changes.copy())))()
            except InputError as error:
                self._refuse(error)

    async def _play(self) -> None:
        elapsed = 0.0
        while True:
            began, was_playing = monotonic(), self.playing
            try:
                self.apply_changes()
                self._frame(min(elapsed, LONGEST_FRAME_S) if was_playing else 0)
            except Exception as error:
                self._fail(error)
            await asyncio.sleep(0)  # However busy the run, the kernel gets its turn.
            while (wait := self._next_frame_after()) is None or monotonic() < began + wait:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), wait and began + wait - monotonic())
                self._news.clear()
            elapsed = monotonic() - began

    def _next_frame_after(self) -> float | None:
        """How long after the last frame the next is due, or None if it waits on the browser."""
        if self._changes:  # A change may overtake one unpainted frame, and no more.
            return 0 if self._unpainted() <= 1 else PATIENCE_S
        return FRAME_S if self.playing and not self._unpainted() else None
