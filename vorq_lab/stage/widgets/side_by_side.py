"""Scenarios on the twin, each on a stage of its own, to be watched and not changed."""

from collections.abc import Mapping
from functools import partial

from ipywidgets import GridBox, Layout

from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import Simulation
from vorq_lab.stage.widgets.base import ShownAsWidget
from vorq_lab.stage.widgets.panel import Panel

_COLUMNS = "repeat(auto-fit, minmax(min(100%, 380px), 1fr))"


class SideBySide(ShownAsWidget):
    def __init__(self, scenarios: Mapping[str, Scenario]) -> None:
        """Each scenario comes under its caption."""
        self._captions = list(scenarios)
        self.panels = [
            Panel(
                scenario,
                readouts=[partial(_caption, caption)],
                speed=300,
                simulation=partial(Simulation, engine="twin"),
                place=place,
            )
            for place, (caption, scenario) in enumerate(scenarios.items())
        ]
        layout = Layout(grid_template_columns=_COLUMNS, grid_gap="12px")
        self.widget = GridBox([panel.widget for panel in self.panels], layout=layout)

    def __repr__(self) -> str:
        return " | ".join(self._captions)

    def close(self) -> None:
        for panel in self.panels:
            panel.close()


def _caption(caption: str, _: object) -> str:
    return caption
