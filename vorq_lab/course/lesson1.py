"""How many slots do I get?"""

from vorq_lab import rules
from vorq_lab.course.evidence import landed, reverted, used_curation
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import BY_HAND
from vorq_lab.course.verdict import CURATIONS_DOING, Verdict, not_quite, not_yet, solved
from vorq_lab.errors import InputError
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import ops
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Button, Heading, Slider
from vorq_lab.stage.widgets.goals import Goal
from vorq_lab.stage.widgets.knobs import MOST_TYPED
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.words import counted

_LESSON = Lesson("1")
_REPUTATION, _CEILING, _REQUEST, _TARGET = 200, 16, 4, 3


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(reputation=_REPUTATION, ceiling=_CEILING, requested=_REQUEST)
            while not (last := lab.attempt(you.claim)).revert:
                pass
            return Finding(
                you.active_jobs,
                f"The {lab.trace.engine} accepted {counted(you.active_jobs, 'claim')}, and refused "
                f"the next with `{last.revert}`. Your request is scaled down by your reputation.",
            )

    return _LESSON.prediction(
        f"Your reputation is {_REPUTATION} out of 1000, and your ceiling is {_CEILING}. "
        f"You request {_REQUEST} slots. How many jobs can you hold at once?",
        range(_REQUEST + 1),
        experiment,
    )


def panel() -> Panel:
    return _LESSON.panel(
        BY_HAND.replace(name="slots"),
        [
            Heading("Curation sets"),
            Slider(
                "reputation",
                range(0, 1201, 50),
                lambda run: run.record.reputation,
                lambda run, value: run.lab.curation.set_reputation(run.lab.provider(), value),
                "The contract keeps it between 100 and 1000, whatever is sent.",
            ),
            Slider(
                "ceiling",
                range(21),
                lambda run: run.record.ceiling,
                lambda run, value: run.lab.curation.set_ceiling(run.lab.provider(), value),
                most=MOST_TYPED,
            ),
            Heading("You sign"),
            Slider(
                "request",
                range(21),
                lambda run: run.record.requested,
                lambda run, value: run.lab.provider().request(value),
                most=MOST_TYPED,
            ),
            Button("Claim a job", lambda run: run.lab.attempt(run.lab.provider().claim)),
            Button("Hand one back", _hand_back),
        ],
        goals=[
            Goal("Claim until a claim reverts", lambda run: reverted(run.trace, "AtCapacity")),
            Goal(
                "Request more than your ceiling",
                lambda run: run.record.requested > run.record.ceiling,
            ),
            Goal(
                "Hold more jobs than your grant",
                lambda run: len(run.record.held) > run.record.grant,
            ),
        ],
        readouts=[_formula, lambda run: run.latest],
        speed=None,
        untaught=["grace"],
        prepare=_onboard,
    )


def exercise() -> Lab:
    lab = Lab.start()
    lab.onboard(reputation=_REPUTATION, ceiling=_CEILING)
    return lab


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
    capped = f", which your ceiling cuts to {you.ceiling}" * (you.requested > you.ceiling)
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


def _onboard(run: Run) -> None:
    run.latest = run.lab.onboard(reputation=_REPUTATION, ceiling=_CEILING).request(_REQUEST)


def _hand_back(run: Run) -> Transaction:
    you = run.lab.provider()
    if not you.jobs:
        raise InputError("You hold no job. Claim one first.")
    return you.fail(you.jobs[0])


def _formula(run: Run) -> str:
    you = run.record
    share = you.reputation * you.allowance / rules.MAX_REPUTATION
    rounding = ", raised to 1" if share < 1 else f", rounded down to {you.grant}" * bool(share % 1)
    return (
        f"`allowance = min(request {you.requested}, ceiling {you.ceiling}) = {you.allowance}`\n"
        f"`grant = reputation {you.reputation} × {you.allowance} ÷ 1000 = {share:g}{rounding}`"
    )
