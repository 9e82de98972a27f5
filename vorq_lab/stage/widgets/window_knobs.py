"""The controls of an entry's `rate_limit` windows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from vorq_lab.durations import exact
from vorq_lab.errors import InputError
from vorq_lab.stage.run import Run
from vorq_lab.stage.widgets import units
from vorq_lab.stage.widgets.controls import Button, Control, Remark, Slider

LENGTHS = (10, 60, 300, 600, 1800, 3600, 3660, 6 * 3600, 12 * 3600, 86_400)
STARTS = (*range(1, 13), 15, 20, 30, 40, 60, 80, *range(100, 205, 5), 240, 300, 400, 700, 1000)
MOST_WINDOWS = 3
_OFFERS = {60: 10, 600: 60, 1800: 150, 10: 4, 30: 6}


@dataclass(frozen=True)
class WindowsKnob(Control[Run]):
    """A length, a count and a remove button for each window, and a button that adds one."""

    replay: bool = False

    def leaves(self, run: Run) -> Iterator[Control[Run]]:
        windows, sla = run.limits.windows, run.config.entries[run.model].shortest_sla
        for i, (length, count) in enumerate(windows.items()):
            yield from (replace(each, replay=self.replay) for each in _row(i, length, count))
        if len(windows) < MOST_WINDOWS:
            yield Button("Add window", _add, "Add a rate_limit window.", replay=self.replay)
        if sla in windows:
            yield Remark(
                f"The {exact(sla)} window is as long as the SLA, so it is a hold budget: vorqd "
                f"may hold {windows[sla]} jobs, whatever concurrency says (lesson 8).",
                warning=True,
            )
        else:
            yield Remark(f"The SLA is {exact(sla)}. A window that long becomes a hold budget.")


def _row(i: int, length: int, count: int) -> Iterator[Slider[Run] | Button[Run]]:
    name = f"window {i + 1}"
    yield Slider(
        f"{name} length",
        LENGTHS,
        lambda _: length,
        lambda run, new: _replace(i, run, {new: count}),
        "The stretch of time over which starts are counted.",
        units.WINDOW,
        most=30 * 86_400,
    )
    yield Slider(
        f"{name} count",
        STARTS,
        lambda _: count,
        lambda run, new: _replace(i, run, {length: new}),
        "The attempts that may start within it.",
        most=100_000,
    )
    yield Button(f"Remove {name}", partial(_replace, i, new={}))


def _replace(i: int, run: Run, new: dict[int, int]) -> None:
    windows = list(run.limits.windows.items())
    others = dict(windows[:i] + windows[i + 1 :])
    taken = sorted(new.keys() & others.keys())
    if taken:
        raise InputError(
            f"There is already a {exact(taken[0])} window, and vorqd keeps one count for each "
            "length. Change that window's count, or choose another length."
        )
    windows[i : i + 1] = new.items()
    run.set_limits(rate_limit={exact(length): count for length, count in windows})


def _add(run: Run) -> None:
    """Add a window that neither switches on holding nor starves a hold budget."""
    entry, windows = run.config.entries[run.model], run.limits.windows
    length = next(n for n in _OFFERS if n not in windows and n != entry.shortest_sla)
    pace = ceil((entry.hold_budget or 0) * length / entry.shortest_sla)
    _replace(len(windows), run, {length: max(_OFFERS[length], pace)})
