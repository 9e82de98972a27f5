"""Plays one seed of a forecast: a normal day, and each kind of bad day.

The normal day is played first, and notes how much it has to lose as it goes. Each bad day is then
a copy of that day, into which an incident strikes at one of its most exposed moments. Once a copy
has recovered it is stopped, and is given the reputation that the normal day goes on to earn.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Any, NamedTuple

from vorq_lab import rules
from vorq_lab.clock import collector_paused
from vorq_lab.durations import DAY, HOUR
from vorq_lab.forecasting import days
from vorq_lab.forecasting.days import BadDay
from vorq_lab.forecasting.tally_world import Exposure, TallyWorld
from vorq_lab.inputs.conditions import ALL_DAYS, DAYS, DISTURBANCES
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.sim.tally import Lane

SAMPLES = 30  # Of exposure: so many in the first hour, and as many again over the whole run.
NEARLY = 0.9  # The first moment that is this close to the worst stands for it.


class Counts(NamedTuple):
    settled: int = 0
    first_hour: int = 0  # Jobs settled in it.
    free_failures: int = 0
    penalties: int = 0
    expected: float = 0  # Of a bad day: the jobs that it would have settled with no incident.
    lost: float = 0  # Of those.

    @property
    def given_up(self) -> int:
        return self.free_failures + self.penalties

    @property
    def share_kept(self) -> float:
        """Of a normal day's work."""
        return max(0, 1 - self.lost / self.expected) if self.expected else 1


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
        """For finding the worse of two runs. An earlier figure decides first."""
        lost = sum(counts.lost for counts in self.lanes.values())
        return self.collapsed, self.penalties, self.over_quota, lost


class Shortcuts(NamedTuple):
    """For a run that is to show risk alone, and no rate."""

    stops_early: bool = False  # A bad day ends when no further penalty can come of its incident.
    brief: bool = False  # A large quota is left unspent.


NO_SHORTCUTS = Shortcuts()


class NormalDay:
    """One seed's normal day, off which its bad days branch.

    `duration` is the length of the normal day that is reported. Incidents strike within the
    horizon, which is as long as a config needs to show all that it does. A bad day may go on past
    the horizon, up to the whole day, to spend what its incident left of a quota.
    """

    def __init__(
        self, deployment: Deployment, duration: float, seed: int, shortcuts: Shortcuts
    ) -> None:
        self._stops_early, brief = shortcuts
        self._deployment, self._duration, self._seed = deployment, duration, seed
        self._horizon = days.horizon(deployment, brief=brief)
        self._whole_day = self._horizon if brief else days.whole_day(deployment)
        self._time_to_spend = days.time_to_spend_quotas(deployment, brief=brief)
        latest = max(duration, self._whole_day, self._horizon + deployment.incident_range[1])
        world = TallyWorld(deployment, seed, latest + days.tail(deployment))
        self._start = world.saved()
        self._exposures = [_play_to(at, world) for at in self._times_to_sample()]
        self._is_clean = self._is_clean_without_incident(world)
        world.run_until(max(duration, self._horizon))
        self._played_for = world.clock.now
        self._settles = {lane: times.copy() for lane, times in world.tally.settled.items()}
        if duration < self._horizon:
            world = TallyWorld.restored(self._start)
            world.run_until(duration)
        world.close(deployment)
        self.played = self._summary(world, duration)

    def bad_days(self, kinds: Sequence[str]) -> dict[str, DayPlayed]:
        """Strike with each kind at each exposed moment, and keep the worst of each kind."""
        worst: dict[str, DayPlayed] = {}
        world = TallyWorld.restored(self._start)
        for at, kinds_then in sorted(self._exposed_moments().items()):
            wanted = [day for day in kinds if day in kinds_then]
            if not wanted:
                continue
            world.run_until(at)
            saved = world.saved()
            for day in wanted:
                bad_day = BadDay(day, at, days.incident_lasts(day, self._seed, self._deployment))
                played = self._play_bad_day(TallyWorld.restored(saved), bad_day)
                if day not in worst or played.harm > worst[day].harm:
                    worst[day] = played
        return worst

    def _is_clean_without_incident(self, world: TallyWorld) -> bool:
        """Whether, with no incident, it takes no penalty and is never stopped."""
        conditions = self._deployment.conditions
        return not (world.tally.late_failures or conditions.off or conditions.restarts_per_day)

    def _times_to_sample(self) -> list[float]:
        spans = (min(HOUR, self._horizon), self._horizon)
        # Uneven steps, which cannot fall in with the rhythm of a window.
        steps = [i + (i * days.GOLDEN + 0.5) % 1 for i in range(SAMPLES)]
        times = {ceil(span * i / SAMPLES) for span in spans for i in (*steps, SAMPLES)}
        return sorted({*times, *self._ends_of_bursts()})

    def _ends_of_bursts(self) -> Sequence[float]:
        conditions = self._deployment.conditions
        if not any(conditions.burst.values()):
            return []
        return range(days.BURST_AT + ceil(conditions.burst_lasts), int(self._horizon), DAY)

    def _exposed_moments(self) -> dict[float, Sequence[str]]:
        """Return the moments at which to strike, each with the kinds of day that strike then."""
        samples = [each for each in self._exposures if each.at < self._horizon]
        every_kind = [day for day in ALL_DAYS if day != "normal"]
        first_hour = [each for each in samples if each.at <= HOUR]
        danger = max(each.danger for each in first_hour)
        early = next(each for each in first_hour if each.danger >= NEARLY * danger)
        moments: dict[float, Sequence[str]] = {}
        if spent := max(each.quota_used for each in samples):
            at = next(each.at for each in samples if each.quota_used >= NEARLY * spent)
            moments[at] = days.RESTARTS
        most = max(each.jobs for each in samples)
        if early.jobs < NEARLY * most:
            moments[next(each.at for each in samples if each.jobs >= NEARLY * most)] = every_kind
        # Until a burst is over, an incident also stops claims, and so spares some of the quota.
        mornings = [each for each in samples if each.at in self._ends_of_bursts()]
        if mornings:
            moments[max(mornings, key=lambda each: each.jobs).at] = every_kind
        moments[early.at] = every_kind
        return moments

    def _play_bad_day(self, world: TallyWorld, bad_day: BadDay) -> DayPlayed:
        held, over = len(world.tally.account.claimed), bad_day.at + bad_day.lasts
        closes_at = max(self._horizon, over)
        # What an incident leaves of a quota is spent after it, and so is what a restart forgets.
        if self._duration >= self._whole_day or bad_day.day not in DISTURBANCES:
            closes_at = max(closes_at, min(over + self._time_to_spend, self._whole_day))
        world.strike(bad_day, self._deployment)
        world.run_until(over)
        while world.clock.now < closes_at and not self._may_stop(bad_day, world):
            world.run_until(min(closes_at, world.clock.now + self._horizon / SAMPLES))
        losses = {lane: self._loss(lane, world) for lane in self._settles}
        if world.clock.now < closes_at:
            self._earn_reputation_as_normal(world)
        else:
            world.close(self._deployment)
        played = self._summary(world, closes_at)
        lanes = {lane: counts._replace(**losses[lane]) for lane, counts in played.lanes.items()}
        return replace(played, lanes=lanes, bad_day=bad_day, held=held)

    def _loss(self, lane: Lane, world: TallyWorld) -> dict[str, Any]:
        """Return by how many jobs a bad day has fallen behind, and out of how many in all."""

        def normal_by(moment: float) -> float:
            beyond = max(1, moment / self._played_for)  # Past its end, the day keeps its pace.
            return bisect_right(self._settles[lane], moment) * beyond

        now = world.clock.now
        lost = max(0, normal_by(now) - len(world.tally.settled[lane]))
        return {"lost": lost, "expected": normal_by(max(self._duration, now))}

    def _may_stop(self, bad_day: BadDay, world: TallyWorld) -> bool:
        if not self._is_clean:
            return False
        return self._has_recovered(bad_day, world) or (
            self._stops_early and self._can_cost_no_more(bad_day, world)
        )

    def _can_cost_no_more(self, bad_day: BadDay, world: TallyWorld) -> bool:
        """Whether the jobs after an incident go well, even those of a backlog that it left."""
        models = self._deployment.models.values()
        if any(model.queues for model in models):
            return False
        over = bad_day.at + bad_day.lasts
        if bad_day.day in days.RESTARTS:  # A vendor still counts the starts that it has forgotten.
            over += max((length for model in models for length, _ in model.quotas), default=0)
        tally, calm_since = world.tally, world.clock.now - 2 * rules.FAIL_GRACE
        last_trouble = max([over, *tally.penalty_times[-1:]])
        is_idle = not tally.account.claimed
        return last_trouble < calm_since and (is_idle or world.holds_only_jobs_since(last_trouble))

    def _has_recovered(self, bad_day: BadDay, world: TallyWorld) -> bool:
        """Whether the rest of a bad day would be the rest of the normal one."""
        conditions = self._deployment.conditions
        # A backlog, or a quota that is left unspent, changes the hours after an incident.
        if conditions.demand or any(conditions.burst.values()) or self._time_to_spend:
            return False
        if not world.holds_only_jobs_since(bad_day.at + bad_day.lasts):
            return False
        account = world.tally.account
        usable = sum(model.running for model in self._deployment.models.values())
        normal = next(each for each in self._exposures if each.at >= world.clock.now)
        return account.grant >= usable or account.reputation >= normal.reputation

    def _earn_reputation_as_normal(self, world: TallyWorld) -> None:
        """Give a day that has recovered the reward of each later settle of the normal day."""
        now, reputation = world.clock.now, world.tally.account.reputation
        steps = range(reputation, rules.MAX_REPUTATION, rules.SETTLE_REWARD)
        later = (
            times[bisect_right(times, now) :][: len(steps)] for times in self._settles.values()
        )
        settles = sorted(at for times in later for at in times if at <= self._horizon)
        for at, before in zip(settles, steps, strict=False):
            world.tally.reputations.append((at, rules.moved(before, rules.SETTLE_REWARD)))

    def _summary(self, world: TallyWorld, closes_at: float) -> DayPlayed:
        tally = world.tally
        lanes = {
            lane: Counts(
                settled=len(times),
                first_hour=bisect_right(times, HOUR),
                free_failures=tally.free_failures[lane],
                penalties=tally.late_failures[lane],
            )
            for lane, times in tally.settled.items()
        }
        return DayPlayed(self._seed, closes_at, lanes, tally.reputations, world.over_quota())


def _play_to(moment: float, world: TallyWorld) -> Exposure:
    """Return what the provider then has to lose."""
    world.run_until(moment)
    return world.exposure()


def play_seed(
    deployment: Deployment,
    duration: float,
    seed: int,
    kinds: Sequence[str] = DAYS,
    shortcuts: Shortcuts = NO_SHORTCUTS,
) -> dict[str, DayPlayed]:
    """Play each kind of day. If a burst is assumed, play each with that burst as well."""
    with collector_paused():
        normal = NormalDay(deployment, duration, seed, shortcuts)
        played = {"normal": normal.played} | normal.bad_days(kinds)
    if deployment.conditions.assumed_burst:
        on_burst = play_seed(
            deployment.on_burst, DAY * ceil(duration / DAY), seed, kinds, shortcuts
        )
        played |= {days.with_burst(day): each for day, each in on_burst.items()}
    return played
