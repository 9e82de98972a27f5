"""A provider's backend for one model: how long each attempt takes, and whether it works."""

from collections.abc import Callable, Mapping
from math import exp, inf, log, sqrt
from random import Random
from statistics import NormalDist

from vorq_lab.clock import Clock
from vorq_lab.daemon.node import Answer
from vorq_lab.scenario.model import Backend, Disturbance
from vorq_lab.sim.book import Listing

DEFAULT_P95_RATIO = 4 / 3
ERROR_TAKES = 1.0  # Seconds until a failing attempt gets its error.
TICKS = 64  # Job times are multiples of 1/64 s, which floats add exactly.

_ERROR: Answer = (ERROR_TAKES, "retryable", 0)
_SILENCE: Answer = (inf, "retryable", 0)
_z = NormalDist().inv_cdf


def job_times(backend: Backend) -> Callable[[float], float]:
    """Return the function from a quantile, in [0, 1), to the job time on an idle backend."""
    if samples := sorted(backend.samples):
        return lambda quantile: samples[int(quantile * len(samples))]
    mean = backend.job_time
    ratio = backend.p95 / mean if backend.p95 else DEFAULT_P95_RATIO
    sigma = _z(0.95) - sqrt(_z(0.95) ** 2 - 2 * log(ratio))
    return lambda quantile: mean * exp(sigma * (_z(quantile or 0.5) - sigma / 2))


def disturbed(incident: Disturbance) -> Callable[[Answer, float], Answer]:
    """Return what an incident does to an attempt's answer, given the time that it had left."""
    if incident.kind == "slowdown":
        return lambda answer, left: (left * incident.factor, answer[1], answer[2])
    return lambda _answer, _left: _ERROR if incident.kind == "outage" else _SILENCE


class Server:
    """Plays a `Backend`."""

    def __init__(self, backend: Backend, listings: Mapping[str, Listing], clock: Clock) -> None:
        self._listings, self._clock = listings, clock
        self._incidents: list[tuple[float, Callable[[Answer, float], Answer]]] = []
        self.change(backend)

    def change(self, backend: Backend) -> None:
        self._job_time = job_times(backend)
        self._slots, self._error_rate = backend.slots or inf, backend.error_rate

    def suffer(self, incident: Disturbance) -> None:
        now = self._clock.now
        self._incidents = [ongoing for ongoing in self._incidents if now < ongoing[0]]
        self._incidents.append((now + incident.lasts, disturbed(incident)))

    def attempt(self, job: str, in_flight: int) -> Answer:
        listing = self._listings[job]
        earlier, listing.attempts = listing.attempts, listing.attempts + 1
        if listing.script:
            answer = listing.script[min(earlier, len(listing.script) - 1)]
        else:
            size, fate = listing.luck
            if earlier:  # A retry is the same work, with a new chance of an error.
                fate = Random(f"{fate}/{earlier}").random() if self._error_rate else 0
            takes = self._job_time(size)
            if in_flight > self._slots:
                takes *= in_flight / self._slots
            failed = fate < self._error_rate
            answer = _ERROR if failed else ((round(takes * TICKS) or 1) / TICKS, "ok", 0)
        for until, change in self._incidents:
            if self._clock.now < until:
                answer = change(answer, answer[0])
        return answer
