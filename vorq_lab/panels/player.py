"""The loop behind a panel: grant the reader's wishes, let time pass, draw, wait for the paint."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic

from vorq_lab.errors import InputError

FRAME_S = 0.11  # The least time between frames, unless the reader is waiting on a change.
LONGEST_FRAME_S = 0.5  # After a longer gap, such as a busy kernel, the run does not leap ahead.
PATIENCE_S = 1.0  # How long a wish waits for a paint that may never be reported.


class Player:
    """Calls `frame` with the real seconds that have passed, and `fail` if anything raises."""

    def __init__(
        self,
        frame: Callable[[float], None],
        refuse: Callable[[InputError], None],
        fail: Callable[[Exception], None],
    ) -> None:
        self._frame, self._refuse, self._fail = frame, refuse, fail
        self.playing = False
        self._wishes: dict[object, Callable[[], object]] = {}
        self._serial = count()
        self._painted, self._wished = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        with suppress(RuntimeError):  # Outside a notebook there is no loop, and nobody to watch.
            self._task = asyncio.get_running_loop().create_task(self._play())

    def wish(self, action: Callable[[], object], key: str = "") -> None:
        """Have the loop call `action`, in place of any wish that still waits under `key`."""
        self._wishes[key or next(self._serial)] = action
        self._signal(self._wished)

    def painted(self) -> None:
        self._signal(self._painted)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def grant_wishes(self) -> None:
        while self._wishes:
            try:
                self._wishes.pop(next(iter(self._wishes.copy())))()
            except InputError as error:
                self._refuse(error)

    def _signal(self, event: asyncio.Event) -> None:
        if self._task:
            self._task.get_loop().call_soon_threadsafe(event.set)

    async def _play(self) -> None:
        elapsed = 0.0
        while True:
            began, was_playing = monotonic(), self.playing
            self._painted.clear()
            self._wished.clear()
            try:
                self.grant_wishes()
                self._frame(min(elapsed, LONGEST_FRAME_S) if was_playing else 0)
            except Exception as error:
                self._fail(error)
            while not await _comes(self._painted, PATIENCE_S) and not self._wishes:
                pass
            await _comes(self._wished, began + FRAME_S - monotonic() if self.playing else None)
            elapsed = monotonic() - began


async def _comes(event: asyncio.Event, within: float | None) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), within)
    return event.is_set()
