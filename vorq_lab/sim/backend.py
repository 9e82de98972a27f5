"""A backend at work: how long each attempt takes under the load, and whether it works.

All attempts advance at one speed, so one measure of the work done serves them all. An attempt
finishes when that measure reaches its mark, and only the nearest mark needs a timer.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from math import exp, log, sqrt
from random import Random
from statistics import NormalDist

from vorq_lab.clock import JOB, Clock, Timer, cancel, due_at
from vorq_lab.daemon.node import Attempt, Order, Reply
from vorq_lab.daemon.releases import STATUSES, Answer
from vorq_lab.daemon.windows import Windows
from vorq_lab.scenario.backend import Backend, Timing
from vorq_lab.scenario.model import Disturbance
from vorq_lab.scenario.size import ERROR_TAKES

DEFAULT_P95_RATIO = 4 / 3
# A curve through a mean and a p95 says nothing of rarer jobs, and has no end of its own.
LAST_QUANTILE = 0.9999
TICKS = 64  # Job times are multiples of 1/64 s, which floats add exactly.


@dataclass(slots=True)
class _Reply:
    takes: float
    result: Answer
    retry_after: float = 0


_REFUSALS = {refusal: _Reply(ERROR_TAKES, refusal) for refusal in STATUSES.values()}
_z = NormalDist().inv_cdf


@dataclass(frozen=True, slots=True)
class JobTimes:
    """The function from a quantile, in [0, 1), to the job time on an idle backend."""

    samples: list[float]
    mean: float
    sigma: float
    error_rate: float

    def at(self, quantile: float) -> float:
        if self.samples:
            return self.samples[int(quantile * len(self.samples))]
        if quantile > LAST_QUANTILE:
            quantile = LAST_QUANTILE
        return self.mean * exp(self.sigma * (_z(quantile or 0.5) - self.sigma / 2))

    def share_above(self, seconds: float) -> float:
        if self.samples:
            return 1 - bisect_right(self.samples, seconds) / len(self.samples)
        if seconds >= self.at(1):
            return 0
        if not self.sigma:
            return 1
        return NormalDist().cdf(-log(seconds / self.mean) / self.sigma - self.sigma / 2)


def job_times(timing: Timing) -> JobTimes:
    ratio = timing.p95 / timing.job_time if timing.p95 else DEFAULT_P95_RATIO
    sigma = _z(0.95) - sqrt(_z(0.95) ** 2 - 2 * log(ratio))
    return JobTimes(sorted(timing.samples), timing.job_time, sigma, timing.error_rate)


class RunningBackend:
    def __init__(self, backend: Backend, clock: Clock) -> None:
        self._clock = clock
        self._work = self._as_of = 0.0  # Seconds of work done on each attempt, up to a moment.
        self._marks: list[tuple[float, int, int, Attempt]] = []  # Then by rank, and by attempt.
        self._load, self._slowed = 0, 1.0
        self._timer: Timer | None = None
        self._timed: dict[Attempt, None] = {}  # Those whose answer comes at a set time.
        self._silent: dict[Attempt, None] = {}  # Those that a hang has swallowed.
        self._incidents: list[tuple[float, Disturbance]] = []  # Each with its end.
        self._quota = Windows()
        self.down_until = 0.0
        self.change(backend)

    def change(self, backend: Backend) -> None:
        self._backend, self._job_times = backend, job_times(backend)
        self._own_times = {model: job_times(each) for model, each in backend.timings.items()}
        self._weights = backend.weights
        self._quota.configure(backend.quota_windows)
        self._slowed_by_load: dict[int, float] = {}
        self._advance()
        self._retime()

    def submit(self, order: Order, listener: Callable[[Attempt], None], polled: bool) -> Attempt:
        now, attempt = self._clock.now, Attempt(order, listener, polled)
        earlier, order.attempts = order.attempts, order.attempts + 1
        answer: Reply | None = None
        factor, hung = 1.0, False
        turned_away = False  # Then a polled backend gives it no handle.
        times = self._own_times.get(order.model, self._job_times)
        if order.script:
            answer = order.script[earlier if earlier < len(order.script) else -1]
            turned_away = answer.result not in ("ok", "rejected")
        elif times.error_rate:
            # A retry is the same work, with a new chance of an error.
            draw = Random(f"{order.error_draw}/{earlier}").random() if earlier else order.error_draw
            if draw < times.error_rate:
                # A polled job ends with a `failed` status, which is final.
                answer = _REFUSALS["rejected" if polled else "error"]
                turned_away = not polled
        for until, incident in self._incidents:
            if now < until:
                if incident.kind == "slowdown":
                    factor *= incident.factor
                elif incident.kind == "hang":
                    hung = True
                else:
                    answer = _REFUSALS[STATUSES[incident.status]]
                    factor, hung, turned_away = 1.0, False, True
        if self._quota.windows and not turned_away:
            if self._quota.edge(now) > now:
                answer = _REFUSALS["throttled"]
                factor, hung, turned_away = 1.0, False, True
            else:
                self._quota.starts.append(now)
        if hung:
            attempt.state, self._silent[attempt] = "silent", None
        elif answer:
            attempt.queued = polled and not turned_away
            self._answer_after(answer.takes * factor, attempt, answer)
        else:
            takes = times.at(order.size)
            if self._weights:
                takes *= self._weights.get(order.model, 1)
            self._advance()
            mark = self._work + (round(takes * TICKS) or 1) / TICKS * factor
            heappush(self._marks, (mark, order.rank, earlier, attempt))
            self._load += 1
            self._retime(self._marks[0][3] is attempt)
        return attempt

    def cancel(self, attempt: Attempt) -> None:
        self._withdraw(attempt)
        attempt.state = "cancelled"
        if self._silent:
            self._silent.pop(attempt, None)

    def restart(self, takes: float) -> None:
        """End every incident. That closes each open request, which its daemon sees as an error."""
        self._incidents, self.down_until = [], 0.0
        self.suffer(Disturbance(kind="outage", lasts=takes))
        for attempt in self._silent:
            self._answer_after(ERROR_TAKES, attempt, _REFUSALS["error"])
        self._silent.clear()

    def suffer(self, incident: Disturbance) -> None:
        """Begin an incident. It also hits the attempts in flight."""
        now = self._clock.now
        self._incidents = [ongoing for ongoing in self._incidents if now < ongoing[0]]
        self._incidents.append((now + incident.lasts, incident))
        self._advance()
        if incident.kind == "slowdown":
            self._slow_down(incident.factor)
            return
        working = [attempt for *_, attempt in self._marks if attempt.state == "running"]
        if incident.kind == "outage":
            self.down_until = max(self.down_until, now + incident.lasts)
        for attempt in sorted([*working, *self._timed], key=lambda each: each.order.rank):
            if incident.kind == "hang":
                self._withdraw(attempt)
                attempt.state, self._silent[attempt] = "silent", None
                if attempt.listener:
                    attempt.listener(attempt)
            elif not attempt.queued:  # A queued job outlasts an outage of the API in front of it.
                self._withdraw(attempt)
                self._answer_after(ERROR_TAKES, attempt, _REFUSALS[STATUSES[incident.status]])

    def _slow_down(self, factor: float) -> None:
        now, work = self._clock.now, self._work
        self._marks = [(work + (mark - work) * factor, *rest) for mark, *rest in self._marks]  # type: ignore[misc]
        heapify(self._marks)
        self._retime()
        for attempt in list(self._timed):
            assert attempt.timer
            left = due_at(attempt.timer) - now
            self._withdraw(attempt)
            self._answer_after(
                left * factor, attempt, _Reply(0, attempt.result, attempt.retry_after)
            )

    def _withdraw(self, attempt: Attempt) -> None:
        if attempt.state != "running":
            return
        if attempt.timer:
            cancel(attempt.timer)
            del self._timed[attempt]
        else:
            self._advance()
            self._load -= 1
            attempt.state = "cancelled"  # Its mark is dropped when it comes to the top.
            self._retime()

    def _answer_after(self, seconds: float, attempt: Attempt, answer: Reply) -> None:
        attempt.state, attempt.result = "running", answer.result
        attempt.retry_after, self._timed[attempt] = answer.retry_after, None
        when = self._clock.now + seconds
        attempt.timer = self._clock.call_at(when, JOB, attempt.order.rank, self._answer, attempt)

    def _answer(self, attempt: Attempt) -> None:
        if attempt.timer:
            del self._timed[attempt]
            attempt.timer = None  # Each holds the other, and a run pauses the collector.
        else:
            self._work, self._as_of = heappop(self._marks)[0], self._clock.now
            self._load -= 1
            self._timer = None
            self._retime()
        attempt.state = "answered"
        if attempt.listener:
            attempt.listener(attempt)

    def _advance(self) -> None:
        now = self._clock.now
        self._work, self._as_of = self._work + (now - self._as_of) / self._slowed, now

    def _retime(self, new_mark: bool = True) -> None:
        """Set the timer anew, if the speed or the nearest mark has changed."""
        slowed = self._slowed_by_load.get(self._load)
        if not slowed:
            slowed = self._slowed_by_load[self._load] = self._backend.slowed(self._load)
        if slowed == self._slowed and not new_mark:
            return
        self._slowed, marks = slowed, self._marks
        if self._timer:
            cancel(self._timer)
        while marks:
            mark, rank, _, attempt = marks[0]
            if attempt.state == "running" and not attempt.timer:
                left = (mark - self._work) * slowed if mark > self._work else 0
                self._timer = self._clock.call_at(
                    self._as_of + left, JOB, rank, self._answer, attempt
                )
                return
            heappop(marks)
