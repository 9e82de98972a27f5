"""How do I earn more?"""

from vorq_lab.course import tasks
from vorq_lab.course.lesson import Finding, Lesson, Prediction
from vorq_lab.course.setting import BACKEND_SLOTS, play, scenario_for
from vorq_lab.course.verdict import Verdict, not_quite, solved, unsolved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import spoken
from vorq_lab.lab.lab import Lab
from vorq_lab.rules import settles_to_reach
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.trace.ledger import ProviderRecord
from vorq_lab.words import counted

_LESSON = Lesson("2")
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

    return _LESSON.prediction(
        f"You start at reputation {_REPUTATION}, request 4 slots, and get 1. "
        "How many jobs must you settle to earn the second?",
        [1, 10, 60, 160],
        experiment,
    )


def task() -> Panel:
    scenario = scenario_for(_STARTER, reputation=_REPUTATION, duration="3h")
    sliders = [knobs.replaying(knobs.CAPACITY), knobs.replaying(knobs.CONCURRENCY)]
    return tasks.by_config(scenario, sliders, check, speed=60)


@_LESSON.exercise
def check(config: Config) -> Verdict:
    you = play(config, reputation=_REPUTATION, duration="3h").provider()
    running = _running(you)
    full_at = next((at for at, jobs in running if jobs >= BACKEND_SLOTS), None)
    start = f"You requested {you.requested}, and started with a grant of {first_grant(you)}."
    most = max(jobs for _, jobs in running)
    if most > BACKEND_SLOTS:
        return not_quite(
            f"The daemon ran {most} jobs at once on a backend that sustains {BACKEND_SLOTS}.",
            f"Your `concurrency` is {config.models[0].limits.concurrency or 'unset'}. That key "
            f"guards the backend, and `capacity` is only what you ask of the network.",
        )
    if full_at is None:
        last = you.polls[config.models[0].model]
        stop = next((poll for poll in reversed(last) if not poll.free), last[-1])
        return not_quite(
            f"In three hours the daemon never ran more than {most} at once. Near the end, {stop}.",
            _hint(you),
        )
    if full_at > _SOON:
        said = f"{start} It took {spoken(full_at)} to get four jobs running."
        return unsolved(said, _hint(you), untouched=config == _STARTER)
    settles = sum((job.ended_at or 0) <= full_at for job in you.ended if job.outcome == "settled")
    if first_grant(you) < BACKEND_SLOTS:
        start += f" {counted(settles, 'settle')} later you had earned the fourth slot."
    when = f"after {spoken(full_at)}" if full_at else "from the first poll"
    return solved(f"{start} Four jobs were running {when}, and never more.")


def _hint(you: ProviderRecord) -> str:
    grant = first_grant(you)
    if grant >= BACKEND_SLOTS:
        return (
            f"A grant of {grant} is enough, so it is a limit in your own config that holds you "
            f"back."
        )
    return (
        f"At reputation {_REPUTATION} you get a fifth of your request, so {you.requested} got you "
        f"{grant}. The request does not have to describe your backend."
    )


def first_grant(you: ProviderRecord) -> int:
    return [standing.grant for standing in you.standings if not standing.at][-1]


def _running(you: ProviderRecord) -> list[tuple[float, int]]:
    """Return how many jobs are at the backend, each time that this changes."""
    changes = [(at, 1) for job in you.jobs for at in job.attempt_starts[:1]]
    changes += [(job.ended_at, -1) for job in you.jobs if job.ended_at and job.attempt_starts]
    counts = [(0.0, 0)]
    for at, change in sorted(changes):
        counts.append((at, counts[-1][1] + change))
    return counts


def next_slot(run: Run) -> str:
    """The readout that says how far off the next slot is, and how any rival is doing."""
    you = run.record
    settles = settles_to_reach(
        you.grant + 1, reputation=you.reputation, requested=you.requested, ceiling=you.ceiling
    )
    said = (
        f"The next slot takes {counted(settles, 'more settle')}."
        if settles
        else "No slot is left to earn."
    )
    for setup in run.scenario.providers[1:]:
        settled = run.trace.provider(setup.name).outcomes["settled"]
        said += f" The provider that started at {setup.reputation} has settled {settled}."
    return said
