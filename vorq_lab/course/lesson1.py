"""How many slots do I get?"""

from vorq_lab import rules
from vorq_lab.course import tasks
from vorq_lab.course.evidence import landed, used_curation
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.verdict import CURATIONS_DOING, Verdict, not_quite, not_yet, solved
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import ops
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Slider
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

_LESSON = Lesson("1")
_REPUTATION, _CEILING, _REQUEST, _TARGET = 200, 16, 4, 3


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(reputation=_REPUTATION, ceiling=_CEILING, requested=_REQUEST)
            last = lab.attempt(you.claim)
            while not last.revert:
                last = lab.attempt(you.claim)
            return Finding(
                you.active_jobs,
                f"The network accepted {counted(you.active_jobs, 'claim')}, and refused "
                "the next. Your request is scaled down by your reputation.",
            )

    return _LESSON.prediction(
        f"Your reputation is {_REPUTATION} out of 1000, and your ceiling is {_CEILING}. "
        f"You request {_REQUEST} slots. How many jobs can you hold at once?",
        range(_REQUEST + 1),
        experiment,
    )


def _set_up(lab: Lab) -> None:
    lab.onboard(reputation=_REPUTATION, ceiling=_CEILING)


def exercise() -> Lab:
    return tasks.practice_lab(_set_up)


def task() -> Panel:
    request = Slider[Run](
        "request",
        range(21),
        lambda run: run.record.requested,
        lambda run, slots: run.lab.provider().request(slots),
    )
    return tasks.by_hand(_set_up, [request], check, untaught=["grace", "endings"])


@_LESSON.exercise
def check(lab: Lab) -> Verdict:
    lab.advance()
    you = lab.trace.provider()
    if used_curation(lab.trace):
        return CURATIONS_DOING
    each = (
        f"At reputation {you.reputation}, each slot that you request adds "
        f"{you.reputation / rules.MAX_REPUTATION:g}."
    )
    if not landed(lab.trace, ops.RequestCapacity):
        return not_yet(f"You have requested nothing, so your grant is {you.grant}.", each)
    share = you.reputation * you.allowance / rules.MAX_REPUTATION
    capped = f", which your ceiling cuts to {you.ceiling}" if you.requested > you.ceiling else ""
    said = (
        f"You requested {you.requested}{capped}. {you.reputation} × {you.allowance} ÷ 1000 is "
        f"{share:g}, so the grant is {you.grant}."
    )
    hint = f"Before rounding your grant is {share:g}, and you need {_TARGET}. {each}"
    if you.grant < _TARGET:
        return not_quite(f"{said} Ask for more.", hint)
    if rules.grant(you.reputation, you.requested - 1, you.ceiling) >= _TARGET:
        return not_quite(f"{said} A smaller request would get {_TARGET} too.", hint)
    return solved(f"{said} One less would round down to {_TARGET - 1}.")


def hand_back(run: Run) -> Transaction:
    return run.lab.provider().fail(tasks.oldest_job(run.lab))


def formula(run: Run) -> str:
    """The readout that works the grant out."""
    you = run.record
    share = you.reputation * you.allowance / rules.MAX_REPUTATION
    rounding = ""
    if share < 1:
        rounding = ", raised to 1"
    elif share % 1:
        rounding = f", rounded down to {you.grant}"
    return (
        f"`allowance = min(request {you.requested}, ceiling {you.ceiling}) = {you.allowance}`\n"
        f"`grant = reputation {you.reputation} × {you.allowance} ÷ 1000 = {share:g}{rounding}`"
    )
