"""Simulated time: a heap of timers, so that a run costs per event and not per second."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from heapq import heapify, heappop, heappush
from itertools import repeat
from typing import Any

# What happens first, of things due at the same instant. Within a phase the lower rank does.
INCIDENT, KEEPER, RELAY, QUEUE_DEADLINE, JOB, ARRIVAL, SWEEP = range(7)

# Opaque outside this module. It is a list because the heap compares lists in C.
Timer = list[Any]
_WHEN, _CALLBACK, _ARGUMENT = 0, 4, 5
_BETWEEN_TIDYINGS = 128  # Timers run.


def cancel(timer: Timer | None) -> None:
    if timer is not None:
        timer[_CALLBACK] = timer[_ARGUMENT] = None


def due_at(timer: Timer) -> float:
    return float(timer[_WHEN])


@contextmanager
def collector_paused() -> Iterator[None]:
    """A run keeps nearly all that it makes, so looking for garbage in it only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Clock:
    __slots__ = ("_crowded_at", "_halted", "_serial", "_timers", "now")

    def __init__(self) -> None:
        self.now = 0.0
        self._timers: list[Timer] = []
        self._serial = 0
        self._halted = False
        self._crowded_at = 0

    def call_at(
        self, when: float, phase: int, rank: int, callback: Callable[[Any], object], argument: Any
    ) -> Timer:
        self._serial = serial = self._serial + 1
        timer = [when, phase, rank, serial, callback, argument]
        heappush(self._timers, timer)
        return timer

    def run_until(self, end: float, most: int) -> bool:
        """Run up to `most` timers due before `end`, and return whether more are left to run.

        Those due exactly at `end` wait for the next call.
        """
        self._halted = False
        for left in range(most, 0, -_BETWEEN_TIDYINGS):
            if len(self._timers) > self._crowded_at:
                self.drop_cancelled()  # Each job leaves one, and a deep heap slows every timer.
            if not self._run(min(left, _BETWEEN_TIDYINGS), end):
                return False
        return True

    def _run(self, most: int, end: float) -> bool:
        timers = self._timers
        for _ in repeat(None, most):
            if not timers or timers[0][_WHEN] >= end:
                self.now = max(self.now, end)
                return False
            when, _phase, _rank, _serial, callback, argument = heappop(timers)
            if callback is not None:
                self.now = when
                callback(argument)
                if self._halted:
                    return False
        return True

    def drop_cancelled(self) -> None:
        self._timers[:] = [timer for timer in self._timers if timer[_CALLBACK] is not None]
        heapify(self._timers)
        self._crowded_at = 2 * len(self._timers)

    def halt(self) -> None:
        """Make `run_until` return once the current timer is done."""
        self._halted = True
