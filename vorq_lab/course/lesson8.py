"""Can I take a day's work in the morning?"""

from typing import TYPE_CHECKING

from vorq_lab.course import tasks
from vorq_lab.course.evidence import age, ages
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import BACKEND_SLOTS, play, scenario_for, start_daemon
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.course.workbench import Workbench

_LESSON = Lesson("8")
_BATCH, _GOAL, _JOB_TIME, _CEILING = 240, 170, "30m", 1000
_ORDERS = [{"kind": "batch", "orders": _BATCH, "sla": "24h"}]
_STARTER = make_config(sla="24h", concurrency=4)


def predict() -> Prediction:
    def experiment() -> Finding:
        config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 150})
        with start_daemon(config, ceiling=_CEILING) as lab:
            lab.advance("10s")
            held = lab.provider().active_jobs
            started = sum(bool(job.attempt_starts) for job in lab.trace.provider().jobs)
        return Finding(
            held, f"It claimed {held} jobs and started {started}. The rest wait in line."
        )

    return _LESSON.prediction(
        "Your model has a 24h SLA, `concurrency: 4`, and `rate_limit: {24h: 150}`. `capacity` is "
        "unset, your ceiling is high, and orders abound. "
        "How many jobs does the daemon hold after its first few polls?",
        [1, 4, 150],
        experiment,
    )


def task() -> Panel:
    scenario = scenario_for(
        _STARTER, ceiling=_CEILING, job_time=_JOB_TIME, demand=_ORDERS, duration="25h"
    )
    return tasks.by_config(scenario, [knobs.WindowsKnob(replay=True)], check, speed=1800)


@_LESSON.exercise
def check(config: Config) -> Verdict:
    scenario = scenario_for(
        config, ceiling=_CEILING, job_time=_JOB_TIME, demand=_ORDERS, duration="25h"
    )
    rivals = scenario.providers[0].replace(
        name="rivals", config=make_config(sla="24h", capacity=_BATCH), backend={"slots": None}
    )
    asleep = {"kind": "crash", "provider": "rivals", "lasts": "10m"}
    trace = play(
        config,
        providers=[*scenario.providers, rivals],
        demand=_ORDERS,
        incidents=[asleep],
        duration=scenario.duration,
    )
    you = trace.provider()
    said = f"You claimed {counted(len(you.jobs), 'job')}, and settled {you.outcomes['settled']}."
    if you.penalties:
        return not_quite(
            f"{said} {counted(len(you.penalties), 'job')} failed {ages(you.penalties)} after the "
            f"claim, and reputation fell to {you.lowest_reputation}.",
            _hint(config),
        )
    if you.outcomes["settled"] < _GOAL:
        if you.outcomes["failed_free"]:
            said += f" {you.outcomes['failed_free']} failed for free."
        taken = len(trace.provider("rivals").jobs)
        if taken:
            said += f" Rivals took the other {taken}."
        return unsolved(said, _hint(config), untouched=config == _STARTER)
    return solved(
        f"{said} The last was done after {age(you.ended[-1]) / 3600:.1f} of its 24 hours."
    )


def _hint(config: Config) -> str:
    entry = config.models[0]
    if not entry.hold_budget:
        windows = entry.limits.rate_limit
        others = "".join(f"Your `{each}` window is not the SLA's length. " for each in windows)
        return (
            f"{others}With no `24h` window you have no hold budget, so the daemon holds only "
            f"{counted(config.capacity, 'job')} at a time, and leaves the rest to the rivals."
        )
    held = min(entry.hold_budget, config.capacity, _BATCH)
    return (
        f"Your limits let the daemon claim {held} of the orders at once. Four at a time, at 30 "
        f"minutes each, they need about {held / BACKEND_SLOTS / 2:.3g} hours, and you have 24. "
        "Job times vary, so leave some room."
    )


def size_a_day(config: Config, *, burst: int, job_time: str) -> "Workbench":
    from vorq_lab.course import workbench  # Imported late, as it loads all of the commands.

    return workbench.start(config, job_time=job_time, burst=burst, ceiling=_CEILING, risk="10%")


def outage_hit_the_line(run: Run) -> bool:
    """Whether a job that had waited was started in an outage, and cost a penalty there."""
    outages = [incident for incident in run.record.incidents if incident.kind == "outage"]
    return any(
        outage.at <= job.attempt_starts[0] and (job.ended_at or 0) <= outage.at + outage.lasts
        for job in run.record.penalties
        if job.attempt_starts
        for outage in outages
    )


def may_hold(run: Run) -> str:
    config = run.setup.config
    entry = config.entries[run.model]
    source = "its hold budget" if entry.hold_budget else "its `concurrency`"
    return (
        f"The entry may hold {entry.may_hold}, which is {source}. So it requests {config.capacity}."
    )
