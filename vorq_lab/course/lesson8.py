"""Can I take a day's work in the morning?"""

from dataclasses import replace

from vorq_lab.course.evidence import age, ages
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import BACKEND_SLOTS, play, scenario_for, start_daemon
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Heading
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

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


def panel() -> Panel:
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 160})
    scenario = scenario_for(
        config, ceiling=_CEILING, job_time=_JOB_TIME, demand=_ORDERS, name="day", duration="25h"
    )
    return _LESSON.panel(
        scenario,
        [
            Heading("Your vorqd.yaml. A change starts the day over"),
            *(replace(knobs.CONCURRENCY, replay=True), knobs.WindowsKnob(replay=True)),
            *(Heading("The day"), knobs.DemandKnob(), knobs.OUTAGE, knobs.RESTART),
        ],
        goals=[
            Goal("Claim more than the backend can finish in a day", _ran_out_of_time),
            Goal("Switch holding off, with a window that is not 24h long", _not_holding),
            Goal(
                "Press Outage while jobs wait, and watch reputation",
                lambda run: run.record.incidents and run.record.penalties,
            ),
        ],
        readouts=[_may_hold],
        speed=1800,
    )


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
        **{"demand": _ORDERS, "incidents": [asleep], "duration": scenario.duration},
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
        said += f" {you.outcomes['failed_free']} failed for free." * bool(
            you.outcomes["failed_free"]
        )
        if taken := len(trace.provider("rivals").jobs):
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


def _ran_out_of_time(run: Run) -> bool:
    return any(age(job) > 23 * 3600 for job in run.record.penalties)


def _not_holding(run: Run) -> bool:
    entry = run.setup.config.entries[run.model]
    return bool(entry.limits.windows) and not entry.hold_budget


def _may_hold(run: Run) -> str:
    config = run.setup.config
    entry = config.entries[run.model]
    source = "its hold budget" if entry.hold_budget else "its `concurrency`"
    return (
        f"The entry may hold {entry.may_hold}, which is {source}. So it requests {config.capacity}."
    )
