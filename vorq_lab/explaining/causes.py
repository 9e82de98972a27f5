"""Why each penalty came.

A penalty is put down to the trouble that its job met: a daemon that was down, a settle or a fail
that never reached the chain, errors, silence, or a slow backend. A job that met none and still ran
out of time is put down to the config. One model's penalties that lie close together are judged as
one episode.

A `Diagnosis` is a cause and the sign that shows it. Its `rival` is another cause that the log
cannot rule out.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from vorq_lab.explaining.cost import Charge, Cost
from vorq_lab.explaining.healthy import HealthyNight
from vorq_lab.logs.diagnosis import Cause, Diagnosis
from vorq_lab.logs.night import APART, LoggedJob, Night
from vorq_lab.logs.silence import Silence
from vorq_lab.logs.timing import ERRORS_IN_AN_OUTAGE, ended_at, runs_of_errors, started_at
from vorq_lab.rules import FAIL_GRACE

LINES_APART = 200  # Lines without trouble that end an episode, in a log without times.
JOBS_AROUND = 300  # On either side of an episode. They show the model's usual pace.

# The reasons for which a new daemon fails the jobs of the last one, each with its sign.
_FAILED_AT_BOOT = {"claim_expired": "expired", "unservable": "expired", "unseal_failed": "new-key"}


@dataclass(frozen=True)
class SpentQuota:
    """A window that had room for the jobs held, until retries took it."""

    length: int
    count: int
    retries: int
    starved: list[LoggedJob]  # Given up before their first attempt.


@dataclass
class Episode:
    night: Night
    healthy: HealthyNight
    model: str
    start: float  # The earliest claim of a job that took a penalty.
    end: float  # The last penalty.
    penalties: list[Charge] = field(default_factory=list)
    diagnoses: dict[LoggedJob, Diagnosis] = field(default_factory=dict)

    @cached_property
    def jobs(self) -> list[LoggedJob]:
        """The model's, in the episode and around it."""
        return self._jobs_of(self.model)

    @cached_property
    def silence(self) -> Silence:
        night, span = self.night, (self.start, self.end)
        models = (model for model in night.jobs_by_model if model != self.model)
        others = (Silence(night, self._jobs_of(model), *span) for model in models)
        by_job_times = partial(self.healthy.judge, self.jobs, self.penalties)
        return Silence(night, self.jobs, *span, others, by_job_times)

    @cached_property
    def has_outage(self) -> bool:
        """Whether several errors came in a row, and not as a healthy backend's few do."""
        reads = self.night.failed_reads
        if any(run.first.at <= self.end and run.last_at >= self.start for run in reads):
            return True
        runs = runs_of_errors(self.jobs)
        return any(
            len(run) >= ERRORS_IN_AN_OUTAGE and run[0] <= self.end and run[-1] >= self.start
            for run in runs
        )

    @cached_property
    def was_calm(self) -> bool:
        """Whether the jobs that settled rule a slowdown out."""
        # A job that waits for a window logs no start, and so a slowdown may not show.
        settled = [job for job in self.jobs if job.settled]
        timed = sum(bool(job.run_time) for job in settled)
        shows_pace = self.night.timed and 2 * timed > len(settled)
        return shows_pace and self.silence.shows_no_slowdown(self.start, self.end)

    @cached_property
    def spent_quota(self) -> SpentQuota | None:
        night = self.night
        entry = night.config.entries.get(self.model)
        starved = [penalty.job for penalty in self.penalties if _never_started(penalty.job)]
        if not (entry and starved and night.timed):
            return None
        for length, count in sorted(entry.limits.windows.items(), reverse=True):
            tried = [
                job
                for job in night.jobs_by_model[self.model]
                if night.began(job) <= self.end
                and (job.end or night.last).at > self.end - length
                and not _never_started(job)
            ]
            retries = sum(job.retries for job in tried)
            had_room = len(tried) + len(starved) <= count
            if had_room and len(tried) + retries >= count:
                return SpentQuota(length, count, retries, starved)
        return None

    def _jobs_of(self, model: str) -> list[LoggedJob]:
        jobs = self.night.jobs_by_model[model]
        first = bisect_left(jobs, self.start, key=self.night.began)
        last = bisect_right(jobs, self.end, key=self.night.began)
        return jobs[max(0, first - JOBS_AROUND) : last + JOBS_AROUND]


class Inquiry:
    """Every penalty of a night, with its diagnosis."""

    def __init__(self, night: Night, cost: Cost, healthy: HealthyNight) -> None:
        self.episodes = _group_into_episodes(night, cost.late, healthy)
        for episode in self.episodes:
            episode.diagnoses = {
                each.job: _diagnose(each.job, episode) for each in episode.penalties
            }
        self.diagnoses = Counter(
            diagnosis for episode in self.episodes for diagnosis in episode.diagnoses.values()
        )
        self.blame: Counter[Cause] = Counter(each.cause for each in self.diagnoses.elements())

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

    @property
    def lead(self) -> int:
        """By how many penalties the main cause leads, if every doubt goes against it."""
        sure: Counter[Cause] = Counter()
        for diagnosis, count in self.diagnoses.items():
            sure[diagnosis.cause] += 0 if diagnosis.rival else count
        own = sure.pop(self.cause, 0)
        doubtful = self.blame.total() - own - sure.total()
        return own - max(sure.values(), default=0) - doubtful


def _group_into_episodes(
    night: Night, penalties: list[Charge], healthy: HealthyNight
) -> list[Episode]:
    episodes: list[Episode] = []
    latest: dict[str, Episode] = {}
    for penalty in penalties:
        model, claimed = penalty.job.model, night.began(penalty.job)
        if model not in latest or _is_apart(penalty.job, latest[model]):
            latest[model] = Episode(night, healthy, model, claimed, penalty.at)
            episodes.append(latest[model])
        episode = latest[model]
        episode.start, episode.end = min(episode.start, claimed), penalty.at
        episode.penalties.append(penalty)
    return episodes


def _is_apart(job: LoggedJob, episode: Episode) -> bool:
    if episode.night.timed:
        return episode.night.began(job) > episode.end + APART
    return job.seen > episode.penalties[-1].line + LINES_APART


def _diagnose(job: LoggedJob, episode: Episode) -> Diagnosis:
    """The first of these that fits is the cause."""
    if job.end is None:
        return Diagnosis("downtime", "vanished")
    if job.reason in _FAILED_AT_BOOT:
        return Diagnosis("downtime", _FAILED_AT_BOOT[job.reason])
    if _was_lost_on_its_way(job, episode.night):
        return Diagnosis("stranded", "lost-settle" if job.lost_its_settle else "lost-fail")
    if _was_aged_by_a_restart(job, episode.night):
        return Diagnosis("downtime", "expired")
    symptoms = {attempt.symptom for attempt in job.failed_attempts}
    if "no-connection" in symptoms:
        return Diagnosis("overclaim", "pool", rival="hang" if episode.silence.attempts else None)
    if "silence" in symptoms:
        for attempt in job.failed_attempts:
            if attempt in episode.silence.diagnoses:
                return episode.silence.diagnoses[attempt]
    if job.recovered and job.recovered.at > episode.night.began(job) + FAIL_GRACE:
        # Its grace window closed before the new daemon had it, so any fail was a late one.
        met_outage = "error" in symptoms and episode.has_outage
        return Diagnosis("downtime", "expired", rival="outage" if met_outage else None)
    if "throttled" in symptoms:
        # A restart forgets what the daemon has spent of a quota.
        entry = episode.night.config.entries.get(job.model)
        restarted = any(each.after.line < job.end.line for each in episode.night.restarts)
        forgot = restarted and (entry is None or bool(entry.limits.windows))
        return Diagnosis("overclaim", "throttled", rival="downtime" if forgot else None)
    if "error" in symptoms:
        return _diagnose_errors(job, episode)
    if symptoms or job.reason in ("deadline_wait", "sla_abandon"):
        return _diagnose_lateness(job, episode)
    # Something else that the job needs has failed, such as the store of its payload.
    return Diagnosis("outage", "not-the-backend", rival="downtime")


def _was_lost_on_its_way(job: LoggedJob, night: Night) -> bool:
    """A fail that would have been late anyway costs nothing more for being lost."""
    is_young = not night.timed or (job.end or night.last).at <= night.began(job) + FAIL_GRACE
    return job.lost_its_settle or (job.is_stranded and is_young)


def _was_aged_by_a_restart(job: LoggedJob, night: Night) -> bool:
    """Whether each daemon had it for so short a time that its fail alone would have been free."""
    if not (night.timed and job.recovered and job.end):
        return False
    earlier = [each for each in job.failed_attempts if each.ended < job.recovered.at]
    was_young = all(each.ended <= night.began(job) + FAIL_GRACE for each in earlier)
    return was_young and job.end.at - job.recovered.at < FAIL_GRACE


def _diagnose_errors(job: LoggedJob, episode: Episode) -> Diagnosis:
    """A healthy backend has a few errors too. They cost only where other trouble made a job old."""
    if episode.has_outage or not episode.night.timed:
        return Diagnosis("outage", "errors")
    other = _trouble_during(job, episode)
    return replace(other, rival="outage") if other else Diagnosis("outage", "errors")


def _diagnose_lateness(job: LoggedJob, episode: Episode) -> Diagnosis:
    """Judge a job that never had the time that it needed."""
    trouble = _trouble_during(job, episode)
    if _was_too_far_back(job, episode):
        # That is an estimate, so sure trouble of another kind may be what made it late.
        if trouble and trouble.cause != "overclaim" and not trouble.rival:
            return Diagnosis("overclaim", "queued", rival=trouble.cause)
        return Diagnosis("overclaim", "queued")
    if trouble:
        return trouble
    quota = episode.spent_quota
    if quota and job in quota.starved:
        return Diagnosis("outage" if episode.has_outage else "overclaim", "spent-quota")
    if episode.has_outage:
        return Diagnosis("outage", "errors")
    if not job.waited and job.reason != "deadline_wait":
        return Diagnosis("slowdown", "tight", rival="hang")
    return Diagnosis("overclaim", "queued", rival=None if episode.was_calm else "slowdown")


def _was_too_far_back(job: LoggedJob, episode: Episode) -> bool:
    """Whether its turn would have come too late even at the usual pace."""
    config, pace = episode.night.config, episode.silence.pace
    entry = config.entries.get(job.model)
    if not (pace and entry and entry.limits.concurrency) or job.recovered:
        return False
    age = (job.end or episode.night.last).at - episode.night.began(job)
    turn = job.held * pace.mean / entry.limits.concurrency
    return turn + pace.mean > max(age, entry.shortest_sla - config.safety_margin_s)


def _trouble_during(job: LoggedJob, episode: Episode) -> Diagnosis | None:
    """Return the downtime, the hang or the slowdown that kept a job waiting."""
    if job.recovered:
        return Diagnosis("downtime", "expired")
    silence = episode.silence
    # A timeout that is too short keeps no other job waiting.
    held_up = Counter(each for each in silence.diagnoses.values() if each.cause != "timeout")
    if held_up:
        return held_up.most_common(1)[0][0]
    came_first = silence.slow and started_at(silence.slow[0]) < ended_at(job)
    return silence.slowdown if came_first else None


def _never_started(job: LoggedJob) -> bool:
    return job.end is not None and "throttled past the deadline after 0 " in job.end.text
