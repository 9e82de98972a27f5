"""vorqd's connections. One pool serves every backend, every health check and the coordinator."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from vorq_lab.clock import JOB, Clock, Timer, cancel
from vorq_lab.daemon.config import CONNECTIONS

POOL_TIMEOUT = 10.0  # How long a request waits for a connection, unless it is a job's attempt.


@dataclass(slots=True, eq=False)
class Waiter:
    then: Callable[[bool], None] | None  # Told whether it got a connection. None once it has left.
    timer: Timer | None = None

    def leave(self) -> None:
        self.then = None
        cancel(self.timer)


class Pool:
    """Requests are served in the order in which they came.

    Only an attempt keeps its connection, and counts itself off `free`. Any other request is over
    at once, and so passes its connection on.
    """

    __slots__ = ("_clock", "free", "waiting")

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.free = CONNECTIONS
        self.waiting: deque[Waiter] = deque()

    @property
    def open(self) -> bool:
        """Whether a request would be sent without a wait."""
        return self.free > 0 and not self.waiting

    def wait(self, then: Callable[[bool], None], patience: float = POOL_TIMEOUT) -> Waiter:
        waiter = Waiter(then)
        waiter.timer = self._clock.call_at(self._clock.now + patience, JOB, 0, self._expire, waiter)
        self.waiting.append(waiter)
        return waiter

    def release(self) -> None:
        self.free += 1
        if self.waiting:
            self._clock.call_at(self._clock.now, JOB, 0, self._serve, None)

    def close(self) -> None:
        while self.waiting:
            self.waiting.pop().leave()
        self.free = CONNECTIONS

    def _serve(self, _: None) -> None:
        while self.free and self.waiting:
            self._tell(self.waiting.popleft(), True)

    def _expire(self, waiter: Waiter) -> None:
        self.waiting.remove(waiter)
        self._tell(waiter, False)

    def _tell(self, waiter: Waiter, connected: bool) -> None:
        then = waiter.then
        waiter.leave()
        if then:
            then(connected)
