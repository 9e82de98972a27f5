"""The kinds of day that a forecast plays, each as a scenario."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from vorq_lab import rules
from vorq_lab.durations import DAY, HOUR
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.conditions import AWAY, DISTURBANCES, Conditions
from vorq_lab.inputs.deployment import Deployment, Model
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

RESTARTS = ("restart", "deploy")  # The days on which the daemon forgets its windows.
RESTART_LASTS = 120
AWAY_LASTS = 300
DEPLOY_LASTS = 30  # From SIGTERM to the earliest start of the new daemon.
BURST_AT = 1  # Seconds into each day, so that a run of whole days meets no burst as it closes.
JOBS_A_RUN = 500  # Far more than the 180 settles from the lowest reputation to the highest.
SHORTEST_RUN = 600
LARGE_QUOTA = 3 * JOBS_A_RUN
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


def incident_lasts(day: str, seed: int, deployment: Deployment) -> float:
    """Seed 1 gets the longest incident, and any run of seeds spreads evenly over the range."""
    if day not in DISTURBANCES:
        return {"restart": RESTART_LASTS, "deploy": DEPLOY_LASTS, AWAY: AWAY_LASTS}[day]
    shortest, longest = deployment.incident_range
    return round(longest - (longest - shortest) * ((seed - 1) % 10**9 * GOLDEN % 1))


def horizon(deployment: Deployment, *, brief: bool = False) -> float:
    """Return how long it takes a config to show all that it does. Bad days strike within it.

    That is some 500 jobs, 20 in a row in each slot, time to spend each quota and for a queue to
    build up, two nights, and as many bursts as earn the full grant. A `brief` run leaves a large
    quota unspent.
    """
    conditions = deployment.conditions
    if conditions.off:
        return 2 * DAY
    if any(conditions.burst.values()):
        return DAY * _mornings(deployment)
    needs = [JOBS_A_RUN / deployment.pace, time_to_spend_quotas(deployment, brief=brief)]
    for model in deployment.models.values():
        queue = 3 * model.held / model.pace
        needs += [20 * model.busy_time, min(2 * model.entry.shortest_sla, queue)]
    if conditions.restarts_per_day:
        needs.append(2 * DAY / conditions.restarts_per_day)
    return _rounded(max(needs))


def whole_day(deployment: Deployment) -> float:
    """Return the length of a normal day. It covers each quota's window, up to 24 hours."""
    windows = [length for model in deployment.models.values() for length, _ in model.quotas]
    return max(HOUR, horizon(deployment), _rounded(max(windows, default=0)))


def time_to_spend_quotas(deployment: Deployment, *, brief: bool = False) -> float:
    """Return 0 if no quota is long enough to outlast an incident."""
    times = [
        min(length, 1.5 * model.time_to_spend(length, count))
        for model in deployment.models.values()
        for length, count in model.quotas
        if length >= SHORTEST_RUN and not (brief and count > LARGE_QUOTA)
    ]
    return max(times, default=0)


def has_large_quota(deployment: Deployment) -> bool:
    return horizon(deployment, brief=True) < horizon(deployment)


def _rounded(seconds: float) -> int:
    seconds = min(seconds, DAY)
    if seconds > HOUR / 2:
        return HOUR * round(seconds / HOUR)
    return SHORTEST_RUN * ceil(seconds / SHORTEST_RUN)


def _mornings(deployment: Deployment) -> int:
    """Return after how many bursts, roughly, the last one meets the full grant."""
    conditions = deployment.conditions
    reputation, mornings = conditions.reputation, 1
    steady = [name for name in deployment.models if not conditions.burst.get(name)]
    while reputation < rules.MAX_REPUTATION and mornings < (2 if steady else MOST_MORNINGS):
        most = min(deployment.grant_at(reputation), deployment.held)
        reputation += rules.SETTLE_REWARD * min(most, sum(conditions.burst.values()))
        mornings += 1
    return mornings


def check_playable(deployment: Deployment, duration: float) -> None:
    limits = ((deployment.running, "run", MOST_RUNNING), (deployment.held, "hold", MOST_HELD))
    for count, verb, limit in limits:
        if count > limit:
            raise InputError(
                f"This config could {verb} {count:,} jobs at once, past the limit of {limit:,} "
                "that the lab plays. Lower its limits, or give the ceiling that you have."
            )
    check_size(scenario_for(deployment, duration, 0), "twin")


def open_scenario(deployment: Deployment, duration: float, seed: int) -> Scenario:
    """Return a run with no incident, in which orders never stop. It starts at switching on."""
    config, conditions = deployment.config, deployment.conditions
    provider = {
        "config": config,
        "reputation": conditions.reputation,
        "ceiling": conditions.ceiling,
        "release": conditions.release,
        "backends": conditions.backends_of(config),
    }
    demand = [each for model in deployment.models.values() for each in _demand(model)]
    keys: dict[str, Any] = {"providers": [provider], "demand": demand, **conditions.relay}
    return Scenario(seed=seed, duration=duration, incidents=_habits(conditions, duration), **keys)


def _demand(model: Model) -> list[Json]:
    conditions = model.conditions
    rate, burst = conditions.demand.get(model.name), conditions.burst.get(model.name)
    demand: list[Json] = []
    for sla, part in model.slas.items():
        lane = {"model": model.name, "sla": sla}
        if model.entry.confidential:  # Its clients seal their orders to it, and not to the escrow.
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
    deployment: Deployment, closes_at: float, seed: int, bad_day: BadDay | None = None
) -> Scenario:
    """Return a whole day. Claims stop at `closes_at`, and the jobs held then are played out."""
    scenario = open_scenario(deployment, closes_at + tail(deployment), seed)
    incidents = list(scenario.incidents)
    if bad_day:
        incidents.append(bad_day.incident(deployment.conditions))
    return scenario.replace(
        name=f"{bad_day.day if bad_day else 'normal'}, seed {seed}",
        demand=[d if d.kind == "batch" else d.replace(until=closes_at) for d in scenario.demand],
        incidents=[*incidents, CurationChange(at=closes_at, listed=False)],
    )


def tail(deployment: Deployment) -> float:
    """Return how long after the last claim the keeper has dealt with every job."""
    return deployment.longest_sla + 120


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
