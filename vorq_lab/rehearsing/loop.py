"""An asyncio event loop whose time is the simulation's. It has no selector, and so no network."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from vorq_lab.clock import Clock, Timer, cancel


class VirtualLoop(asyncio.AbstractEventLoop):
    """The clock drives it: whoever makes something ready calls `drain`."""

    def __init__(
        self, clock: Clock, place: Callable[[], tuple[int, int]], drain: Callable[[], None]
    ) -> None:
        """`place` gives a new timer's phase and rank. `drain` is called when one has fired."""
        self._clock, self._place, self._drain = clock, place, drain
        self._ready: deque[asyncio.Handle] = deque()
        self._timers: dict[int, Timer] = {}  # By the identity of each handle.

    def drain(self) -> None:
        """Run until every task is waiting. A notebook's own loop is set aside meanwhile."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            while self._ready:
                handle = self._ready.popleft()
                if not handle.cancelled():
                    handle._run()
        finally:
            asyncio._set_running_loop(outer)

    def time(self) -> float:
        return self._clock.now

    def call_soon(self, callback: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        handle = asyncio.Handle(callback, args, self, **options)
        self._ready.append(handle)
        return handle

    def call_later(self, delay: float, callback: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        return self.call_at(self.time() + delay, callback, *args, **options)

    def call_at(self, when: float, callback: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        handle = asyncio.TimerHandle(when, callback, args, self, **options)
        phase, rank = self._place()
        due = max(when, self.time())
        self._timers[id(handle)] = self._clock.call_at(due, phase, rank, self._fire, handle)
        return handle

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coro, loop=self, **options)

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error:
            raise error

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        cancel(self._timers.pop(id(handle), None))

    def _fire(self, handle: asyncio.TimerHandle) -> None:
        del self._timers[id(handle)]
        self._ready.append(handle)
        self._drain()
