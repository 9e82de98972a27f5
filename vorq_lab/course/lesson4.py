"""Why is my idle daemon blocked?"""

from math import inf

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import Parts, stage
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.errors import InputError
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.scenario.model import Keeper
from vorq_lab.views.readouts import stats
from vorq_lab.widgets import parts
from vorq_lab.widgets.controls import Button, Heading, Slider
from vorq_lab.widgets.panel import Panel
from vorq_lab.words import counted

_STUCK_FOR = 70 * 60


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=1)
            you.claim()
            lab.advance(seconds=_STUCK_FOR)
            claim = lab.attempt(you.claim)
            return Finding(
                "It reverts" if claim.revert else "It lands",
                f"The chain answered `{claim.revert or 'Claimed'}`, and counts "
                f"{counted(you.active_jobs, 'job')} as yours.",
            )

    return Prediction(
        "You have one slot. You claimed a job with a one-hour SLA, and never finished it. "
        "Seventy minutes later, nobody has touched it. You claim a new job. What happens?",
        ["It lands", "It reverts"],
        experiment,
    )


def panel() -> Panel:
    # A retry starts just before the daemon's deadline, and is answered just after it.
    too_late = [{"takes": 3509.5, "result": "retryable"}, {"takes": 0.75}]
    slow = {"kind": "scripted", "attempts": too_late}
    demand: Parts = [slow, slow, {"kind": "steady", "per_hour": 60, "at": "59m"}]
    config = make_config(capacity=2, retries=1)
    return Panel(
        stage(config, demand=demand, name="overdue", duration="100m", keeper={"after": "15m"}),
        controls=[
            Heading("The keeper. A change replays the run."),
            Slider(
                "comes after",
                (1, 300, 900, 1800, inf),
                lambda run: run.scenario.keeper.after if run.scenario.keeper else inf,
                lambda run, after: run.set_keeper(None if after == inf else Keeper(after=after)),
                "How long a job is overdue before the keeper's next round takes it.",
                lambda after: "never" if after == inf else spoken(after),
                replay=True,
            ),
            Button("Reclaim one yourself", _reclaim),
        ],
        parts=[_counts, parts.slots, parts.because, parts.timeline, parts.feed],
        prepare=lambda run: run.lab.advance("56m"),
    )


def exercise() -> Lab:
    lab = Lab.start()
    you = lab.onboard(requested=3)
    for sla in ("1h", "24h", "1h"):
        you.claim(lab.post(sla=sla))
    lab.advance(seconds=_STUCK_FOR)
    return lab


def check(lab: Lab) -> Verdict:
    you, record = lab.provider(), lab.trace.provider()
    lab.advance()
    in_time, new = record.jobs[1], record.jobs[3:]
    overdue = [job.job for job in record.held.values() if job.state(lab.now) == "overdue"]
    standing = f"The chain counts {counted(you.active_jobs, 'job')}, and the grant is {you.grant}."
    if in_time in record.penalties:
        return not_quite(
            f"{in_time.job} had a 24h SLA, and was still in time. Giving it up cost a penalty "
            f"that you could have avoided: reputation is {you.reputation}."
        )
    if overdue:
        said = f"{counted(len(overdue), 'job')} of yours {'is' if len(overdue) == 1 else 'are'}"
        return (not_quite if record.ended else not_yet)(f"{said} overdue. {standing}")
    if not new:
        return not_quite(f"Nothing is overdue any more. {standing} Now claim a new job.")
    return solved(
        f"The overdue jobs are gone, and {new[0].job} is yours. They took reputation to "
        f"{record.lowest_reputation}, whether you reclaimed them or failed them."
    )


def _reclaim(run: Run) -> None:
    if not (jobs := run.lab.provider().jobs):
        raise InputError("You hold no job.")
    run.lab.attempt(run.lab.reclaim, jobs[0])


def _counts(run: Run) -> str:
    you = run.lab.provider()
    return stats(
        {
            "time on the chain": spoken(run.lab.now // 60 * 60),
            "reputation": you.reputation,
            "grant": you.grant,
            "vorqd holds": run.simulation.daemons[you.name].held,
            "the chain's activeJobs": you.active_jobs,
        }
    )
