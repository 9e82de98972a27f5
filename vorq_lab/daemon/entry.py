"""One model's entry at work: admitting its held jobs, attempting them, and retrying.

vorqd wakes every waiting job whenever a slot frees or a window opens, and they try again in claim
order. That comes to the same as one line, sorted by claim, of which only the head is woken.
"""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf

from vorq_lab.clock import JOB, QUEUE_DEADLINE, Clock, Timer, cancel
from vorq_lab.daemon.breaker import Breaker
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.daemon.events import AttemptStarted, BackingOff, DaemonEvent, Limit, Tripped
from vorq_lab.daemon.node import Answer, Attempt, Order
from vorq_lab.daemon.windows import Window, Windows

# How many more jobs a limit admits; then the limit, its size, its use and its window's length.
Offer = tuple[float, Limit, int, int, int]

_UNLIMITED: Offer = (inf, "concurrency", 0, 0, 0)


@dataclass(slots=True, eq=False)
class _Job:
    order: Order
    deadline: float
    attempts: int = 0
    in_line: bool = False
    cut_off_at: float = 0.0
    answer: Answer | None = None  # Set while an attempt is in flight.
    timer: Timer | None = None


class Entry:
    def __init__(
        self,
        provider: str,
        settings: ModelEntry,
        clock: Clock,
        attempt: Attempt,
        emit: Callable[[DaemonEvent], None],
        finish: Callable[[Order, str | None], None],
        changed: Callable[[], None],
    ) -> None:
        """`finish` gets each job with its failure label, if any; `changed` says to poll again."""
        self._provider, self._clock, self._attempt = provider, clock, attempt
        self._emit, self._finish, self._changed = emit, finish, changed
        self.windows = Windows()
        self._breaker = Breaker()
        self._held: dict[int, _Job] = {}  # By rank, as are the heaps below.
        self._busy = 0  # Jobs with a concurrency slot: attempting, or backing off.
        self._in_flight = 0
        self._line: list[int] = []
        self._deadlines: list[tuple[float, int]] = []
        self._asleep_until = -1.0
        self._alarm: Timer | None = None
        self.configure(settings)

    def configure(self, settings: ModelEntry) -> None:
        self._model, self._limits = settings.model, settings.limits
        self._concurrency = settings.limits.concurrency or inf
        self.windows.configure(settings.limits.windows)
        self._budgets = [
            window
            for window in self.windows.windows
            if settings.hold_budget and window.length >= settings.shortest_sla
        ]
        self._admit_line(inf)

    def offer(self, now: float) -> Offer:
        """Return the tightest of the entry's own limits on new claims."""
        if now < self._breaker.tripped_until:
            return (-inf, "breaker", self._limits.trip_after, self._breaker.faults, 0)
        offer, held = _UNLIMITED, len(self._held)
        if self._budgets:
            for window in self._budgets:
                used = self.windows.used(window, now) + held - self._busy
                if window.count - used < offer[0]:
                    offer = (window.count - used, "hold budget", window.count, used, window.length)
            return offer
        if concurrency := self._limits.concurrency:
            offer = (concurrency - held, "concurrency", concurrency, held, 0)
        for window in self.windows.windows:
            used = self.windows.used(window, now)
            if window.count - used < offer[0]:
                offer = (window.count - used, "window", window.count, used, window.length)
        return offer

    def window_use(self, now: float) -> list[tuple[Window, int, int]]:
        """Return each window, its starts, and the starts that it reserves for waiting jobs."""
        waiting = len(self._held) - self._busy
        return [
            (window, self.windows.used(window, now), waiting if window in self._budgets else 0)
            for window in self.windows.windows
        ]

    def next_change(self, now: float) -> float:
        """Return when time alone will next change the offer."""
        if now < self._breaker.tripped_until:
            return self._breaker.tripped_until
        return self.windows.next_exit(now) if self.windows.windows else inf

    def hold(self, order: Order, deadline: float) -> None:
        job = self._held[order.rank] = _Job(order, deadline)
        self._admit(job)

    def disturb(self, change: Callable[[Answer, float], Answer]) -> None:
        """Give each attempt in flight a new answer, from its old one and the time it had left."""
        for job in self._held.values():
            if job.answer and job.timer:
                cancel(job.timer)
                self._await(job, change(job.answer, job.timer[0] - self._clock.now))

    def crash(self) -> None:
        cancel(self._alarm)
        for job in self._held.values():
            cancel(job.timer)

    def _admit(self, job: _Job) -> None:
        now, rank = self._clock.now, job.order.rank
        edge = self.windows.edge(now)
        if edge == now and self._busy < self._concurrency:
            self._start(job)
        elif edge >= job.deadline:
            self._end(job, "deadline_wait")
        else:
            job.in_line = True
            job.timer = self._clock.call_at(job.deadline, QUEUE_DEADLINE, rank, self._expire, job)
            heappush(self._line, rank)
            if self._deadlines:
                heappush(self._deadlines, (job.deadline, rank))
            if edge > now:
                self._sleep(edge, rank if now == self._asleep_until else inf)

    def _admit_line(self, awake: float) -> None:
        """Start what can start. At a window's edge, only jobs up to rank `awake` have woken yet."""
        now = self._clock.now
        while head := self._head():
            edge = self.windows.edge(now)
            if edge > now:
                self._sleep(edge, awake if now == self._asleep_until else inf)
                return
            if self._busy >= self._concurrency:
                return
            if now == self._asleep_until and head.order.rank > awake:
                self._set_alarm(now, head)
                return
            self._leave_line(head)
            self._start(head)

    def _sleep(self, edge: float, awake: float) -> None:
        """Put the line to sleep until `edge`, and fail the jobs for which that is too late."""
        if not self._deadlines:  # Built only once a window binds.
            self._deadlines = sorted((j.deadline, r) for r, j in self._held.items() if j.in_line)
        too_late = set()
        while self._deadlines and self._deadlines[0][0] <= edge:
            too_late.add(heappop(self._deadlines)[1])
        for rank in sorted(too_late):
            if (job := self._held.get(rank)) and job.in_line:
                if rank <= awake:
                    self._expire(job)
                else:
                    self._leave_line(job)
                    job.timer = self._clock.call_at(self._clock.now, JOB, rank, self._expire, job)
        self._asleep_until = edge
        if head := self._head():
            self._set_alarm(edge, head)

    def _set_alarm(self, when: float, head: _Job) -> None:
        cancel(self._alarm)
        self._alarm = self._clock.call_at(when, JOB, head.order.rank, self._wake, head.order.rank)

    def _wake(self, rank: int) -> None:
        self._admit_line(rank)
        self._changed()

    def _head(self) -> _Job | None:
        while self._line:
            if (job := self._held.get(self._line[0])) and job.in_line:
                return job
            heappop(self._line)
        return None

    def _leave_line(self, job: _Job) -> None:
        job.in_line = False
        cancel(job.timer)

    def _expire(self, job: _Job) -> None:
        self._leave_line(job)
        self._end(job, "deadline_wait")

    def _start(self, job: _Job) -> None:
        now = self._clock.now
        self._busy += 1
        self._in_flight += 1
        self.windows.starts.append(now)
        job.attempts += 1
        job.cut_off_at = min(max(now + 1, job.deadline), now + (self._limits.timeout_s or inf))
        self._emit(AttemptStarted(now, self._provider, job.order.job))
        self._await(job, self._attempt(job.order.job, self._in_flight))

    def _await(self, job: _Job, answer: Answer) -> None:
        ends_at = self._clock.now + answer[0]
        if ends_at >= job.cut_off_at:
            ends_at, answer = job.cut_off_at, (answer[0], "retryable", 0)
        job.answer = answer
        job.timer = self._clock.call_at(ends_at, JOB, job.order.rank, self._answered, job)

    def _answered(self, job: _Job) -> None:
        assert job.answer
        now, (_, result, retry_after) = self._clock.now, job.answer
        job.answer = None
        self._in_flight -= 1
        if result == "ok":
            self._breaker.record_success()
            self._end(job, None if now < job.deadline else "sla_abandon")
        elif result == "refused":
            self._end(job, "backend_error")
        elif job.attempts > self._limits.retries:
            self._fault(job, "backend_exhausted")
        elif now + (delay := max(self._limits.backoff(job.attempts), retry_after)) >= job.deadline:
            self._fault(job, "deadline_wait")
        else:
            self._emit(BackingOff(now, self._provider, job.order.job, delay))
            job.timer = self._clock.call_at(now + delay, JOB, job.order.rank, self._retry, job)
            return  # A job keeps its slot while it backs off.
        self._busy -= 1
        if self._line:
            self._admit_line(job.order.rank)

    def _retry(self, job: _Job) -> None:
        self._busy -= 1
        self._admit(job)
        self._admit_line(job.order.rank)
        self._changed()

    def _fault(self, job: _Job, reason: str) -> None:
        now = self._clock.now
        self._end(job, reason)
        if self._breaker.record_fault(now, self._limits):
            self._emit(Tripped(now, self._provider, self._model, self._limits.trip_cooldown_s))

    def _end(self, job: _Job, reason: str | None) -> None:
        del self._held[job.order.rank]
        self._finish(job.order, reason)
