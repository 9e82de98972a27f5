"""How many slots do I get?"""

from vorq_lab import rules
from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import BY_HAND, landed
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.lab.transaction import Transaction
from vorq_lab.network import ops
from vorq_lab.widgets import parts
from vorq_lab.widgets.controls import Button, Heading, Row, Slider
from vorq_lab.widgets.panel import Panel
from vorq_lab.words import counted

_REPUTATION, _CEILING, _REQUEST, _GOAL = 200, 16, 4, 3


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(reputation=_REPUTATION, ceiling=_CEILING, requested=_REQUEST)
            while not (last := lab.attempt(you.claim)).revert:
                pass
            return Finding(
                you.active_jobs,
                f"The chain accepted {counted(you.active_jobs, 'claim')}, and refused the next "
                f"with `{last.revert}`. Your request is scaled down by your reputation.",
            )

    return Prediction(
        f"Your reputation is {_REPUTATION} out of 1000, and your ceiling is {_CEILING}. "
        f"You request {_REQUEST} slots. How many jobs can you hold at once?",
        range(_REQUEST + 1),
        experiment,
    )


def panel() -> Panel:
    return Panel(
        BY_HAND.replace(name="slots"),
        controls=[
            Heading("Curation sets"),
            Slider(
                "reputation",
                range(0, 1201, 50),
                lambda run: run.trace.provider().reputation,
                lambda run, value: run.lab.curation.set_reputation(run.lab.provider(), value),
            ),
            Slider(
                "ceiling",
                range(21),
                lambda run: run.trace.provider().ceiling,
                lambda run, value: run.lab.curation.set_ceiling(run.lab.provider(), value),
            ),
            Heading("You sign"),
            Slider(
                "request",
                range(21),
                lambda run: run.trace.provider().requested,
                lambda run, value: run.lab.provider().request(value),
            ),
            Row(
                [
                    Button("Claim a job", lambda run: run.lab.attempt(run.lab.provider().claim)),
                    Button("Hand one back", _hand_back),
                ]
            ),
        ],
        parts=[_formula, parts.slots, parts.receipt],
        speed=None,
        prepare=_onboard,
    )


def exercise() -> Lab:
    lab = Lab.start()
    lab.onboard(reputation=_REPUTATION, ceiling=_CEILING)
    return lab


def check(lab: Lab) -> Verdict:
    you, record = lab.provider(), lab.trace.provider()
    if landed(lab.trace, ops.SetReputation, ops.SetCapacityCeiling):
        return not_quite("That was curation's doing. As a provider, you can only change a request.")
    if not record.requested:
        return not_yet(f"You have requested nothing, so your grant is {you.grant}.")
    said = (
        f"A request of {record.requested} gives {you.reputation} × {record.allowance} ÷ 1000, "
        f"and the chain grants {you.grant}."
    )
    if you.grant < _GOAL:
        return not_quite(f"{said} Ask for more.")
    if rules.grant(you.reputation, record.requested - 1, record.ceiling) >= _GOAL:
        return not_quite(f"{said} A smaller request would reach {_GOAL} too.")
    return solved(f"{said} One less would round down.")


def _onboard(run: Run) -> None:
    run.latest = run.lab.onboard(reputation=_REPUTATION, ceiling=_CEILING).request(_REQUEST)


def _hand_back(run: Run) -> Transaction | None:
    you = run.lab.provider()
    return you.fail(you.jobs[0]) if you.jobs else None


def _formula(run: Run) -> str:
    you = run.trace.provider()
    share = you.reputation * you.allowance / rules.MAX_REPUTATION
    rounding = "raised to 1" if share < 1 else "rounded down" if share % 1 else "exactly"
    return (
        "<div class='vq-formula'>"
        f"allowance = min(request <b>{you.requested}</b>, ceiling <b>{you.ceiling}</b>) = "
        f"<b>{you.allowance}</b><br>"
        f"reputation <b>{you.reputation}</b> × <b>{you.allowance}</b> ÷ 1000 = {share:g}<br>"
        f"<span class='vq-faint'>{rounding}, so the chain says</span> grant = <b>{you.grant}</b>"
        "</div>"
    )
