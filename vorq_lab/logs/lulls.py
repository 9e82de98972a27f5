"""The spans in which a model's backend answered nothing, and whether one must have been a hang."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import inf, prod
from typing import NamedTuple

from vorq_lab.logs.night import SETTLE_LAG, FailedAttempt, LoggedJob, Night
from vorq_lab.logs.pace import Pace
from vorq_lab.logs.timing import ended_at, read_interval, shows_its_time, started_at

# A hang is sure once every slowdown that would still answer most jobs in time is ruled out. That is
# at least so many times slower, as in a forecast, and at most so many.
SLOWDOWN, SLOWEST = 3, 10
UNLIKELY = 0.02  # An account under which the log is less likely than this is ruled out.
_ONSETS = [step / 10 for step in range(21)]  # Tried for a slowdown, in long jobs before its lull.


class Lull(NamedTuple):
    """A span in which no attempt was running that was later answered."""

    start: float
    end: float
    silent: list[FailedAttempt]  # Those that it may have struck.

    @property
    def lasts(self) -> float:
        """It shows nothing before there was an attempt to answer."""
        return self.end - max(self.start, min(attempt.began_by for attempt in self.silent))

    @property
    def struck_a_stream(self) -> bool:
        """A slow stream still sends chunks, so only a hang makes one time out."""
        return any(attempt.was_stream for attempt in self.silent)

    def crowding(self, pace: Pace) -> float:
        """Return how many times the usual load there was, before hung jobs could pile up."""
        first = min(attempt.began_by for attempt in self.silent)
        loads = (each.load for each in self.silent if each.began_by <= first + pace.long)
        return max(loads) / pace.load


class Answers:
    """Those of one model's jobs whose time at the backend the log shows, in order of start."""

    def __init__(self, night: Night, jobs: Iterable[LoggedJob]) -> None:
        self._night = night
        timed = (job for job in jobs if night.timed and shows_its_time(night, job))
        self.jobs = sorted(timed, key=started_at)

    def started_between(self, start: float, end: float) -> list[LoggedJob]:
        first, last = (bisect_right(self.jobs, at, key=started_at) for at in (start, end))
        return self.jobs[first:last]

    def lulls(self, attempts: Sequence[FailedAttempt], pace: Pace | None) -> list[Lull]:
        """Return those that may have struck any of the attempts."""
        busy_until, lulls = -inf, []
        handover = self._night.config.poll_interval_s + 3 * SETTLE_LAG  # From one job to the next.
        for job in self.jobs:
            if started_at(job) > busy_until + handover:
                lulls.append(Lull(busy_until, started_at(job), []))
            busy_until = max(busy_until, self._earliest_answer(job))
        lulls.append(Lull(busy_until, inf, []))

        def lull_from(moment: float) -> Lull:
            return lulls[bisect_right(lulls, moment, key=lambda lull: lull.end)]

        for attempt in attempts:
            middle = attempt.began_by + attempt.waited / 2
            first, later = lull_from(attempt.began_by), lull_from(middle)
            would_be_done = attempt.began_by + (pace.long if pace else inf)
            if later.start < middle and later.end >= attempt.ended - SETTLE_LAG:
                later.silent.append(attempt)  # It spent most of its wait in that lull.
            elif first.start < min(would_be_done, attempt.ended):
                first.silent.append(attempt)
        return [lull for lull in lulls if lull.silent]

    def is_surely_a_hang(self, lull: Lull, pace: Pace | None, lulls: int) -> bool:
        """Whether a slowdown, or the load, would have left other lines. It is one of `lulls`."""
        if lull.struck_a_stream:
            return True
        if not pace:
            return False
        struck = {attempt.job for attempt in lull.silent}
        allowed = max(attempt.allowed for attempt in lull.silent)
        # A few jobs that get through now and then, at last, or barely, may just be the quickest.
        follows_calm = lulls == 1 and lull.start > -inf and pace.long < allowed
        if len(struck) > len(pace.jobs) and not follows_calm:
            return False
        if any(self.odds_of_slowdown(lull, pace, n) > 1 for n in range(SLOWDOWN, SLOWEST + 1)):
            return False
        answers_most = allowed / pace.upper_quartile
        to_rule_out = max(SLOWDOWN, min(answers_most, SLOWEST), lull.crowding(pace))
        return lulls * self.odds_of_slowdown(lull, pace, to_rule_out) < UNLIKELY

    def least_slowdown(self, lull: Lull, pace: Pace) -> int | None:
        """Return how many times slower a backend must be to pass for a hang, if any can."""
        tried = () if lull.struck_a_stream else range(2, SLOWEST + 1)
        return next((n for n in tried if self.odds_of_slowdown(lull, pace, n) >= UNLIKELY), None)

    def odds_of_slowdown(self, lull: Lull, pace: Pace, times_slower: float) -> float:
        """Return how likely a lull is on a backend that is only slow, against one that hung.

        A hang began after the last answer. A slowdown may have begun before it, and made it late.
        """
        recent = self.started_between(lull.start - SLOWEST * pace.long, lull.start)

        def odds_from(onset: float) -> float:
            def work(began: float, seconds: float) -> float:
                before = min(seconds, max(0, onset - began))
                return before + (seconds - before) / times_slower

            odds: dict[LoggedJob, float] = {}  # A retry is the same work, and no new chance.
            for each in lull.silent:
                needs = _cut_off_after(each.job, before=lull.start)
                until_hang = min(each.allowed, max(0, lull.start - each.began_by))
                if_slow = pace.share_above(max(needs, work(each.began_by, each.allowed)))
                if_hung = pace.share_above(max(needs, until_hang))
                odds[each.job] = min(if_slow / if_hung, odds.get(each.job, inf))
            for job in recent:
                if self._earliest_answer(job) > onset:
                    took = ended_at(job) - started_at(job)
                    if_slow = pace.density(work(started_at(job), took)) / times_slower
                    odds[job] = if_slow / pace.density(took)
            return prod(odds.values())

        return max(odds_from(lull.start - jobs * pace.long) for jobs in _ONSETS)

    def _earliest_answer(self, job: LoggedJob) -> float:
        unseen_for = read_interval(self._night, job) + SETTLE_LAG
        return max(started_at(job), ended_at(job) - unseen_for)


def _cut_off_after(job: LoggedJob, *, before: float) -> float:
    """Return how long a job is known to need, from its attempts that had timed out by then."""
    earlier = (each for each in job.failed_attempts if each.ended < before)
    return max((each.allowed for each in earlier if each.symptom == "silence"), default=0)
