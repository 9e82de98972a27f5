"""The part of a log that is played again, and its orders."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf

from vorq_lab.explaining.cost import Charge, Cost
from vorq_lab.files import Json
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.scenario.model import Scenario

MOST_JOBS = 1000
LATE = 5  # A replay runs on this long, since its last events may come a little later.
_LONGEST = 3 * 86_400
_LEAD = 1800  # That is played before the trouble, and after it.


class LogExcerpt:
    """All of a short log, or the part of a long one around some penalties.

    `relay` holds a scenario's keys for the chain.
    """

    def __init__(self, night: Night, cost: Cost, relay: Json, around: Sequence[Charge]) -> None:
        self.night, self.cost, self.relay = night, cost, relay
        self._still_stranded = set(cost.still_stranded)
        known = (job for job in night.jobs.values() if job.model in night.config.entries)
        claimed = [job for job in known if job.claim]
        self.start, self.end = night.first.at, night.lines.end
        self.whole = len(claimed) <= MOST_JOBS and self.end - self.start <= _LONGEST
        if not self.whole and claimed:
            self._narrow_to(around, claimed)
        self.jobs = [job for job in claimed if self.start <= night.began(job) <= self.end]

    def _narrow_to(self, penalties: Sequence[Charge], jobs: list[LoggedJob]) -> None:
        began = self.night.began
        first = min((began(each.job) for each in penalties), default=self.end - _LEAD)
        last = penalties[-1].at if penalties else self.end
        onset = bisect_left(jobs, first, key=began)
        lead_in = began(jobs[max(0, onset - MOST_JOBS // 4)])
        self.start = max(self.start, first - _LEAD, min(lead_in, first))
        jobs = jobs[bisect_left(jobs, self.start, key=began) :]
        full_at = began(jobs[MOST_JOBS]) if len(jobs) > MOST_JOBS else inf
        if penalties:  # It is played to its first penalty, however many jobs that takes.
            full_at = max(full_at, penalties[0].at + 60)
        self.end = min(self.end, last + _LEAD, self.start + _LONGEST, full_at)

    def scenario(self, backends: Json, demand: list[Json], incidents: list[Json]) -> Scenario:
        provider = {
            "config": self.night.config,
            "reputation": self.cost.reputation_at(self.start),
            "ceiling": self.cost.ceiling,
            "backends": backends,
        }
        keys: Json = {"providers": [provider], "demand": demand, "incidents": incidents}
        duration = round(self.end - self.start) + LATE
        return Scenario(name="the night", duration=duration, **keys, **self.relay)

    def claimed_orders(self, jobs: Iterable[LoggedJob]) -> list[Json]:
        """Return the orders of some jobs, each posted in time for the poll before its claim."""
        night = self.night
        early = 1 + self.relay["block_time"] * 2
        claims = Counter(
            (*self._lane(job), max(0, int(night.began(job) - self.start - early))) for job in jobs
        )
        return [
            {"kind": "batch", "at": at, "orders": count, **self._order_keys(model, sla)}
            for (model, sla, at), count in claims.items()
        ]

    def endless_orders(self, jobs: Iterable[LoggedJob]) -> list[Json]:
        return [
            {"kind": "unlimited", "share": n / len(self.jobs) + 0.001, **self._order_keys(*lane)}
            for lane, n in Counter(map(self._lane, jobs)).items()
        ]

    def _order_keys(self, model: str, sla: int) -> Json:
        is_sealed_to_us = self.night.config.entries[model].confidential
        return {"model": model, "sla": sla, "designated": "you" if is_sealed_to_us else None}

    def _lane(self, job: LoggedJob) -> tuple[str, int]:
        """The log does not give a job's SLA. Take the shortest that the job did not outlive."""
        slas = self.night.slas(job)
        if not job.end or job.reason == "claim_expired":
            return job.model, min(slas)
        held_until = self.night.lines.end if job in self._still_stranded else job.end.at
        age = held_until - self.night.began(job)
        return job.model, min((sla for sla in slas if age <= sla), default=max(slas))
