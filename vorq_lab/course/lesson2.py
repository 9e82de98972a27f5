"""How do I earn more?"""

from dataclasses import replace

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.setting import BACKEND_SLOTS, stage
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.rules import settles_to_reach
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.views.history import comparison
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading
from vorq_lab.widgets.panel import Panel

_REPUTATION, _SOON = 200, 600
_STARTER = make_config(capacity=4, concurrency=4)


def predict() -> Prediction:
    def experiment() -> Finding:
        with Lab.start() as lab:
            you, settles = lab.onboard(reputation=_REPUTATION, requested=4), 0
            while you.grant < 2:
                you.settle(you.claim())
                settles += 1
            return Finding(
                settles,
                f"The lab settled one job after another. Number {settles} took reputation to "
                f"{you.reputation}, and the grant to {you.grant}.",
            )

    return Prediction(
        f"You start at reputation {_REPUTATION}, request 4 slots, and get 1. "
        "How many jobs must you settle to earn the second?",
        [1, 10, 60, 160],
        experiment,
    )


def panel() -> Panel:
    scenario = stage(_STARTER, reputation=_REPUTATION, name="earning", duration="3h")
    you = scenario.providers[0]
    return Panel(
        scenario.replace(providers=[you, you.replace(name="a start at 600", reputation=600)]),
        controls=[
            Heading("Your start. A change replays the run."),
            *(replace(knob, replay=True) for knob in (knobs.REPUTATION, knobs.CAPACITY)),
        ],
        parts=[parts.totals, parts.slots, _next_slot, lambda run: comparison(run.trace, 290)],
        speed=300,
    )


def check(config: Config) -> Verdict:
    trace = simulate(stage(config, reputation=_REPUTATION, duration="3h"), "chain")
    running = _running(trace)
    full_at = next((at for at, jobs in running if jobs >= BACKEND_SLOTS), None)
    if (most := max(jobs for _, jobs in running)) > BACKEND_SLOTS:
        return not_quite(
            f"The daemon ran {most} jobs at once on a backend that sustains {BACKEND_SLOTS}. "
            "`capacity` is what you ask of the network; `concurrency` is what guards the backend."
        )
    if full_at is None:
        return not_quite(f"In three hours the daemon never ran more than {most} at once.")
    if full_at > _SOON:
        said = f"It took {spoken(full_at)} to get four jobs running."
        return not_yet(said) if config == _STARTER else not_quite(f"{said} What holds it back?")
    return solved(
        f"Four jobs were running {f'after {spoken(full_at)}' if full_at else 'from the first poll'}"
        f", and never more. You requested {config.capacity} slots, so a fifth was enough."
    )


def _running(trace: Trace) -> list[tuple[float, int]]:
    """Return how many jobs are at the backend, each time that this changes."""
    jobs = trace.provider().jobs
    changes = [(at, 1) for job in jobs for at in job.attempt_starts[:1]]
    changes += [(job.ended_at, -1) for job in jobs if job.ended_at and job.attempt_starts]
    counts = [(0.0, 0)]
    for at, change in sorted(changes):
        counts.append((at, counts[-1][1] + change))
    return counts


def _next_slot(run: Run) -> str:
    you = run.trace.provider()
    settles = settles_to_reach(
        you.grant + 1, reputation=you.reputation, requested=you.requested, ceiling=you.ceiling
    )
    said = f"Settles to the next slot: <b>{settles}</b>" if settles else "You have all you may."
    return f"<div class='vq-because'>{said}</div>"
