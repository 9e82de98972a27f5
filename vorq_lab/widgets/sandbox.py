"""The panel with every control."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets

from vorq_lab.daemon.loader import make_config
from vorq_lab.errors import InputError
from vorq_lab.files import write_text
from vorq_lab.lab.run import Run
from vorq_lab.scenario.file import dump_scenario, load_scenario, shipped_scenarios
from vorq_lab.scenario.model import ProviderSetup, Scenario, Steady
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading, Wish, button
from vorq_lab.widgets.panel import Panel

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
    """Play a scenario, a scenario file or a shipped scenario live on the chain."""
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    if not scenario.providers:
        raise InputError("The sandbox needs a scenario with at least one provider.")
    return Panel(
        scenario,
        controls=[
            _Focus(),
            Heading("Curation sets"),
            *(knobs.REPUTATION, knobs.CEILING),
            Heading("Your vorqd.yaml"),
            *(knobs.CAPACITY, knobs.CONCURRENCY, knobs.RETRIES, knobs.TIMEOUT, knobs.WindowsKnob()),
            Heading("Clients and your backend"),
            *(knobs.DemandKnob(), knobs.JOB_TIME, knobs.ERROR_RATE),
        ],
        tools=[knobs.OUTAGE, knobs.HANG, knobs.RESTART, _Files()],
        parts=[
            *(parts.totals, parts.slots, parts.because, parts.windows),
            *(parts.history, parts.timeline, parts.feed),
        ],
        endless=True,
    )


def replay(scenario: Scenario) -> Panel:
    """Play a forecast's run on the chain, to be watched and not changed."""
    return Panel(
        scenario,
        controls=[],
        tools=[Heading(f"Replaying: {scenario.name}")],
        parts=[parts.totals, parts.slots, parts.because, parts.history, parts.timeline, parts.feed],
        speed=600,
    )


class _Focus:
    """Where a scenario has several providers or models, chooses the one to watch and tune."""

    def build(self, run: Run, wish: Wish) -> Any:
        choices = [(p.name, model) for p in run.scenario.providers for model in p.config.entries]
        if len(choices) == 1:
            return widgets.Box()
        menu = widgets.Dropdown(
            options=[(" · ".join(choice), choice) for choice in choices],
            value=(run.provider, run.model),
            description="watching",
        )

        def look(run: Run) -> Run:
            run.focus(*menu.value)
            return run

        menu.observe(lambda _: wish("focus", look), "value")
        return menu


class _Files:
    """Saves the current settings as a scenario file, and loads one."""

    def __init__(self) -> None:
        self._saved: set[Path] = set()
        self._name = widgets.Combobox(
            options=shipped_scenarios(),
            placeholder="scenario or file",
            layout={"width": "128px", "margin": "2px 2px 2px auto"},
        )

    def build(self, run: Run, wish: Wish) -> Any:
        load = button("Load", lambda: wish("", self._load), "Play a file, or a shipped scenario.")
        save = button("Save", lambda: wish("", self._save), "Save the settings under this name.")
        return widgets.HBox([self._name, load, save], layout={"flex": "1 0 auto"})

    def _path(self) -> Path:
        if not (name := self._name.value.strip()):
            raise InputError("Type the name of a scenario or a file first.")
        return Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")

    def _load(self, run: Run) -> Run:
        path = self._path()
        return run.again(load_scenario(path if path.is_file() else self._name.value.strip()))

    def _save(self, run: Run) -> str:
        path = self._path()
        if path.exists() and path not in self._saved:
            raise InputError(f"{path} already exists. Choose another name.")
        write_text(path, dump_scenario(run.scenario.replace(name=path.stem)))
        self._saved.add(path)
        return f"Saved {path}."
