"""The parts of a scenario, from a log: its orders, its backends and its incidents."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import product
from math import inf

from vorq_lab.explaining.causes import Episode, Inquiry
from vorq_lab.explaining.cost import Cost
from vorq_lab.files import Json
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.logs.timing import ERRORS_IN_AN_OUTAGE, backend_time, runs_of_errors
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.backend import job_times

MOST_JOBS = 1000  # Of a longer log, the part around its worst episode is played.
UNKNOWN_JOB_TIME = 240  # Long, so that a cure leaves all the room that the grace window has.
_LONGEST = 3 * 86_400
_LEAD = 1800  # That is played before that episode, and after it.
_LATE = 5  # A replay runs on this long, since its last events may come a little later.
_SAMPLES = 50
_TIMES_SLOWER = (1.5, 2, 3, 4, 6, 10)  # The guesses at a slowdown, and at a crowded backend.


class LogExcerpt:
    """The part of a log that is replayed. `relay` holds a scenario's keys for the chain."""

    def __init__(self, night: Night, cost: Cost, inquiry: Inquiry, relay: Json) -> None:
        self._night, self.cost, self._relay = night, cost, relay
        self._still_stranded = set(cost.still_stranded)
        known = [job for job in night.jobs.values() if job.model in night.config.entries]
        claimed = [job for job in known if job.claim]
        self.start, self.end = night.first.at, night.lines.end
        self.whole = len(claimed) <= MOST_JOBS and self.end - self.start <= _LONGEST
        if not self.whole and claimed:
            self._narrow_to(inquiry.worst, claimed)
        self.jobs = [job for job in claimed if self.start <= night.began(job) <= self.end]
        self._episodes = [
            episode
            for episode in inquiry.episodes
            if episode.end > self.start and episode.start < self.end
            if episode.model in night.config.entries
        ]
        slowed = {job for episode in self._episodes for job in episode.silence.slow}
        self._calm: dict[str, list[LoggedJob]] = {job.model: [] for job in self.jobs}
        for job in known:
            if job.model in self._calm and job not in slowed and job.run_time:
                self._calm[job.model].append(job)
        untimed = (model for model, jobs in self._calm.items() if not jobs)
        self.guessed = tuple(model for model in untimed if model not in night.backends)

    @property
    def has_silence(self) -> bool:
        return any(episode.silence.attempts for episode in self._episodes)

    def _narrow_to(self, worst: Episode | None, jobs: list[LoggedJob]) -> None:
        began = self._night.began
        first, last = (worst.start, worst.end) if worst else (self.end - _LEAD, self.end)
        onset = bisect_left(jobs, first, key=began)
        lead_in = began(jobs[max(0, onset - MOST_JOBS // 4)])
        self.start = max(self.start, first - _LEAD, min(lead_in, first))
        jobs = jobs[bisect_left(jobs, self.start, key=began) :]
        full_at = began(jobs[MOST_JOBS]) if len(jobs) > MOST_JOBS else inf
        if worst:  # It is played to its first penalty, however many jobs that takes.
            full_at = max(full_at, worst.penalties[0].at + 60)
        self.end = min(self.end, last + _LEAD, self.start + _LONGEST, full_at)

    def guesses(self, hang_fills: float) -> Iterator[Scenario]:
        """Yield a scenario for each way in which the log can be read."""
        diagnoses = {each for episode in self._episodes for each in episode.diagnoses.values()}
        load = max(job.load for job in self.jobs)
        slot_counts: list[int | None] = [None]
        if any(each.why == "crowded" for each in diagnoses):
            slot_counts = [*sorted({max(1, round(load / times)) for times in _TIMES_SLOWER})]
        is_slowed = any(each.cause == "slowdown" for each in diagnoses)
        errors = [self._errors(ERRORS_IN_AN_OUTAGE), self._errors(1)]
        for (outages, error_rates), slots, factor, demand in product(
            errors[:1] if errors[0] == errors[1] else errors,
            slot_counts,
            _TIMES_SLOWER if is_slowed else [1],
            (self._claimed_orders(), self._endless_orders()),
        ):
            provider = {
                "config": self._night.config,
                "reputation": self.cost.reputation_at(self.start),
                "ceiling": self.cost.ceiling,
                "backends": {m: self._backend(m, slots, error_rates[m]) for m in self._calm},
            }
            incidents = [*outages, *self._absences(), *self._restarts()]
            for episode in self._episodes:
                incidents += [*self._hangs(episode, hang_fills), *self._slowdowns(episode, factor)]
            keys: Json = {"providers": [provider], "demand": demand, "incidents": incidents}
            duration = round(self.end - self.start) + _LATE
            yield Scenario(name="the night", duration=duration, **keys, **self._relay)

    def _backend(self, model: str, slots: int | None, error_rate: float) -> Json:
        jobs = self._calm[model]
        if not jobs:
            return {"samples": self._unseen_times(model), "slots": None, "error_rate": error_rate}
        times = []
        for job in jobs[:: len(jobs) // MOST_JOBS + 1]:
            seconds = backend_time(self._night, job, self._relay["block_time"])
            # Take out the slowing that this many slots will put back.
            times.append(seconds / max(1, job.load / slots) if slots else seconds)
        episodes = (episode for episode in self._episodes if episode.model == model)
        cut = {job for episode in episodes for job in episode.silence.cut_off}
        if cut:  # Nothing shows that they would ever have ended, so no cure may count on it.
            own = sum(job.model == model for job in self.jobs)
            endless = max(self._night.config.entries[model].sla_seconds)
            times += [endless] * max(1, round(len(times) * len(cut) / max(1, own - len(cut))))
        times.sort()
        if not cut:
            times = times[:: len(times) // _SAMPLES + 1]
        samples = [max(0.5, round(seconds, 1)) for seconds in times]
        return {"samples": samples, "slots": slots, "error_rate": error_rate}

    def _unseen_times(self, model: str) -> list[float]:
        stated = self._night.backends.get(model)
        if not stated:
            return [UNKNOWN_JOB_TIME]
        times, weight = job_times(stated.timing(model)), stated.weights.get(model, 1)
        return [round(weight * times.at((i + 0.5) / _SAMPLES), 1) for i in range(_SAMPLES)]

    def _claimed_orders(self) -> list[Json]:
        """The orders that the daemon claimed, each posted in time for the poll before its claim."""
        night = self._night
        early = 1 + self._relay["block_time"] * 2
        claims = Counter(
            (*self._lane(job), max(0, int(night.began(job) - self.start - early)))
            for job in self.jobs
        )
        return [
            {"kind": "batch", "at": at, "orders": count, **self._order_keys(model, sla)}
            for (model, sla, at), count in claims.items()
        ]

    def _endless_orders(self) -> list[Json]:
        return [
            {"kind": "unlimited", "share": n / len(self.jobs) + 0.001, **self._order_keys(*lane)}
            for lane, n in Counter(map(self._lane, self.jobs)).items()
        ]

    def _order_keys(self, model: str, sla: int) -> Json:
        is_sealed_to_us = self._night.config.entries[model].confidential
        return {"model": model, "sla": sla, "designated": "you" if is_sealed_to_us else None}

    def _lane(self, job: LoggedJob) -> tuple[str, int]:
        """The log does not give a job's SLA. Take the shortest that the job did not outlive."""
        slas = self._night.slas(job)
        if not job.end or job.reason == "claim_expired":
            return job.model, min(slas)
        held_until = self._night.lines.end if job in self._still_stranded else job.end.at
        age = held_until - self._night.began(job)
        return job.model, min((sla for sla in slas if age <= sla), default=max(slas))

    def _incident(self, kind: str, start: float, end: float, **keys: object) -> Iterator[Json]:
        """Yield it, if any of it lies in the excerpt."""
        start, end = max(start, self.start), min(end, self.end + _LATE)
        if start <= end:
            lasts = max(1, round(end - start))
            yield {"kind": kind, "at": round(start - self.start), "lasts": lasts, **keys}

    def _errors(self, least: int) -> tuple[list[Json], dict[str, float]]:
        """At `least` so many errors in a row are an outage. The rest give each model's rate."""
        outages: list[Json] = []
        rates = {}
        for model in self._calm:
            jobs = [job for job in self.jobs if job.model == model]
            settles = sorted(job.end.at for job in jobs if job.end and job.settled)
            starts = [job.started or job.end.at for job in jobs if job.end and job.settled]
            runs = runs_of_errors(jobs)
            strays = sum(len(run) for run in runs if len(run) < least)
            rates[model] = round(strays / (strays + len(settles) or 1), 3)
            spans = [(run[0], run[-1]) for run in runs if len(run) >= least]
            if self._night.config.entries[model].read_intervals:
                spans += [(run.first.at, run.last_at) for run in self._night.failed_reads]
            for first, last in spans:
                # An outage ends the attempts in flight, so it waits for those that settled.
                spared = settles[: bisect_left(settles, last)][-1:]
                start = max([first - 1, *spared])
                # It ended between its last error and the next attempt that was answered.
                mended_by = min((at for at in starts if at > last), default=last)
                end = min((last + mended_by) / 2, last + FAIL_GRACE)
                outages += self._incident("outage", start, end, model=model)
        return outages, rates

    def _hangs(self, episode: Episode, fills: float) -> Iterator[Json]:
        for lull in episode.silence.hangs:
            starts = [attempt.began_by for attempt in lull.silent]
            start = max(lull.start, min(starts)) + 1
            surely_until = max(start, *starts) + 2
            end = min(lull.end, self.end)
            end = min(end, surely_until + fills * (end - surely_until))
            yield from self._incident("hang", start, max(start, end - 1), model=episode.model)

    def _slowdowns(self, episode: Episode, factor: float) -> Iterator[Json]:
        if not any(each.cause == "slowdown" for each in episode.diagnoses.values()):
            return
        silence = episode.silence
        starts = [job.started or 0 for job in silence.slow]
        starts += [attempt.began_by for attempt in silence.attempts]
        if starts:
            yield from self._incident(
                "slowdown", min(starts) + 1, max(starts) + 2, factor=factor, model=episode.model
            )

    def _absences(self) -> Iterator[Json]:
        pause = self._night.config.poll_interval_s
        for run in self._night.failed_polls:
            if run.count > 1:
                yield from self._incident("away", run.first.at - pause / 2, run.last_at + pause / 2)

    def _restarts(self) -> Iterator[Json]:
        night = self._night
        gaps = [(each.before.at, each.after.at, each.held) for each in night.restarts]
        if any(each.line == night.lines.count and not each.job.end for each in self.cost.late):
            gaps.append((night.last.at, inf, 1))  # It never came back.
        for went, back, held in gaps:
            if not held:  # It had finished its jobs, so it stopped claiming before that.
                claims = bisect_right(self.jobs, went, key=night.began)
                went = night.began(self.jobs[claims - 1]) if claims else went
            yield from self._incident("crash" if held else "stop", went + 1, max(went + 1, back))
