"""What a week cost, why, and how it compares with other ways to play it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from vorq_lab.course.evidence import age
from vorq_lab.course.first_week import plan
from vorq_lab.course.first_week.week import BACKEND_BOOTS_IN, Week, follow_the_alerts
from vorq_lab.daemon.events import Stranded
from vorq_lab.durations import spoken
from vorq_lab.explaining.verdict import CAUSES
from vorq_lab.report.markup import prose
from vorq_lab.report.page import Shown
from vorq_lab.rules import PENALTY, SETTLE_REWARD
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted


class Cause(NamedTuple):
    name: str  # As `explain` calls it, unless it was a move of the reader's.
    story: str
    cure: str
    lesson: str
    notebook: str


HANG = Cause(
    CAUSES["hang"],
    "The backend took requests and never answered, and vorqd waited past the grace window.",
    "Set `timeout_s` under 300. Or, when the alert rings: kill vorqd, restart the backend, start.",
    "4",
    "04_overdue",
)
OUTAGE = Cause(
    CAUSES["outage"],
    "The backend answered with errors, and jobs failed after their grace window had closed.",
    "Retry less, so that a job fails within 300 s. Or kill vorqd, restart the backend, start.",
    "3",
    "03_failing",
)
DOWNTIME = Cause(
    CAUSES["downtime"],
    "vorqd was down with jobs held, until their SLA had run out.",
    "Start it before then, and it takes its jobs up again. Give a deploy a long stop timeout.",
    "12",
    "12_morning_after",
)
STRANDED = Cause(
    "stranded jobs",
    "The coordinator was away as these jobs ended. vorqd forgot them, and the chain did not.",
    "Restart vorqd within the SLA, and it takes them up again.",
    "4",
    "04_overdue",
)
WRONG_ORDER = Cause(
    "the order of your moves",
    "vorqd was running while the backend restarted. It saw errors, and failed its old jobs, late.",
    "Kill vorqd first. Start it only once the backend is back.",
    "13",
    "13_going_live",
)
OWN_LIMITS = Cause(
    "your limits",
    "Nothing was broken. These jobs waited or ran for longer than your config allowed.",
    "Claim no more than the backend can finish, and set `timeout_s` above your slowest job.",
    "9",
    "09_sizing",
)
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


def causes(week: Week) -> dict[Cause, list[JobRecord]]:
    stranded = {event.job for event in week.trace.events if isinstance(event, Stranded)}
    found = defaultdict(list)
    for job in week.trace.provider().penalties:
        found[_cause_of(job, week, stranded)].append(job)
    return found


def _cause_of(job: JobRecord, week: Week, stranded: set[str]) -> Cause:
    claimed, ended = job.claimed_at or 0, job.ended_at or 0
    if job.outcome == "reclaimed" or job.reason == "claim_expired":
        if job.job in stranded:
            return STRANDED
        return OWN_LIMITS if job.reason == "sla_abandon" else DOWNTIME
    gave_up = job.phases[-1][0]
    if any(at <= gave_up <= at + BACKEND_BOOTS_IN + 2 for at in week.backend_restarts):
        return WRONG_ORDER
    for trouble in week.trace.provider().incidents:
        mended = (at for at in week.backend_restarts if at > trouble.at)
        over = min(trouble.at + trouble.lasts, next(mended, plan.WEEK))
        if trouble.at <= ended and claimed < over and trouble.kind in ("hang", "outage"):
            return HANG if trouble.kind == "hang" else OUTAGE
    return OWN_LIMITS if job.phases_until(ended)[-2][1] != "dropped" else DOWNTIME


@dataclass(frozen=True, repr=False)
class Debrief(Shown):
    trace: Trace
    causes: dict[Cause, list[JobRecord]]
    idle: int  # The score of doing nothing, with the config that the reader began with.
    best: int

    @classmethod
    def of(cls, week: Week) -> "Debrief":
        began = week.scenario
        plays = (began, plan.plan_week(plan.ADVISED, began.seed))
        best = max(score(follow_the_alerts(Week(each)).trace) for each in _distinct(plays))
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


def _distinct(scenarios: tuple[Scenario, Scenario]) -> tuple[Scenario, ...]:
    return scenarios[:1] if scenarios[0] == scenarios[1] else scenarios


@cache
def _template() -> Template:
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {"prose": prose, "when": plan.when, "age": lambda job: spoken(age(job))}
    templates.globals["counted"] = counted
    return templates.from_string(Path(__file__).with_name("debrief.html").read_text("utf-8"))
