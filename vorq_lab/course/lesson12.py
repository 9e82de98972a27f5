"""The morning after."""

from typing import TYPE_CHECKING

from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import tasks
from vorq_lab.course.evidence import drained
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import scenario_for
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon import events
from vorq_lab.daemon.loader import make_config
from vorq_lab.daemon.log import own_words
from vorq_lab.durations import clock_time, spoken
from vorq_lab.explaining.report import ExplainReport, explain
from vorq_lab.explaining.verdict import CAUSES
from vorq_lab.logs.lines import LogLines
from vorq_lab.report.page import Lines
from vorq_lab.scenario.model import Stop
from vorq_lab.sim.simulation import simulate
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs, units
from vorq_lab.stage.widgets.controls import Button, Heading, Slider
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.course.workbench import Workbench

_LESSON = Lesson("12")
_NIGHT = NOTEBOOKS / "examples/night.yaml", NOTEBOOKS / "examples/night.log"
_CONFIG = make_config(capacity=4, concurrency=4)
_JOB_TIME = "8m"
_SIGTERM_AT, _OFF_FOR, _MOST_IDLE = 60, 7200, 1800
_SEEDS = range(1, 11)


def log() -> Lines:
    """Return the night's log, with each line cut down to its time, its job and its event."""
    jobs: dict[str, int] = {}
    shown = []
    for _, at, _, fields in LogLines(_NIGHT[1]):
        job = fields.get("job_id")
        name = f"job {jobs.setdefault(job, len(jobs) + 1)}: " if job else ""
        shown.append(f"{clock_time(at % 86_400):0>8} {name}{own_words(fields['event'])}")
    return Lines(shown)


def follow() -> Form[tasks.Answers]:
    """Return the log, with a slider that picks out one job's lines."""
    lines = log().lines
    count = len({line.split()[2] for line in lines if line.split()[1] == "job"})

    def shown(given: tasks.Answers) -> str:
        own = [line for line in lines if f" job {given['job']}:" in line]
        return Lines(own or lines).html()

    slider = Slider[tasks.Answers](
        "follow job",
        range(count + 1),
        lambda given: given["job"],
        lambda given, job: given.update(job=job),
        words={"all": 0},
    )
    return Form({"job": 0}, [slider], below=shown)


def _report() -> ExplainReport:
    return explain(*_NIGHT, reputation=1000, ceiling=4)


def predict() -> Prediction:
    def experiment() -> Finding:
        found = _report().to_json()
        return Finding(
            CAUSES[found["cause"]],
            f"The errors look alarming, but the {found['free_failures']} failures came inside the "
            f"grace window, and were free. The cost is in what the log does not say: it shows no "
            f"end for {counted(found['reclaimed_while_down'], 'job')}. The daemon was down for "
            f"longer than their SLA, the keeper reclaimed them, and reputation fell to "
            f"{found['lowest_reputation']}.",
        )

    choices = [
        words for cause, words in CAUSES.items() if cause not in ("timeout", "stranded", "none")
    ]
    return _LESSON.prediction("What cost you the slot?", choices, experiment)


def yours() -> "Workbench":
    from vorq_lab.course import workbench  # Imported late, as it loads all of the commands.

    return workbench.start()


_DOWN_FOR = Slider[Run](
    "down for",
    (10, 60, 300, 900, 1800, 3000, 4200, 7200),
    lambda run: run.choices.get("down for", 4200),
    lambda run, seconds: run.choices.update({"down for": seconds}),
    "How long after SIGTERM the new daemon starts.",
    units.DURATION,
    most=86_400,
)


def panel() -> Panel:
    return _LESSON.panel(
        scenario_for(_CONFIG, ceiling=4, job_time=_JOB_TIME, name="a deploy", duration="6h"),
        [
            Heading("Your deploy"),
            knobs.STOP_TIMEOUT,
            _DOWN_FOR,
            Button[Run](
                "Deploy", _deploy, "Sends SIGTERM, and kills vorqd after the stop timeout."
            ),
        ],
        goals=[
            Goal(
                "Repeat the night: let the keeper reclaim a job",
                lambda run: run.record.outcomes["reclaimed"],
            ),
            Goal("Be back in time to recover a job, and settle it", _recovered),
            Goal("Let the daemon finish its jobs, and exit", drained),
        ],
        untaught=["polls", "limits"],
        speed=300,
    )


def _deploy(run: Run) -> None:
    wait = knobs.kill_after(run)
    run.simulation.strike(Stop(provider=run.provider, lasts=_DOWN_FOR.read(run), kill_after=wait))


def _recovered(run: Run) -> bool:
    """Whether a job that a new daemon took up has gone on to settle."""
    taken_up = (event.job for event in run.trace.events if isinstance(event, events.Recovered))
    return any(run.trace.ledger.jobs[job].outcome == "settled" for job in taken_up)


def task() -> Form[tasks.Answers]:
    lead, timeout = "SIGTERM before", "stop timeout"
    stops = (10, 60, 300, 480, 600, 900, 1200, 1800, 2700, 3600)
    return tasks.by_answers(
        {lead: 10, timeout: 10},
        [tasks.duration(lead, stops), tasks.duration(timeout, stops)],
        lambda given: check(sigterm_before=f"{given[lead]}s", stop_timeout=f"{given[timeout]}s"),
    )


@_LESSON.exercise
def check(*, sigterm_before: str, stop_timeout: str) -> Verdict:
    """Play a power cut on several nights, with four jobs claimed just before SIGTERM."""
    lead = tasks.seconds("sigterm_before", sigterm_before)
    timeout = tasks.seconds("stop_timeout", stop_timeout)
    too_early = ""
    if lead > _MOST_IDLE:
        too_early = (
            f"The daemon would claim nothing for {spoken(lead)} before the cut, and the goal is "
            f"{spoken(_MOST_IDLE)} at most. "
        )
    stop = Stop(at=_SIGTERM_AT, lasts=lead + _OFF_FOR, kill_after=min(lead, timeout))
    last_moment = [{"kind": "batch", "orders": 4, "at": _SIGTERM_AT - 10}]
    night = scenario_for(_CONFIG, job_time=_JOB_TIME, demand=last_moment, incidents=[stop])
    traces = [simulate(night.replace(seed=seed), "twin") for seed in _SEEDS]
    lost = sum(len(trace.provider().penalties) for trace in traces)
    if lost:
        killer = "The stop timeout" if timeout < lead else "The power cut"
        said = (
            f"{killer} killed the daemon {spoken(min(lead, timeout))} after SIGTERM, while it held "
            f"jobs. Over {len(_SEEDS)} nights, the keeper reclaimed {counted(lost, 'job')}."
        )
        hint = (
            f"A job may be claimed just before SIGTERM, and may take longer than the usual "
            f"{_JOB_TIME}. Yours had {spoken(min(lead, timeout))}, the shorter of your two times."
        )
        return unsolved(too_early + said, hint, untouched=(lead, timeout) == (10, 10))
    if too_early:
        return not_quite(
            f"{too_early}No night had a penalty.",
            f"SIGTERM need only be earlier than your slowest job takes. A job takes about "
            f"{_JOB_TIME}, and yours had {spoken(min(lead, timeout))}.",
        )
    exits = (e.at for trace in traces for e in trace.events if isinstance(e, events.Stopped))
    return solved(
        f"On all {len(_SEEDS)} nights the daemon finished its jobs and exited, at the latest "
        f"{spoken(max(exits) - stop.at)} after SIGTERM. No night had a penalty."
    )
