"""Who can stop me?"""

from vorq_lab.course import tasks
from vorq_lab.course.evidence import logged, receipts
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.showing import last_receipt
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved, unsolved
from vorq_lab.daemon.config import DEFAULT_MODEL
from vorq_lab.lab.lab import Lab
from vorq_lab.network import events, ops
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Control, Switch
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.trace import Trace

_LESSON = Lesson("5")
_OTHER_MODEL, _JOB = "example/embed", "job-1"
_CURES = {
    "NotListed": "Curation has unlisted you, and must list you again.",
    "ModelNotAllowed": f"Your list of models lacks {DEFAULT_MODEL}. A new list replaces the old.",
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
                f"With a ceiling of 0 the contract still grants {you.grant}. "
                "To stop you, curation needs another switch.",
            )

    return _LESSON.prediction(
        "You have 4 slots and hold no job. Curation lowers your ceiling to 0. "
        "How many jobs can you claim now?",
        [0, 1, 4],
        experiment,
    )


def _set_up(lab: Lab) -> None:
    you = lab.onboard(requested=4)
    lab.curation.set_allowed_models(you, [_OTHER_MODEL])
    lab.curation.set_listed(you, False)
    lab.post()


def exercise() -> Lab:
    return tasks.practice_lab(_set_up)


def task() -> Panel:
    def allow(*models: str) -> Control[Run]:
        return tasks.send(
            f"Allow {' and '.join(models)}",
            lambda lab: lab.curation.set_allowed_models(lab.provider(), models),
        )

    controls = [
        tasks.send("List you", lambda lab: lab.curation.set_listed(lab.provider(), True)),
        allow(DEFAULT_MODEL),
        allow(DEFAULT_MODEL, _OTHER_MODEL),
        tasks.send(f"Claim {_JOB}", lambda lab: lab.provider().claim(_JOB)),
    ]
    look = {"gates": True, "untaught": ["grace", "endings"], "readouts": [last_receipt]}
    return tasks.by_hand(_set_up, controls, check, **look)


@_LESSON.exercise
def check(lab: Lab) -> Verdict:
    lab.advance()
    trace, you = lab.trace, lab.trace.provider()
    listed = [log.listed for log in logged(trace, events.ListedChanged) if log.provider == you.id]
    holder = trace.ledger.jobs[_JOB].provider
    if holder not in (None, you.name):
        return not_quite(
            f"{holder} has claimed {_JOB}, and it was meant for you.",
            f"Leave {holder} out, and claim as `you`.",
        )
    if holder is None:
        claims = [
            sent for sent in receipts(trace, ops.Claim) if getattr(sent.op, "job", "") == _JOB
        ]
        if not claims:
            return not_yet(
                f"{_JOB} is still open. Claim it.",
                "A claim that reverts shows which gate is shut.",
            )
        untouched = (
            len(logged(trace, events.AllowedModelsChanged)) == 1 and listed.count(False) == 1
        )
        revert = str(claims[-1].revert)
        return unsolved(
            f"Your last claim of {_JOB} reverted with `{revert}`. Open that gate, and claim again.",
            _CURES.get(revert, f"The cheat sheet has the cure for `{revert}`."),
            untouched=untouched and not listed[-1],
        )
    if not _may_serve(trace, _OTHER_MODEL):
        return not_quite(
            f"You claimed {_JOB}, but you can no longer claim {_OTHER_MODEL}: "
            "the new list replaced the old one.",
            f"Put {_OTHER_MODEL} on the new list too.",
        )
    if not listed[-1]:
        return not_quite(
            f"You claimed {_JOB}, but you are unlisted again, and can claim no more.",
            _CURES["NotListed"],
        )
    return solved(f"You are listed, you claimed {_JOB}, and you can still serve {_OTHER_MODEL}.")


def _may_serve(trace: Trace, model: str) -> bool:
    you = trace.provider().id
    last = [log for log in logged(trace, events.AllowedModelsChanged) if log.provider == you][-1]
    ids = {log.name: log.model for log in logged(trace, events.ModelRegistered)}
    return last.allow_all or ids[model] in last.models


def gate(label: str, revert: str) -> Switch[Run]:
    """Return a switch that shuts the gate with this revert, and then tries a claim."""

    def write(run: Run, shut: bool) -> None:
        run.choices[revert] = shut
        try_a_claim(run)

    return Switch(label, lambda run: run.choices.get(revert, False), write)


def try_a_claim(run: Run) -> None:
    """Set each gate as its switch has it, and claim a new order."""
    lab, you, shut = run.lab, run.lab.provider(), run.choices.get
    lab.curation.set_listed(you, True)
    lab.curation.set_allowed_models(you, None)
    if you.jobs and not shut("AtCapacity"):
        you.settle(you.jobs[0])
    while shut("AtCapacity") and len(you.jobs) < you.grant:
        you.claim()
    lab.curation.set_listed(you, not shut("NotListed"))
    allowed = _OTHER_MODEL if shut("ModelNotAllowed") else DEFAULT_MODEL
    lab.curation.set_allowed_models(you, [allowed])
    rival = lab.provider("rival") if shut("NotDesignated") else None
    run.latest = lab.attempt(you.claim, lab.post(designated=rival))
