"""Going live."""

from typing import TYPE_CHECKING, NamedTuple

from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.lesson11 import with_vorqd
from vorq_lab.course.setting import scenario_for
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.events import Recovered
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import DAY, HOUR, spoken
from vorq_lab.report.page import Aside, Shown, Table
from vorq_lab.scenario.model import Disturbance, Stop
from vorq_lab.sim.simulation import simulate
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs, units
from vorq_lab.stage.widgets.controls import Button, Heading, Slider
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.ledger import ProviderRecord
from vorq_lab.words import counted

if TYPE_CHECKING:
    from vorq_lab.course.workbench import Workbench

_LESSON = Lesson("13")
_CONFIG = make_config(capacity=4, concurrency=4)
_QUIET = [{"kind": "steady", "per_hour": 8}]
_NIGHT = scenario_for(
    _CONFIG, ceiling=4, job_time="8m", demand=_QUIET, name="a night", duration="12h"
)
_HANG = Disturbance(kind="hang", at=2 * HOUR, lasts=2 * HOUR)
_ENOUGH_WARNING = 1800
_CHOICES = {"about 5 minutes": 300, "about 20 minutes": 1200, "about an hour": HOUR}
_STARTER = 300


class SilentStretch(NamedTuple):
    """A stretch in which the daemon held jobs, and none of them ended."""

    began: float
    ended: float

    def rings_at(self, after: float) -> float | None:
        return self.began + after if self.began + after <= self.ended else None


def silences(record: ProviderRecord, now: float) -> list[SilentStretch]:
    changes = [(float(job.claimed_at or 0), 1) for job in record.jobs]
    changes += [(job.ended_at or 0, -1) for job in record.ended]
    found, held, began = [], 0, 0.0
    for at, change in sorted(changes):
        if change < 0:
            found.append(SilentStretch(began, at))
        if change < 0 or not held:
            began = at
        held += change
    return [*found, SilentStretch(began, now)] if held else found


def _hung_night() -> ProviderRecord:
    return simulate(_NIGHT.replace(incidents=[_HANG], duration="4h"), "twin").provider()


def predict() -> Prediction:
    def experiment() -> Finding:
        first = (_hung_night().penalties[0].ended_at or 0) - _HANG.at
        return Finding(
            min(_CHOICES, key=lambda choice: abs(_CHOICES[choice] - first)),
            f"The daemon gave up its first job {spoken(first)} after the hang began, and that was "
            "a penalty. Until then it was running, it was polling, and it had no error to log.",
        )

    return _LESSON.prediction(
        "At night your backend hangs: it takes requests, and never answers. The SLA is one hour, "
        "and the config has no `timeout_s`. How long is it until vorqd reports a failure?",
        list(_CHOICES),
        experiment,
    )


_RING_AFTER = Slider[Run](
    "ring after",
    [60 * minutes for minutes in (2, 5, 8, 10, 15, 20, 30, 45, 60)],
    lambda run: run.choices.get("ring after", _STARTER),
    lambda run, seconds: run.choices.update({"ring after": seconds}),
    "How long jobs may be held, with none ending, before the alert rings.",
    units.DURATION,
    most=DAY,
    replay=True,
)


def panel() -> Panel:
    hang = Button[Run](
        knobs.HANG.label,
        lambda run: run.simulation.strike(_HANG.replace(provider=run.provider)),
        "The backend takes requests for two hours, and answers none.",
    )
    return _LESSON.panel(
        _NIGHT,
        [Heading("Your alert. A change starts the night over"), _RING_AFTER, hang],
        goals=[
            Goal("Wait for a false alarm, while the backend is healthy", _false_alarms),
            Goal("Hang the backend, and be warned less than 20 minutes ahead", _warned_late),
            Goal("Pass two calm hours, then hang it, and be warned 30 minutes ahead", _warned_well),
        ],
        headline=_alert,
        readouts=[_metrics],
        untaught=["polls", "limits", "grace"],
        speed=600,
    )


def _rings(record: ProviderRecord, now: float, after: float) -> list[float]:
    times = (silence.rings_at(after) for silence in silences(record, now))
    return [at for at in times if at is not None]


def _hung_at(run: Run) -> float:
    return next((incident.at for incident in run.record.incidents), run.lab.now)


def _false_alarms(run: Run) -> int:
    rings = _rings(run.record, run.lab.now, _RING_AFTER.read(run))
    return sum(at < _hung_at(run) for at in rings)


def _warning(record: ProviderRecord, now: float, after: float, since: float) -> float | None:
    """Return how long the alert had rung at the first penalty, if there has been one."""
    if not record.penalties:
        return None
    penalty = record.penalties[0].ended_at or 0
    rang = [at for at in _rings(record, now, after) if since <= at <= penalty]
    return penalty - rang[0] if rang else 0


def _warning_in(run: Run) -> float | None:
    return _warning(run.record, run.lab.now, _RING_AFTER.read(run), _hung_at(run))


def _warned_late(run: Run) -> bool:
    warning = _warning_in(run)
    return warning is not None and warning < 1200 and not _false_alarms(run)


def _warned_well(run: Run) -> bool:
    calm = _hung_at(run) >= 2 * HOUR and not _false_alarms(run)
    return calm and (_warning_in(run) or 0) >= _ENOUGH_WARNING


def _alert(run: Run) -> Aside:
    after, now = _RING_AFTER.read(run), run.lab.now
    quiet_for = now - silences(run.record, now)[-1].began if run.record.held else 0
    is_ringing = quiet_for >= after
    said = "The alert is quiet."
    if is_ringing:
        said = f"The alert is ringing: jobs are held, and none has ended for {spoken(quiet_for)}."
    said += f" So far it has given {counted(_false_alarms(run), 'false alarm')}."
    warning = _warning_in(run)
    if warning is not None:
        said += f" It gave {spoken(warning) if warning else 'no'} warning of the first penalty."
    return Aside(said, "bad" if is_ringing else "info")


def _metrics(run: Run) -> Table:
    record = run.record
    rows = [
        ("vorqd_capacity_granted", record.grant),
        ("vorqd_capacity_free", max(0, record.grant - len(record.held))),
        ("vorqd_jobs_settled_total", record.outcomes["settled"]),
    ]
    return Table(("metric", "now"), rows)


def task() -> Form[tasks.Answers]:
    return tasks.by_answers(
        {"wait": _STARTER},
        [tasks.duration("wait", _RING_AFTER.values)],
        lambda given: check(ring_after=f"{given['wait']}s"),
    )


@_LESSON.exercise
def check(*, ring_after: str) -> Verdict:
    """Play a healthy week, and a night with a hang."""
    after = tasks.seconds("ring_after", ring_after)
    week = simulate(_NIGHT.replace(duration="7d"), "twin")
    false_alarms = len(_rings(week.provider(), week.now, after))
    warning = _warning(_hung_night(), 4 * HOUR, after, _HANG.at) or 0
    said = f"A healthy week gave {counted(false_alarms, 'false alarm')}."
    if false_alarms:
        hint = "At night one job often runs alone, and some take far longer than the usual 8m."
        return unsolved(said, hint, untouched=after == _STARTER)
    said += f" The hang gave {spoken(warning) if warning else 'no'} warning."
    if warning < _ENOUGH_WARNING:
        return not_quite(said, "Each minute that the alert waits is a minute less to act in.")
    return solved(said)


def two_daemons() -> Shown:
    """Deploy the real vorqd twice: with the old daemon still running, and after it has exited."""
    header = ("the new daemon starts", "jobs run twice", "asks 20m later")

    def table() -> Table:
        rows = [
            ("before the old one stops", *_deploy(overlap=True)),
            ("after the old one exits", *_deploy(overlap=False)),
        ]
        return Table(header, rows, "The real vorqd, in a rehearsal.")

    return with_vorqd(table, "13 two daemons")


def _deploy(*, overlap: bool) -> tuple[int, str]:
    from vorq_lab.rehearsing.virtual import Rehearsal

    busy = scenario_for(_CONFIG, ceiling=4, job_time="8m")
    with Rehearsal(busy) as rehearsal:
        rehearsal.run_until(60)
        if overlap:
            rehearsal.start_another()
        rehearsal.run_until(120)
        rehearsal.strike(Stop(lasts=DAY if overlap else 0))  # Else it is back once it has exited.
        rehearsal.run_until(120 + 1200)
        twice = sum(isinstance(event, Recovered) for event in rehearsal.trace.events)
        return twice, "withdrawn" if rehearsal.api.without_asks else "published"


def yours() -> "Workbench":
    from vorq_lab.course import workbench  # Imported late, as it loads all of the commands.

    advised = NOTEBOOKS / "examples/advised.yaml"
    return workbench.start(advised, job_time="90s", reputation=200, ceiling=20)
