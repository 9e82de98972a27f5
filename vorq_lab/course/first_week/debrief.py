"""What a week cost, why, and how it compares with other ways to play it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from vorq_lab.course.evidence import age
from vorq_lab.course.first_week import plan
from vorq_lab.course.first_week.log import journal
from vorq_lab.course.first_week.week import BACKEND_BOOTS_IN, Week, follow_the_alerts
from vorq_lab.durations import spoken
from vorq_lab.explaining.report import explain
from vorq_lab.explaining.verdict import CAUSES
from vorq_lab.logs.diagnosis import Diagnosis
from vorq_lab.report.markup import prose
from vorq_lab.report.page import Shown
from vorq_lab.rules import PENALTY, SETTLE_REWARD
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted


class Explanation(NamedTuple):
    name: str  # As `explain` calls it, unless it was a move of the reader's.
    story: str
    cure: str
    lesson: str
    notebook: str


HANG = Explanation(
    CAUSES["hang"],
    "The backend took requests and never answered, and vorqd waited past the grace window.",
    "Set `timeout_s` under 300. Or, when the alert rings: kill vorqd, restart the backend, start.",
    "4",
    "04_overdue",
)
OUTAGE = Explanation(
    CAUSES["outage"],
    "The backend answered with errors, and jobs failed after their grace window had closed.",
    "Retry less, so that a job fails within 300 s. Or kill vorqd, restart the backend, start.",
    "3",
    "03_failing",
)
DOWNTIME = Explanation(
    CAUSES["downtime"],
    "vorqd was down with jobs held, and came back too late for them.",
    "Start it soon, and it takes its jobs up again. Give a deploy a long stop timeout.",
    "12",
    "12_morning_after",
)
STRANDED = Explanation(
    "stranded jobs",
    "The coordinator was away as these jobs ended. vorqd forgot them, and the chain did not.",
    "Restart vorqd within the SLA, and it takes them up again.",
    "4",
    "04_overdue",
)
WRONG_ORDER = Explanation(
    "the order of your moves",
    "vorqd was running while the backend restarted. It saw errors, and failed its old jobs, late.",
    "Kill vorqd first. Start it only once the backend is back.",
    "13",
    "13_going_live",
)
OWN_LIMITS = Explanation(
    "your limits",
    "These jobs waited or ran for longer than your config allowed.",
    "Claim no more than the backend can finish, and set `timeout_s` above your slowest job.",
    "9",
    "09_sizing",
)
_OF_THE_BACKEND = {"hang": HANG, "outage": OUTAGE}
_OF_THE_DAEMON = {"downtime": DOWNTIME, "stranded": STRANDED}
_TROUBLES = {
    "hang": "The backend hung.",
    "outage": "The backend broke, and answered with errors.",
    "stop": "A deploy killed vorqd, and the new one did not start.",
    "away": "The coordinator was away for five minutes.",
}


def score(trace: Trace) -> int:
    """Return the points earned, which unlike a reputation have no top."""
    you = trace.provider()
    return SETTLE_REWARD * you.outcomes["settled"] + PENALTY * len(you.penalties)


def causes(week: Week) -> dict[Explanation, list[JobRecord]]:
    """Return the penalties by their cause, which `explain` reads from the week's log."""
    log, penalties, found = journal(week), week.trace.provider().penalties, defaultdict(list)
    for config, jobs in groupby(penalties, lambda job: week.config_at(job.phases[-1][0])):
        episodes = explain(config, log).case.inquiry.episodes
        read = {job.id: said for each in episodes for job, said in each.diagnoses.items()}
        for job in jobs:
            found[_cause_of(job, read.get(job.job), week)].append(job)
    return found


def _cause_of(job: JobRecord, read: Diagnosis | None, week: Week) -> Explanation:
    """A log may leave a doubt, and shows no move of the reader's. The lab knows what happened."""
    gave_up = job.phases[-1][0]
    met_a_restart = (at <= gave_up <= at + BACKEND_BOOTS_IN + 2 for at in week.backend_restarts)
    if job.reason == "backend_exhausted" and any(met_a_restart):
        return WRONG_ORDER
    suspects = week.troubles(job.claimed_at or 0, gave_up)
    if read and read.cause == "downtime" and job.reason == "backend_exhausted":
        suspects = week.troubles(gave_up, gave_up)  # vorqd was back, and the backend was not.
    elif read:
        suspects &= {read.cause, read.rival}
    for kind, cause in _OF_THE_BACKEND.items():
        if kind in suspects:
            return cause
    return _OF_THE_DAEMON.get(read.cause, OWN_LIMITS) if read else OWN_LIMITS


@dataclass(frozen=True, repr=False)
class Debrief(Shown):
    trace: Trace
    causes: dict[Explanation, list[JobRecord]]
    idle: int  # The score of doing nothing, with the config that the reader began with.
    best: int

    @classmethod
    def of(cls, week: Week) -> "Debrief":
        began = week.scenario
        advised = plan.plan_week(plan.ADVISED, began.seed)
        plays = [began] if began == advised else [began, advised]
        best = max(score(follow_the_alerts(Week(each)).trace) for each in plays)
        return cls(week.trace, causes(week), score(simulate(began)), best)

    def __repr__(self) -> str:
        return (
            f"You scored {score(self.trace):,}. Doing nothing scores {self.idle:,}, and the best "
            f"play that the lab knows scores {self.best:,}."
        )

    def html(self) -> str:
        you, points, scenario = self.trace.provider(), score(self.trace), self.trace.scenario
        troubles = [(each.at, _TROUBLES[each.kind]) for each in scenario.incidents]
        troubles.append((scenario.demand[1].at, f"{plan.BURST} orders came at once."))
        return _template().render(
            debrief=self,
            points=points,
            share=round(100 * (points - self.idle) / max(1, self.best - self.idle)),
            you=you,
            troubles=sorted(troubles),
            each=-PENALTY,
        )


@cache
def _template() -> Template:
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {"prose": prose, "when": plan.when, "age": lambda job: spoken(age(job))}
    templates.globals["counted"] = counted
    return templates.from_string(Path(__file__).with_name("debrief.html").read_text("utf-8"))
