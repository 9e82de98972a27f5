"""Controls, declared as data.

A widget's callback may come on another thread, so it only records a wish. The panel's loop acts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Protocol

import ipywidgets as widgets

from vorq_lab.lab.run import Run

Action = Callable[[Run], object]


class Wish(Protocol):
    def __call__(self, key: str, action: Action, *, replay: bool = False) -> None:
        """Ask for `action`, in place of any that still waits under `key`."""


class Control(Protocol):
    def build(self, run: Run, wish: Wish) -> Any:
        """Return a widget that shows the run's current setting."""


@dataclass(frozen=True)
class Heading:
    text: str

    def build(self, run: Run, wish: Wish) -> Any:
        return widgets.HTML(escape(self.text)).add_class("vq-heading")


@dataclass(frozen=True)
class Slider:
    label: str
    values: Sequence[Any]
    read: Callable[[Run], Any]
    write: Callable[[Run, Any], object]
    hint: str = ""
    show: Callable[[Any], str] = str
    replay: bool = False  # Whether a change starts the run over.

    def build(self, run: Run, wish: Wish) -> Any:
        widget = slider(self.label, self.values, self.read(run), self.show)
        widget.tooltip, widget.continuous_update = self.hint, not self.replay
        widget.observe(
            lambda change: wish(
                self.label, lambda run: self.write(run, change.new), replay=self.replay
            ),
            "value",
        )
        return widget


@dataclass(frozen=True)
class Switch:
    label: str
    read: Callable[[Run], bool]
    write: Callable[[Run, bool], object]

    def build(self, run: Run, wish: Wish) -> Any:
        widget = widgets.Checkbox(self.read(run), description=self.label, indent=False)
        widget.observe(
            lambda change: wish(self.label, lambda run: self.write(run, change.new)), "value"
        )
        return widget


@dataclass(frozen=True)
class Button:
    label: str
    action: Action
    hint: str = ""

    def build(self, run: Run, wish: Wish) -> Any:
        # Each click is a wish of its own: two quick clicks must claim two jobs.
        return button(self.label, lambda: wish("", self.action), self.hint)


@dataclass(frozen=True)
class Row:
    controls: Sequence[Control]

    def build(self, run: Run, wish: Wish) -> Any:
        return widgets.HBox([control.build(run, wish) for control in self.controls])


def slider(label: str, values: Sequence[Any], value: Any, show: Callable[[Any], str] = str) -> Any:
    """Return a slider over `values`, with `value` among them even if a file chose another."""
    if isinstance(values, range) and value in values and show is str:
        return widgets.IntSlider(value, values[0], values[-1], values.step, description=label)
    choices = sorted({*values, value})
    options = [(show(choice), choice) for choice in choices]
    return widgets.SelectionSlider(options=options, index=choices.index(value), description=label)


def button(label: str, on_click: Callable[[], object], hint: str = "") -> Any:
    widget = widgets.Button(description=label, tooltip=hint)
    widget.on_click(lambda _: on_click())
    return widget
