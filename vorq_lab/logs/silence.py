"""Why some of a model's attempts got no answer in time.

The answered attempts around them decide. A hang answers nothing, so it leaves a lull in which no
answered attempt was running. In a slowdown the others are answered late. If they are answered as
usual, the timeout cut off a long job. Where they leave a doubt, the job times that the reader
states decide, or sure trouble that another model met at the same time.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

from vorq_lab.logs.diagnosis import LIKELY_HANG, SURE_SLOWDOWN, Diagnosis
from vorq_lab.logs.lulls import SLOWDOWN, UNLIKELY, Answers, Lull
from vorq_lab.logs.night import FailedAttempt, LoggedJob, Night
from vorq_lab.logs.pace import SAME_LOAD, SLOWER, Pace, slow_stretch
from vorq_lab.logs.slowdown import why_slow
from vorq_lab.logs.timing import ended_at, started_at

LONGEST_TAIL = 0.25  # If a larger share of jobs is cut off, part of the backend may have hung.

_NEVER_READ = Diagnosis("timeout", "unread")
_SURE_CUT = Diagnosis("timeout", "cut")
_SURE_HANG = Diagnosis("hang", "silence")


class Silence:
    """`jobs` are one model's, in and around an episode that lasts from `start` to `end`.

    `others` is the same for each other model. It is read unless these jobs show sure trouble.
    `by_job_times` is asked where they leave a doubt.
    """

    def __init__(
        self,
        night: Night,
        jobs: Sequence[LoggedJob],
        start: float,
        end: float,
        others: Iterable["Silence"] = (),
        by_job_times: Callable[[], Diagnosis | None] = lambda: None,
    ) -> None:
        self._night, self._jobs = night, jobs
        self._answers = Answers(night, jobs)
        self.slow = slow_stretch(self._answers.jobs)
        slow = set(self.slow)
        calm = [job for job in self._answers.jobs if job not in slow]
        self.pace = Pace(calm) if calm else None
        if self.slow and not (
            started_at(self.slow[0]) < end and max(map(ended_at, slow)) > start - 60
        ):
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
            self._judge(by_job_times)
        if night.timed and any(each.rival or each == _SURE_CUT for each in self.diagnoses.values()):
            for other in others:
                self._learn_from(other)

    @cached_property
    def slowdown(self) -> Diagnosis | None:
        """What the slow stretch was, if there is one: the backend's doing, or the load's."""
        if not (self.slow and self.pace):
            return None
        return why_slow(self._night, self._jobs, Pace(self.slow), self.pace)

    @property
    def cut_off(self) -> dict[LoggedJob, float]:
        """The jobs that were too long for their timeout, each with the time that it was allowed."""
        timeouts = (each for each in self.attempts if self.diagnoses[each].cause == "timeout")
        return {attempt.job: attempt.allowed for attempt in timeouts}

    @property
    def least_slowdown(self) -> int | None:
        """How many times slower a backend must be to pass for the hang, if any can."""
        pace, lull = self.pace, max(self.hangs, key=lambda each: len(each.silent), default=None)
        return self._answers.least_slowdown(lull, pace) if pace and lull else None

    def shows_no_slowdown(self, start: float, end: float) -> bool:
        """Whether the jobs that started in a span were too quick for one, by more than luck."""
        beside = self._answers.started_between(start, end)
        return bool(self.pace and beside and _is_too_quick(Pace(beside), self.pace))

    @cached_property
    def _lulls(self) -> list[Lull]:
        return self._answers.lulls(self.attempts, self.pace)

    def _had_time(self, attempt: FailedAttempt) -> bool:
        """An attempt that started just before its job's deadline says nothing of the backend."""
        if attempt.symptom != "silence":
            return False
        if not attempt.met_deadline or not (attempt.job.waited or attempt.job.recovered):
            return True
        return bool(self.pace and attempt.waited > self.pace.long)

    def _judge(self, by_job_times: Callable[[], Diagnosis | None]) -> None:
        if not self._night.timed:
            self.diagnoses |= dict.fromkeys(self.attempts, LIKELY_HANG)
            return
        lulls, is_sure = self._lulls, self._answers.is_surely_a_hang
        telling = (lull for lull in lulls if not self._is_a_mere_gap(lull))
        self.hangs = [lull for lull in telling if is_sure(lull, self._pace_at(lull), len(lulls))]
        for lull in self.hangs:
            self.diagnoses |= dict.fromkeys(lull.silent, _SURE_HANG)
        rest = [attempt for attempt in self.attempts if attempt not in self.diagnoses]
        if not rest:
            return
        doubtful = [lull for lull in lulls if lull not in self.hangs]
        fullest = max(doubtful, key=lambda lull: len(lull.silent), default=None)
        diagnosis = self.slowdown or self._judge_by_neighbours(rest, fullest)
        if diagnosis.rival:
            diagnosis = by_job_times() or diagnosis
        if diagnosis.cause == "hang" and fullest:
            self.hangs.append(fullest)
        self.diagnoses |= dict.fromkeys(rest, diagnosis)

    def _pace_at(self, lull: Lull) -> Pace | None:
        """Return the pace of the jobs on both sides of a lull."""
        if self.slow and started_at(self.slow[0]) < lull.start < started_at(self.slow[-1]):
            return Pace(self.slow)
        return self.pace

    def _is_a_mere_gap(self, lull: Lull) -> bool:
        """Beside late answers, a lull that is shorter than a long job shows no hang."""
        pace = self.pace
        if lull.struck_a_stream or not pace or lull.lasts >= pace.long:
            return False
        return bool(self.slow or _far_too_late(self._started_beside(lull.silent, pace), pace))

    def _learn_from(self, other: "Silence") -> None:
        if other.slowdown == SURE_SLOWDOWN:
            start, end = started_at(other.slow[0]), max(map(ended_at, other.slow))
            self._decide(self.attempts, SURE_SLOWDOWN, start, end)
            # The jobs beside them looked healthy, but that is only an estimate.
            for attempt in _in_span(self.attempts, start, end):
                if self.diagnoses[attempt] == _SURE_CUT:
                    self.diagnoses[attempt] = replace(_SURE_CUT, rival="slowdown")
        sure = [hang for hang in other.hangs if other.diagnoses[hang.silent[0]] == _SURE_HANG]
        for lull, hang in product(self._lulls, sure):
            was_struck = self._decide(lull.silent, _SURE_HANG, hang.start, hang.end)
            if was_struck and lull not in self.hangs:
                self.hangs.append(lull)

    def _decide(
        self, attempts: list[FailedAttempt], diagnosis: Diagnosis, start: float, end: float
    ) -> bool:
        """Give a diagnosis to the doubtful attempts that ran in a span. Return whether any did."""
        doubtful = [each for each in _in_span(attempts, start, end) if self.diagnoses[each].rival]
        self.diagnoses |= dict.fromkeys(doubtful, diagnosis)
        return bool(doubtful)

    def _judge_by_neighbours(self, silent: list[FailedAttempt], lull: Lull | None) -> Diagnosis:
        pace = self.pace
        if not pace:  # Nothing settled, so the jobs may simply be too long.
            if any(attempt.met_deadline for attempt in silent):
                return Diagnosis("hang", "silence", "timeout")
            return Diagnosis("timeout", "never", "hang")
        beside = self._started_beside(silent, pace)
        if lull and 2 * len(lull.silent) > len(silent):
            crowding, odds = lull.crowding(pace), self._answers.odds_of_slowdown
            if crowding > 1 / SAME_LOAD and odds(lull, pace, crowding) > UNLIKELY:
                return Diagnosis("overclaim", "crowded", "hang")
            if late := _far_too_late(beside, pace):
                self.slow = [late]
                return Diagnosis("slowdown", "slow", "hang")
            if len(self._jobs) * odds(lull, pace, 1) < UNLIKELY:
                return LIKELY_HANG
        if beside and beside.errors_above(pace) > 3 and beside.usual > SLOWER * pace.usual:
            self.slow = list(beside.jobs)
            return why_slow(self._night, self._jobs, beside, pace)
        load = max(attempt.load for attempt in silent)
        if load > 1 and 2 * pace.usual > min(attempt.allowed for attempt in silent):
            if load > pace.load / SAME_LOAD:
                return Diagnosis("overclaim", "crowded", "timeout")
            return Diagnosis("timeout", "cut", "overclaim")
        # Where the timeout would cut off slowed jobs, those that were answered cannot show it.
        hides_slowdown = SLOWDOWN * pace.usual > min(attempt.allowed for attempt in silent)
        if hides_slowdown or not (beside and _is_too_quick(beside, pace)):
            return Diagnosis("timeout", "cut", "slowdown")
        entry = self._night.config.entries.get(silent[0].job.model)
        is_common = len({each.job for each in silent}) > LONGEST_TAIL * len(self._jobs)
        was_not_cut = any(attempt.met_deadline for attempt in silent)
        may_be_partial = is_common or was_not_cut or (entry and entry.sla_apis)
        return Diagnosis("timeout", "cut", "hang") if may_be_partial else _SURE_CUT

    def _started_beside(self, silent: list[FailedAttempt], pace: Pace) -> Pace | None:
        """Return the pace of the answered attempts that met the same backend as the silent ones."""
        beside: set[LoggedJob] = set()
        for attempt in silent:
            began = attempt.began_by
            beside.update(self._answers.started_between(began - pace.usual, began + pace.long))
        return Pace(sorted(beside, key=started_at)) if beside else None


def _far_too_late(some: Pace | None, usual: Pace) -> LoggedJob | None:
    """Return the slowest of these jobs, if it took far longer than a long job."""
    if some and some.times[-1] > SLOWER * usual.long:
        return max(some.jobs, key=lambda job: job.run_time)
    return None


def _is_too_quick(some: Pace, usual: Pace) -> bool:
    """Whether these jobs rule a slowdown out."""
    return some.errors_above(usual, times=SLOWDOWN) <= -3


def _in_span(attempts: list[FailedAttempt], start: float, end: float) -> list[FailedAttempt]:
    return [each for each in attempts if each.began_by < end and each.ended > start]
