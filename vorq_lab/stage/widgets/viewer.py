"""A report in a notebook, with the button that plays its run in a live panel."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ipywidgets import VBox

from vorq_lab.errors import LabError
from vorq_lab.report.page import card
from vorq_lab.stage.widgets.base import ShownAsWidget, bundle
from vorq_lab.stage.widgets.controls import Button
from vorq_lab.stage.widgets.form import Form
from vorq_lab.stage.widgets.panel import Panel
from vorq_lab.stage.widgets.screen import Drawn, Screen
from vorq_lab.stage.widgets.side_by_side import SideBySide

Playing = Panel | SideBySide


class Viewer:
    def __init__(self) -> None:
        self._screen, self._below = Screen(), VBox()
        self._panel: Playing | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    def under(self, *above: ShownAsWidget) -> Any:
        """Return the one widget that shows all of this."""
        return VBox([*(each.widget for each in above), self._screen, self._below])

    def show(
        self,
        parts: Sequence[Drawn],
        replay: Callable[[], Playing] | None = None,
        label: str = "Watch the worst run",
    ) -> None:
        """Put up a report. The last one's replay goes with it."""
        self._screen.draw(parts)
        self._on_the_loop(self._close_panel)
        self._below.children = []
        if replay:
            button = Button[None](label, lambda _: self._on_the_loop(lambda: self._open(replay)))
            self._button = Form(None, [button])
            self._below.children = [self._button.widget]

    def _on_the_loop(self, step: Callable[[], None]) -> None:
        # A click may come on another thread, and a panel must play on the kernel's own loop.
        if self._loop:
            self._loop.call_soon_threadsafe(step)
        else:
            step()

    def _open(self, replay: Callable[[], Playing]) -> None:
        self._close_panel()
        try:
            self._panel = replay()
        except LabError as error:
            self._screen.draw([*self._screen.parts, card("bad", "", str(error))])
        else:
            self._below.children = [self._button.widget, self._panel.widget]

    def _close_panel(self) -> None:
        if self._panel:
            self._panel.close()
        self._panel = None


def view(
    parts: Sequence[Drawn], replay: Callable[[], Playing] | None, text: str, label: str
) -> dict[str, Any]:
    viewer = Viewer()
    viewer.show(parts, replay, label)
    return bundle(viewer.under(), text)
