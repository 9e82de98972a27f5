"""The kinds of day that a forecast plays, each as a scenario."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from vorq_lab import rules
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import DAY, HOUR
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.conditions import AWAY, DISTURBANCES, Conditions
from vorq_lab.scenario.model import (
    Away,
    Crash,
    CurationChange,
    Disturbance,
    Incident,
    Scenario,
    Stop,
)
from vorq_lab.scenario.size import check_size

RESTART_LASTS = 120
AWAY_LASTS = 300
DEPLOY_LASTS = 30  # From SIGTERM to the earliest start of the new daemon.
BURST_AT = 1  # Seconds into each day, so that a run of whole days meets no burst as it closes.
JOBS_A_RUN = 500  # Far more than the 180 settles from the lowest reputation to the highest.
SHORTEST_RUN = 600
MOST_RUNNING, MOST_HELD, MOST_MORNINGS = 10_000, 100_000, 7

GOLDEN = 0.6180339887  # Its multiples spread evenly between 0 and 1.


@dataclass(frozen=True)
class BadDay:
    """A kind of day, with the time and the length of its one incident."""

    day: str
    at: float
    lasts: float

    def incident(self, conditions: Conditions) -> Incident:
        if self.day == "restart":
            return Crash(at=self.at, lasts=self.lasts)
        if self.day == "deploy":
            return Stop(at=self.at, lasts=self.lasts, kill_after=conditions.stop_timeout)
        if self.day == AWAY:
            return Away(at=self.at, lasts=self.lasts)
        status = conditions.outage_status
        return Disturbance(kind=self.day, at=self.at, lasts=self.lasts, status=status)  # type: ignore[arg-type]


def with_burst(day: str) -> str:
    """Name a kind of day on which an assumed burst arrives."""
    return "burst" if day == "normal" else f"burst+{day}"


def incident_lasts(day: str, seed: int, config: Config, conditions: Conditions) -> float:
    """Seed 1 gets the longest incident, and any run of seeds spreads evenly over the range."""
    if day not in DISTURBANCES:
        return {"restart": RESTART_LASTS, "deploy": DEPLOY_LASTS, AWAY: AWAY_LASTS}[day]
    shortest, longest = conditions.incident_range(config)
    return round(longest - (longest - shortest) * ((seed - 1) % 10**9 * GOLDEN % 1))


def horizon(config: Config, conditions: Conditions) -> float:
    """Return how long it takes a config to show all that it does. Bad days strike within it.

    That is some 500 jobs, 20 in a row in each slot, time to spend each quota and for a queue to
    build up, two nights, and as many bursts as earn the full grant.
    """
    if conditions.off:
        return 2 * DAY
    if any(conditions.burst.values()):
        return DAY * _mornings(config, conditions)
    entries = config.entries.values()
    needs = [
        JOBS_A_RUN / sum(conditions.pace(config, entry) for entry in entries),
        time_to_spend_quotas(config, conditions),
    ]
    for entry in entries:
        queue = 3 * conditions.held(config, entry) / conditions.pace(config, entry)
        needs += [20 * conditions.slot_time(config, entry), min(2 * entry.shortest_sla, queue)]
    if conditions.restarts_per_day:
        needs.append(2 * DAY / conditions.restarts_per_day)
    return _rounded(max(needs))


def whole_day(config: Config, conditions: Conditions) -> float:
    """Return the length of a normal day. A rate an hour is true only over each whole window."""
    entries = config.entries.values()
    windows = [length for entry in entries for length, _ in conditions.quotas(config, entry)]
    return max(horizon(config, conditions), _rounded(max(windows, default=0)))


def time_to_spend_quotas(config: Config, conditions: Conditions) -> float:
    """Return 0 if no quota is long enough to outlast an incident."""
    times = [0.0]
    for entry in config.entries.values():
        quotas = conditions.quotas(config, entry)
        for length, count in quotas:
            paces = [n / shorter for shorter, n in quotas if 0 < shorter < length]
            paces += [
                conditions.full_pace(config, entry),
                conditions.orders_an_hour(entry.model) / HOUR,
            ]
            if length >= SHORTEST_RUN:
                times.append(min(length, 1.5 * count / min(paces)))
    return max(times)


def _rounded(seconds: float) -> int:
    seconds = min(seconds, DAY)
    if seconds > HOUR / 2:
        return HOUR * round(seconds / HOUR)
    return SHORTEST_RUN * ceil(seconds / SHORTEST_RUN)


def _mornings(config: Config, conditions: Conditions) -> int:
    """Return after how many bursts, roughly, the last one meets the full grant."""
    reputation, mornings = conditions.reputation, 1
    steady = [model for model in config.entries if not conditions.burst.get(model)]
    while reputation < rules.MAX_REPUTATION and mornings < (2 if steady else MOST_MORNINGS):
        grant = rules.grant(reputation, config.capacity, conditions.ceiling)
        held = sum(conditions.held(config, entry) for entry in config.entries.values())
        reputation += rules.SETTLE_REWARD * min(grant, held, sum(conditions.burst.values()))
        mornings += 1
    return mornings


def check_playable(config: Config, conditions: Conditions, duration: float) -> None:
    entries = config.entries.values()
    limits = ((conditions.running, "run", MOST_RUNNING), (conditions.held, "hold", MOST_HELD))
    for most, verb, limit in limits:
        count = min(conditions.ceiling, config.capacity, sum(most(config, e) for e in entries))
        if count > limit:
            raise InputError(
                f"This config could {verb} {count:,} jobs at once, past the limit of {limit:,} "
                "that the lab plays. Lower its limits, or give the ceiling that you have."
            )
    check_size(scenario_for(config, conditions, duration, 0), "twin")


def open_scenario(config: Config, conditions: Conditions, duration: float, seed: int) -> Scenario:
    """Return a run with no incident, in which orders never stop. It starts at switching on."""
    provider = {
        "config": config,
        "reputation": conditions.reputation,
        "ceiling": conditions.ceiling,
        "release": conditions.release,
        "backends": conditions.backends_of(config),
    }
    demand = [each for entry in config.entries.values() for each in _demand(entry, conditions)]
    keys: dict[str, Any] = {"providers": [provider], "demand": demand, **conditions.relay}
    return Scenario(seed=seed, duration=duration, incidents=_habits(conditions, duration), **keys)


def _demand(entry: ModelEntry, conditions: Conditions) -> list[Json]:
    rate, burst = conditions.demand.get(entry.model), conditions.burst.get(entry.model)
    demand: list[Json] = []
    for sla, part in conditions.slas(entry).items():
        lane = {"model": entry.model, "sla": sla}
        if entry.confidential:  # Its clients seal their orders to it, and not to the escrow.
            lane["designated"] = "you"
        if burst:
            daily = {"at": BURST_AT, "every": DAY, "open_for": conditions.burst_lasts}
            demand.append(lane | daily | {"kind": "batch", "orders": max(1, round(burst * part))})
        if rate:
            demand.append(lane | {"kind": "steady", "per_hour": rate * part})
        elif not burst:
            demand.append(lane | {"kind": "unlimited", "share": max(part, 0.001)})
    return demand


def scenario_for(
    config: Config,
    conditions: Conditions,
    closes_at: float,
    seed: int,
    bad_day: BadDay | None = None,
) -> Scenario:
    """Return a whole day. Claims stop at `closes_at`, and the jobs held then are played out."""
    scenario = open_scenario(config, conditions, closes_at + tail(config, conditions), seed)
    incidents = list(scenario.incidents)
    if bad_day:
        incidents.append(bad_day.incident(conditions))
    return scenario.replace(
        name=f"{bad_day.day if bad_day else 'normal'}, seed {seed}",
        demand=[d if d.kind == "batch" else d.replace(until=closes_at) for d in scenario.demand],
        incidents=[*incidents, CurationChange(at=closes_at, listed=False)],
    )


def tail(config: Config, conditions: Conditions) -> float:
    """Return how long after the last claim the keeper has dealt with every job."""
    return conditions.longest_sla(config) + 120


def _habits(conditions: Conditions, duration: float) -> tuple[Incident, ...]:
    stops: list[Incident] = []
    off, timeout = conditions.off, conditions.stop_timeout
    on_for = DAY - off.lasts if off else DAY
    for morning in range(0, ceil(duration), DAY):
        for i in range(conditions.restarts_per_day):
            at = morning + round((i + 0.5) * on_for / conditions.restarts_per_day)
            stops.append(Stop(at=at, lasts=DEPLOY_LASTS, kill_after=timeout))
        if off:
            warned_at = morning + on_for - off.notice
            stops.append(Stop(at=warned_at, lasts=off.notice + off.lasts, kill_after=off.notice))
    return tuple(stops)
