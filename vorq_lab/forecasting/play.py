"""One seed of a forecast: a normal day, and each bad day branched off it where it hurts most."""

import pickle
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import NamedTuple

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY, HOUR
from vorq_lab.errors import LimitReached
from vorq_lab.forecasting import days
from vorq_lab.forecasting.days import BadDay
from vorq_lab.inputs.conditions import ALL_DAYS, DAYS, DISTURBANCES, Conditions
from vorq_lab.scenario.model import CurationChange
from vorq_lab.scenario.size import MAX_EVENTS
from vorq_lab.sim.simulation import collector_paused
from vorq_lab.sim.tally import Lane, Tally
from vorq_lab.sim.world import World

LOOKS = 30  # At the first hour, and again at the whole run, to find where it is most exposed.
NEARLY = 0.9

_CLOSING = CurationChange(listed=False)


class Counts(NamedTuple):
    per_hour: float = 0
    settled: int = 0
    first_hour: int = 0  # Jobs settled in it.
    free_failures: int = 0
    penalties: int = 0

    @property
    def given_up(self) -> int:
        return self.free_failures + self.penalties


@dataclass(frozen=True)
class DayPlayed:
    """What one seed of one kind of day came to."""

    seed: int
    closes_at: float
    lanes: dict[Lane, Counts]
    reputations: list[tuple[float, int]]  # Each change, with its time.
    over_quota: int  # The most by which restarts let a window's count be exceeded.
    bad_day: BadDay | None = None
    held: int = 0  # When its incident struck.

    def of(self, models: Collection[str]) -> Counts:
        own = [counts for (model, _), counts in self.lanes.items() if model in models]
        return Counts(*map(sum, zip(*own, strict=True)))

    @property
    def per_hour(self) -> float:
        return sum(counts.per_hour for counts in self.lanes.values())

    @property
    def free_failures(self) -> int:
        return sum(counts.free_failures for counts in self.lanes.values())

    @property
    def penalties(self) -> int:
        return sum(counts.penalties for counts in self.lanes.values())

    @property
    def lowest_reputation(self) -> int:
        """Of a bad day, from when its incident struck."""
        struck_at = self.bad_day.at if self.bad_day else 0
        since = bisect_right(self.reputations, (struck_at, inf)) - 1
        return min(reputation for _, reputation in self.reputations[since:])

    @property
    def collapsed(self) -> bool:
        """Whether reputation fell to half its peak, or to the floor."""
        if not self.penalties:
            return False
        peak = 0
        for _, reputation in self.reputations:
            if reputation > peak:
                peak = reputation
            elif reputation <= peak / 2 or reputation == rules.MIN_REPUTATION:
                return True
        return False

    @property
    def harm(self) -> tuple[float, ...]:
        return self.collapsed, self.penalties, self.over_quota, -self.per_hour


@dataclass(frozen=True)
class Exposure:
    """How much a run had to lose at one moment."""

    at: float
    jobs: int  # Those held, with those past their grace counted twice.
    reputation: int
    quota_used: float

    @property
    def danger(self) -> float:
        return self.jobs / self.reputation


class TallyWorld:
    """A world that only counts, and that can be copied in mid-run."""

    def __init__(self, config: Config, conditions: Conditions, seed: int, longest: float) -> None:
        scenario = days.open_scenario(config, conditions, longest, seed)
        self.clock = Clock()
        self.tally = Tally(scenario, self.clock)
        self._world = World(scenario, self.tally, self.clock, None)
        self._daemon = self._world.daemons[self.tally.account.name]

    def frozen(self) -> bytes:
        self.clock.drop_cancelled()
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    @staticmethod
    def thawed(frozen: bytes) -> "TallyWorld":
        world: TallyWorld = pickle.loads(frozen)
        return world

    def until(self, end: float) -> None:
        if self.clock.run_until(end, MAX_EVENTS["twin"]):
            raise LimitReached(f"A run has reached the limit of {MAX_EVENTS['twin']:,} events.")

    def strike(self, bad_day: BadDay, conditions: Conditions) -> None:
        self._world.strike(bad_day.incident(conditions))

    def close(self, tail: float) -> None:
        """Claim no more, and play out the jobs that are held."""
        self._world.strike(_CLOSING)
        end, step = self.clock.now + tail, 60.0
        while self.tally.account.claimed and self.clock.now < end:
            self.until(min(end, self.clock.now + step))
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

    def is_past(self, moment: float) -> bool:
        """Whether the daemon is at work again, with no job from before a moment."""
        claimed = self.tally.account.claimed.values()
        return bool(claimed) and next(iter(claimed)).claimed_at >= moment

    def over_quota(self) -> int:
        most = 0
        for model, forgotten in self._daemon.forgotten_starts.items():
            entry = self._daemon.entries.get(model)
            starts = forgotten + (entry.windows.starts if entry else [])
            for length, count in self._daemon.config.entries[model].limits.windows.items():
                for i in range(count, len(starts)):
                    if starts[i - count] + length > starts[i]:
                        most = max(most, i + 1 - bisect_right(starts, starts[i] - length) - count)
        return most


class Seed:
    """The days of one seed. Only the rates depend on `duration`."""

    def __init__(self, config: Config, conditions: Conditions, duration: float, seed: int) -> None:
        self._config, self._conditions, self._seed = config, conditions, seed
        self._duration, self._horizon = duration, days.horizon(config, conditions)
        self._tail = days.tail(config, conditions)
        self._whole_day = days.whole_day(config, conditions)
        self._refill = days.time_to_spend_quotas(config, conditions)
        latest = max(
            duration, self._whole_day, self._horizon + conditions.incident_range(config)[1]
        )
        base = TallyWorld(config, conditions, seed, latest + self._tail)
        self._start = base.frozen()
        self._looks = []
        for at in self._times_to_look():
            base.until(at)
            self._looks.append(base.exposure())
        # An incident then leaves no backlog, and no quota spent, to change the hours after it.
        habits = conditions.off or conditions.restarts_per_day
        backlog = conditions.demand or any(conditions.burst.values())
        self._steady = not (base.tally.late_failures or habits or backlog or self._refill)
        base.until(max(duration, self._horizon))
        self._base_lasts = base.clock.now
        self._base = {lane: times.copy() for lane, times in base.tally.settled.items()}
        if duration < self._horizon:
            base = TallyWorld.thawed(self._start)
            base.until(duration)
        rates = {lane: len(times) * HOUR / duration for lane, times in base.tally.settled.items()}
        base.close(self._tail)
        self.normal = self._played(base, duration, rates)

    def bad_days(self, kinds: Sequence[str]) -> dict[str, DayPlayed]:
        """Strike with each kind at each exposed moment, and keep the worst."""
        worst: dict[str, DayPlayed] = {}
        world = TallyWorld.thawed(self._start)
        for at, struck_with in sorted(self._moments().items()):
            wanted = [day for day in kinds if day in struck_with]
            if not wanted:
                continue
            world.until(at)
            frozen = world.frozen()
            for day in wanted:
                lasts = days.incident_lasts(day, self._seed, self._config, self._conditions)
                played = self._branch(TallyWorld.thawed(frozen), BadDay(day, at, lasts))
                if day not in worst or played.harm > worst[day].harm:
                    worst[day] = played
        return worst

    def _times_to_look(self) -> list[float]:
        spans = (min(HOUR, self._horizon), self._horizon)
        # Uneven steps, which cannot fall in with the rhythm of a window.
        steps = [i + (i * days.GOLDEN + 0.5) % 1 for i in range(LOOKS)]
        times = {ceil(span * i / LOOKS) for span in spans for i in (*steps, LOOKS)}
        return sorted({*times, *self._ends_of_bursts()})

    def _ends_of_bursts(self) -> list[float]:
        if not any(self._conditions.burst.values()):
            return []
        ends = range(days.BURST_AT + ceil(self._conditions.burst_lasts), int(self._horizon), DAY)
        return list(ends)

    def _moments(self) -> dict[float, Sequence[str]]:
        looks, every_kind = self._looks[:-1], ALL_DAYS[1:]
        first_hour = [look for look in looks if look.at <= HOUR]
        danger = max(look.danger for look in first_hour)
        early = next(look for look in first_hour if look.danger >= NEARLY * danger)
        moments: dict[float, Sequence[str]] = {}
        if spent := max(look.quota_used for look in looks):
            at = next(look.at for look in looks if look.quota_used >= NEARLY * spent)
            moments[at] = ("restart", "deploy")
        most = max(look.jobs for look in looks)
        if early.jobs < NEARLY * most:
            moments[next(look.at for look in looks if look.jobs >= NEARLY * most)] = every_kind
        # Until a burst is over, an incident also stops claims, and so spares some of the quota.
        mornings = [look for look in looks if look.at in self._ends_of_bursts()]
        if mornings:
            moments[max(mornings, key=lambda look: look.jobs).at] = every_kind
        moments[early.at] = every_kind
        return moments

    def _branch(self, world: TallyWorld, bad_day: BadDay) -> DayPlayed:
        held, over = len(world.tally.account.claimed), bad_day.at + bad_day.lasts
        closes_at = max(self._horizon, over)
        # What an incident leaves of a quota is spent after it, and so is what a restart forgets.
        if self._duration >= self._whole_day or bad_day.day not in DISTURBANCES:
            closes_at = max(closes_at, min(over + self._refill, self._whole_day))
        world.strike(bad_day, self._conditions)
        world.until(over)
        while world.clock.now < closes_at and not self._has_recovered(world, over):
            world.until(min(closes_at, world.clock.now + self._horizon / LOOKS))
        end, rates = world.clock.now, {}
        for lane, normal in self.normal.lanes.items():
            expected = bisect_right(self._base[lane], end) * max(1, end / self._base_lasts)
            lost = max(0, expected - len(world.tally.settled[lane]))
            rates[lane] = max(0, normal.per_hour - lost * HOUR / max(self._duration, end))
        if end < closes_at:
            self._go_on_as_normal(world)
        else:
            world.close(self._tail)
        return replace(self._played(world, closes_at, rates), bad_day=bad_day, held=held)

    def _has_recovered(self, world: TallyWorld, over: float) -> bool:
        """Whether the rest of a bad day would be the rest of the normal one."""
        if not (self._steady and world.is_past(over)):
            return False
        config, account = self._config, world.tally.account
        usable = sum(self._conditions.running(config, each) for each in config.entries.values())
        normal = next(look for look in self._looks if look.at >= world.clock.now)
        return account.grant >= usable or account.reputation >= normal.reputation

    def _go_on_as_normal(self, world: TallyWorld) -> None:
        now, reputation = world.clock.now, world.tally.account.reputation
        steps = range(reputation, rules.MAX_REPUTATION, rules.SETTLE_REWARD)
        later = (times[bisect_right(times, now) :][: len(steps)] for times in self._base.values())
        settles = sorted(at for times in later for at in times if at <= self._horizon)
        for at, before in zip(settles, steps, strict=False):
            world.tally.reputations.append((at, rules.moved(before, rules.SETTLE_REWARD)))

    def _played(self, world: TallyWorld, closes_at: float, rates: dict[Lane, float]) -> DayPlayed:
        tally = world.tally
        lanes = {
            lane: Counts(
                per_hour=rates[lane],
                settled=len(times),
                first_hour=bisect_right(times, HOUR),
                free_failures=tally.free_failures[lane],
                penalties=tally.late_failures[lane],
            )
            for lane, times in tally.settled.items()
        }
        return DayPlayed(self._seed, closes_at, lanes, tally.reputations, world.over_quota())


def play_seed(
    config: Config, conditions: Conditions, duration: float, seed: int, kinds: Sequence[str] = DAYS
) -> dict[str, DayPlayed]:
    """Play each kind of day. If a burst is assumed, play each with that burst as well."""
    with collector_paused():
        days_of_seed = Seed(config, conditions, duration, seed)
        played = {"normal": days_of_seed.normal} | days_of_seed.bad_days(kinds)
    if conditions.assumed_burst:
        on_burst = play_seed(config, conditions.on_burst(), DAY * ceil(duration / DAY), seed, kinds)
        played |= {days.with_burst(day): each for day, each in on_burst.items()}
    return played
