"""How fast a model's orders came. A log shows that only if the daemon often had room for more."""

from bisect import bisect_left, bisect_right
from math import inf, log, sqrt
from typing import Literal

from vorq_lab.daemon.config import ModelEntry
from vorq_lab.durations import HOUR
from vorq_lab.logs.night import LoggedJob, Night

FEWEST_CLAIMS = 30
LEAST_IDLE = 0.15  # The share of the time in which there must have been room, and no order.
BURST_SPAN = 600
_LOOKS = 1000

Hidden = Literal["few", "full", "bursts"]


def orders_an_hour(night: Night, entry: ModelEntry, block_time: float) -> float | Hidden:
    """Return the demand, or else what hides it."""
    own = _Held(night, night.jobs_by_model[entry.model])
    if len(own.claims) < FEWEST_CLAIMS:
        return "few"
    first, last = own.claims[0], own.claims[-1]
    moments = [first + (last - first) * (n + 0.5) / _LOOKS for n in range(_LOOKS)]
    working = [at for at in moments if _could_poll(night, entry, at)]
    every = _Held(night, list(night.jobs.values()))
    # Within this time a sweep has polled the model, even if it first claimed for all the others.
    others = night.config.capacity if len(night.config.entries) > 1 else 0
    sweep = night.config.poll_interval_s + (block_time + 0.1) * (others + 2) + 2
    idle = [
        at
        for at in working
        if not own.claimed(at, at + sweep) and _has_room(night, entry, own, every, at, sweep)
    ]
    if len(idle) <= LEAST_IDLE * len(working):
        return "full"
    rate = (len(own.claims) - 1) / ((last - first) * len(working) / _LOOKS)
    usual = rate * BURST_SPAN
    busiest = max(own.claimed(at, at + BURST_SPAN) for at in own.claims)
    has_rush = busiest > 2 * usual + 5 * sqrt(usual) + 3
    too_long = (log(len(own.claims)) + 7) / rate  # Steady orders would hardly ever leave this gap.
    has_pause = any(
        not own.claimed(at - too_long / 2, at + too_long / 2)
        and all(_could_poll(night, entry, at + side * too_long / 2) for side in (-1, 1))
        for at in idle
    )
    return "bursts" if has_rush or has_pause else rate * HOUR


class _Held:
    """When some jobs were claimed, and when they ended."""

    def __init__(self, night: Night, jobs: list[LoggedJob]) -> None:
        claimed = [(job, job.claim.at) for job in jobs if job.claim]
        self.claims = sorted(at for _, at in claimed)
        # The daemon forgets a stranded job, but the chain gives its slot back only at its SLA.
        self._ends = sorted(
            job.end.at if job.end and job.handed_back else at + min(night.slas(job))
            for job, at in claimed
        )
        retries = (each.ended for job in jobs for each in job.failed_attempts[: job.retries])
        self._starts = sorted([*self.claims, *retries])
        self.most_held = max(map(self.at, self.claims), default=0)

    def at(self, moment: float) -> int:
        return bisect_right(self.claims, moment) - bisect_right(self._ends, moment)

    def claimed(self, start: float, end: float) -> int:
        return bisect_right(self.claims, end) - bisect_right(self.claims, start)

    def started(self, start: float, end: float) -> int:
        return bisect_right(self._starts, end) - bisect_left(self._starts, start)


def _could_poll(night: Night, entry: ModelEntry, at: float) -> bool:
    trip = bisect_right(night.trips, at, key=lambda quote: quote.at)
    is_tripped = trip and at < night.trips[trip - 1].at + entry.limits.trip_cooldown_s
    is_down = any(each.before.at < at < each.after.at for each in night.restarts if each.certain)
    is_cut_off = any(run.first.at <= at <= run.last_at for run in night.failed_polls)
    return not (is_tripped or is_down or is_cut_off)


def _has_room(
    night: Night, entry: ModelEntry, own: _Held, every: _Held, at: float, sweep: float
) -> bool:
    latest = bisect_right(night.grants, at, key=lambda grant: grant.quote.at)
    # vorqd logs its grant only when that changes. Until then, take the most that it ever held.
    grant = night.grants[latest - 1].slots if latest else every.most_held
    if every.at(at) + every.claimed(at, at + sweep) >= min(grant, night.config.capacity):
        return False
    if own.at(at) >= (entry.may_hold or inf):
        return False
    # A job that is held for later starts long after its claim, so such a window is counted twice.
    times = 2 if night.config.queues(entry) else 1
    return all(
        own.started(at - times * length - sweep, at) < 0.9 * count
        for length, count in entry.limits.windows.items()
        if times == 1 or length >= entry.shortest_sla
    )
