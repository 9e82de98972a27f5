"""How long before switching off to send SIGTERM."""

from collections.abc import Sequence
from dataclasses import replace

from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY
from vorq_lab.forecasting import days
from vorq_lab.forecasting.play import TallyWorld
from vorq_lab.inputs.conditions import Conditions

_MINUTES = (0, 1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, *range(240, 1440, 120))
MOST_SEEDS = 10


def notice_needed(config: Config, conditions: Conditions, seeds: Sequence[int]) -> float | None:
    """Return the least notice with which the nights cost no penalty, or None if none does."""
    off = conditions.off
    assert off
    always_on = replace(conditions, off=None)
    anyway = {seed: _penalties(config, always_on, seed) for seed in seeds[:MOST_SEEDS]}
    for notice in (60 * minutes for minutes in _MINUTES if 60 * minutes < DAY - off.lasts):
        warned = replace(conditions, off=replace(off, notice=notice))
        if all(_penalties(config, warned, seed) <= late for seed, late in anyway.items()):
            return notice
    return None


def _penalties(config: Config, conditions: Conditions, seed: int) -> int:
    tail = days.tail(config, conditions)
    world = TallyWorld(config, conditions, seed, 2 * DAY + tail)
    world.until(2 * DAY)
    world.close(tail)
    return world.tally.late_failures.total()
