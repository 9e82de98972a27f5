"""Who can stop me?"""

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import BY_HAND
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.network import Receipt, ops
from vorq_lab.views.page import html_table
from vorq_lab.widgets import parts
from vorq_lab.widgets.controls import Heading, Switch
from vorq_lab.widgets.panel import Panel

_OTHER_MODEL = "example/embed"
# In the contract's order: each gate's revert, its switch, and its question.
_GATES = {
    "NotListed": ("Curation unlists you", "Are you listed?"),
    "ModelNotAllowed": ("Curation leaves this model out", "Is the model on your list?"),
    "NotDesignated": ("The client names a rival", "Is the order open to you?"),
    "AtCapacity": ("Your only slot is taken", "Have you a free slot?"),
}


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=4)
            lab.curation.set_ceiling(you, 0)
            while not lab.attempt(you.claim).revert:
                pass
            return Finding(
                you.active_jobs,
                f"With a ceiling of 0 the chain still grants {you.grant}. "
                "To stop you, curation needs another switch.",
            )

    return Prediction(
        "You have 4 slots and hold no job. Curation lowers your ceiling to 0. "
        "How many jobs can you claim now?",
        [0, 1, 4],
        experiment,
    )


def panel() -> Panel:
    def switch(revert: str) -> Switch:
        def write(run: Run, shut: bool) -> None:
            run.memory[revert] = shut
            _try_a_claim(run)

        return Switch(_GATES[revert][0], lambda run: run.memory.get(revert, False), write)

    def prepare(run: Run) -> None:
        run.memory.clear()
        run.lab.onboard(requested=1)
        run.lab.onboard("rival")
        _try_a_claim(run)

    return Panel(
        BY_HAND.replace(name="gates"),
        controls=[Heading("Each change tries a new claim"), *map(switch, _GATES)],
        parts=[_gates, parts.receipt],
        speed=None,
        prepare=prepare,
    )


def exercise() -> Lab:
    lab = Lab.start()
    you = lab.onboard(requested=4)
    lab.curation.set_allowed_models(you, [_OTHER_MODEL])
    lab.curation.set_listed(you, False)
    lab.post()
    return lab


def check(lab: Lab) -> Verdict:
    you = lab.provider()
    lab.advance()
    if lab.trace.ledger.jobs["job-1"].provider != you.name:
        claims = [
            e for e in lab.trace.events if isinstance(e, Receipt) and isinstance(e.op, ops.Claim)
        ]
        if not claims or not claims[-1].revert:
            return not_yet("job-1 is still open. Claim it.")
        untouched = claims[-1].revert == next(iter(_GATES))
        return (not_yet if untouched else not_quite)(
            f"Your last claim reverted with `{claims[-1].revert}`. Which gate is that?"
        )
    allowed = lab.provider_registry().functions.modelAllowed
    if not allowed(you.id, lab._node.models[_OTHER_MODEL]).call():
        return not_quite(
            f"You have the job, but you can no longer claim {_OTHER_MODEL}: "
            "the new list replaced the old one."
        )
    return solved(f"You are listed, you have job-1, and you can still serve {_OTHER_MODEL}.")


def _try_a_claim(run: Run) -> None:
    lab, you, shut = run.lab, run.lab.provider(), run.memory.get
    lab.curation.set_listed(you, True)
    lab.curation.set_allowed_models(you, None)
    for job in you.jobs:
        you.fail(job)
    if shut("AtCapacity"):
        you.claim()
    lab.curation.set_listed(you, not shut("NotListed"))
    lab.curation.set_allowed_models(
        you, [_OTHER_MODEL if shut("ModelNotAllowed") else DEFAULT_MODEL]
    )
    rival = lab.provider("rival") if shut("NotDesignated") else None
    run.latest = lab.attempt(you.claim, lab.post(designated=rival))


def _gates(run: Run) -> str:
    """Show how far the last claim got, going by its revert."""
    assert run.latest
    rows, result = [], "✓ yes"
    for revert, (_, question) in _GATES.items():
        stopped = revert == run.latest.revert
        rows.append((question, f"✕ no: {revert}" if stopped else result))
        result = "not reached" if stopped else result
    return html_table(("The contract asks, in order", "and finds"), rows, align_left=True)
