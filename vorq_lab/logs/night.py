"""What a log says of a night: a record of each job, and of the daemon's restarts and grants."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.log import Symptom
from vorq_lab.logs.lines import LogLines
from vorq_lab.scenario.backend import Backend

APART = 900  # Seconds without trouble, after which more trouble is counted by itself.
SETTLE_LAG = 5  # The most seconds from a backend's answer to the line that says it settled.
SHORTEST_JOB = 0.5

_LOST_SETTLE = re.compile(r"settle_(http_5|transport)|session_http")


class Quote(NamedTuple):
    """A line of the log, cut down to vorqd's own words."""

    line: int
    at: float
    text: str


_NO_LINE = Quote(0, 0, "")


@dataclass(slots=True)
class Repeats:
    """Lines of one kind that follow closely on one another."""

    first: Quote
    last_at: float
    count: int = 1


@dataclass(slots=True, eq=False)
class FailedAttempt:
    job: "LoggedJob"
    began_by: float  # When it began, or the latest that it can have.
    ended: float
    load: int
    symptom: Symptom
    met_deadline: bool  # Whether it was the job's SLA that ended it.
    was_stream: bool  # Whether it was a stream that fell silent.
    unread: float = 0  # For so long before it timed out, a polled job's status was not read.

    @property
    def waited(self) -> float:
        return self.ended - self.began_by

    @property
    def allowed(self) -> float:
        """How long the backend had, for an answer that the daemon would have seen."""
        return max(0, self.waited - self.unread)

    @property
    def was_never_read(self) -> bool:
        return bool(self.unread) and self.allowed <= SETTLE_LAG


@dataclass(slots=True, eq=False)
class LoggedJob:
    id: str
    model: str
    claim: Quote | None  # None if that was before the log begins.
    seen: int  # The line at which a daemon last took it up.
    started: float | None = None  # Its latest attempt, where the log lets that be known.
    held: int = 0  # The model's jobs at its claim, itself included.
    load: int = 0  # The most of them in flight, at that attempt's start or its end.
    waited: bool = False
    retries: int = 0
    symptom: Symptom | None = None  # Of its first failed attempt, unless a later one was silent.
    sign: Quote | None = None  # The line that shows it.
    failed_attempts: tuple[FailedAttempt, ...] = ()
    recovered: Quote | None = None
    end: Quote | None = None
    reason: str | None = None  # vorqd's label for its failure.
    handed_back: bool = True  # Whether the chain was told of the failure.
    is_stranded: bool = False  # Whether its fail was sent, and lost.
    resettled: bool = False  # Whether its settle was sent again, as later releases do.

    @property
    def settled(self) -> bool:
        return self.end is not None and self.reason is None

    @property
    def run_time(self) -> float:
        """From the start of its last attempt to its settle, or 0 if that is not known."""
        if self.end and self.settled and not self.recovered and self.started is not None:
            return max(SHORTEST_JOB, self.end.at - self.started)
        return 0

    @property
    def lost_its_settle(self) -> bool:
        return bool(self.reason and _LOST_SETTLE.match(self.reason))


class Grant(NamedTuple):
    quote: Quote
    slots: int


@dataclass(slots=True)
class Restart:
    """vorqd logs neither its start nor its end, so a restart is known by its signs."""

    before: Quote  # The last line of the old process.
    after: Quote
    held: int
    certain: bool


@dataclass
class Night:
    config: Config
    lines: LogLines
    backends: Mapping[str, Backend]  # By model, where the reader has described its one backend.
    jobs: dict[str, LoggedJob] = field(default_factory=dict)
    grants: list[Grant] = field(default_factory=list)
    restarts: list[Restart] = field(default_factory=list)
    trips: list[Quote] = field(default_factory=list)
    failed_reads: list[Repeats] = field(default_factory=list)  # Of a polled job's status.
    failed_polls: list[Repeats] = field(default_factory=list)  # Of the coordinator.
    capacity: int | None = None  # As the daemon says that it was configured.
    has_info: bool = False  # Whether any line is at level info, as claims and settles are.
    pool_full: Quote | None = None  # The first request that found no free connection.
    first: Quote = _NO_LINE
    last: Quote = _NO_LINE

    @property
    def timed(self) -> bool:
        return self.lines.timed

    @cached_property
    def jobs_by_model(self) -> dict[str, list[LoggedJob]]:
        """A model of the config that has no job in the log has an empty list."""
        by_model: dict[str, list[LoggedJob]] = {model: [] for model in self.config.entries}
        for job in self.jobs.values():
            by_model.setdefault(job.model, []).append(job)
        return by_model

    @cached_property
    def polls_given_up(self) -> list[float]:
        """When each attempt at a polled backend ran out of time, in order."""
        polled = (entry.model for entry in self.config.models if entry.read_intervals)
        jobs = (job for model in polled for job in self.jobs_by_model[model])
        attempts = (attempt for job in jobs for attempt in job.failed_attempts)
        return sorted(attempt.ended for attempt in attempts if attempt.symptom == "silence")

    def slas(self, job: LoggedJob) -> tuple[int, ...]:
        """Return the SLAs that a job may have had. The log does not say which."""
        entries = [entry for entry in self.config.models if entry.model == job.model]
        return tuple(sla for entry in entries or self.config.models for sla in entry.sla_seconds)

    def began(self, job: LoggedJob) -> float:
        return (job.claim or self.first).at

    def spans_clock_change(self, job: LoggedJob) -> bool:
        """Whether a job may be an hour younger than the log's local times make it."""
        end = (job.end or self.last).at
        return any(self.began(job) < at <= end for at in self.lines.clock_changes)

    def unknown_ages(self) -> set[LoggedJob]:
        """Return the jobs with no claim in the log, unless they can be from before it began."""
        unclaimed = {job for job in self.jobs.values() if not job.claim}
        too_many = len(unclaimed) > (self.capacity or self.config.capacity)
        if too_many or not self.has_info:
            return unclaimed
        return {job for job in unclaimed if self._outlives_sla(job)}

    def _outlives_sla(self, job: LoggedJob) -> bool:
        if not (self.timed and job.end) or job.recovered:
            return False
        return job.end.at > self.first.at + max(self.slas(job))

    def failures(self) -> Counter[str]:
        return Counter(job.reason for job in self.jobs.values() if job.reason)
