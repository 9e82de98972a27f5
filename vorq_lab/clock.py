"""Simulated time: a heap of timers, so that a run costs per event and not per second."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any

# What happens first, of things due at the same instant. Within a phase the lower rank does.
INCIDENT, KEEPER, QUEUE_DEADLINE, JOB, ARRIVAL, SWEEP = range(6)

# [when, phase, rank, serial, callback, argument]. A list sorts, and can be edited.
Timer = list[Any]


def cancel(timer: Timer | None) -> None:
    if timer is not None:
        timer[4] = timer[5] = None


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self._timers: list[Timer] = []
        self._serial = 0
        self._halted = False

    def call_at(
        self, when: float, phase: int, rank: int, callback: Callable[[Any], object], argument: Any
    ) -> Timer:
        self._serial += 1
        timer = [when, phase, rank, self._serial, callback, argument]
        heappush(self._timers, timer)
        return timer

    def run_until(self, end: float) -> None:
        """Run every timer due before `end`. Those due exactly then wait for the next call."""
        timers, dead = self._timers, 0
        self._halted = False
        while timers and timers[0][0] < end:
            when, _, _, _, callback, argument = heappop(timers)
            if callback is not None:
                self.now = when
                callback(argument)
                if self._halted:
                    return
            elif (dead := dead + 1) > 64 + len(timers) // 16:
                # A queue leaves a cancelled timer for each job. Sweeping beats popping them all.
                timers[:], dead = [timer for timer in timers if timer[4] is not None], 0
                heapify(timers)
        self.now = max(self.now, end)

    def halt(self) -> None:
        """Make `run_until` return once the current timer is done."""
        self._halted = True
