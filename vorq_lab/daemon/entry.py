"""One model's entry at work: admitting its held jobs, attempting them, and retrying.

vorqd wakes every waiting job whenever a slot frees or a window opens, and they try again in claim
order. That comes to the same as one line, sorted by claim, of which only the head is woken.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from math import inf
from typing import Protocol

from vorq_lab.clock import JOB, QUEUE_DEADLINE, Clock, Timer, cancel
from vorq_lab.daemon.api import Api
from vorq_lab.daemon.breaker import Breaker
from vorq_lab.daemon.call import Call
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.daemon.events import AttemptStarted, BackingOff, Emit, Limit, Suspended, Tripped
from vorq_lab.daemon.node import Attempt, Order, Server
from vorq_lab.daemon.pool import Pool, Waiter
from vorq_lab.daemon.releases import Answer, Reaction, Release
from vorq_lab.daemon.windows import Windows

# How many more jobs the tightest limit admits. Then which limit that is, its size, how much of it
# is used, and its length if it is a window. A plain tuple, because each sweep makes one.
Offer = tuple[float, Limit, int, int, int]
_UNLIMITED: Offer = (inf, "concurrency", 0, 0, 0)


@dataclass(slots=True, eq=False)
class HeldJob:
    order: Order
    deadline: float
    attempts: int = 0
    in_line: bool = False
    busy: bool = False  # Whether it has a concurrency slot: attempting, or backing off.
    waiter: Waiter | None = None  # Its attempt's place in the pool's queue.
    call: Call | None = None
    connected: bool = False  # Whether that call keeps a connection.
    timer: Timer | None = None


class Owner(Protocol):
    """What an entry needs of its daemon."""

    provider: str
    clock: Clock
    emit: Emit | None
    pool: Pool
    may_fill: bool
    release: Release
    handles: dict[Order, Attempt]
    backend_for: Callable[[str, int], Server]
    wake: Callable[[], None]

    def finish(self, entry: "Entry", order: Order, reason: str | None) -> None: ...

    def withdraw(self, model: str) -> None: ...

    def withdraw_all(self) -> None: ...


class Entry:
    __slots__ = (
        "_alarm",
        "_asleep_until",
        "_breaker",
        "_budgets",
        "_busy",
        "_clock",
        "_concurrency",
        "_deadlines",
        "_emit",
        "_expiry",
        "_held",
        "_limits",
        "_line",
        "_owner",
        "_routes",
        "_settings",
        "leaving",
        "windows",
    )

    def __init__(self, settings: ModelEntry, owner: Owner) -> None:
        self._owner, self._clock, self._emit = owner, owner.clock, owner.emit
        self.windows = Windows()
        self._breaker = Breaker()
        self._held: dict[int, HeldJob] = {}  # By rank, as are the heaps below.
        self.leaving = 0  # Jobs that have ended here, and are held until their last op is answered.
        self._busy = 0
        self._line: list[int] = []
        self._deadlines: list[tuple[float, int]] = []  # Only the first has a timer.
        self._expiry: Timer | None = None
        self._asleep_until = -1.0
        self._alarm: Timer | None = None
        self.configure(settings)

    def configure(self, settings: ModelEntry) -> None:
        self._settings, self._limits = settings, settings.limits
        self._routes: dict[int, tuple[Api, Server]] = {}  # By SLA.
        self._concurrency = settings.limits.concurrency or inf
        self.windows.configure(settings.limits.windows)
        self._budgets = [
            window
            for window in self.windows.windows
            if settings.hold_budget and window.length >= settings.shortest_sla
        ]
        self._admit_line(inf)

    @property
    def tripped(self) -> bool:
        return self._clock.now < self._breaker.tripped_until

    def offer(self, now: float) -> Offer:
        """Return the tightest of the entry's own limits on new claims."""
        if now < self._breaker.tripped_until:
            return -inf, "breaker", self._limits.trip_after, self._breaker.faults, 0
        offer, held = _UNLIMITED, len(self._held) + self.leaving
        if self._budgets:
            for window in self._budgets:
                used = self.windows.used(window, now) + held - self._busy
                room = window.count - used
                if room < offer[0]:
                    offer = room, "hold budget", window.count, used, window.length
            return offer
        concurrency = self._limits.concurrency
        if concurrency:
            offer = concurrency - held, "concurrency", concurrency, held, 0
        for window in self.windows.windows:
            used = self.windows.used(window, now)
            room = window.count - used
            if room < offer[0]:
                offer = room, "window", window.count, used, window.length
        return offer

    def next_change(self, now: float) -> float:
        """Return when time alone will next change the offer, where that matters to anyone."""
        if now < self._breaker.tripped_until:
            return self._breaker.tripped_until
        if not self.windows.windows:
            return inf
        if not self._emit:
            if not (self._budgets or self.windows.may_be_full):
                return inf
            room, _, _, _, window = self.offer(now)
            if room > 0 or not window:
                return inf
        return self.windows.next_exit(now)

    def hold(self, order: Order, deadline: float) -> HeldJob:
        """Count a job as held. It does nothing until it is begun."""
        job = self._held[order.rank] = HeldJob(order, deadline)
        return job

    def suspend(self) -> int:
        """Let go of each job that a later daemon can resume, and return how many there were."""
        jobs = [job for job in self._held.values() if job.order in self._owner.handles]
        for job in jobs:
            self._let_go(job)
            self._busy -= job.busy
            del self._held[job.order.rank]
            if self._emit:
                self._emit(Suspended(self._clock.now, self._owner.provider, job.order.job))
        self._admit_line(inf)
        return len(jobs)

    def crash(self) -> None:
        cancel(self._alarm)
        cancel(self._expiry)
        for job in self._held.values():
            self._let_go(job)

    def withdraw(self) -> None:
        """Stop claims and new attempts for the cooldown, because the account has no funds."""
        if self._breaker.record_unfunded(self._clock.now, self._limits):
            self._report_trip()

    def _let_go(self, job: HeldJob) -> None:
        cancel(job.timer)
        if job.waiter:
            job.waiter.leave()
        if job.connected:
            self._owner.pool.release()
        if job.call:
            job.call.hang_up()

    def begin(self, job: HeldJob) -> None:
        """Start a job's next attempt, or have it wait for one."""
        now, rank = self._clock.now, job.order.rank
        edge = self.windows.edge(now) if self.windows.windows else now
        if edge == now and self._busy < self._concurrency:
            self._start(job)
        elif edge >= job.deadline:
            self._end(job, "deadline_wait")
        else:
            job.in_line = True
            heappush(self._line, rank)
            heappush(self._deadlines, (job.deadline, rank))
            if self._deadlines[0][1] == rank:
                self._await_expiry()
            if edge > now:
                self._sleep(edge, rank if now == self._asleep_until else inf)

    def _admit_line(self, awake: float) -> None:
        """Start what can start. At a window's edge, only jobs up to rank `awake` have woken yet."""
        now = self._clock.now
        while self._line:
            edge = self.windows.edge(now)
            if edge == now and self._busy >= self._concurrency:
                return
            head = self._head()
            if not head:
                return
            if edge > now:
                self._sleep(edge, awake if now == self._asleep_until else inf)
                return
            if now == self._asleep_until and head.order.rank > awake:
                self._set_alarm(now, head)
                return
            heappop(self._line)
            head.in_line = False
            self._start(head)

    def _sleep(self, edge: float, awake: float) -> None:
        """Put the line to sleep until `edge`, and fail the jobs for which that is too late."""
        too_late = set()
        while self._deadlines and self._deadlines[0][0] <= edge:
            too_late.add(heappop(self._deadlines)[1])
        for job in filter(None, map(self._in_line, sorted(too_late))):
            rank, job.in_line = job.order.rank, False
            if rank <= awake:
                self._expire(job)
            else:
                job.timer = self._clock.call_at(self._clock.now, JOB, rank, self._expire, job)
        if too_late:
            self._await_expiry()
        self._asleep_until = edge
        head = self._head()
        if head:
            self._set_alarm(edge, head)

    def _set_alarm(self, when: float, head: HeldJob) -> None:
        cancel(self._alarm)
        self._alarm = self._clock.call_at(when, JOB, head.order.rank, self._wake, head.order.rank)

    def _wake(self, rank: int) -> None:
        self._admit_line(rank)
        self._owner.wake()

    def _head(self) -> HeldJob | None:
        while self._line:
            if job := self._in_line(self._line[0]):
                return job
            heappop(self._line)
        return None

    def _in_line(self, rank: int) -> HeldJob | None:
        job = self._held.get(rank)
        return job if job and job.in_line else None

    def _await_expiry(self) -> None:
        cancel(self._expiry)
        if not self._head():
            self._deadlines.clear()
        while self._deadlines and not self._in_line(self._deadlines[0][1]):
            heappop(self._deadlines)
        if self._deadlines:
            at, rank = self._deadlines[0]
            self._expiry = self._clock.call_at(at, QUEUE_DEADLINE, rank, self._deadline_came, rank)

    def _deadline_came(self, rank: int) -> None:
        if job := self._in_line(rank):
            self._expire(job)
        self._await_expiry()

    def _expire(self, job: HeldJob) -> None:
        self._end(job, "deadline_wait")

    def _start(self, job: HeldJob) -> None:
        now, owner = self._clock.now, self._owner
        if now < self._breaker.unfunded_until and job.order not in owner.handles:
            self._end(job, "backend_unfunded")
            return
        self._busy += 1
        self.windows.starts.append(now)
        job.attempts += 1
        job.busy = True
        if not owner.may_fill or owner.pool.open:
            self._send(job, True)
        else:
            patience = min(self._limits.timeout_s or inf, max(1, job.deadline - now))
            job.waiter = owner.pool.wait(partial(self._send, job), patience)

    def _send(self, job: HeldJob, connected: bool) -> None:
        now, order, handles = self._clock.now, job.order, self._owner.handles
        if not connected:
            self._answered(order.rank, "error", 0)
            return
        if self._emit:
            self._emit(AttemptStarted(now, self._owner.provider, order.job))
        api, backend = self._routes.get(order.sla) or self._route(order.sla)
        resume = handles.get(order) if handles and job.attempts == 1 else None
        timeout = self._limits.timeout_s or inf
        job.call = Call(
            order, api, backend, self._clock, timeout, job.deadline, self._answered, resume
        )
        if job.call.attempt.queued:
            if api.resumable:
                handles[order] = job.call.attempt
        elif self._owner.may_fill:
            job.connected = True
            self._owner.pool.free -= 1

    def _route(self, sla: int) -> tuple[Api, Server]:
        backend = self._owner.backend_for(self._settings.model, sla)
        self._routes[sla] = (self._settings.api_for(sla), backend)
        return self._routes[sla]

    def _answered(self, rank: int, answer: Answer, retry_after: float) -> None:
        now, job = self._clock.now, self._held[rank]
        job.call = None
        if job.connected:
            job.connected = False
            self._owner.pool.release()
        if answer == "ok":
            if self._breaker.faults:
                self._breaker.record_success(now)
            self._end(job, None if now < job.deadline else "sla_abandon")
        elif self._react(job, self._owner.release.reactions[answer], retry_after):
            return  # A job keeps its slot while it backs off.
        self._busy -= 1
        if self._line:
            self._admit_line(rank)

    def _react(self, job: HeldJob, reaction: Reaction, retry_after: float) -> bool:
        """Back off or give up after a failed attempt, and return whether the job backs off."""
        now = self._clock.now
        delay = max(self._limits.backoff(job.attempts), retry_after)
        if not reaction.retried or job.attempts > self._limits.retries:
            self._end(job, reaction.reason)
        elif now + delay >= job.deadline:
            self._end(job, "deadline_wait")
        else:
            if self._emit:
                self._emit(BackingOff(now, self._owner.provider, job.order.job, delay))
            job.timer = self._clock.call_at(now + delay, JOB, job.order.rank, self._retry, job)
            return True
        if reaction.withdraws_all:
            self._owner.withdraw_all()
        elif reaction.fault and self._breaker.record_fault(now, self._limits):
            self._report_trip()
        return False

    def _retry(self, job: HeldJob) -> None:
        self._busy -= 1
        job.busy = False
        self.begin(job)
        self._admit_line(job.order.rank)
        self._owner.wake()

    def _report_trip(self) -> None:
        self._owner.withdraw(self._settings.model)
        if self._emit:
            model, cooldown = self._settings.model, self._limits.trip_cooldown_s
            self._emit(Tripped(self._clock.now, self._owner.provider, model, cooldown))

    def _end(self, job: HeldJob, reason: str | None) -> None:
        del self._held[job.order.rank]
        self.leaving += 1
        self._owner.finish(self, job.order, reason)
