"""Folds a log's lines into a `Night`. It keeps nothing for a line that only repeats."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from math import inf

from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.daemon.log import Symptom, failure_reason, own_words, symptom
from vorq_lab.files import Json, Readable
from vorq_lab.logs.lines import LogLines
from vorq_lab.logs.night import (
    APART,
    SETTLE_LAG,
    FailedAttempt,
    Grant,
    LoggedJob,
    Night,
    Quote,
    Repeats,
    Restart,
)
from vorq_lab.scenario.backend import Backend

_GRANT = re.compile(r"the network grants (\d{1,10}) (?:of the (\d{1,10}) )?slots")
_CRASHED = re.compile(r"job (\w+) crashed")
_UNREPORTED = ("could not report failure", "failure report did not land")
_AT_BOOT = ("claim_expired", "unservable")
_NOT_HANDED_BACK = re.compile(r"sla_abandon|internal_error|settle_(?!rejected|reverted|http|trans)")
_NO_COORDINATOR = ("poll failed", "provider record unreadable")
_TRIPPED = ("backend tripped", "backend account out of funds")


def read_night(
    path: Readable, config: Config, backends: Mapping[str, Backend] | None = None
) -> Night:
    fold = _Fold(Night(config, LogLines(path), backends or {}))
    for number, at, process, fields in fold.night.lines:
        fold.read(number, at, process, fields)
    return fold.night


@lru_cache(maxsize=1000)
def _meaning(message: str) -> tuple[str, str | None, Symptom | None]:
    return own_words(message), failure_reason(message), symptom(message)


def _repeat(runs: list[Repeats], quote: Quote, within: float) -> None:
    if runs and quote.at - runs[-1].last_at <= within:
        runs[-1].last_at = quote.at
        runs[-1].count += 1
    else:
        runs.append(Repeats(quote, quote.at))


def _last_interval(entry: ModelEntry, waited: float) -> float:
    """vorqd gives a polled job up in place of a read. The wait shows which SLA the job had."""
    apis = {sla: entry.api_for(sla) for sla in entry.sla_seconds}
    intervals = (
        api.interval(sla)
        for sla, api in apis.items()
        if api.polled and abs(api.gives_up_after(sla) - waited) <= SETTLE_LAG
    )
    return min(intervals, default=0)


class _Fold:
    def __init__(self, night: Night) -> None:
        self.night = night
        models = list(night.config.entries)
        self._only_model = models[0] if len(models) == 1 else ""
        self._models: dict[str, str] = {}  # So that jobs share one copy of a name.
        # The jobs that this process holds, by model.
        self._held: dict[str, dict[LoggedJob, None]] = defaultdict(dict)
        # Each with when it last said so. It says so again whenever a slot goes to another job.
        self._queued: dict[str, dict[LoggedJob, float]] = defaultdict(dict)
        self._process = ""
        self._sign: tuple[Symptom, Quote] | None = None  # It names no job, but the next line does.
        self._before_grant = night.last
        self._failed_since_grant = False
        self._last_of_job = 0  # The latest line about any job.

    @property
    def _job_since_grant(self) -> bool:
        return not self.night.grants or self._last_of_job > self.night.grants[-1].quote.line

    def read(self, line: int, at: float, process: str, fields: Json) -> None:
        night, message = self.night, fields["event"][:300]
        id_, model = str(fields.get("job_id") or ""), str(fields.get("model") or "")
        if fields.get("level") == "info" or message in ("claimed", "settled"):
            night.has_info = True
        text, reason, shown = _meaning(message)
        quote = Quote(line, at, text)
        if not night.first.line:
            night.first = quote
        elif process != self._process:
            self._restart(night.last, quote, certain=True)
        self._process = process
        if not night.pool_full and "(PoolTimeout)" in message[:80]:
            night.pool_full = quote
        crashed = None if id_ else _CRASHED.match(message)
        if crashed:
            id_, reason = crashed[1], "internal_error"
        if id_:
            self._of_job(quote, message, id_[:80], model, reason, shown)
        elif message.startswith("backend poll tick failed"):
            self._read_failed(quote)
        elif message.startswith(_NO_COORDINATOR):
            _repeat(night.failed_polls, quote, within=3 * night.config.poll_interval_s + 30)
        elif shown:
            self._sign = (shown, quote)
        elif grant := _GRANT.match(message):
            night.capacity = int(grant[2]) if grant[2] else night.capacity
            self._grant(quote, int(grant[1]))
        elif message.startswith(_TRIPPED) and len(night.trips) < len(night.jobs):
            night.trips.append(quote)
        night.last = quote

    def _of_job(
        self,
        quote: Quote,
        message: str,
        id_: str,
        model: str,
        reason: str | None,
        shown: Symptom | None,
    ) -> None:
        jobs = self.night.jobs
        again = message in ("recovered", "resumed")
        job = jobs.get(id_)
        if job is None:
            if not (reason or again or message.startswith(("claimed", "settled", "backend_"))):
                return
            model = self._models.setdefault(model, model) or self._only_model
            job = jobs[id_] = LoggedJob(id_, model, None, quote.line if again else 0)
        if message.startswith(_UNREPORTED):
            job.handed_back, job.is_stranded = False, True
        if message.startswith("settle not delivered"):
            self._settle_again(job)
        elif job.reason == "settle_reverted" and message.startswith("job not settled"):
            job.end = None
        if job.end and not again:
            return
        if again or reason in _AT_BOOT:
            self._booted(job, quote)
        if message == "claimed":
            self._claim(job, quote)
        elif again:
            job.end, job.reason, job.handed_back, job.is_stranded = None, None, True, False
            self._hold(job, quote)
        elif message == "settled":
            if self._failed_reads_of(job, quote):  # It may have been done long before it was read.
                job.started = None
            self._end(job, quote, None)
        elif message == "backend_retry":
            self._attempt_failed(job, quote, None)
            self._retry(job, quote)
        elif message == "backend_submitted":
            job.started = quote.at
            self._queued[job.model].pop(job, None)
        elif reason:
            if "abandoned (backend)" in message and "past the deadline" not in message:
                self._attempt_failed(job, quote, shown)
            self._end(job, quote, reason)
        elif message in ("backend_queued", "backend_wait"):
            job.waited, job.started = True, None
            if message == "backend_queued":
                self._queued[job.model][job] = quote.at
            else:
                self._queued[job.model].pop(job, None)
        self._last_of_job = quote.line

    def _settle_again(self, job: LoggedJob) -> None:
        """0.1.0rc1 hands a job back when its settle reverts. A later release keeps trying."""
        job.end, job.reason, job.resettled = None, None, True
        job.started = None  # Its end no longer says how long the backend took.
        self._held[job.model][job] = None

    def _claim(self, job: LoggedJob, quote: Quote) -> None:
        grants = self.night.grants
        # A daemon claims only below its grant, so this one holds none of the jobs before.
        if not self._job_since_grant and self._holding() >= grants[-1].slots:
            self._restart(self._before_grant, grants[-1].quote, certain=False)
        job.claim = quote
        self._hold(job, quote)

    def _hold(self, job: LoggedJob, quote: Quote) -> None:
        held = self._held[job.model]
        held[job] = None
        job.seen, job.started, job.held = quote.line, quote.at, len(held)
        job.load = self._load(job.model)

    def _load(self, model: str) -> int:
        entry, held = self.night.config.entries.get(model), len(self._held[model])
        return max(1, min(held, (entry and entry.limits.concurrency) or held))

    def _read_failed(self, quote: Quote) -> None:
        """The job is polled on, so this ends no attempt. A read that times out is no error."""
        (shown, sign), self._sign = self._sign or ("error", quote), None
        if shown != "silence":
            _repeat(self.night.failed_reads, sign, within=2 * APART)

    def _attempt_failed(self, job: LoggedJob, quote: Quote, shown: Symptom | None) -> None:
        # A poll that times out is retried with no line on why.
        unsaid: Symptom = "silence" if quote.text == "backend_retry" else "error"
        seen, sign = self._sign or (shown or unsaid, quote)
        if shown and shown != seen:
            seen, sign = shown, quote
        if seen == "silence" and (reads := self._failed_reads_of(job, quote)):
            seen, sign = "error", reads.first
        if job.symptom is None or (seen == "silence" and job.symptom != seen):
            job.symptom, job.sign = seen, sign
        entry = self.night.config.entries.get(job.model)
        has_timed_out = "Timeout" in sign.text
        was_stream = has_timed_out and bool(entry and entry.api.kind == "streamed")
        began = job.started
        if has_timed_out and entry and entry.limits.timeout_s and not entry.api.polled:
            began = quote.at - entry.limits.timeout_s
        began = quote.at if began is None else min(began, quote.at)
        met_deadline = "budget" in sign.text
        attempt = FailedAttempt(job, began, quote.at, job.load, seen, met_deadline, was_stream)
        if entry and seen == "silence":
            attempt.unread = _last_interval(entry, attempt.waited)
        job.failed_attempts += (attempt,)
        self._sign = None
        self._free_slot(job, quote.at, lag=0)

    def _failed_reads_of(self, job: LoggedJob, end: Quote) -> Repeats | None:
        """Return the failed reads that lasted until a polled attempt ended, if any did."""
        reads, entry = self.night.failed_reads, self.night.config.entries.get(job.model)
        if not (reads and entry) or reads[-1].last_at < (job.started or 0):
            return None
        interval = max(entry.read_intervals, default=0)
        return reads[-1] if interval and end.at - reads[-1].last_at <= 2 * interval + 1 else None

    def _retry(self, job: LoggedJob, quote: Quote) -> None:
        job.retries += 1
        entry = self.night.config.entries.get(job.model)
        was_throttled = job.failed_attempts[-1].symptom == "throttled"  # Then the wait is not ours.
        job.started = None
        if entry and not was_throttled:
            since = job.recovered.at if job.recovered else -inf  # A new daemon counts from one.
            failed = sum(attempt.ended >= since for attempt in job.failed_attempts)
            job.started = quote.at + entry.limits.backoff(failed)

    def _free_slot(self, job: LoggedJob, at: float, lag: float) -> None:
        """The slot came free up to `lag` ago. A job that has not queued again since has it."""
        queued = self._queued[job.model]
        queued.pop(job, None)
        for starting in [each for each, said_at in queued.items() if said_at <= at - lag]:
            del queued[starting]
            starting.started, starting.load = at, self._load(job.model)

    def _end(self, job: LoggedJob, quote: Quote, reason: str | None) -> None:
        job.end, job.reason = quote, reason
        if reason:
            self._failed_since_grant = True
            job.handed_back = not _NOT_HANDED_BACK.match(reason)
        restarts = self.night.restarts
        while restarts and not restarts[-1].certain and restarts[-1].after.line > job.seen > 0:
            restarts.pop()  # No job runs on through a restart, so that was none.
        job.load = max(job.load, self._load(job.model))
        self._held[job.model].pop(job, None)
        if self._queued[job.model].pop(job, None) is None and not reason and not job.resettled:
            self._free_slot(job, quote.at, SETTLE_LAG)

    def _grant(self, quote: Quote, slots: int) -> None:
        night = self.night
        previous = night.grants[-1].slots if night.grants else None
        if previous == slots and night.has_info:  # A running daemon logs only a change.
            self._restart(night.last, quote, certain=True)
            if not self._job_since_grant:
                return
        elif self._holding():
            unexplained = slots < (previous or 0) and not self._failed_since_grant
            oldest = (next(iter(held)) for held in self._held.values() if held)
            overdue = any(quote.at > night.began(job) + max(night.slas(job)) for job in oldest)
            if unexplained or (overdue and night.timed):
                self._restart(night.last, quote, certain=False)
        night.grants.append(Grant(quote, slots))
        self._before_grant = night.last
        self._failed_since_grant = False

    def _booted(self, job: LoggedJob, quote: Quote) -> None:
        """A line that only a new process writes, on a job that an earlier one claimed."""
        night, restarts = self.night, self.night.restarts
        if restarts and restarts[-1].after.line > job.seen:
            restarts[-1].certain = True
        elif not self._job_since_grant:
            self._restart(self._before_grant, night.grants[-1].quote, certain=True)
        else:
            self._restart(night.last, quote, certain=True)
        job.seen, job.recovered = quote.line, quote

    def _restart(self, before: Quote, after: Quote, *, certain: bool) -> None:
        restarts = self.night.restarts
        if restarts and restarts[-1].after.line > self._last_of_job:
            restarts[-1].certain |= certain  # More signs of the same one, or a loop of crashes.
        else:
            before = before if before.line else after
            restarts.append(Restart(before, after, self._holding(), certain))
        self._held.clear()
        self._queued.clear()

    def _holding(self) -> int:
        return sum(map(len, self._held.values()))
