"""Why each penalty came. Penalties that lie close together are one episode."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf
from statistics import fmean, median
from typing import Literal

from vorq_lab.explaining.cost import Charge, Cost
from vorq_lab.logs.night import LoggedJob, Night

Cause = Literal["hang", "outage", "slowdown", "timeout", "overclaim", "downtime", "none"]

APART = 900  # Seconds without trouble that end an episode.
LINES_APART = 200  # The same, in a log without times.
_SAMPLE = 200
_SLOW = 1.25  # A job is slow past this many times the usual p95.
_SAME_LOAD = 0.7
_NEIGHBOURS = 3  # The jobs on either side of one that show how the backend was at its start.
_SLOWED = 1.5  # Times the usual job time.
_LONGEST_TAIL = 0.25  # If a larger share of jobs is cut, part of the backend may have hung.


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    why: str  # Which evidence gave it.
    rival: Cause | None = None  # What would have left the same lines.


@dataclass(frozen=True)
class Pace:
    """How long a model's jobs take when nothing is wrong."""

    times: list[float]  # Sorted.
    load: int  # The most in flight among them.

    @property
    def mean(self) -> float:
        return fmean(self.times)

    @property
    def p95(self) -> float:
        return self.times[int(0.95 * len(self.times))]

    @property
    def slow(self) -> float:
        return _SLOW * max(self.p95, 1.2 * self.mean) + 1


@dataclass(frozen=True)
class SpentQuota:
    """A window that had room for the jobs held, until retries took it."""

    length: int
    count: int
    retries: int
    starved: list[LoggedJob]  # Given up before their first attempt.


@dataclass
class Episode:
    model: str
    start: float
    end: float
    endings: list[Charge] = field(default_factory=list)
    diagnoses: dict[LoggedJob, Diagnosis] = field(default_factory=dict)
    silent: list[LoggedJob] = field(
        default_factory=list
    )  # Those with time to answer, that did not.
    cut: list[LoggedJob] = field(default_factory=list)  # Timed out alone, while the rest went well.
    slow: list[LoggedJob] = field(default_factory=list)  # Those that settled, but late.
    pace: Pace | None = None
    silence: Diagnosis | None = None  # On the silent jobs.
    spent: SpentQuota | None = None

    @property
    def diagnosis(self) -> Diagnosis:
        cause = Counter(each.cause for each in self.diagnoses.values()).most_common(1)[0][0]
        return Counter(each for each in self.diagnoses.values() if each.cause == cause).most_common(
            1
        )[0][0]


def run_time(job: LoggedJob) -> float | None:
    """Return how long the backend took, for a job that settled at its first attempt."""
    if (
        job.end
        and job.settled
        and not job.retries
        and not job.recovered
        and job.started is not None
    ):
        return job.end.at - job.started
    return None


def pace_of(jobs: list[LoggedJob]) -> Pace | None:
    loads = ((run_time(job), job.load) for job in jobs)
    timed = [(time, load) for time, load in loads if time is not None][:_SAMPLE]
    if len(timed) < 2:
        return None
    return Pace(sorted(max(time, 0.5) for time, _ in timed), max(load for _, load in timed))


class Inquiry:
    def __init__(self, night: Night, cost: Cost) -> None:
        self._night = night
        self._jobs: dict[str, list[LoggedJob]] = defaultdict(list)  # By model, as first seen.
        for job in night.jobs.values():
            self._jobs[job.model].append(job)
        self.episodes = self._grouped(cost.late)
        self.calm = {model: self._calm(model) for model in self._jobs}
        self._paces = {model: pace_of(jobs) for model, jobs in self.calm.items()}
        for episode in self.episodes:
            self._judge(episode)
        self.blame: Counter[Cause] = Counter(
            diagnosis.cause for episode in self.episodes for diagnosis in episode.diagnoses.values()
        )

    @property
    def cause(self) -> Cause:
        return self.blame.most_common(1)[0][0] if self.blame else "none"

    @property
    def worst(self) -> Episode | None:
        """The episode in which the main cause cost most."""
        cause = self.cause
        return max(
            self.episodes,
            key=lambda episode: sum(each.cause == cause for each in episode.diagnoses.values()),
            default=None,
        )

    def _grouped(self, late: list[Charge]) -> list[Episode]:
        night, episodes = self._night, []
        latest: dict[str, Episode] = {}
        for ending in late:
            model, began = ending.job.model, night.began(ending.job)
            episode = latest.get(model)
            if episode is None or (
                began > episode.end + APART
                if night.timed
                else ending.job.seen > episode.endings[-1].line + LINES_APART
            ):
                episode = latest[model] = Episode(model, began, ending.at)
                episodes.append(episode)
            episode.start, episode.end = min(episode.start, began), ending.at
            episode.endings.append(ending)
        return episodes

    def _calm(self, model: str) -> list[LoggedJob]:
        """Return the settled jobs that ran outside every episode."""
        night = self._night
        if not night.timed:
            return []
        episodes = [episode for episode in self.episodes if episode.model == model]
        ends, calm = [episode.end for episode in episodes], []
        settled = [job for job in self._jobs[model] if run_time(job) is not None]
        for job in settled:
            assert job.end and job.started is not None
            following = bisect_left(ends, job.started)
            if following == len(ends) or job.end.at <= _first_shows(episodes[following]):
                calm.append(job)
        return calm if len(calm) > 1 else settled

    def _judge(self, episode: Episode) -> None:
        night, jobs = self._night, self._jobs[episode.model]
        around = [ending.job for ending in episode.endings]
        pace = episode.pace = self._paces[episode.model]
        if night.timed:
            first = bisect_left(jobs, episode.start - APART, key=night.began)
            around = jobs[first : bisect_right(jobs, episode.end, key=night.began)]
        episode.silent = [job for job in around if _had_time(job, pace, night.timed)]
        if pace:
            episode.slow = [job for job in around if (run_time(job) or 0) > pace.slow]
        if episode.silent:
            episode.silence = self._silence(episode)
        if pace and episode.silence and episode.silence.cause != "overclaim":
            self._set_cut_jobs_apart(episode, pace)
        errors = any(job.symptom == "error" for job in around)
        silent, cut = set(episode.silent), set(episode.cut)
        timeout = self._timeout(episode, pace, len(around)) if pace and cut else None
        episode.spent = self._spent_quota(episode)
        starved = set(episode.spent.starved if episode.spent else ())
        for ending in episode.endings:
            job = ending.job
            if job.end is None or job.reason in ("claim_expired", "unservable"):
                diagnosis = Diagnosis("downtime", "expired" if job.end else "vanished")
            elif timeout and job in cut:
                diagnosis = timeout
            elif job.symptom == "no-connection":
                diagnosis = Diagnosis("overclaim", "pool", "hang" if silent else None)
            elif job in starved:
                diagnosis = Diagnosis("overclaim", "spent-quota")
            elif episode.silence and job in silent:
                diagnosis = episode.silence
            elif job.symptom == "throttled":
                diagnosis = Diagnosis("overclaim", "throttled")
            elif job.symptom == "error":
                diagnosis = Diagnosis("outage", "errors")
            elif job.symptom or job.reason in ("deadline_wait", "sla_abandon"):
                diagnosis = self._out_of_time(job, episode, errors)
            else:
                diagnosis = Diagnosis("outage", "not-the-backend", "downtime")
            episode.diagnoses[job] = diagnosis

    def _set_cut_jobs_apart(self, episode: Episode, pace: Pace) -> None:
        """A hang or a slowdown hits every job in flight. A long job meets the timeout alone."""
        night = self._night
        entry = night.config.entries.get(episode.model)
        if not (entry and entry.limits.timeout_s):
            return
        settled = _Settled(self._jobs[episode.model], pace, night.config.poll_interval_s + 1)
        timed_out = [job for job in episode.silent if job.sign and "ReadTimeout" in job.sign.text]
        cut = {job for job in timed_out if settled.went_well_beside(job)}
        rest = [job for job in timed_out if job not in cut]
        if rest and len(cut) > 2 * len(rest) and not _all_at_once(rest):  # They differ by chance.
            cut.update(rest)
        if cut:
            episode.cut = [job for job in episode.silent if job in cut]
            episode.silent = [job for job in episode.silent if job not in cut]
            episode.silence = self._silence(episode) if episode.silent else None

    def _timeout(self, episode: Episode, pace: Pace, jobs: int) -> Diagnosis:
        entry = self._night.config.entries[episode.model]
        if 2 * median(pace.times) > min(map(_waited_for, episode.cut)):
            return Diagnosis("timeout", "cut", "overclaim")
        if len(episode.cut) == 1 and episode.slow:
            return Diagnosis("timeout", "cut", "slowdown")
        partly_hung = entry.sla_apis or len(episode.cut) > _LONGEST_TAIL * jobs
        return Diagnosis("timeout", "cut", "hang" if partly_hung else None)

    def _spent_quota(self, episode: Episode) -> SpentQuota | None:
        night = self._night
        entry = night.config.entries.get(episode.model)
        starved = [ending.job for ending in episode.endings if _never_started(ending.job)]
        if not (entry and starved and night.timed):
            return None
        for length, count in sorted(entry.limits.windows.items(), reverse=True):
            tried = [
                job
                for job in self._jobs[episode.model]
                if night.began(job) <= episode.end
                and (job.end or night.last).at > episode.end - length
                and not _never_started(job)
            ]
            retries = sum(job.retries for job in tried)
            if len(tried) + len(starved) <= count <= len(tried) + retries:
                return SpentQuota(length, count, retries, starved)
        return None

    def _silence(self, episode: Episode) -> Diagnosis:
        if not self._night.timed:
            return Diagnosis("hang", "silence", "slowdown")
        load = sorted(job.load for job in episode.silent)[len(episode.silent) // 2]
        calm, allowed = self.calm[episode.model], min(map(_waited_for, episode.silent))
        alike = pace_of([job for job in calm if job.load >= _SAME_LOAD * load])
        lighter = pace_of([job for job in calm if job.load < _SAME_LOAD * load])
        if not alike:
            if not lighter:
                return Diagnosis("hang", "silence", "overclaim")
            loads = sorted({job.load for job in calm})
            least = pace_of([job for job in calm if job.load <= loads[len(loads) // 3]])
            most = pace_of([job for job in calm if job.load > loads[2 * len(loads) // 3 - 1]])
            rises = least and most and most.mean > _SLOW * least.mean
            return Diagnosis("overclaim", "crowded", None if rises else "hang")
        if alike.slow > allowed:  # Even calm jobs come near the limit.
            if lighter and alike.mean > _SLOW * lighter.mean:
                return Diagnosis("overclaim", "crowded")
            if not _all_at_once(episode.silent):
                return Diagnosis("slowdown", "tight", "overclaim")
            return Diagnosis("hang", "silence", "slowdown")
        slow = [job for job in episode.slow if (run_time(job) or 0) > alike.slow]
        if slow:
            return Diagnosis("slowdown", "slow", None if len(slow) > 1 else "hang")
        # A slowdown shows in jobs that settle late, so there must have been room for some.
        roomy = allowed > 1.3 * alike.slow and load > 2
        return Diagnosis("hang", "silence", None if roomy else "slowdown")

    def _out_of_time(self, job: LoggedJob, episode: Episode, errors: bool) -> Diagnosis:
        """Judge a job that never had the time that it needed."""
        night, pace = self._night, episode.pace
        entry = night.config.entries.get(job.model)
        if job.recovered:
            return Diagnosis("downtime", "expired")
        if pace and entry and entry.limits.concurrency:
            turn = job.held * pace.mean / entry.limits.concurrency
            if turn > entry.shortest_sla - night.config.safety_margin_s - pace.mean:
                return Diagnosis("overclaim", "queued")
        if episode.silence:
            return episode.silence
        if len(episode.slow) > 1:
            return Diagnosis("slowdown", "slow")
        if errors:
            return Diagnosis("outage", "errors", "overclaim")
        if not job.waited and job.reason != "deadline_wait":
            return Diagnosis("slowdown", "tight", "hang")
        return Diagnosis("overclaim", "queued", None if night.timed else "slowdown")


def _first_shows(episode: Episode) -> float:
    """Return when an episode first shows: a job that fails in the queue has no attempt."""
    return episode.start if episode.endings[0].job.started is not None else episode.endings[0].at


def _never_started(job: LoggedJob) -> bool:
    return job.end is not None and "throttled past the deadline after 0 " in job.end.text


class _Settled:
    """When a model's settled jobs ran. `gap` is the longest pause between two that follow on."""

    def __init__(self, jobs: list[LoggedJob], pace: Pace, gap: float) -> None:
        self._pace, self._usual = pace, median(pace.times)
        self._spans = sorted(
            (job.started, job.end.at)
            for job in jobs
            if job.end and job.started is not None and run_time(job) is not None
        )
        longest = min(pace.slow, 2 * self._usual)
        usual_spans = [(start, end) for start, end in self._spans if end - start <= longest]
        self._stretches = usual_spans[:1]  # Through each, some job ran that took its usual time.
        for start, end in usual_spans:
            since, until = self._stretches[-1]
            if start <= until + gap:
                self._stretches[-1] = (since, max(until, end))
            else:
                self._stretches.append((start, end))

    def went_well_beside(self, job: LoggedJob) -> bool:
        """Whether others kept their usual pace for as long as this job would have needed."""
        if job.started is None:
            return False
        begun = bisect_right(self._stretches, (job.started + 1, inf))
        needed_until = job.started + min(self._pace.slow, _waited_for(job))
        if not begun or self._stretches[begun - 1][1] < needed_until:
            return False
        place = bisect_left(self._spans, (job.started, 0))
        beside = self._spans[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
        return median(end - start for start, end in beside) < _SLOWED * self._usual


def _waited_for(job: LoggedJob) -> float:
    return job.sign.at - job.started if job.sign and job.started is not None else 0


def _had_time(job: LoggedJob, pace: Pace | None, timed: bool) -> bool:
    if job.symptom != "silence" or not job.sign:
        return False
    if not (job.waited or job.recovered):
        return True
    at_deadline = job.end and job.end.at - job.sign.at < 1 and "budget" in job.end.text
    if not timed:
        return not (job.end and "budget" in job.end.text)
    return _waited_for(job) > pace.slow if pace else not at_deadline


def _all_at_once(silent: list[LoggedJob]) -> bool:
    """Whether, at some moment, every job in flight was one that never answered."""
    starts = sorted(job.started for job in silent if job.started is not None)
    ends = sorted(job.sign.at for job in silent if job.sign)
    most = max((i - bisect_right(ends, at) for i, at in enumerate(starts, 1)), default=0)
    return most >= max(2, min(job.load for job in silent))
