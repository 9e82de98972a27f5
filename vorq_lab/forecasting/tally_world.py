"""One provider's world, which only counts its jobs, and which can be copied in mid-run."""

import pickle
from bisect import bisect_right
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.errors import LimitReached
from vorq_lab.forecasting import days
from vorq_lab.forecasting.days import BadDay
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.scenario.model import CurationChange
from vorq_lab.scenario.size import MAX_EVENTS
from vorq_lab.sim.tally import Tally
from vorq_lab.sim.world import World

_CLOSING = CurationChange(listed=False)


class Exposure(NamedTuple):
    """How much a run had to lose at one moment."""

    at: float
    jobs: int  # Those held, with those past their grace counted twice.
    reputation: int
    quota_used: float  # The most of any window, as the time that its starts stand for.

    @property
    def danger(self) -> float:
        return self.jobs / self.reputation


class TallyWorld:
    def __init__(self, deployment: Deployment, seed: int, longest: float) -> None:
        scenario = days.open_scenario(deployment, longest, seed)
        self.clock = Clock()
        self.tally = Tally(scenario, self.clock)
        self._world = World(scenario, self.tally, self.clock, None)
        self._daemon = self._world.daemons[self.tally.account.name]

    def saved(self) -> bytes:
        self.clock.drop_cancelled()
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    @staticmethod
    def restored(saved: bytes) -> "TallyWorld":
        world: TallyWorld = pickle.loads(saved)
        return world

    def run_until(self, end: float) -> None:
        if self.clock.run_until(end, MAX_EVENTS["twin"]):
            raise LimitReached(f"A run has reached the limit of {MAX_EVENTS['twin']:,} events.")

    def strike(self, bad_day: BadDay, deployment: Deployment) -> None:
        self._world.strike(bad_day.incident(deployment.conditions))

    def close(self, deployment: Deployment) -> None:
        """Claim no more, and play out the jobs that are held."""
        self._world.strike(_CLOSING)
        end, step = self.clock.now + days.tail(deployment), 60.0
        while self.tally.account.claimed and self.clock.now < end:
            self.run_until(min(end, self.clock.now + step))
            step *= 2

    def exposure(self) -> Exposure:
        now, account = self.clock.now, self.tally.account
        aged = sum(now - order.claimed_at > rules.FAIL_GRACE for order in account.claimed.values())
        used = (
            entry.windows.used(window, now) * window.length / window.count
            for entry in self._daemon.entries.values()
            for window in entry.windows.windows
        )
        return Exposure(now, len(account.claimed) + aged, account.reputation, max(used, default=0))

    def holds_only_jobs_since(self, moment: float) -> bool:
        """Whether the daemon is at work, with no job from before a moment."""
        claimed = self.tally.account.claimed.values()
        return bool(claimed) and next(iter(claimed)).claimed_at >= moment

    def starts(self, model: str) -> list[float]:
        """Return when each attempt began, with those that a restart has made the daemon forget."""
        entry = self._daemon.entries.get(model)
        return self._daemon.forgotten_starts.get(model, []) + (
            entry.windows.starts if entry else []
        )

    def over_quota(self) -> int:
        """Return the most by which restarts have let a window's count be exceeded."""
        most = 0
        for model in self._daemon.forgotten_starts:
            starts = self.starts(model)
            for length, count in self._daemon.config.entries[model].limits.windows.items():
                for i in range(count, len(starts)):
                    if starts[i - count] + length > starts[i]:
                        most = max(most, i + 1 - bisect_right(starts, starts[i] - length) - count)
        return most
