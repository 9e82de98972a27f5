"""What if the registry is replaced?"""

from vorq_lab.course import tasks
from vorq_lab.course.evidence import logged
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.lab.lab import Lab
from vorq_lab.network import events
from vorq_lab.network.ops import REGISTRIES
from vorq_lab.report.page import Table
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets.controls import Switch
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.trace import Trace
from vorq_lab.words import counted

_LESSON = Lesson("6")
_OLD_JOBS = 3
_TO_B = "New orders go to B"

SETTLE = tasks.send("Settle a job", lambda lab: lab.provider().settle(tasks.oldest_job(lab)))
FAIL = tasks.send("Fail a job", lambda lab: lab.provider().fail(tasks.oldest_job(lab)))


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you = lab.onboard(requested=2)
            first, second = you.claim(), you.claim()
            lab.advance("1m")
            lab.curation.set_job_registry("A", False)
            reverts = {
                "the settle": lab.attempt(you.settle, first).revert,
                "the fail": lab.attempt(you.fail, second).revert,
            }
        landed = [step for step, revert in reverts.items() if not revert]
        settle, fail = (f"reverted with `{why}`" if why else "landed" for why in reverts.values())
        return Finding(
            "both" if len(landed) == 2 else next(iter(landed), "neither"),
            f"The settle {settle}, and the fail {fail}. A revoked registry can do only what "
            "leaves reputation as it is.",
        )

    return _LESSON.prediction(
        "You claimed two jobs a minute ago, and curation has just revoked their registry. "
        "You settle one, and fail the other. Which transaction succeeds?",
        ["both", "the settle", "the fail", "neither"],
        experiment,
    )


def _set_up(lab: Lab) -> None:
    you = lab.onboard(reputation=500, requested=8)
    for _ in range(_OLD_JOBS):
        you.claim()
    lab.advance("10m")


def exercise() -> Lab:
    return tasks.practice_lab(_set_up)


def task() -> Panel:
    controls = [authorisation("A"), authorisation("B"), SETTLE, FAIL]
    return tasks.by_hand(_set_up, controls, check, untaught=["grace"])


@_LESSON.exercise
def check(lab: Lab) -> Verdict:
    lab.advance()
    trace, you = lab.trace, lab.trace.provider()
    on_a, held = [job for job in you.jobs if job.registry == "A"], _held(trace, "A")
    lost = [job.job for job in on_a if job.outcome not in ("held", "settled")]
    if lost:
        return not_quite(
            f"{', '.join(lost)} ended unsettled. Reputation is {you.reputation}.",
            f"The result of {lost[0]} was ready, so a settle would have delivered it.",
        )
    if _authorised(trace, "A"):
        started = you.ended or _authorised(trace, "B")
        said = f"A is still authorised, and holds {counted(held, 'job')}."
        hint = (
            f"The order matters. Could you still settle {counted(held, 'job')} once A is revoked?"
            if held
            else "A is drained, so it is now safe to revoke it."
        )
        return unsolved(said, hint, untouched=not started)
    if held:
        return not_quite(
            f"A is revoked with {counted(held, 'job')} stranded in it, and a settle there reverts.",
            f"A was revoked too soon. Settle "
            f"{', '.join(job.job for job in on_a if job.outcome == 'held')} first.",
        )
    if not _authorised(trace, "B"):
        return not_quite(
            "A is drained and revoked, but B is not authorised: no job could settle.",
            "To authorise B is the one step left.",
        )
    return solved(
        f"All {len(on_a)} jobs in A settled while it was authorised, and B has taken over. "
        f"Reputation is {you.reputation}."
    )


def _authorised(trace: Trace, registry: str) -> bool:
    changes = logged(trace, events.JobRegistryAuthorized)
    return next(
        (log.authorized for log in changes[::-1] if log.registry == registry), registry == "A"
    )


def _held(trace: Trace, registry: str) -> int:
    return sum(job.registry == registry for job in trace.provider().held.values())


def ever_stranded(trace: Trace) -> bool:
    """Whether a registry has at any moment held a job while it was not authorised."""
    allowed, held = {"A"}, dict[str, str]()
    for log in logged(trace, events.ChainEvent):
        if isinstance(log, events.JobRegistryAuthorized):
            allowed = allowed | {log.registry} if log.authorized else allowed - {log.registry}
        elif isinstance(log, events.Claimed):
            held[log.job] = trace.ledger.jobs[log.job].registry
        elif isinstance(log, events.Settled | events.Ended):
            held.pop(log.job, None)
        if not allowed.issuperset(held.values()):
            return True
    return False


def moved_to_b(run: Run) -> bool:
    """Whether A is revoked with no work left in it, and new orders settle in B."""
    trace = run.trace
    left = any(
        job.registry == "A" and job.outcome in ("unclaimed", "held")
        for job in trace.ledger.jobs.values()
    )
    working = any(job.registry == "B" and job.outcome == "settled" for job in run.record.ended)
    switched = next(reversed(trace.ledger.jobs.values())).registry == "B" and not _authorised(
        trace, "A"
    )
    return switched and _authorised(trace, "B") and working and not left


def authorisation(registry: str) -> Switch[Run]:
    return Switch(
        f"Registry {registry} is authorised",
        lambda run: _authorised(run.trace, registry),
        lambda run, on: run.lab.curation.set_job_registry(registry, on),
    )


def _send_orders(run: Run, to_b: bool) -> None:
    # The scenario is left as it was, so that Reset goes back to before the cutover.
    run.choices[_TO_B] = to_b
    run.simulation.change_demand(0, run.scenario.demand[0].replace(registry="B" if to_b else "A"))


ORDERS_TO_B = Switch[Run](_TO_B, lambda run: run.choices.get(_TO_B, False), _send_orders)


def registries(run: Run) -> Table:
    rows = []
    for registry in REGISTRIES:
        authorised, held = _authorised(run.trace, registry), _held(run.trace, registry)
        state = "✓ authorised" if authorised else "✕ not authorised"
        rows.append((f"Registry {registry}", state, held, 0 if authorised else held))
    return Table(("", "", "jobs held", "cannot settle"), rows)
