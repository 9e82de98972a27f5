"""A scenario that plays the night again on the twin.

The log gives the orders, the job times and the moments of trouble. What it cannot give, such as
how slow a slowdown was, is chosen so that the replay ends as nearly as possible as the night did.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import inf
from typing import NamedTuple

from vorq_lab.explaining.causes import Episode, Inquiry, pace_of, run_time
from vorq_lab.explaining.cost import Cost
from vorq_lab.files import Json
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

MOST_JOBS = 1000  # Of a longer log, the stretch around its worst episode is played.
_LONGEST = 3 * 86_400
_LEAD = 1800
_SEEDS = range(1, 7)
_SAMPLES = 50
# The log shows a hang's last victim, and the first attempt that went well. It ended somewhere
# between. These are the shares of that gap that it is taken to fill, the worst case first.
_LINGERS = (1.0, 0.9, 0.5, 0.0)


class Totals(NamedTuple):
    settled: int
    free_failures: int
    late_failures: int
    lowest_reputation: int

    @classmethod
    def of(cls, trace: Trace) -> "Totals":
        you = trace.provider()
        ended = you.outcomes
        return cls(
            ended["settled"], ended["failed_free"], len(you.penalties), you.lowest_reputation
        )


@dataclass(frozen=True)
class Replay:
    scenario: Scenario
    start: float  # On the log's clock.
    whole: bool
    logged: Totals  # In the same stretch.
    played: Totals

    @property
    def faithful(self) -> bool:
        """Whether it came near enough to the night for a change to be judged by it."""
        logged, played = self.logged, self.played
        return (
            bool(played.late_failures) == bool(logged.late_failures)
            and abs(played.late_failures - logged.late_failures) <= 1 + logged.late_failures / 3
            and abs(played.settled - logged.settled) <= 5 + logged.settled / 4
        )


def course_of(scenario: Scenario) -> list[tuple[float, int]]:
    """Return the provider's reputation, from each time on."""
    return [(each.at, each.reputation) for each in simulate(scenario, "twin").provider().standings]


def rebuild(night: Night, cost: Cost, inquiry: Inquiry) -> Replay | None:
    """Return None for a log without times, or without a job time of any model in the config."""
    stretch = _Stretch(night, cost, inquiry) if night.timed else None
    if not stretch or not stretch.paces or not stretch.jobs:
        return None
    logged = stretch.logged()

    def played(scenario: Scenario) -> Replay:
        totals = Totals.of(simulate(scenario, "twin"))
        return Replay(scenario, stretch.start, stretch.whole, logged, totals)

    def distance(replay: Replay) -> float:
        weights = (1, 0.3, 8, 0.05)
        return sum(w * abs(a - b) for w, a, b in zip(weights, replay.played, logged, strict=True))

    replays = []
    for lingers in _LINGERS if stretch.has_silence else _LINGERS[:1]:
        best = min(map(played, stretch.candidates(lingers)), key=distance)
        seeded = (played(best.scenario.replace(seed=seed)) for seed in _SEEDS)
        replays.append(min(seeded, key=distance))
        if replays[-1].faithful and replays[-1].played.settled >= 0.95 * logged.settled:
            return replays[-1]
    return min(replays, key=distance)


class _Stretch:
    def __init__(self, night: Night, cost: Cost, inquiry: Inquiry) -> None:
        self._night, self._cost, self._inquiry = night, cost, inquiry
        paces = {model: pace_of(inquiry.calm.get(model, [])) for model in night.config.entries}
        self.paces = {model: pace for model, pace in paces.items() if pace}
        jobs = [job for job in night.jobs.values() if job.claim and job.model in self.paces]
        self.start, self._end = night.first.at, night.lines.end
        self.whole = len(jobs) <= MOST_JOBS and self._end - self.start <= _LONGEST
        if not self.whole and jobs:
            worst = inquiry.worst or Episode("", self._end - _LEAD, self._end)
            onset = bisect_left(jobs, worst.start, key=night.began)
            lead = night.began(jobs[max(0, onset - MOST_JOBS // 4)])
            self.start = max(self.start, worst.start - _LEAD, min(lead, worst.start))
            jobs = jobs[bisect_left(jobs, self.start, key=night.began) :]
            full = night.began(jobs[MOST_JOBS]) if len(jobs) > MOST_JOBS else inf
            # An episode is played to its first penalty, however many jobs that takes.
            full = max(full, worst.endings[0].at + 60) if worst.endings else full
            self._end = min(self._end, worst.end + _LEAD, self.start + _LONGEST, full)
        self.jobs = [job for job in jobs if night.began(job) <= self._end]
        self._episodes = [e for e in inquiry.episodes if e.end > self.start and e.start < self._end]

    @property
    def has_silence(self) -> bool:
        return any(episode.silent for episode in self._episodes)

    def logged(self) -> Totals:
        cost, ours = self._cost, set(self.jobs)
        ended = {job for job in self.jobs if job.end and job.end.at <= self._end}
        course = (reputation for at, reputation in cost.course if self.start <= at <= self._end)
        return Totals(
            sum(job.settled for job in ended),
            sum(job in ended for job in cost.free),
            sum(ending.job in ours and ending.at <= self._end for ending in cost.late),
            min([cost.reputation_at(self.start), *course]),
        )

    def candidates(self, lingers: float) -> Iterator[Scenario]:
        whys = {episode.silence.why for episode in self._episodes if episode.silence}
        causes = {each.cause for episode in self._episodes for each in episode.diagnoses.values()}
        load = max(job.load for job in self.jobs)
        crowds = sorted({max(1, round(load / n)) for n in (1.5, 2, 3, 4, 6, 9, 14)})
        few, many = self._outages(1), self._outages(3)
        for (outages, error_rates), slots, factor, demand in product(
            [many] if few == many else [many, few],
            crowds if "crowded" in whys else [None],
            (1.5, 2, 3, 4, 6, 10) if "slowdown" in causes else [1],
            (self._orders(), self._endless_orders()),
        ):
            provider = {
                "config": self._night.config,
                "reputation": self._cost.reputation_at(self.start),
                "ceiling": self._cost.ceiling,
                "backends": {m: self._backend(m, slots, error_rates[m]) for m in self.paces},
            }
            incidents = [*outages, *self._silences(factor, lingers), *self._restarts()]
            keys: Json = {"providers": [provider], "demand": demand, "incidents": incidents}
            yield Scenario(name="the night", duration=round(self._end - self.start) + 1, **keys)

    def _backend(self, model: str, slots: int | None, error_rate: float) -> Json:
        times = self.paces[model].times
        if slots:  # Take out the slowing that this many slots would put back.
            calm = self._inquiry.calm[model][:MOST_JOBS]
            times = sorted((run_time(job) or 1) / max(1, job.load / slots) for job in calm)
        times = times[:: len(times) // _SAMPLES + 1]
        cut = {job for episode in self._episodes for job in episode.cut if job.model == model}
        if cut:  # Nothing shows that they would ever have ended, so no cure may count on it.
            endless = max(self._night.config.entries[model].sla_seconds)
            own = (job for job in self.jobs if job.model == model)
            known = (endless if job in cut else run_time(job) for job in own)
            times = sorted(time for time in known if time is not None)
        samples = [max(0.5, round(time, 1)) for time in times]
        return {"samples": samples, "slots": slots, "error_rate": error_rate}

    def _orders(self) -> list[Json]:
        """The orders that the daemon claimed, and no others."""
        claims = Counter(
            (job.model, self._sla(job), int(self._night.began(job) - self.start))
            for job in self.jobs
        )
        return [
            {"kind": "batch", "at": max(0, at - 1), "orders": n, "model": model, "sla": sla}
            for (model, sla, at), n in claims.items()
        ]

    def _endless_orders(self) -> list[Json]:
        shares = Counter((job.model, self._sla(job)) for job in self.jobs)
        return [
            {"kind": "unlimited", "share": n / len(self.jobs) + 0.001, "model": model, "sla": sla}
            for (model, sla), n in shares.items()
        ]

    def _sla(self, job: LoggedJob) -> int:
        """The log does not give it. Take the shortest that the job did not outlive."""
        slas = self._night.slas(job)
        if not job.end or job.reason == "claim_expired":
            return min(slas)
        age = job.end.at - self._night.began(job)
        return min((sla for sla in slas if age <= sla), default=max(slas))

    def _incident(self, kind: str, start: float, end: float) -> Json:
        start = max(start, self.start)
        lasts = min(end, self._end + 1) - start
        return {"kind": kind, "at": round(start - self.start), "lasts": max(1, round(lasts))}

    def _outages(self, least: int) -> tuple[list[Json], dict[str, float]]:
        """At `least` so many errors in a row are an outage. The rest give a rate of errors."""
        outages, rates = [], {}
        for model in self.paces:
            jobs = [job for job in self.jobs if job.model == model]
            well = [job for job in jobs if run_time(job) is not None]
            starts = sorted(job.started or 0 for job in well)
            settles = sorted(job.end.at for job in well if job.end)
            runs: dict[int, list[float]] = {}
            for job in jobs:
                if job.sign and job.symptom in ("error", "throttled"):
                    for at in {job.sign.at, job.last_failed}:
                        runs.setdefault(bisect_right(starts, at), []).append(at)
            strays = sum(len(run) for run in runs.values() if len(run) < least)
            rates[model] = round(strays / (strays + len(settles) or 1), 3)
            for run in (run for run in runs.values() if len(run) >= least):
                # The twin's outage ends the attempts in flight, so it waits for those that settled.
                spared = settles[: bisect_left(settles, max(run))][-1:]
                outage = self._incident("outage", max([min(run) - 1, *spared]), max(run))
                outages.append(outage | {"model": model})
        return outages, rates

    def _silences(self, factor: float, lingers: float) -> Iterator[Json]:
        for episode in self._episodes:
            cause = (episode.silence or episode.diagnosis).cause
            struck = [*episode.silent, *(episode.slow if cause == "slowdown" else ())]
            starts = [job.started for job in struck if job.started is not None]
            if not starts or cause not in ("hang", "slowdown") or episode.model not in self.paces:
                continue
            jobs = [job for job in self.jobs if job.model == episode.model and job not in struck]
            first_sign = min((job.sign or job.end or self._night.last).at for job in struck)
            answers = [job.end.at for job in jobs if job.end and run_time(job) is not None]
            start = max([min(starts), *(at for at in answers if at < first_sign)]) + 1
            if cause == "slowdown":
                start = min(start, min(starts) + self.paces[episode.model].mean)
            # It may have lasted until the first attempt that went well.
            last = max(self._last_silent_start(job) for job in struck)
            well = (job.started for job in jobs if run_time(job) is not None)
            end = min((at for at in well if at and at > max(last, start)), default=self._end)
            if any(job.retries and job.settled for job in struck):
                end = min(end, max(last, start) + self.paces[episode.model].mean)
            surely_until = min(end, max(last, start) + 2)
            end = surely_until + lingers * (end - surely_until)
            slowed = {"factor": factor} if cause == "slowdown" else {}
            yield self._incident(cause, start, end - 1) | slowed | {"model": episode.model}

    def _last_silent_start(self, job: LoggedJob) -> float:
        timeout = self._night.config.entries[job.model].limits.timeout_s
        return max(job.started or 0, job.last_failed - timeout if timeout else 0)

    def _restarts(self) -> Iterator[Json]:
        night = self._night
        gaps = [(each.before.at, each.after.at, each.held) for each in night.restarts]
        if any(
            ending.line == night.lines.count and not ending.job.end for ending in self._cost.late
        ):
            gaps.append((night.last.at, inf, 1))
        for went, back, held in gaps:
            if self.start < back and went < self._end:
                if not held:  # It had finished its jobs, so it stopped claiming before that.
                    claims = bisect_right(self.jobs, went, key=night.began)
                    went = night.began(self.jobs[claims - 1]) if claims else went
                yield self._incident("crash" if held else "stop", went + 1, back)
