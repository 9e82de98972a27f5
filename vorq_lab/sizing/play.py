"""One seed of a forecast: a normal day, and each bad day branched off it where it hurts most."""

import pickle
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf

from vorq_lab import rules
from vorq_lab.clock import Clock
from vorq_lab.daemon.config import Config
from vorq_lab.durations import HOUR
from vorq_lab.errors import LimitReached
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.scenario.model import CurationChange
from vorq_lab.scenario.size import MAX_EVENTS
from vorq_lab.sim.simulation import collector_paused
from vorq_lab.sim.tally import Tally
from vorq_lab.sim.world import World
from vorq_lab.sizing import days
from vorq_lab.sizing.days import DAYS, DISTURBANCES, Strike

LOOKS = 30  # At the first hour, and again at the whole run, to find where it is most exposed.
NEARLY = 0.9

_CLOSING = CurationChange(listed=False)


@dataclass(frozen=True)
class ModelOutcome:
    per_hour: float
    first_hour: int  # Jobs settled in it.
    free_failures: int
    late_failures: int


@dataclass(frozen=True)
class Outcome:
    """What one run came to."""

    seed: int
    closes_at: float
    models: dict[str, ModelOutcome]
    reputations: list[tuple[float, int]]  # Each change, with its time.
    over_quota: int  # The most by which restarts let a window's count be exceeded.
    strike: Strike | None = None
    held: int = 0  # When it struck.

    @property
    def per_hour(self) -> float:
        return sum(model.per_hour for model in self.models.values())

    @property
    def free_failures(self) -> int:
        return sum(model.free_failures for model in self.models.values())

    @property
    def late_failures(self) -> int:
        return sum(model.late_failures for model in self.models.values())

    @property
    def lowest_reputation(self) -> int:
        """Of a bad day, from when it struck."""
        since = bisect_right(self.reputations, (self.strike.at if self.strike else 0, inf)) - 1
        return min(reputation for _, reputation in self.reputations[since:])

    @property
    def collapsed(self) -> bool:
        """Whether reputation fell to half its peak, or to the floor."""
        peak = 0
        for _, reputation in self.reputations if self.late_failures else ():
            if reputation > peak:
                peak = reputation
            elif reputation <= peak / 2 or reputation == rules.MIN_REPUTATION:
                return True
        return False

    @property
    def harm(self) -> tuple[float, ...]:
        return self.collapsed, self.late_failures, self.over_quota, -self.per_hour


@dataclass(frozen=True)
class Look:
    """How a run stood at one moment."""

    at: float
    exposed: int  # The jobs held, with those past their grace counted twice.
    reputation: int
    quota_used: float


class Run:
    """A world that only counts, and that can be copied in mid-run."""

    def __init__(self, config: Config, conditions: Conditions, seed: int, longest: float) -> None:
        scenario, self.clock = days.open_scenario(config, conditions, longest, seed), Clock()
        self.tally = Tally(scenario, self.clock)
        self._world = World(scenario, self.tally, self.clock, None)
        self._daemon = self._world.daemons[self.tally.account.name]

    def frozen(self) -> bytes:
        self.clock.drop_cancelled()
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    @staticmethod
    def thawed(frozen: bytes) -> "Run":
        run: Run = pickle.loads(frozen)
        return run

    def until(self, end: float) -> None:
        if self.clock.run_until(end, MAX_EVENTS["twin"]):
            raise LimitReached(f"A run has reached the limit of {MAX_EVENTS['twin']:,} events.")

    def strike(self, strike: Strike, conditions: Conditions) -> None:
        self._world.strike(strike.incident(conditions))

    def close(self, tail: float) -> None:
        """Claim no more, and play out the jobs that are held."""
        self._world.strike(_CLOSING)
        end, step = self.clock.now + tail, 60.0
        while self.tally.account.claimed and self.clock.now < end:
            self.until(min(end, self.clock.now + step))
            step *= 2

    def look(self) -> Look:
        now, account = self.clock.now, self.tally.account
        aged = sum(now - order.claimed_at > rules.FAIL_GRACE for order in account.claimed.values())
        used = (
            entry.windows.used(window, now) * window.length / window.count
            for entry in self._daemon.entries.values()
            for window in entry.windows.windows
        )
        exposed = len(account.claimed) + aged
        return Look(now, exposed, account.reputation, max(used, default=0))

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
    """The days of one seed. Only the normal day depends on `duration`."""

    def __init__(self, config: Config, conditions: Conditions, duration: float, seed: int) -> None:
        self._config, self._conditions, self._seed = config, conditions, seed
        self._duration, self._horizon = duration, days.horizon(config, conditions)
        self._tail = days.tail(config, conditions)
        longest = days.incident_range(config, conditions)[1]
        self._longest = max(duration, self._horizon + longest) + self._tail
        base = Run(config, conditions, seed, self._longest)
        self._start, self._looks = base.frozen(), list[Look]()
        spans = (min(HOUR, self._horizon), self._horizon)
        # Uneven steps, which cannot fall in with the rhythm of a window.
        steps = [i + (i * days.GOLDEN + 0.5) % 1 for i in range(LOOKS)]
        for at in sorted({ceil(span * i / LOOKS) for span in spans for i in (*steps, LOOKS)}):
            base.until(at)
            self._looks.append(base.look())
        self._base = {model: times.copy() for model, times in base.tally.settled.items()}
        self._steady = not base.tally.late_failures and _is_steady(config, conditions)
        if duration < self._horizon:
            base = Run.thawed(self._start)
        base.until(duration)
        base.close(self._tail)
        rates = {
            m: bisect_right(at, duration) * HOUR / duration for m, at in base.tally.settled.items()
        }
        self.normal = self._outcome(base, duration, rates)

    def bad_days(self, kinds: Sequence[str]) -> dict[str, Outcome]:
        """Strike with each kind at each exposed moment, and keep the worst."""
        worst: dict[str, Outcome] = {}
        run = Run.thawed(self._start)
        for at, struck_with in sorted(self._moments().items()):
            if wanted := [day for day in kinds if day in struck_with]:
                run.until(at)
                frozen = run.frozen()
                for day in wanted:
                    lasts = days.incident_lasts(day, self._seed, self._config, self._conditions)
                    outcome = self._branch(Run.thawed(frozen), Strike(day, at, lasts))
                    if day not in worst or outcome.harm > worst[day].harm:
                        worst[day] = outcome
        return worst

    def _moments(self) -> dict[float, Sequence[str]]:
        looks = self._looks[:-1]
        first_hour = [look for look in looks if look.at <= HOUR]
        risk = max(look.exposed / look.reputation for look in first_hour)
        early = next(look for look in first_hour if look.exposed / look.reputation >= NEARLY * risk)
        moments: dict[float, Sequence[str]] = {}
        if spent := max(look.quota_used for look in looks):
            at = next(look.at for look in looks if look.quota_used >= NEARLY * spent)
            moments[at] = [day for day in DAYS[1:] if day not in DISTURBANCES]
        most = max(look.exposed for look in looks)
        if early.exposed < NEARLY * most:
            moments[next(look.at for look in looks if look.exposed >= NEARLY * most)] = DAYS[1:]
        return moments | {early.at: DAYS[1:]}

    def _branch(self, run: Run, strike: Strike) -> Outcome:
        held, over = len(run.tally.account.claimed), strike.at + strike.lasts
        closes_at = max(self._horizon, over)
        run.strike(strike, self._conditions)
        run.until(over)
        while run.clock.now < closes_at and not self._has_recovered(run, over):
            run.until(min(closes_at, run.clock.now + self._horizon / LOOKS))
        end, rates = run.clock.now, {}
        for model, normal in self.normal.models.items():
            base = self._base[model]
            expected = bisect_right(base, end) * max(1, end / self._horizon)
            lost = max(0, expected - len(run.tally.settled[model]))
            rates[model] = max(0, normal.per_hour - lost * HOUR / max(self._duration, end))
        if end < closes_at:
            self._go_on_as_normal(run)
        else:
            run.close(self._tail)
        return replace(self._outcome(run, closes_at, rates), strike=strike, held=held)

    def _has_recovered(self, run: Run, over: float) -> bool:
        """Whether the rest of a bad day would be the rest of the normal one."""
        if not (self._steady and run.is_past(over)):
            return False
        config, account = self._config, run.tally.account
        usable = sum(self._conditions.running(config, each) for each in config.entries.values())
        normal = next(look for look in self._looks if look.at >= run.clock.now)
        return account.grant >= usable or account.reputation >= normal.reputation

    def _go_on_as_normal(self, run: Run) -> None:
        now, reputation = run.clock.now, run.tally.account.reputation
        steps = range(reputation, rules.MAX_REPUTATION, rules.SETTLE_REWARD)
        later = (times[bisect_right(times, now) :][: len(steps)] for times in self._base.values())
        run.tally.reputations += [
            (at, rules.moved(before, rules.SETTLE_REWARD))
            for at, before in zip(
                sorted(at for times in later for at in times), steps, strict=False
            )
        ]

    def _outcome(self, run: Run, closes_at: float, rates: dict[str, float]) -> Outcome:
        tally = run.tally
        models = {
            model: ModelOutcome(
                rates[model],
                bisect_right(times, HOUR),
                tally.free_failures[model],
                tally.late_failures[model],
            )
            for model, times in tally.settled.items()
        }
        return Outcome(self._seed, closes_at, models, tally.reputations, run.over_quota())


def _is_steady(config: Config, conditions: Conditions) -> bool:
    """Whether an incident leaves no backlog, and no quota spent, to change the hours after it."""
    if conditions.demand or conditions.off or conditions.restarts_per_day:
        return False
    quotas = (n for each in config.entries.values() for n in conditions.quotas(config, each))
    return max(quotas, default=0) < days.SHORTEST_RUN


def play_seed(
    config: Config, conditions: Conditions, duration: float, seed: int, kinds: Sequence[str] = DAYS
) -> dict[str, Outcome]:
    with collector_paused():
        played = Seed(config, conditions, duration, seed)
        return {"normal": played.normal} | played.bad_days(kinds)
