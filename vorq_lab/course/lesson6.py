"""What if the registry is replaced?"""

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import stage
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.loader import make_config
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.network.ops import REGISTRIES
from vorq_lab.views.page import html_table
from vorq_lab.widgets import parts
from vorq_lab.widgets.controls import Heading, Switch
from vorq_lab.widgets.panel import Panel
from vorq_lab.words import counted

_OLD_JOBS = 3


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
        fates = (f"reverted with `{revert}`" if revert else "landed" for revert in reverts.values())
        return Finding(
            ["neither", *landed][len(landed)] if len(landed) < 2 else "both",
            "The settle {}, and the fail {}. What matters is whether reputation must move.".format(
                *fates
            ),
        )

    return Prediction(
        "You claimed two jobs a minute ago, and curation has just revoked their registry. "
        "You settle one, and fail the other. Which transaction lands?",
        ["both", "the settle", "the fail", "neither"],
        experiment,
    )


def panel() -> Panel:
    def authorised(registry: str) -> Switch:
        return Switch(
            f"Registry {registry} is authorised",
            lambda run: _authorised(run.lab, registry),
            lambda run, on: run.lab.curation.set_job_registry(registry, on),
        )

    def send_orders(run: Run, to_b: bool) -> None:
        # The scenario is left as it was, so that Reset goes back to before the cutover.
        moved = run.scenario.demand[0].replace(registry="B" if to_b else "A")
        run.simulation.change_demand(0, moved)

    config = make_config(capacity=4, concurrency=4)
    demand = [{"kind": "steady", "per_hour": 60}]
    return Panel(
        stage(config, job_time="3m", demand=demand, name="cutover"),
        controls=[
            Heading("Curation"),
            *map(authorised, REGISTRIES),
            Heading("Clients"),
            Switch("New orders go to B", lambda run: False, send_orders),
        ],
        parts=[parts.totals, _registries, parts.timeline, parts.feed],
        prepare=lambda run: run.lab.advance("5m"),
        endless=True,
    )


def exercise() -> Lab:
    lab = Lab.start()
    you = lab.onboard(reputation=500, requested=8)
    for _ in range(_OLD_JOBS):
        you.claim()
    lab.advance("10m")
    return lab


def check(lab: Lab) -> Verdict:
    lab.advance()
    record = lab.trace.provider()
    on_a = [job for job in record.jobs if job.registry == "A"]
    held = counted(sum(job.outcome == "held" for job in on_a), "job")
    draining = any(job.outcome == "held" for job in on_a)
    if lost := [job.job for job in on_a if job.outcome not in ("held", "settled")]:
        return not_quite(f"{', '.join(lost)} ended unsettled. Reputation is {record.reputation}.")
    if _authorised(lab, "A"):
        started = record.ended or _authorised(lab, "B")
        return (not_quite if started else not_yet)(f"A is still authorised, and holds {held}.")
    if draining:
        return not_quite(f"A is revoked with {held} stranded in it. None can be settled now.")
    if not _authorised(lab, "B"):
        return not_quite("A is drained and revoked, but B is not authorised: no job could settle.")
    return solved(
        f"All {len(on_a)} jobs settled before A was revoked, and B has taken over. "
        f"Reputation rose to {record.reputation}."
    )


def _authorised(lab: Lab, registry: str) -> bool:
    address = lab.job_registry(registry).address
    return bool(lab.provider_registry().functions.isJobRegistry(address).call())


def _registries(run: Run) -> str:
    you, rows = run.trace.provider(), []
    for registry in REGISTRIES:
        authorised = _authorised(run.lab, registry)
        held = run.simulation.network.active_jobs(registry, you.id)
        state = "✓ authorised" if authorised else "✕ not authorised"
        rows.append((f"Registry {registry}", state, held, 0 if authorised else held))
    return html_table(("", "", "activeJobs", "cannot settle"), rows)
