"""Why each penalty came. Penalties that lie close together are one episode."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from vorq_lab.explaining.cost import Cost, Step
from vorq_lab.explaining.night import Job, Night

Cause = Literal["hang", "outage", "slowdown", "overclaim", "downtime", "none"]

APART = 900  # Seconds without trouble that end an episode.
LINES_APART = 200  # The same, in a log without times.
_SAMPLE = 200
_SLOW = 1.25  # A job is slow past this many times the usual p95.
_SAME_LOAD = 0.7


@dataclass(frozen=True)
class Verdict:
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


@dataclass
class Episode:
    model: str
    start: float
    end: float
    steps: list[Step] = field(default_factory=list)
    verdicts: dict[Job, Verdict] = field(default_factory=dict)
    silent: list[Job] = field(default_factory=list)  # Those with time to answer, that did not.
    slow: list[Job] = field(default_factory=list)  # Those that settled, but late.
    pace: Pace | None = None
    silence: Verdict | None = None  # On the silent jobs.

    @property
    def verdict(self) -> Verdict:
        cause = Counter(each.cause for each in self.verdicts.values()).most_common(1)[0][0]
        return Counter(v for v in self.verdicts.values() if v.cause == cause).most_common(1)[0][0]


def run_time(job: Job) -> float | None:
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


def pace_of(jobs: list[Job]) -> Pace | None:
    timed = [(time, job.load) for job in jobs if (time := run_time(job)) is not None][:_SAMPLE]
    if len(timed) < 2:
        return None
    return Pace(sorted(max(time, 0.5) for time, _ in timed), max(load for _, load in timed))


class Inquiry:
    def __init__(self, night: Night, cost: Cost) -> None:
        self._night = night
        self._jobs: dict[str, list[Job]] = defaultdict(list)  # By model, as first seen.
        for job in night.jobs.values():
            self._jobs[job.model].append(job)
        self.episodes = self._grouped(cost.late)
        self.calm = {model: self._calm(model) for model in self._jobs}
        self._paces = {model: pace_of(jobs) for model, jobs in self.calm.items()}
        for episode in self.episodes:
            self._judge(episode)
        self.blame: Counter[Cause] = Counter(
            verdict.cause for episode in self.episodes for verdict in episode.verdicts.values()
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
            key=lambda episode: sum(v.cause == cause for v in episode.verdicts.values()),
            default=None,
        )

    def _grouped(self, late: list[Step]) -> list[Episode]:
        night, episodes = self._night, []
        latest: dict[str, Episode] = {}
        for step in late:
            model, began = step.job.model, night.began(step.job)
            episode = latest.get(model)
            if episode is None or (
                began > episode.end + APART
                if night.timed
                else step.job.seen > episode.steps[-1].line + LINES_APART
            ):
                episode = latest[model] = Episode(model, began, step.at)
                episodes.append(episode)
            episode.start, episode.end = min(episode.start, began), step.at
            episode.steps.append(step)
        return episodes

    def _calm(self, model: str) -> list[Job]:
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
        around = [step.job for step in episode.steps]
        pace = episode.pace = self._paces[episode.model]
        if night.timed:
            first = bisect_left(jobs, episode.start - APART, key=night.began)
            around = jobs[first : bisect_right(jobs, episode.end, key=night.began)]
        episode.silent = [job for job in around if _had_time(job, pace, night.timed)]
        if pace:
            episode.slow = [job for job in around if (run_time(job) or 0) > pace.slow]
        if episode.silent:
            episode.silence = self._silence(episode)
        errors, silent = any(job.symptom == "error" for job in around), set(episode.silent)
        for step in episode.steps:
            job = step.job
            if job.end is None or job.reason in ("claim_expired", "unservable"):
                verdict = Verdict("downtime", "expired" if job.end else "vanished")
            elif episode.silence and job in silent:
                verdict = episode.silence
            elif job.symptom == "throttled":
                verdict = Verdict("overclaim", "throttled")
            elif job.symptom == "error":
                verdict = Verdict("outage", "errors")
            elif job.symptom or job.reason in ("deadline_wait", "sla_abandon"):
                verdict = self._out_of_time(job, episode, errors)
            else:
                verdict = Verdict("outage", "not-the-backend", "downtime")
            episode.verdicts[job] = verdict

    def _silence(self, episode: Episode) -> Verdict:
        if not self._night.timed:
            return Verdict("hang", "silence", "slowdown")
        load = sorted(job.load for job in episode.silent)[len(episode.silent) // 2]
        calm, allowed = self.calm[episode.model], min(map(_waited_for, episode.silent))
        alike = pace_of([job for job in calm if job.load >= _SAME_LOAD * load])
        lighter = pace_of([job for job in calm if job.load < _SAME_LOAD * load])
        if not alike:
            if not lighter:
                return Verdict("hang", "silence", "overclaim")
            loads = sorted({job.load for job in calm})
            least = pace_of([job for job in calm if job.load <= loads[len(loads) // 3]])
            most = pace_of([job for job in calm if job.load > loads[2 * len(loads) // 3 - 1]])
            rises = least and most and most.mean > _SLOW * least.mean
            return Verdict("overclaim", "crowded", None if rises else "hang")
        if alike.slow > allowed:  # Even calm jobs come near the limit.
            if lighter and alike.mean > _SLOW * lighter.mean:
                return Verdict("overclaim", "crowded")
            if not _all_at_once(episode.silent):
                return Verdict("slowdown", "tight", "overclaim")
            return Verdict("hang", "silence", "slowdown")
        if slow := [job for job in episode.slow if (run_time(job) or 0) > alike.slow]:
            return Verdict("slowdown", "slow", None if len(slow) > 1 else "hang")
        # A slowdown shows in jobs that settle late, so there must have been room for some.
        roomy = allowed > 1.3 * alike.slow and load > 2
        return Verdict("hang", "silence", None if roomy else "slowdown")

    def _out_of_time(self, job: Job, episode: Episode, errors: bool) -> Verdict:
        """Judge a job that never had the time that it needed."""
        night, pace = self._night, episode.pace
        entry = night.config.entries.get(job.model)
        if job.recovered:
            return Verdict("downtime", "expired")
        if pace and entry and entry.limits.concurrency:
            turn = job.held * pace.mean / entry.limits.concurrency
            if turn > entry.shortest_sla - night.config.safety_margin_s - pace.mean:
                return Verdict("overclaim", "queued")
        if episode.silence:
            return episode.silence
        if len(episode.slow) > 1:
            return Verdict("slowdown", "slow")
        if errors:
            return Verdict("outage", "errors", "overclaim")
        if not job.waited and job.reason != "deadline_wait":
            return Verdict("slowdown", "tight", "hang")
        return Verdict("overclaim", "queued", None if night.timed else "slowdown")


def _first_shows(episode: Episode) -> float:
    """Return when an episode first shows: a job that fails in the queue has no attempt."""
    return episode.start if episode.steps[0].job.started is not None else episode.steps[0].at


def _waited_for(job: Job) -> float:
    return job.sign.at - job.started if job.sign and job.started is not None else 0


def _had_time(job: Job, pace: Pace | None, timed: bool) -> bool:
    if job.symptom != "silence" or not job.sign:
        return False
    if not (job.waited or job.recovered):
        return True
    at_deadline = job.end and job.end.at - job.sign.at < 1 and "budget" in job.end.text
    if not timed:
        return not (job.end and "budget" in job.end.text)
    return _waited_for(job) > pace.slow if pace else not at_deadline


def _all_at_once(silent: list[Job]) -> bool:
    """Whether, at some moment, every job in flight was one that never answered."""
    starts = sorted(job.started for job in silent if job.started is not None)
    ends = sorted(job.sign.at for job in silent if job.sign)
    most = max((i - bisect_right(ends, at) for i, at in enumerate(starts, 1)), default=0)
    return most >= max(2, min(job.load for job in silent))
