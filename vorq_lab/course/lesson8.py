"""Can I take a day's work in the morning?"""

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import stage, start_daemon
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.lab.run import Run
from vorq_lab.sim.simulation import simulate
from vorq_lab.views.page import prose
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading, Row
from vorq_lab.widgets.panel import Panel
from vorq_lab.words import counted

_BATCH, _GOAL, _JOB_TIME, _CEILING = 240, 170, "30m", 1000
_ORDERS = [{"kind": "batch", "orders": _BATCH, "sla": "24h"}]
_STARTER = make_config(sla="24h", concurrency=4)


def predict() -> Prediction:
    def experiment() -> Finding:
        config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 150})
        with start_daemon(config, ceiling=_CEILING) as lab:
            held = lab.provider().active_jobs
            started = sum(bool(job.attempt_starts) for job in lab.trace.provider().jobs)
        return Finding(
            held, f"It claimed {held} jobs and started {started}. The rest wait in line."
        )

    return Prediction(
        "Your model has a 24h SLA, `concurrency: 4`, and `rate_limit: {24h: 150}`. `capacity` is "
        "unset, your ceiling is high, and orders abound. How many does one poll claim?",
        [1, 4, 150],
        experiment,
    )


def panel() -> Panel:
    config = make_config(sla="24h", concurrency=4, rate_limit={"24h": 160})
    scenario = stage(
        config, ceiling=_CEILING, job_time=_JOB_TIME, demand=_ORDERS, name="day", duration="25h"
    )
    return Panel(
        scenario,
        controls=[
            Heading("Your vorqd.yaml"),
            *(knobs.CONCURRENCY, knobs.WindowsKnob()),
            Heading("The morning"),
            knobs.DemandKnob(),
            Row([knobs.OUTAGE, knobs.RESTART]),
            Heading("Reset replays the day with your settings."),
        ],
        parts=[parts.totals, parts.slots, _may_hold, parts.because, parts.windows, parts.history],
        speed=1800,
    )


def check(config: Config) -> Verdict:
    scenario = stage(config, ceiling=_CEILING, job_time=_JOB_TIME, demand=_ORDERS, duration="25h")
    you = scenario.providers[0]
    rivals = you.replace(
        name="rivals", config=make_config(sla="24h", capacity=_BATCH), backend={"slots": None}
    )
    asleep = {"kind": "crash", "provider": "rivals", "lasts": "10m"}
    trace = simulate(scenario.replace(providers=[you, rivals], incidents=[asleep]), "chain")
    record = trace.provider()
    said = (
        f"You claimed {counted(len(record.jobs), 'job')}, and settled {record.outcomes['settled']}."
    )
    if record.penalties:
        return not_quite(
            f"{said} {len(record.penalties)} ran out of time, and reputation fell to "
            f"{record.lowest_reputation}. How many can your backend start and finish in a day?"
        )
    if record.outcomes["settled"] < _GOAL:
        said += f" Rivals took the other {_BATCH - len(record.jobs)}."
        return not_yet(said) if config == _STARTER else not_quite(said)
    hours = (record.ended[-1].ended_at or 0) / 3600
    return solved(f"{said} The last was done after {hours:.1f} of its 24 hours.")


def _may_hold(run: Run) -> str:
    config = run.setup.config
    entry = config.entries[run.model]
    source = "its hold budget" if entry.hold_budget else "its `concurrency`"
    said = f"The entry may hold {entry.may_hold}, {source}. So `capacity` is {config.capacity}."
    return f"<div class='vq-because'>{prose(said)}</div>"
