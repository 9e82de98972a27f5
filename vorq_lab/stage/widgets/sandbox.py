"""The panel with every control."""

from collections.abc import Iterator
from pathlib import Path

from vorq_lab.daemon.loader import make_config
from vorq_lab.errors import InputError
from vorq_lab.scenario.file import load_scenario
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, ProviderSetup, Scenario, Steady
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Control, Heading, Text
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.stage.widgets.scenario_files import ScenarioFiles, saved_stop_timeout

DEFAULT = Scenario(
    name="sandbox",
    duration=2 * 3600,
    providers=(
        ProviderSetup(
            reputation=300,
            ceiling=12,
            config=make_config(capacity=8, concurrency=4, rate_limit={"1m": 6}),
        ),
    ),
    demand=(Steady(per_hour=200),),
)


def sandbox(scenario: Scenario | str | Path = DEFAULT) -> Panel:
    """Play a scenario, a scenario file or a shipped scenario live."""
    stop_timeout: float = DOCKER_STOP_TIMEOUT
    if not isinstance(scenario, Scenario):
        stop_timeout = saved_stop_timeout(Path(scenario))
        scenario = load_scenario(scenario)
    if not scenario.providers:
        raise InputError("The sandbox needs a scenario with at least one provider.")
    controls: list[Control[Run]] = [
        Heading("Curation sets"),
        _Focus(),
        knobs.REPUTATION,
        knobs.CEILING,
        Heading("Your vorqd.yaml"),
        knobs.CAPACITY,
        knobs.CONCURRENCY,
        knobs.RETRIES,
        knobs.TIMEOUT,
        Heading("Its rate_limit"),
        knobs.WindowsKnob(),
        Heading("Clients and backend"),
        knobs.DemandKnob(),
        knobs.JOB_TIME,
        knobs.ERROR_RATE,
        Heading("Trouble"),
        knobs.STOP_TIMEOUT,
        knobs.STOP,
        knobs.RESTART,
        knobs.OUTAGE,
        knobs.HANG,
        Heading("Keep these settings"),
        ScenarioFiles(),
    ]

    def prepare(run: Run) -> None:
        run.choices.setdefault(knobs.STOP_TIMEOUT.label, stop_timeout)

    return Panel(scenario, controls, speed=30, endless=True, prepare=prepare)


def replay(scenario: Scenario) -> Panel:
    """Play a forecast's run, to be watched and not changed."""
    return Panel(scenario, readouts=[lambda run: f"Replaying: {scenario.name}"], speed=600)


class _Focus(Control[Run]):
    """Where a scenario has several providers or models, chooses the one to watch and tune."""

    def leaves(self, run: Run) -> Iterator[Control[Run]]:
        pairs = [(p.name, model) for p in run.scenario.providers for model in p.config.entries]
        choices = {" · ".join(pair): pair for pair in pairs}
        if len(choices) > 1:
            yield Text(
                "watching",
                list(choices),
                lambda run: f"{run.provider} · {run.model}",
                lambda run, choice: run.focus(*choices[choice]),
                only=True,
            )
