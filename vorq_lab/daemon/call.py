"""One attempt from the daemon's side: what ends it, for each kind of backend."""

from collections.abc import Callable
from math import ceil, inf

from vorq_lab.clock import JOB, Clock, Timer, cancel
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.node import Attempt, Order, Server
from vorq_lab.daemon.releases import Answer

OnAnswer = Callable[[int, Answer, float], None]  # Told the job's rank, an answer and a Retry-After.


class Call:
    """Ends with the backend's answer, or as an `error` when the daemon stops waiting for one."""

    __slots__ = (
        "_api",
        "_backend",
        "_began",
        "_clock",
        "_cut_off",
        "_cut_off_at",
        "_ended",
        "_rank",
        "_read",
        "_timeout",
        "attempt",
    )

    def __init__(
        self,
        order: Order,
        api: Api,
        backend: Server,
        clock: Clock,
        timeout: float,
        deadline: float,
        ended: OnAnswer,
        resume: Attempt | None,
    ) -> None:
        now = self._began = clock.now
        self._api, self._backend, self._clock = api, backend, clock
        self._timeout, self._ended, self._rank = timeout, ended, order.rank
        self._read: Timer | None = None
        kind = api.kind
        polled = kind != "plain" and api.polled
        attempt = self.attempt = resume or backend.submit(order, self._hear, polled)
        if attempt.queued:  # `timeout_s` now bounds only each read of its status.
            timeout = api.gives_up_after(order.sla)
        elif kind == "streamed" and attempt.state != "silent" and attempt.result == "ok":
            timeout = inf  # It bounds only silence, and chunks are coming.
        latest = deadline if deadline > now + 1 else now + 1
        at = self._cut_off_at = now + timeout if now + timeout < latest else latest
        self._cut_off = clock.call_at(at, JOB, order.rank, self._time_out, None)
        if resume:
            resume.listener = self._hear
            self._hear(resume)

    def hang_up(self) -> None:
        """Stop waiting. A closed connection ends a request, but a polled job runs on."""
        cancel(self._cut_off)
        cancel(self._read)
        self.attempt.listener = None
        if not self.attempt.queued:
            self._backend.cancel(self.attempt)

    def _hear(self, attempt: Attempt) -> None:
        now = self._clock.now
        if attempt.state == "answered":
            if attempt.queued:
                self._read_after(now)
            elif now < self._cut_off_at:
                cancel(self._cut_off)
                attempt.listener = None
                self._ended(self._rank, attempt.result, attempt.retry_after)
        elif self._api.kind == "streamed" and now + self._timeout < self._cut_off_at:
            cancel(self._cut_off)
            at = self._cut_off_at = now + self._timeout
            self._cut_off = self._clock.call_at(at, JOB, self._rank, self._time_out, None)

    def _read_after(self, moment: float) -> None:
        """Skip the reads that would find the job still running, or the backend down."""
        interval = self._api.interval(self.attempt.order.sla)
        at = self._began + ceil((moment - self._began) / interval) * interval
        if at < self._cut_off_at:
            self._read = self._clock.call_at(max(at, moment), JOB, self._rank, self._status, None)

    def _status(self, _: None) -> None:
        if self._clock.now < self._backend.down_until:
            self._read_after(self._backend.down_until)
        else:
            self.hang_up()
            self._ended(self._rank, self.attempt.result, 0)

    def _time_out(self, _: None) -> None:
        self.hang_up()
        self._ended(self._rank, "error", 0)
