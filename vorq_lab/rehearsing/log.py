"""The real daemon's log, and the events of a trace that only its log can give."""

from dataclasses import dataclass

from vorq_lab.daemon import events
from vorq_lab.daemon.log import failure_reason


@dataclass(frozen=True, slots=True)
class LogLine:
    at: float
    line: str  # As vorqd writes it: JSON, with no time.
    message: str
    job: str | None  # The lab's name for the job that it is about.

    def event(self, provider: str) -> events.DaemonEvent | None:
        if self.job is None:
            return None
        reason = failure_reason(self.message)
        if reason:
            return events.GaveUp(self.at, provider, self.job, reason)
        if self.message in ("recovered", "resumed"):
            return events.Recovered(self.at, provider, self.job)
        if self.message == "could not report failure":
            return events.Stranded(self.at, provider, self.job)
        if self.message == "suspended":
            return events.Suspended(self.at, provider, self.job)
        return None
