"""A live panel: the stage, its history, a few goals, and the controls."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import Literal

from IPython.core.getipython import get_ipython

from vorq_lab.daemon.config import Config
from vorq_lab.durations import clock_time
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json
from vorq_lab.lab.lab import Lab
from vorq_lab.lab.transaction import Transaction
from vorq_lab.report.page import Shown, card, paragraph
from vorq_lab.scenario.model import Scenario
from vorq_lab.stage.chart import chart, moment
from vorq_lab.stage.feed import feed, is_news
from vorq_lab.stage.picture import frame
from vorq_lab.stage.run import Run, StartSimulation
from vorq_lab.stage.widgets.base import ShownAsWidget, Widget, script
from vorq_lab.stage.widgets.controls import Control, describe, find, reply_to
from vorq_lab.stage.widgets.goals import Checklist, Goal
from vorq_lab.stage.widgets.player import Player
from vorq_lab.words import engine_name

SPEEDS = (1, 10, 30, 60, 120, 300, 600, 1800, 3600)  # Simulated seconds in a real one.
WORK_S = 0.06  # The most that one frame simulates for. Past it the run slows, and not the sliders.
SLICES = 8
STEPS = (1,) * 300 + (5,) * 660  # How Step feels its way to the next event, for up to an hour.

Part = Literal["grace", "polls", "limits", "endings", "history"]  # Of a panel, that it can hide.
Readout = Callable[[Run], str | Shown | None]  # A sentence or a table, under the stage.

_open: dict[tuple[str, int], "Panel"] = {}  # By the cell that made each, and its place there.


class _PanelWidget(Widget):
    _esm = script("panel.js")


class Panel(ShownAsWidget):
    """Plays a scenario on a network of its own, for as long as it is in view."""

    _catch_up_s = 5  # The most that resuming simulates for. Past it, changes are made with no wait.
    _when_over = card("info", "This run is over.", "Press Replay to play it again.")

    def __init__(
        self,
        scenario: Scenario,
        controls: Sequence[Control[Run]] = (),
        *,
        goals: Sequence[Goal[Run]] = (),
        headline: Readout = lambda run: None,
        readouts: Sequence[Readout] = (),
        speed: int | None = 60,
        prepare: Callable[[Run], object] = lambda run: None,
        endless: bool = False,
        gates: bool = False,
        untaught: Sequence[Part] = (),
        simulation: StartSimulation | None = None,
        place: int = 0,
    ) -> None:
        """With no `speed`, time stands still. `prepare` is called at the start of each run.

        `gates` spells out the gates of a claim. The panel leaves out what is `untaught`.
        The `headline` stays in view with the stage, and the `readouts` come after the controls.
        A panel closes the one that had its `place` in the cell before.
        """
        self._has_history = speed is not None and "history" not in untaught
        tools = ["play", "step", "reset", "speed"] if speed else ["reset"]
        self._look = {"gates": gates, "untaught": " ".join(untaught), "tools": tools}
        self._headline, self._label = headline, ""
        self._reply: Json = {}  # To the control with that label, which was the last to be used.
        self._controls, self._goals, self._readouts = controls, Checklist(goals), readouts
        self._prepare, self._endless, self._speed = prepare, endless, speed
        self._notice, self._closed = "", False
        self._failure: Exception | None = None
        self._replay = self._changed = False
        self._past: float | None = None  # The moment on show, if the reader has scrubbed back.
        self._hovered: float | None = None
        self._job: str | None = None
        self._frames = self._painted = self._answered = 0
        self._run = self._begin(Run(scenario, simulation))

        labels = [control.label for control in controls]
        cell = (_current_cell() or f"{scenario.name} {labels}") if controls else "replay", place
        if earlier := _open.get(cell):
            earlier.close()
        _open[cell] = self
        self.widget = _PanelWidget(self._receive)
        self._player = Player(
            self._frame, lambda: self._frames - self._painted, self._refuse, self._fail
        )
        self._player.playing = speed is not None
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
        self._player.apply_changes()
        return self._run.setup.config

    def advance(self, duration: str) -> None:
        """Skip ahead by a duration such as "1h", and draw the result."""
        self._player.apply_changes()
        self._frame(0)
        self.lab.advance(duration)
        self._frame(0)

    def close(self) -> None:
        """Stop the run and its chain."""
        self._player.stop()
        self._run.lab.close()
        self._closed = True
        stopped = card("info", "This run has stopped.", "Run its cell to start again.")
        self.widget.state = self.widget.state | {"closed": True, "notice": stopped}

    def film(self, seconds: float, frame_s: float) -> list[Json]:
        """Play on untouched, and return for each frame the parts of the state that have changed."""
        frames: list[Json] = []
        while self._speed and self._player.playing and len(frames) * frame_s < seconds:
            before = self.widget.state
            self._run.simulation.run_until(min(self.lab.now + frame_s * self._speed, self._end()))
            self._frame(0)
            frames.append({k: part for k, part in self.widget.state.items() if part != before[k]})
        return frames

    def __repr__(self) -> str:
        trace = self._run.trace
        when = clock_time(trace.now)
        lines = [
            f"Live panel '{self.scenario.name}', on the {engine_name(trace.engine)} at {when}."
        ]
        for record in trace.ledger.providers.values():
            polls = "".join(f"; {polls[-1]}" for polls in record.polls.values())
            lines.append(
                f"  {record.name}: reputation {record.reputation}, grant {record.grant}{polls}"
            )
        return "\n".join([*lines, "Run this notebook in JupyterLab to move its controls."])

    def _begin(self, run: Run) -> Run:
        run.simulation.run_until(0.5)  # Past the first sweep, so that there is a poll to show.
        self._prepare(run)
        run.provider = run.record.name
        return run

    def _receive(self, request: Json) -> None:
        if request["do"] == "painted":
            self._painted = request["value"]
            self._player.nudge()
        elif request["do"] == "resume":
            self._resume(request)
        else:
            # Of a drag, only the latest value matters. Each click counts.
            key = f"{request['do']} {request.get('label')}" if "value" in request else ""
            self._player.queue(partial(self._handle, request), key)

    def _resume(self, shown: Json) -> None:
        """Catch up with a web page: make each earlier change at its time, and go on to `at`."""
        deadline = monotonic() + self._catch_up_s
        self._goals.restore(shown["goals"])
        try:
            for change in shown["changes"]:
                self._catch_up(change["at"], deadline)
                with suppress(InputError):
                    self._handle(change)
                self._start_over_if_due()
            self._catch_up(shown["at"], deadline)
            self._run.download, self._changed = None, False
            self._reply = shown.get("reply") or {}
            self._player.playing = shown["playing"]
            self._frame(0)
        except Exception as error:
            self._fail(error)
        self._player.nudge()

    def _catch_up(self, at: float, deadline: float) -> None:
        while self.lab.now < min(at, self._end()) and monotonic() < deadline:
            self._run.simulation.run_until(min(self.lab.now + 600, at, self._end()))

    def _handle(self, request: Json) -> None:
        self._answered = max(self._answered, request.get("serial", 0))
        value = request.get("value")
        match request["do"]:
            case "set":
                self._set(request["label"], value)
            case "play" if self._past is None and self._run.lab.now >= self._end():
                self._swap(self._run.again())
            case "play":
                self._past, self._player.playing = None, not self._player.playing
            case "step":
                self._step()
            case "reset":
                self._reply = {}
                self._swap(self._run.again())
            case "speed" if value in SPEEDS:
                self._speed = value
            case "scrub":
                self._player.playing = False
                self._past = value if value is not None and value < self._run.lab.now else None
            case "hover":
                self._hovered = value
            case "pick":
                self._job = value

    def _set(self, label: str, value: object) -> None:
        if self._failure:
            return
        self._label, self._reply, self._past = label, {}, None
        self._start_over_if_due()
        run = self._run
        control = find(self._controls, run, label)
        scenario, events = run.scenario, len(run.trace.events)
        result = control.apply(run, value)
        self._changed |= run.scenario is not scenario or len(run.trace.events) > events
        if isinstance(result, Run):
            self._swap(result)
            result = result.notice or None
        elif isinstance(result, Transaction):
            run.latest, result = result, None
        self._reply = reply_to(label, result)
        self._replay |= control.replay and not run.refusal

    def _swap(self, run: Run) -> None:
        self._run.lab.close()
        self._run = self._begin(run)
        self._notice, self._failure, self._past, self._job = "", None, None, None
        self._player.playing = self._speed is not None

    def _step(self) -> None:
        """Go on to the next event: in the trace if the reader is looking back, else in the run."""
        self._player.playing = False
        simulation, events = self._run.simulation, self._run.trace.events
        past = self._past
        if past is not None:
            self._past = next((e.at for e in events if e.at > past and is_news(e)), None)
            return
        for seconds in STEPS:
            known = len(events)
            simulation.run_until(min(simulation.clock.now + seconds, self._end()))
            if any(map(is_news, events[known:])) or simulation.clock.now >= self._end():
                return

    def _end(self) -> float:
        return inf if self._endless else self.scenario.duration

    def _frame(self, elapsed: float) -> None:
        if self._closed:
            return
        self._start_over_if_due()
        if self._run.download:
            self.widget.download(*self._run.download)
            self._run.download = None
        shown = self.widget.state
        if not self._failure:
            speed = self._speed if self._player.playing else None
            self._pass_time(elapsed * speed if speed else 0)
            shown = self._picture()
        self._draw(shown)

    def _start_over_if_due(self) -> None:
        if self._replay:
            self._replay = False
            self._swap(self._run.again())

    def _pass_time(self, seconds: float) -> None:
        simulation, began = self._run.simulation, monotonic()
        start = simulation.clock.now
        config = self._run.config_at(start)
        if self._changed and self._speed and config:
            # Even when paused, go on to the next sweep, where the daemon sees the change.
            simulation.run_until(start + config.poll_interval_s)
        self._changed = False
        for part in range(1, SLICES + 1):
            simulation.run_until(min(start + seconds * part / SLICES, self._end()))
            if not seconds or monotonic() - began > WORK_S:
                break
        if simulation.clock.now >= self._end():
            self._player.playing = False

    def _picture(self) -> Json:
        run, trace = self._run, self._run.trace
        at = trace.now if self._past is None else self._past
        # A readout speaks of now, so it would contradict a picture of the past.
        readouts = (self._headline, *self._readouts)
        headline, *said = (_html(each(run)) if self._past is None else "" for each in readouts)
        history = {"chart": chart(trace, run.provider)} if self._has_history else {}
        return {
            "stage": frame(trace, run.provider, at, job=self._job, config=run.config_at(at)),
            **self._look,
            **history,
            "now": trace.now,
            "headline": headline,
            "readouts": [*filter(None, said)],
            "goals": self._goals.ticked(run),
            "controls": describe(self._controls, run),
            "moment": "" if self._hovered is None else moment(trace, run.provider, self._hovered),
            "feed": feed(trace, at) if self._has_history else [],
        }

    def _draw(self, picture: Json) -> None:
        run, notices, reply = self._run, [self._notice], self._reply
        if run.refusal:
            kept = f"{run.refusal} The run keeps its last good one."
            html = reply.get("html", "") + card("warn", "vorqd would refuse this config:", kept)
            reply = {"label": self._label, "html": html}
        over = self._past is None and run.lab.now >= self._end()
        if over and self._controls and not self._failure:
            notices.append(self._when_over)
        self._frames += 1
        self.widget.state = picture | {
            "frame": self._frames,
            "answered": self._answered,
            "notice": "".join(notices),
            "reply": reply,
            "play": "Pause" if self._player.playing else "Replay" if over else "Play",
            "speed": self._speed,
            "speeds": sorted({*SPEEDS, self._speed or 1}),
            "past": self._past is not None,
        }

    def _refuse(self, error: InputError) -> None:
        self._reply = reply_to(self._label, error)

    def _fail(self, error: Exception) -> None:
        said = str(error) if isinstance(error, LabError) else f"{type(error).__name__}: {error}"
        self._notice = card("bad", "The run has stopped.", f"{said} Reset starts it over.")
        self._failure, self._player.playing = error, False
        self._draw(self.widget.state)
        _raise_in_next_cell(lambda: self._failure)


def _html(said: str | Shown | None) -> str:
    if isinstance(said, str):
        return paragraph(said)
    return said.html() if said else ""


def open_panels() -> list[Panel]:
    return list(_open.values())


def close_panels() -> None:
    while _open:
        _open.popitem()[1].close()


def _current_cell() -> str | None:
    # The browser edition's kernel has no `get_parent`.
    parent: Json = getattr(getattr(get_ipython(), "kernel", None), "get_parent", dict)() or {}
    return parent.get("metadata", {}).get("cellId")  # type: ignore[no-any-return]


def _raise_in_next_cell(failure: Callable[[], Exception | None]) -> None:
    """Nobody awaits the loop, so this is how its error reaches a traceback, and nbval."""
    if shell := get_ipython():

        def report(_: object) -> None:
            shell.events.unregister("pre_run_cell", report)
            if error := failure():
                shell.showtraceback((type(error), error, error.__traceback__))

        shell.events.register("pre_run_cell", report)
