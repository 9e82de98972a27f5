"""A live panel: a toolbar, controls on the left, and the run on the right."""

from collections.abc import Callable, Sequence
from math import inf
from time import monotonic
from typing import Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from vorq_lab.daemon.config import Config
from vorq_lab.durations import clock_time
from vorq_lab.errors import InputError, LabError
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.run import Run
from vorq_lab.lab.transaction import Transaction
from vorq_lab.scenario.model import Scenario
from vorq_lab.views.page import card
from vorq_lab.widgets.controls import Action, Control, button
from vorq_lab.widgets.parts import Part
from vorq_lab.widgets.player import Player
from vorq_lab.widgets.screen import Drawn, Screen
from vorq_lab.widgets.shown import ShownAsWidget

SPEEDS = (1, 10, 30, 60, 120, 300, 600, 1800, 3600)  # Simulated seconds in a real one.
STEP_S = 30
WORK_S = 0.06  # The most that one frame simulates for. Past it the run slows, and not the sliders.
SLICES = 8

_open: dict[str, "Panel"] = {}  # By the cell that made each.


class Panel(ShownAsWidget):
    """Plays a scenario on a chain of its own, for as long as it is in view."""

    def __init__(
        self,
        scenario: Scenario,
        controls: Sequence[Control],
        parts: Sequence[Part],
        *,
        speed: int | None = 60,
        tools: Sequence[Control] = (),
        prepare: Action = lambda run: None,
        endless: bool = False,
    ) -> None:
        """With no `speed`, time stands still. `prepare` sets the stage on each new chain."""
        self._controls, self._parts, self._tools = controls, parts, tools
        self._prepare, self._endless, self._timed = prepare, endless, speed is not None
        self._notice, self._drawn = "", list[Drawn]()
        self._failure: Exception | None = None
        self._replay = self._changed = False
        self._run = self._begin(Run(scenario))

        cell = (_current_cell() or scenario.name) if controls else "replay"
        if earlier := _open.get(cell):
            earlier.close()
        _open[cell] = self
        self._player = Player(self._frame, lambda: self._screen.unpainted, self._refuse, self._fail)
        self._screen: Screen = Screen(self._player.nudge)
        self._play = button("", lambda: self._player.wish(self._toggle))
        self._play.layout.width = "64px"
        self._speed = widgets.Dropdown(
            options=[(f"speed ×{n}", n) for n in SPEEDS],
            value=speed or 1,
            tooltip="Simulated seconds in a real one.",
            layout={"width": "118px"},
        )
        self._toolbar = widgets.HBox().add_class("vq-toolbar")
        self._sidebar = widgets.VBox().add_class("vq-controls")
        self._widget = widgets.VBox([self._toolbar, widgets.HBox([self._sidebar, self._screen])])
        self._widget.add_class("vq").add_class("vq-panel")
        self._lay_out()
        self._set_playing(self._timed)
        self._frame(0)

    @property
    def lab(self) -> Lab:
        """The lab behind the current run, with its trace, its metrics and its chain."""
        return self._run.lab

    @property
    def scenario(self) -> Scenario:
        """The current settings."""
        return self._run.scenario

    @property
    def config(self) -> Config:
        """The config that the daemon on show is running with."""
        return self._run.setup.config

    def advance(self, duration: str) -> None:
        """Skip ahead by a duration such as "1h", and draw the result."""
        self._player.grant_wishes()
        self._frame(0)
        self.lab.advance(duration)
        self._frame(0)

    def close(self) -> None:
        """Stop the run and its chain."""
        self._player.stop()
        self._run.lab.close()
        self._toolbar.children = self._sidebar.children = ()
        self._screen.draw([card("info", "This run has stopped.", "Run its cell to start again.")])

    def __repr__(self) -> str:
        trace = self._run.trace
        lines = [f"Live panel '{self.scenario.name}', on the chain at {clock_time(trace.now)}."]
        for record in trace.ledger.providers.values():
            polls = "".join(f"; {polls[-1]}" for polls in record.polls.values())
            lines.append(
                f"  {record.name}: reputation {record.reputation}, grant {record.grant}{polls}"
            )
        return "\n".join([*lines, "Run this notebook in JupyterLab to move its controls."])

    def _begin(self, run: Run) -> Run:
        run.simulation.run_until(0.5)  # Past the first sweep, so that there is a poll to show.
        self._prepare(run)
        run.provider = run.provider or run.trace.provider().name
        return run

    def _lay_out(self) -> None:
        def built(controls: Sequence[Control]) -> list[Any]:
            return [control.build(self._run, self._wish) for control in controls]

        step = button("Step", lambda: self._player.wish(self._step), f"Play {STEP_S} seconds.")
        reset = button("Reset", lambda: self._player.wish(self._reset), "Start over, as now set.")
        transport = [self._play, step, reset, self._speed] if self._timed else [reset]
        self._toolbar.children = [*transport, *built(self._tools)]
        self._sidebar.children = built(self._controls)
        self._sidebar.layout.display = None if self._controls else "none"

    def _wish(self, key: str, action: Action, *, replay: bool = False) -> None:
        def act() -> None:
            if not self._failure:
                self._notice = ""
            self._take(action(self._run))
            self._replay |= replay
            self._changed = True

        self._player.wish(act, key)

    def _take(self, result: object) -> None:
        """An action may answer with a run to show, a transaction or a notice."""
        if isinstance(result, Run):
            self._swap(result)
            self._lay_out()
        elif isinstance(result, Transaction):
            self._run.latest = result
        elif isinstance(result, str):
            self._notice = card("good", result)

    def _swap(self, run: Run) -> None:
        if run is not self._run:
            self._run.lab.close()
            self._run = self._begin(run)
            self._notice, self._failure = "", None
            self._set_playing(self._timed)

    def _reset(self) -> None:
        self._take(self._run.again())

    def _toggle(self) -> None:
        if self._run.lab.now >= self._end():
            self._reset()
        else:
            self._set_playing(not self._player.playing)

    def _step(self) -> None:
        self._set_playing(False)
        self._run.simulation.run_until(self._run.lab.now + STEP_S)

    def _set_playing(self, playing: bool) -> None:
        self._player.playing = playing
        over = self._run.lab.now >= self._end()
        self._play.description = "Pause" if playing else "Replay" if over else "Play"

    def _end(self) -> float:
        return inf if self._endless else self.scenario.duration

    def _frame(self, elapsed: float) -> None:
        if self._replay:
            self._replay = False
            self._swap(self._run.again())  # The controls stay, since one is in the reader's hand.
        if not self._failure:
            self._pass_time(elapsed * self._speed.value * self._player.playing)
            self._drawn = [part(self._run) for part in self._parts]
        self._draw()

    def _pass_time(self, seconds: float) -> None:
        simulation, began = self._run.simulation, monotonic()
        start = simulation.clock.now
        if self._changed and self._timed:
            # Even when paused, go on to the next sweep, where the daemon sees the change.
            simulation.run_until(start + self._run.setup.config.poll_interval_s)
        self._changed = False
        for part in range(1, SLICES + 1):
            simulation.run_until(min(start + seconds * part / SLICES, self._end()))
            if not seconds or monotonic() - began > WORK_S:
                break
        if simulation.clock.now >= self._end():
            self._set_playing(False)

    def _draw(self) -> None:
        refusal = self._run.refusal and card(
            "warn",
            "vorqd would refuse this config:",
            f"{self._run.refusal} The run keeps its last good one.",
        )
        self._screen.draw([self._notice + refusal, *self._drawn])

    def _refuse(self, error: InputError) -> None:
        self._notice = card("warn", "", str(error))

    def _fail(self, error: Exception) -> None:
        said = str(error) if isinstance(error, LabError) else f"{type(error).__name__}: {error}"
        self._notice, self._failure = card("bad", "The run has stopped.", said), error
        self._set_playing(False)
        self._draw()
        _raise_in_next_cell(lambda: self._failure)


def _current_cell() -> str | None:
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel and kernel.get_parent().get("metadata", {}).get("cellId")


def _raise_in_next_cell(failure: Callable[[], Exception | None]) -> None:
    """Nobody awaits the loop, so this is how its error reaches a traceback, and nbval."""
    if shell := get_ipython():

        def report(_: object) -> None:
            shell.events.unregister("pre_run_cell", report)
            if error := failure():
                shell.showtraceback((type(error), error, error.__traceback__))

        shell.events.register("pre_run_cell", report)
