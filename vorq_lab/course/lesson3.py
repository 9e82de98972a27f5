"""What does failing cost?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from vorq_lab.course import tasks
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
from vorq_lab.stage.widgets.controls import Slider
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.words import counted

_LESSON = Lesson("3")
_STARTER = make_config(capacity=20, concurrency=4, retries=0)
_ERROR_TIMES = [1, 30, 60, 120, 240, FAIL_GRACE - 1, FAIL_GRACE, FAIL_GRACE + 1, 420]
_OK, _ERROR = {"takes": 60}, {"takes": 1, "result": "retryable"}
_SECONDS = replace(units.SECONDS, show="{:g}s".format)  # 301s says more here than 5m 1s.
_OUTAGE_AT = 3000
# Every third job meets two errors before it works. Then the backend is out for good.
_ORDERS = [
    {"kind": "scripted", "at": 180 * i, "attempts": [_OK] if i % 3 else [_ERROR, _ERROR, _OK]}
    for i in range(12)
]
_DOOMED = [{"kind": "scripted", "at": _OUTAGE_AT, "attempts": [_ERROR]}] * 4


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


def task() -> Panel:
    scenario = scenario_for(_STARTER, demand=_ORDERS + _DOOMED, duration="70m")
    sliders = [knobs.replaying(knobs.RETRIES), knobs.replaying(knobs.BACKOFF)]
    return tasks.by_config(scenario, sliders, check, speed=120)


@_LESSON.exercise
def check(config: Config) -> Verdict:
    you = play(config, demand=_ORDERS + _DOOMED, duration="3h").provider()
    before = [job for job in you.ended if job.ordered_at < _OUTAGE_AT]
    if you.penalties:
        return not_quite(
            f"{counted(len(you.penalties), 'job')} ended {ages(you.penalties)} after the claim, "
            f"past the grace window. Reputation fell to {you.lowest_reputation}.",
            _where_the_grace_went(you.penalties[0]),
        )
    lost = [job for job in before if job.outcome != "settled"]
    if lost:
        tries = counted(max(len(job.attempt_starts) for job in lost), "attempt")
        said = f"No penalty, but you gave up {counted(len(lost), 'job')} after at most {tries}."
        hint = f"A job that meets two errors works on its third attempt, and yours got {tries}."
        timeout = config.models[0].limits.timeout_s
        if timeout and timeout <= _OK["takes"]:
            hint = (
                f"A good attempt takes {_OK['takes']} s, and your `timeout_s` ends it after "
                f"{timeout:g}."
            )
        return unsolved(said, hint, untouched=config == _STARTER)
    if len(before) < len(_ORDERS):
        return not_quite(
            f"The daemon finished only {len(before)} of the {len(_ORDERS)} jobs.",
            f"In its last poll, {you.polls[config.models[0].model][-1]}.",
        )
    said = f"All {len(_ORDERS)} jobs before the outage settled."
    during = [job for job in you.ended if job.ordered_at >= _OUTAGE_AT]
    if during:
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


def doomed(run: Run) -> dict[str, float]:
    """Return the run's own `one_in` and `error_after`, whether a slider or a cell has set them."""
    scripts = [order.attempts[0] for order in run.scenario.demand if order.kind == "scripted"]
    failing = [(i, each) for i, each in enumerate(scripts, 1) if each.result != "ok"]
    one_in, error_after = next(((i, each.takes) for i, each in failing), (len(scripts), 0))
    return {"one_in": one_in, "error_after": error_after}


def sliders_for(orders: Callable[..., Mappings]) -> list[Slider[Run]]:
    """Return a slider for each argument of `orders(one_in, error_after)`."""

    def read(name: str, run: Run) -> float:
        return doomed(run)[name]

    def write(name: str, run: Run, value: float) -> None:
        run.choices[name] = value  # A reader's copy of the notebook may look for it there.
        run.scenario = run.scenario.replace(demand=orders(**doomed(run) | {name: value}))

    def slider(label: str, name: str, stops: list[int], unit: units.Unit, most: int) -> Slider[Run]:
        reading, writing = partial(read, name), partial(write, name)
        hint = "A change starts the run over."
        return Slider(label, stops, reading, writing, hint, unit, most=most, replay=True)

    return [
        slider("one job in", "one_in", [3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20], units.WHOLE, 90),
        slider("error after", "error_after", _ERROR_TIMES, _SECONDS, 3000),
    ]


def last_fail(run: Run) -> str:
    for job in reversed(run.record.ended):
        if job.outcome != "settled":
            cost = "was free" if job.outcome == "failed_free" else f"cost {-PENALTY}"
            return f"The last fail landed {age(job)} s after its claim, and {cost}."
    return "No job has failed yet."


FAIL_AFTER = Slider[Run](
    "fail after",
    _ERROR_TIMES,
    lambda run: run.choices.get("fail after", 60),
    lambda run, seconds: run.choices.update({"fail after": seconds}),
    unit=_SECONDS,
    most=3000,
)
