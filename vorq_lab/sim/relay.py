"""The coordinator's relay: one account that sends every claim, settle and fail to the chain."""

from vorq_lab.clock import Clock
from vorq_lab.scenario.model import Scenario

_ROUNDING = 1e-6


class Relay:
    """It sends ops in turn, and each lands in the first block after it was sent."""

    __slots__ = ("_clock", "_idle_at", "_longest_wait", "_send_time", "away_until", "block_time")

    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        self._clock = clock
        self._idle_at = 0.0  # When the last op in the queue will have been sent.
        self.away_until = 0.0  # Until then, the coordinator answers every request with a 503.
        self.configure(scenario)

    def configure(self, scenario: Scenario) -> None:
        self.block_time, self._send_time = scenario.block_time, scenario.send_time
        self._longest_wait = (scenario.relay_depth - 1) * scenario.send_time + _ROUNDING

    def admit(self) -> float | None:
        """Take an op, and return when it will land. None is a 503: the relay is full, or away."""
        now = self._clock.now
        if now < self.away_until:
            return None
        block_time, begins = self.block_time, self._idle_at
        if not block_time:
            return now
        if begins < now:
            begins = now
        elif begins - now > self._longest_wait:
            return None
        sent = self._idle_at = begins + self._send_time
        return (sent // block_time + 1) * block_time
