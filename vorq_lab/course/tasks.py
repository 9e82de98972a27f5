"""An exercise that is solved with controls and a Check button."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from vorq_lab.course.setting import BY_HAND
from vorq_lab.course.verdict import Verdict
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, parse_duration
from vorq_lab.errors import InputError
from vorq_lab.inputs.values import reading
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import units
from vorq_lab.stage.widgets.controls import Button, Control, Heading, Slider, Text
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.panel import Panel

S = TypeVar("S")
Answers = dict[str, Any]  # By the labels of a form's controls.


def check_button(judge: Callable[[S], Verdict]) -> Button[S]:
    """Return the button that shows what `judge` makes of the run, as it is now."""
    return Button("Check", judge, role="check")


def send(label: str, step: Callable[[Lab], Transaction]) -> Button[Run]:
    """Return a button that sends a transaction, and says so if it reverts."""

    def action(run: Run) -> Transaction:
        run.latest = sent = run.lab.attempt(step, run.lab)
        if sent.revert:
            raise InputError(f"The contract refused: `{sent.revert}`.")
        return sent

    return Button(label, action)


def oldest_job(lab: Lab) -> str:
    if not lab.provider().jobs:
        raise InputError("You hold no job.")
    return lab.provider().jobs[0]


def practice_lab(set_up: Callable[[Lab], object]) -> Lab:
    """Return a lab for an answer in code, which reaches its check even if a step reverts."""
    lab = Lab.start()
    set_up(lab)
    lab.forgive_reverts()
    return lab


def by_hand(
    set_up: Callable[[Lab], object],
    controls: Sequence[Control[Run]],
    check: Callable[[Lab], Verdict],
    **look: Any,
) -> Panel:
    controls = [*controls, check_button(lambda run: check(run.lab))]
    return Panel(BY_HAND, controls, prepare=lambda run: set_up(run.lab), speed=None, **look)


def by_config(
    scenario: Scenario,
    controls: Sequence[Control[Run]],
    check: Callable[[Config], Verdict],
    speed: int,
) -> Panel:
    """The stage gives a taste of the config. The check plays it in full."""

    def judge(run: Run) -> Verdict:
        if run.refusal:
            raise InputError("Mend the config first.")
        return check(run.config)

    return Panel(
        scenario,
        [Heading("Your vorqd.yaml"), *controls, check_button(judge)],
        speed=speed,
        untaught=["history", "polls", "grace"],
        simulation=partial(Simulation, engine="twin"),
    )


def by_answers(
    answers: Answers, controls: Sequence[Control[Answers]], judge: Callable[[Answers], Verdict]
) -> Form[Answers]:
    return Form(answers, [*controls, check_button(judge)])


def menu(label: str, options: Sequence[str]) -> Text[Answers]:
    return Text(label, options, lambda given: given[label], partial(_answer, label), only=True)


def duration(label: str, stops: Sequence[float]) -> Slider[Answers]:
    write = partial(_answer, label)
    return Slider(label, stops, lambda given: given[label], write, unit=units.DURATION, most=DAY)


def seconds(name: str, answer: object) -> float:
    """Read the duration that a reader gave as the keyword `name`."""
    with reading(name):
        return parse_duration(str(answer))


def _answer(label: str, given: Answers, value: object) -> None:
    given[label] = value
