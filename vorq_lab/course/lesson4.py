"""What if I miss a deadline?"""

from functools import partial

from vorq_lab.course import tasks
from vorq_lab.course.evidence import landed, used_curation
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.showing import jobs
from vorq_lab.course.verdict import CURATIONS_DOING, Verdict, not_quite, solved, unsolved
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import ops
from vorq_lab.report.page import Numbers
from vorq_lab.rules import PENALTY
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

_LESSON = Lesson("4")
_STUCK_FOR = 70 * 60
_SLAS = ("1h", "24h", "1h")


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=1)
            you.claim()
            lab.advance(seconds=_STUCK_FOR)
            claim = lab.attempt(you.claim)
            return Finding(
                "It is refused" if claim.revert else "It succeeds",
                f"The contract answered `{claim.revert or 'Claimed'}`, and counts "
                f"{counted(you.active_jobs, 'job')} as yours.",
            )

    return _LESSON.prediction(
        "You have one slot. You claimed a job with a one-hour SLA, and never finished it. "
        "Seventy minutes later, nobody has touched it. You claim a new job. What happens?",
        ["It succeeds", "It is refused"],
        experiment,
    )


def _set_up(lab: Lab) -> None:
    you = lab.onboard(requested=len(_SLAS))
    for sla in _SLAS:
        you.claim(lab.post(sla=sla))
    lab.advance(seconds=_STUCK_FOR)


def exercise() -> Lab:
    return tasks.practice_lab(_set_up)


def task() -> Panel:
    names = [f"job-{number}" for number in range(1, len(_SLAS) + 1)]
    buttons = [
        *(tasks.send(f"Reclaim {job}", partial(Lab.reclaim, job=job)) for job in names),
        *(tasks.send(f"Fail {job}", partial(_fail, job=job)) for job in names),
        tasks.send("Claim a new job", lambda lab: lab.provider().claim()),
    ]
    return tasks.by_hand(_set_up, buttons, check, readouts=[lambda run: jobs(run.lab)])


def _fail(lab: Lab, job: str) -> Transaction:
    return lab.provider().fail(job)


@_LESSON.exercise
def check(lab: Lab) -> Verdict:
    lab.advance()
    you = lab.trace.provider()
    if used_curation(lab.trace):
        return CURATIONS_DOING
    old, new = you.jobs[: len(_SLAS)], you.jobs[len(_SLAS) :]
    unavoidable = [job for job in old if job.sla < _STUCK_FOR]
    overdue = [job.job for job in you.held.values() if job.state(lab.now) == "overdue"]
    standing = f"You hold {counted(len(you.held), 'job')}, and the grant is {you.grant}."
    avoidable = [job.job for job in you.penalties if job not in unavoidable]
    if avoidable:
        return not_quite(
            f"You could still have settled {' and '.join(avoidable)} in time, so you took "
            f"{counted(len(avoidable), 'penalty')} that you could have avoided. "
            f"Reputation is {you.reputation}.",
            f"{avoidable[0]} was not overdue, so leave it alone, or settle it.",
        )
    if overdue:
        said = f"{counted(len(overdue), 'job')} of yours {'is' if len(overdue) == 1 else 'are'}"
        hint = (
            f"The SLA of {' and '.join(overdue)} has run out. Each penalty also lowers your grant, "
            "so clearing one job may not make room."
        )
        return unsolved(f"{said} overdue. {standing}", hint, untouched=not (you.ended or new))
    if not new:
        return not_quite(
            f"Nothing is overdue any more. {standing} Now claim a new job.",
            f"You have {counted(you.grant - len(you.held), 'free slot')}, so a claim will work.",
        )
    ends = {"reclaimed": "was reclaimed", "failed_late": "was failed"}
    said = " and ".join(f"{job.job} {ends[job.outcome]}" for job in unavoidable)
    return solved(
        f"{said}, at {-PENALTY} each, which left {you.lowest_reputation}. You claimed {new[0].job}."
    )


def reclaim(run: Run) -> Transaction:
    job = tasks.oldest_job(run.lab)
    return run.lab.attempt(lambda: run.lab.reclaim(job, by=run.lab.provider()))


def reclaimers(run: Run) -> set[str]:
    """Return who has reclaimed a job: "keeper", "you", or both."""
    reclaims = landed(run.trace, ops.Reclaim)
    return {"keeper" if sent.op.by == ops.KEEPER else "you" for sent in reclaims}


def counts(run: Run) -> Numbers:
    """The readout that sets the daemon's count of jobs beside the contract's."""
    held = run.record.held.values()
    working = sum(job.phases_until(run.lab.now)[-1][1] != "dropped" for job in held)
    return Numbers({"vorqd holds": working, "the contract's activeJobs": len(held)})
