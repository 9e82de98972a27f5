"""Guesses at what a log does not state: its backends and its incidents."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import product
from math import inf

from vorq_lab.explaining.causes import Episode, Inquiry
from vorq_lab.explaining.excerpt import LATE, MOST_JOBS, LogExcerpt
from vorq_lab.files import Json
from vorq_lab.logs.night import LoggedJob
from vorq_lab.logs.timing import ERRORS_IN_AN_OUTAGE, backend_time, runs_of_errors
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.backend import job_times

UNKNOWN_JOB_TIME = 240  # Long, so that a cure leaves all the room that the grace window has.
_SAMPLES = 50
_TIMES_SLOWER = (1.5, 2, 3, 4, 6, 10)  # The guesses at a slowdown, and at a crowded backend.


class Rebuilding:
    def __init__(self, excerpt: LogExcerpt, inquiry: Inquiry) -> None:
        night = excerpt.night
        self.excerpt, self._night = excerpt, night
        self._episodes = [
            episode
            for episode in inquiry.episodes
            if episode.end > excerpt.start and episode.start < excerpt.end
            if episode.model in night.config.entries
        ]
        slowed = {job for episode in self._episodes for job in episode.silence.slow}
        self._calm: dict[str, list[LoggedJob]] = {job.model: [] for job in excerpt.jobs}
        for job in night.jobs.values():
            if job.model in self._calm and job not in slowed and job.run_time:
                self._calm[job.model].append(job)
        untimed = (model for model, jobs in self._calm.items() if not jobs)
        self.guessed = tuple(model for model in untimed if model not in night.backends)

    @property
    def has_silence(self) -> bool:
        return any(episode.silence.attempts for episode in self._episodes)

    def guesses(self, hang_fills: float) -> Iterator[Scenario]:
        """Yield a scenario for each way in which the log can be read."""
        excerpt = self.excerpt
        diagnoses = {each for episode in self._episodes for each in episode.diagnoses.values()}
        load = max(job.load for job in excerpt.jobs)
        slot_counts: list[int | None] = [None]
        if any(each.why == "crowded" for each in diagnoses):
            slot_counts = [*sorted({max(1, round(load / times)) for times in _TIMES_SLOWER})]
        is_slowed = any(each.cause == "slowdown" for each in diagnoses)
        errors = [self._errors(ERRORS_IN_AN_OUTAGE), self._errors(1)]
        for (outages, error_rates), slots, factor, demand in product(
            errors[:1] if errors[0] == errors[1] else errors,
            slot_counts,
            _TIMES_SLOWER if is_slowed else [1],
            (excerpt.claimed_orders(excerpt.jobs), excerpt.endless_orders(excerpt.jobs)),
        ):
            backends = {m: self._backend(m, slots, error_rates[m]) for m in self._calm}
            incidents = [*outages, *self._absences(), *self._restarts()]
            for episode in self._episodes:
                incidents += [*self._hangs(episode, hang_fills), *self._slowdowns(episode, factor)]
            yield excerpt.scenario(backends, demand, incidents)

    def _backend(self, model: str, slots: int | None, error_rate: float) -> Json:
        jobs = self._calm[model]
        if not jobs:
            return {"samples": self._unseen_times(model), "slots": None, "error_rate": error_rate}
        times = []
        for job in jobs[:: len(jobs) // MOST_JOBS + 1]:
            seconds = backend_time(self._night, job, self.excerpt.relay["block_time"])
            # Take out the slowing that this many slots will put back.
            times.append(seconds / max(1, job.load / slots) if slots else seconds)
        episodes = (episode for episode in self._episodes if episode.model == model)
        cut = {job for episode in episodes for job in episode.silence.cut_off}
        if cut:  # Nothing shows that they would ever have ended, so no cure may count on it.
            own = sum(job.model == model for job in self.excerpt.jobs)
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

    def _incident(self, kind: str, start: float, end: float, **keys: object) -> Iterator[Json]:
        """Yield it, if any of it lies in the excerpt."""
        start, end = max(start, self.excerpt.start), min(end, self.excerpt.end + LATE)
        if start <= end:
            lasts = max(1, round(end - start))
            yield {"kind": kind, "at": round(start - self.excerpt.start), "lasts": lasts, **keys}

    def _errors(self, least: int) -> tuple[list[Json], dict[str, float]]:
        """At `least` so many errors in a row are an outage. The rest give each model's rate."""
        outages: list[Json] = []
        rates = {}
        for model in self._calm:
            jobs = [job for job in self.excerpt.jobs if job.model == model]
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
            end = min(lull.end, self.excerpt.end)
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
        late = self.excerpt.cost.late
        if any(each.line == night.lines.count and not each.job.end for each in late):
            gaps.append((night.last.at, inf, 1))  # It never came back.
        for went, back, held in gaps:
            if not held:  # It had finished its jobs, so it stopped claiming before that.
                claims = bisect_right(self.excerpt.jobs, went, key=night.began)
                went = night.began(self.excerpt.jobs[claims - 1]) if claims else went
            yield from self._incident("crash" if held else "stop", went + 1, max(went + 1, back))
