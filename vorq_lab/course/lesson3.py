"""What does failing cost?"""

from dataclasses import replace
from functools import partial

from vorq_lab.course.evidence import age, ages
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import Mappings, play, scenario_for
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.lab.lab import Lab
from vorq_lab.rules import FAIL_GRACE, PENALTY
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs, units
from vorq_lab.stage.widgets.controls import Heading, Slider
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.words import counted

_LESSON = Lesson("3")
_STARTER = make_config(capacity=20, concurrency=4, retries=0)
_ONE_IN, _ERROR_AFTER = "one job in", "error after"
_DOOMED = {_ONE_IN: 9, _ERROR_AFTER: FAIL_GRACE + 1}
_OK, _ERROR = {"takes": 60}, {"takes": 1, "result": "retryable"}
_SECONDS = replace(units.SECONDS, show="{:g}s".format)  # 301s says more here than 5m 1s.
_REPUTATION, _OUTAGE_AT = 600, 3000


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=4)
            job = you.claim()
            lab.advance("6m")
            you.fail(job)
            return Finding(
                you.grant,
                f"Reputation fell to {you.reputation}. That is {you.reputation * 4 / 1000:g} "
                "slots, and the contract rounds down.",
            )

    return _LESSON.prediction(
        "You have reputation 1000 and all 4 of the slots you requested. Six minutes into a job "
        "your backend dies, and you hand the job back. How many slots have you now?",
        [4, 3, 2, 1],
        experiment,
    )


def panel() -> Panel:
    orders = _orders(*_DOOMED.values())
    return _LESSON.panel(
        scenario_for(
            _STARTER, reputation=_REPUTATION, demand=orders, name="failing", duration="3h"
        ),
        [
            Heading("Jobs that can never succeed"),
            _doom(_ONE_IN, [3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20], units.WHOLE, 90),
            _doom(_ERROR_AFTER, [1, 30, 60, 120, 240, 299, 300, 301, 420], _SECONDS, 3000),
            Heading("Your vorqd.yaml"),
            replace(knobs.RETRIES, replay=True),
        ],
        goals=[
            Goal("Make a doomed job fail for free", lambda run: run.record.outcomes["failed_free"]),
            Goal("With errors after 1s, add retries until a fail costs 40", _retried_too_long),
            Goal(
                f"Sink below reputation {_REPUTATION - 100}",
                lambda run: run.record.reputation < _REPUTATION - 100,
            ),
        ],
        readouts=[_last_fail],
        speed=120,
        untaught=["polls"],
    )


@_LESSON.exercise
def check(config: Config) -> Verdict:
    # Every third job meets two errors before it works. Then the backend is out for good.
    orders = [
        {"kind": "scripted", "at": 180 * i, "attempts": [_OK] if i % 3 else [_ERROR, _ERROR, _OK]}
        for i in range(12)
    ]
    doomed = [{"kind": "scripted", "at": _OUTAGE_AT, "attempts": [_ERROR]}] * 4
    you = play(config, demand=orders + doomed, duration="3h").provider()
    before = [job for job in you.ended if job.ordered_at < _OUTAGE_AT]
    if you.penalties:
        return not_quite(
            f"{counted(len(you.penalties), 'job')} ended {ages(you.penalties)} after the claim, "
            f"past the grace window. Reputation fell to {you.lowest_reputation}.",
            _where_the_grace_went(you.penalties[0]),
        )
    if lost := [job for job in before if job.outcome != "settled"]:
        tries = counted(max(len(job.attempt_starts) for job in lost), "attempt")
        said = f"No penalty, but you gave up {counted(len(lost), 'job')} after at most {tries}."
        hint = f"A job that meets two errors works on its third attempt, and yours got {tries}."
        if (timeout := config.models[0].limits.timeout_s) and timeout <= _OK["takes"]:
            hint = (
                f"A good attempt takes {_OK['takes']} s, and your `timeout_s` ends it after "
                f"{timeout:g}."
            )
        return unsolved(said, hint, untouched=config == _STARTER)
    if len(before) < len(orders):
        return not_quite(
            f"The daemon finished only {len(before)} of the {len(orders)} jobs.",
            f"In its last poll, {you.polls[config.models[0].model][-1]}.",
        )
    said = f"All {len(orders)} jobs before the outage settled."
    if during := [job for job in you.ended if job.ordered_at >= _OUTAGE_AT]:
        said += f" Those in it were handed back {ages(during)} after the claim, for free."
    return solved(said)


def _where_the_grace_went(job: JobRecord) -> str:
    starts = [f"{at - (job.claimed_at or 0):.0f}" for at in job.attempt_starts]
    if not starts:
        return f"{job.job} never started: one of your limits kept it waiting."
    return (
        f"The attempts of {job.job} started {', '.join(starts)} seconds after its claim. "
        f"The last one has to end within {FAIL_GRACE}."
    )


def _doom(label: str, values: list[int], unit: units.Unit, most: int) -> Slider[Run]:
    def read(run: Run, label: str) -> float:
        return float(run.choices.get(label, _DOOMED[label]))

    def write(run: Run, value: float) -> None:
        run.choices[label] = value
        run.scenario = run.scenario.replace(demand=_orders(*(read(run, key) for key in _DOOMED)))

    hint = "A change starts the run over."
    return Slider(
        label, values, partial(read, label=label), write, hint, unit, most=most, replay=True
    )


def _orders(one_in: float, error_after: float) -> Mappings:
    bad = _ERROR | {"takes": error_after}
    return [
        {"kind": "scripted", "at": 120 * i, "attempts": [_OK if (i + 1) % one_in else bad]}
        for i in range(90)
    ]


def _retried_too_long(run: Run) -> bool:
    return run.choices.get(_ERROR_AFTER) == 1 and bool(run.record.penalties)


def _last_fail(run: Run) -> str:
    for job in reversed(run.record.ended):
        if job.outcome != "settled":
            cost = "was free" if job.outcome == "failed_free" else f"cost {-PENALTY}"
            return f"The last fail landed {age(job)} s after its claim, and {cost}."
    return "No job has failed yet."
