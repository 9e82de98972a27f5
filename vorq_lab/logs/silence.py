"""Why some of a model's attempts got no answer in time.

The answered attempts around them decide. A hang answers nothing, so it leaves a lull in which no
answered attempt was running. In a slowdown the others are answered late. If they are answered as
usual, the timeout cut off a long job. Where they leave a doubt, the job times that the reader
states decide, or sure trouble that another model met at the same time.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from math import inf, prod, sqrt
from statistics import median
from typing import NamedTuple

from vorq_lab.logs.diagnosis import Diagnosis
from vorq_lab.logs.night import SETTLE_LAG, FailedAttempt, LoggedJob, Night
from vorq_lab.logs.pace import SAME_LOAD, SLOWER, Pace, slow_stretch
from vorq_lab.logs.timing import read_interval, run_time, shows_its_time
from vorq_lab.scenario.backend import Backend
from vorq_lab.sim.backend import job_times

# A hang is sure once every slowdown that would still answer most jobs in time is ruled out. That is
# at least so many times slower, as in a forecast, and at most so many.
SLOWDOWN, SLOWEST = 3, 10
UNLIKELY = 0.02  # An account under which the log is less likely than this is ruled out.
LONGEST_TAIL = 0.25  # If a larger share of jobs is cut off, part of the backend may have hung.

_NEVER_READ = Diagnosis("timeout", "unread")
_SURE_HANG = Diagnosis("hang", "silence")
_SURE_SLOWDOWN = Diagnosis("slowdown", "slow")
_LIKELY_HANG = Diagnosis("hang", "silence", "slowdown")


class Lull(NamedTuple):
    """A span in which no attempt was running that was later answered."""

    start: float
    end: float
    silent: list[FailedAttempt]  # Those that it may have struck.


class Silence:
    """`jobs` are one model's, in and around an episode that lasts from `start` to `end`.

    `others` is the same for each other model. It is read only if these jobs leave a doubt.
    """

    def __init__(
        self,
        night: Night,
        jobs: Sequence[LoggedJob],
        start: float,
        end: float,
        others: Iterable["Silence"] = (),
    ) -> None:
        self._night, self._jobs = night, jobs
        answered = (job for job in jobs if night.timed and shows_its_time(night, job))
        self._answered = sorted(answered, key=_start)
        self.slow = slow_stretch(self._answered)
        slow = set(self.slow)
        calm = [job for job in self._answered if job not in slow]
        self.pace = Pace(calm) if calm else None
        if self.slow and not (_start(self.slow[0]) < end and max(map(_end, slow)) > start - 60):
            self.slow = []  # That was other trouble.
        silent = [
            attempt
            for job in jobs
            for attempt in job.failed_attempts
            if start <= attempt.ended and attempt.began_by <= end and self._had_time(attempt)
        ]
        self.attempts = [attempt for attempt in silent if not attempt.was_never_read]
        self.hangs: list[Lull] = []
        self.diagnoses = {attempt: _NEVER_READ for attempt in silent if attempt.was_never_read}
        if self.attempts:
            self._judge()
        if night.timed and any(each.rival for each in self.diagnoses.values()):
            for other in others:
                self._learn_from(other)

    @cached_property
    def slowdown(self) -> Diagnosis | None:
        """What the slow stretch was, if there is one: the backend's doing, or the load's."""
        return self._why_slow(Pace(self.slow)) if self.slow else None

    @property
    def cut_off(self) -> dict[LoggedJob, float]:
        """The jobs that were too long for their timeout, each with the time that it was allowed."""
        timeouts = (each for each in self.attempts if self.diagnoses[each].cause == "timeout")
        return {attempt.job: attempt.allowed for attempt in timeouts}

    @property
    def least_slowdown(self) -> int | None:
        """How many times slower a backend must be to pass for the hang, if any can."""
        pace, lull = self.pace, max(self.hangs, key=lambda each: len(each.silent), default=None)
        if not (pace and lull) or any(attempt.was_stream for attempt in lull.silent):
            return None
        fit = (
            n for n in range(2, SLOWEST + 1) if self._odds_of_slowdown(lull, pace, n) >= UNLIKELY
        )
        return next(fit, None)

    def _had_time(self, attempt: FailedAttempt) -> bool:
        """An attempt that started just before its job's deadline says nothing of the backend."""
        if attempt.symptom != "silence":
            return False
        if not attempt.met_deadline or not (attempt.job.waited or attempt.job.recovered):
            return True
        return bool(self.pace and attempt.waited > self.pace.long)

    def _judge(self) -> None:
        if not self._night.timed:
            self.diagnoses |= dict.fromkeys(self.attempts, _LIKELY_HANG)
            return
        lulls = [lull for lull in self._lulls() if lull.silent]
        self.hangs = [lull for lull in lulls if self._is_surely_a_hang(lull, len(lulls))]
        for lull in self.hangs:
            self.diagnoses |= dict.fromkeys(lull.silent, _SURE_HANG)
        rest = [attempt for attempt in self.attempts if attempt not in self.diagnoses]
        if not rest:
            return
        doubtful = [lull for lull in lulls if lull not in self.hangs]
        fullest = max(doubtful, key=lambda lull: len(lull.silent), default=None)
        diagnosis = self.slowdown or self._judge_by_neighbours(rest, fullest)
        if diagnosis.rival:
            diagnosis = self._judge_by_stated_times(rest) or diagnosis
        if diagnosis.cause == "hang" and fullest:
            self.hangs.append(fullest)
        self.diagnoses |= dict.fromkeys(rest, diagnosis)

    def _learn_from(self, other: "Silence") -> None:
        if other.slowdown == _SURE_SLOWDOWN:
            start, end = _start(other.slow[0]), max(map(_end, other.slow))
            self._decide(self.attempts, _SURE_SLOWDOWN, start, end)
        sure = [hang for hang in other.hangs if other.diagnoses[hang.silent[0]] == _SURE_HANG]
        for lull, hang in product(self._lulls(), sure):
            was_struck = self._decide(lull.silent, _SURE_HANG, hang.start, hang.end)
            if was_struck and lull not in self.hangs:
                self.hangs.append(lull)

    def _decide(
        self, attempts: list[FailedAttempt], diagnosis: Diagnosis, start: float, end: float
    ) -> bool:
        """Give a diagnosis to the doubtful attempts that ran in a span. Return whether any did."""
        in_span = (each for each in attempts if each.began_by < end and each.ended > start)
        doubtful = [attempt for attempt in in_span if self.diagnoses[attempt].rival]
        self.diagnoses |= dict.fromkeys(doubtful, diagnosis)
        return bool(doubtful)

    def _lulls(self) -> Iterator[Lull]:
        night, busy_until, spans = self._night, -inf, []
        handover = night.config.poll_interval_s + 3 * SETTLE_LAG  # From one job to the next.
        for job in self._answered:
            if _start(job) > busy_until + handover:
                spans.append((busy_until, _start(job)))
            busy_until = max(busy_until, self._earliest_answer(job))
        spans.append((busy_until, inf))
        lulls = [Lull(start, end, []) for start, end in spans]

        def lull_from(moment: float) -> Lull:
            return lulls[bisect_right(lulls, moment, key=lambda lull: lull.end)]

        for attempt in self.attempts:
            middle = attempt.began_by + attempt.waited / 2
            first, later = lull_from(attempt.began_by), lull_from(middle)
            would_be_done = attempt.began_by + (self.pace.long if self.pace else inf)
            if later.start < middle and later.end >= attempt.ended - SETTLE_LAG:
                later.silent.append(attempt)  # It spent most of its wait in that lull.
            elif first.start < min(would_be_done, attempt.ended):
                first.silent.append(attempt)
        yield from lulls

    def _is_surely_a_hang(self, lull: Lull, lulls: int) -> bool:
        """Whether a slowdown, or the load, would have left other lines."""
        if any(attempt.was_stream for attempt in lull.silent):
            return True  # A slow stream still sends chunks, and so never times out.
        pace, struck = self.pace, len({attempt.job for attempt in lull.silent})
        # If few jobs get through, and only now and then, they may just be the quickest.
        if not pace or (lulls > 1 and struck > len(pace.jobs)):
            return False
        if any(self._odds_of_slowdown(lull, pace, n) > 1 for n in range(SLOWDOWN, SLOWEST + 1)):
            return False
        answers_most = max(each.allowed for each in lull.silent) / pace.upper_quartile
        to_rule_out = max(SLOWDOWN, min(answers_most, SLOWEST), self._crowding(lull, pace))
        return lulls * self._odds_of_slowdown(lull, pace, to_rule_out) < UNLIKELY

    def _odds_of_slowdown(self, lull: Lull, pace: Pace, times_slower: float) -> float:
        """Return how likely a lull is on a backend that is only slow, beside on one that hung.

        A hang began after the last answer. A slowdown may have begun before, and made that late.
        """
        onsets = [lull.start - pace.long * step / 10 for step in range(21)]
        recent = self._started_between(lull.start - SLOWEST * pace.long, lull.start)
        last = [job for job in recent if self._earliest_answer(job) <= lull.start]

        def odds_from(onset: float) -> float:
            def work(began: float, seconds: float) -> float:
                before = min(seconds, max(0, onset - began))
                return before + (seconds - before) / times_slower

            odds: dict[LoggedJob, float] = {}  # A retry is the same work, and no new chance.
            for each in lull.silent:
                until_hang = min(each.allowed, max(0, lull.start - each.began_by))
                chance = pace.share_above(work(each.began_by, each.allowed))
                odds[each.job] = min(chance / pace.share_above(until_hang), odds.get(each.job, inf))
            for job in (job for job in last if self._earliest_answer(job) > onset):
                took = _end(job) - _start(job)
                odds[job] = (
                    pace.density(work(_start(job), took)) / pace.density(took) / times_slower
                )
            return prod(odds.values())

        return max(map(odds_from, onsets))

    def _earliest_answer(self, job: LoggedJob) -> float:
        return max(_start(job), _end(job) - read_interval(self._night, job) - SETTLE_LAG)

    def _crowding(self, lull: Lull, pace: Pace) -> float:
        """Return how many times the usual load there was, before hung jobs could pile up."""
        first = min(attempt.began_by for attempt in lull.silent)
        loads = (each.load for each in lull.silent if each.began_by <= first + pace.long)
        return max(loads) / pace.load

    def _judge_by_neighbours(self, silent: list[FailedAttempt], lull: Lull | None) -> Diagnosis:
        pace = self.pace
        if not pace:  # Nothing settled, so the jobs may simply be too long.
            if any(attempt.met_deadline for attempt in silent):
                return Diagnosis("hang", "silence", "timeout")
            return Diagnosis("timeout", "never", "hang")
        beside = self._started_beside(silent, pace)
        if lull and 2 * len(lull.silent) > len(silent):
            crowding = self._crowding(lull, pace)
            if crowding > 1 / SAME_LOAD and self._odds_of_slowdown(lull, pace, crowding) > UNLIKELY:
                return Diagnosis("overclaim", "crowded", "hang")
            if beside and beside.times[-1] > SLOWER * pace.long:
                self.slow = [max(beside.jobs, key=lambda job: run_time(job) or 0)]
                return Diagnosis("slowdown", "slow", "hang")
            if len(self._jobs) * self._odds_of_slowdown(lull, pace, 1) < UNLIKELY:
                return _LIKELY_HANG
        if beside and beside.errors_above(pace) > 3 and beside.usual > SLOWER * pace.usual:
            self.slow = list(beside.jobs)
            return self._why_slow(beside)
        load = max(attempt.load for attempt in silent)
        if load > 1 and 2 * pace.usual > min(attempt.allowed for attempt in silent):
            if load > pace.load / SAME_LOAD:
                return Diagnosis("overclaim", "crowded", "timeout")
            return self._cut_or_crowded(silent[0].job.model, pace)
        # Where the timeout would cut off slowed jobs, those that were answered cannot show it.
        hides_slowdown = SLOWDOWN * pace.usual > min(attempt.allowed for attempt in silent)
        if hides_slowdown or not beside or beside.errors_above(pace, times=SLOWDOWN) > -3:
            return Diagnosis("timeout", "cut", "slowdown")
        entry = self._night.config.entries.get(silent[0].job.model)
        is_common = len({each.job for each in silent}) > LONGEST_TAIL * len(self._jobs)
        was_not_cut = any(attempt.met_deadline for attempt in silent)
        may_be_partial = is_common or was_not_cut or (entry and entry.sla_apis)
        return Diagnosis("timeout", "cut", "hang" if may_be_partial else None)

    def _cut_or_crowded(self, model: str, pace: Pace) -> Diagnosis:
        """Most jobs came near the timeout. Only a backend's slots show whether load did that."""
        backend, load = self._night.backends.get(model), round(pace.load)
        if not backend or pace.mean > SLOWER * backend.mean_for(model, load):
            return Diagnosis("timeout", "cut", "overclaim")
        return _too_long_on(backend, load)

    def _judge_by_stated_times(self, silent: list[FailedAttempt]) -> Diagnosis | None:
        """Ask how many would have been cut off on the healthy backend that the reader describes."""
        night, model = self._night, silent[0].job.model
        backend, waits = (
            night.backends.get(model),
            [each.allowed for each in silent if each.allowed],
        )
        if not (backend and waits):
            return None
        timing = backend.timing(model)

        def share_cut(load: int) -> float:
            stretch = backend.mean_for(model, load) / timing.mean
            return job_times(timing).share_above(median(waits) / stretch)

        cut = {each.job for each in silent}
        first, last = min(map(night.began, cut)), max(map(night.began, cut))
        tried = len(cut) + sum(j.settled and first <= night.began(j) <= last for j in self._jobs)
        usual_load = round(self.pace.load) if self.pace else 1  # Trouble itself piles jobs up.
        if 2 * _fewest(tried, share_cut(usual_load)) >= len(cut):
            return _too_long_on(backend, usual_load)
        if any(job.settled for job in self._jobs):
            return None
        chance = share_cut(max(each.load for each in silent)) ** len(cut)
        return _LIKELY_HANG if chance < UNLIKELY else None

    def _started_beside(self, silent: list[FailedAttempt], pace: Pace) -> Pace | None:
        """Return the pace of the answered attempts that met the same backend as the silent ones."""
        beside: set[LoggedJob] = set()
        for attempt in silent:
            began = attempt.began_by
            beside.update(self._started_between(began - pace.usual, began + pace.long))
        return Pace(sorted(beside, key=_start)) if beside else None

    def _started_between(self, start: float, end: float) -> list[LoggedJob]:
        first, last = (bisect_right(self._answered, at, key=_start) for at in (start, end))
        return self._answered[first:last]

    def _why_slow(self, slow: Pace) -> Diagnosis:
        assert self.pace
        alike = self.pace.at_load(slow.load)
        if alike and slow.usual > SLOWER * alike.usual:
            return _SURE_SLOWDOWN
        # Slow jobs pile up, and a pile of jobs is slow. Only the claims show which came first.
        if _starts_a_second(slow.jobs) < 1.2 * _starts_a_second(self.pace.jobs):
            return Diagnosis("slowdown", "slow", "overclaim")
        return Diagnosis("overclaim", "crowded", "slowdown")


def _too_long_on(backend: Backend, load: int) -> Diagnosis:
    if load > (backend.slots or inf):
        return Diagnosis("overclaim", "crowded")
    return Diagnosis("timeout", "stated")


def _fewest(tries: int, chance: float) -> float:
    """Return a count of successes that is reached nine times in ten."""
    return tries * chance - 1.3 * sqrt(tries * chance * (1 - chance))


def _starts_a_second(jobs: Sequence[LoggedJob]) -> float:
    return len(jobs) / max(1, _start(jobs[-1]) - _start(jobs[0]))


def _start(job: LoggedJob) -> float:
    return job.started or 0


def _end(job: LoggedJob) -> float:
    return job.end.at if job.end else inf
