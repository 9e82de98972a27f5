"""What does a restart cost?"""

from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import scenario_for
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.events import Recovered
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.report.page import Numbers
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, Stop
from vorq_lab.sim.simulation import simulate
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.form import Form
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

_LESSON = Lesson("7b")
_BUSY = scenario_for(make_config(concurrency=4), job_time="4m", duration="30m")
_DEPLOYS, _LONGEST_WAIT, _QUOTA_WINDOW = 10, 600, 600


def _deploy(stop_timeout: float, seed: int = 1) -> Trace:
    stop = Stop(at=10, lasts=30, kill_after=stop_timeout)
    return simulate(_BUSY.replace(incidents=[stop], seed=seed))


def started_again(trace: Trace) -> int:
    return sum(isinstance(event, Recovered) for event in trace.events)


def predict() -> Prediction:
    def experiment() -> Finding:
        return Finding(
            started_again(_deploy(DOCKER_STOP_TIMEOUT)),
            f"Docker waits {spoken(DOCKER_STOP_TIMEOUT)} for the daemon to finish, and then kills "
            "it. The new daemon finds the jobs on the chain, but not the work that was done.",
        )

    return _LESSON.prediction(
        "Your daemon is running four jobs, of about four minutes each. You run `docker restart`. "
        "How many of them start again from nothing?",
        [0, 1, 4],
        experiment,
    )


def wasted(run: Run) -> Numbers:
    return Numbers({"jobs started again from nothing": started_again(run.trace)})


def vendor_saw(run: Run) -> int:
    """Return the attempts of the last ten minutes, whichever daemon started them."""
    starts = (at for job in run.record.jobs for at in job.attempt_starts)
    return sum(at > run.lab.now - _QUOTA_WINDOW for at in starts)


def quota(run: Run) -> Numbers:
    return Numbers({"starts that the vendor has counted in 10m": vendor_saw(run)})


def task() -> Form[tasks.Answers]:
    return tasks.by_answers(
        {"stop timeout": DOCKER_STOP_TIMEOUT},
        [tasks.duration("stop timeout", (10, 30, 60, 120, 240, 300, 360, 480, 600, 1800, 3600))],
        lambda given: check(stop_timeout=f"{given['stop timeout']}s"),
    )


@_LESSON.exercise
def check(*, stop_timeout: str) -> Verdict:
    wait = tasks.seconds("stop_timeout", stop_timeout)
    lost = sum(started_again(_deploy(wait, seed)) for seed in range(1, _DEPLOYS + 1))
    if lost:
        said = f"In {_DEPLOYS} deploys, {counted(lost, 'job')} started again from nothing."
        hint = f"Four minutes is only the mean, and your jobs had {spoken(wait)}."
        return unsolved(said, hint, untouched=wait == DOCKER_STOP_TIMEOUT)
    if wait > _LONGEST_WAIT:
        return not_quite(
            f"No work was lost. But a hung job would hold up a deploy for {spoken(wait)}.",
            "The stop timeout need only be longer than your slowest job.",
        )
    return solved(f"In all {_DEPLOYS} deploys, the old daemon finished its jobs and exited.")
