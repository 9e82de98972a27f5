"""A report in a notebook, with the button that replays its worst seed on the chain."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import ipywidgets as widgets

from vorq_lab.errors import LabError
from vorq_lab.views.page import card
from vorq_lab.widgets.base import bundle
from vorq_lab.widgets.panel import Panel
from vorq_lab.widgets.screen import Drawn, Screen


def button(label: str, action: Callable[[], object]) -> Any:
    widget = widgets.Button(description=label)
    widget.on_click(lambda _: action())
    return widget


class Replay:
    """The button, and the place where its panel opens."""

    def __init__(self, start: Callable[[], Panel]) -> None:
        self._start = start
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        self.button = button("Replay the worst seed on the chain", self._click)
        self.place = widgets.VBox()

    def _click(self) -> None:
        # A click may come on another thread, and a panel must play on the kernel's own loop.
        self._loop.call_soon_threadsafe(self._open) if self._loop else self._open()

    def _open(self) -> None:
        try:
            self.place.children = [self._start()._widget]
        except LabError as error:
            self.place.children = [widgets.HTML(card("bad", "", str(error)))]


def view(parts: Sequence[Drawn], replay: Callable[[], Panel] | None, text: str) -> dict[str, Any]:
    screen = Screen().add_class("vq-report")
    screen.draw(parts)
    box = widgets.VBox([screen]).add_class("vq")
    if replay:
        below = Replay(replay)
        box.children += (widgets.HBox([below.button]), below.place)
    return bundle(box, text)
