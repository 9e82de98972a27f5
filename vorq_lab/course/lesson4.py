"""Why is my idle daemon blocked?"""

from math import inf

from vorq_lab.course.evidence import landed, reverted, used_curation
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import Mappings, scenario_for
from vorq_lab.course.verdict import CURATIONS_DOING, Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.loader import make_config
from vorq_lab.errors import InputError
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import ops
from vorq_lab.report.page import Numbers
from vorq_lab.scenario.model import Keeper
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import units
from vorq_lab.stage.widgets.controls import Button, Heading, Slider
from vorq_lab.stage.widgets.goals import Goal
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


def panel() -> Panel:
    # A retry starts just before the daemon's deadline, and is answered just after it.
    too_late = [{"takes": 3509.5, "result": "retryable"}, {"takes": 0.75}]
    slow = {"kind": "scripted", "attempts": too_late}
    demand: Mappings = [slow, slow, {"kind": "batch", "orders": 1, "every": "1m", "at": "59m"}]
    config = make_config(capacity=2, retries=1)
    return _LESSON.panel(
        scenario_for(config, demand=demand, name="overdue", duration="100m", keeper={"after": 900}),
        [
            Heading("The keeper"),
            Slider(
                "comes after",
                (1, 60, 300, 900, 1800, inf),
                lambda run: run.scenario.keeper.after if run.scenario.keeper else inf,
                lambda run, after: run.set_keeper(None if after == inf else Keeper(after=after)),
                "How long a job is overdue before the keeper takes it. A change starts over.",
                units.DURATION,
                words={"never": inf},
                most=86_400,
                replay=True,
            ),
            Heading("You"),
            Button("Reclaim one yourself", _reclaim),
        ],
        goals=[
            Goal(
                "See an idle daemon's claim revert", lambda run: reverted(run.trace, "AtCapacity")
            ),
            Goal("Reclaim a job before the keeper does", lambda run: _reclaims(run, keeper=False)),
            Goal("Let the keeper free a slot", lambda run: _reclaims(run, keeper=True)),
        ],
        readouts=[_counts, lambda run: run.latest],
        untaught=["polls"],
        prepare=lambda run: run.lab.advance("56m"),
    )


def exercise() -> Lab:
    lab = Lab.start()
    you = lab.onboard(requested=len(_SLAS))
    for sla in _SLAS:
        you.claim(lab.post(sla=sla))
    lab.advance(seconds=_STUCK_FOR)
    return lab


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
    if avoidable := [job.job for job in you.penalties if job not in unavoidable]:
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
            f"You have {counted(you.grant - len(you.held), 'free slot')}, so `you.claim()` will "
            f"work.",
        )
    ends = {"reclaimed": "was reclaimed", "failed_late": "was failed"}
    said = " and ".join(f"{job.job} {ends[job.outcome]}" for job in unavoidable)
    return solved(
        f"{said}, at 40 each, which left {you.lowest_reputation}. You claimed {new[0].job}."
    )


def _reclaim(run: Run) -> Transaction:
    you = run.lab.provider()
    if not you.jobs:
        raise InputError("You hold no job.")
    return run.lab.attempt(lambda: run.lab.reclaim(you.jobs[0], by=you))


def _reclaims(run: Run, *, keeper: bool) -> bool:
    return any((sent.op.by == ops.KEEPER) == keeper for sent in landed(run.trace, ops.Reclaim))


def _counts(run: Run) -> Numbers:
    held = run.record.held.values()
    working = sum(job.phases_until(run.lab.now)[-1][1] != "dropped" for job in held)
    return Numbers({"vorqd holds": working, "the contract's activeJobs": len(held)})
