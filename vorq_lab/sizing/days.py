"""The kinds of day that a forecast plays, each as a scenario."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from vorq_lab.daemon.config import Config
from vorq_lab.durations import DAY
from vorq_lab.errors import InputError
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.scenario.model import Crash, CurationChange, Disturbance, Incident, Scenario, Stop
from vorq_lab.scenario.size import check_size

DISTURBANCES = ("outage", "hang", "slowdown")
DAYS = ("normal", *DISTURBANCES, "restart", "deploy")

SHORTEST_INCIDENT = 600.0
RESTART_LASTS = 120
DEPLOY_LASTS = 30  # From SIGTERM to the earliest start of the new daemon.
JOBS_A_RUN = 500  # Far more than the 180 settles from the lowest reputation to the highest.
SHORTEST_RUN = 600
MOST_RUNNING, MOST_HELD = 10_000, 100_000

GOLDEN = 0.6180339887  # Its multiples spread evenly between 0 and 1.


@dataclass(frozen=True)
class Strike:
    """The one incident of a bad day."""

    day: str
    at: float
    lasts: float

    def incident(self, conditions: Conditions) -> Incident:
        if self.day == "restart":
            return Crash(at=self.at, lasts=self.lasts)
        if self.day == "deploy":
            return Stop(at=self.at, lasts=self.lasts, kill_after=conditions.stop_timeout)
        status = conditions.outage_status
        return Disturbance(kind=self.day, at=self.at, lasts=self.lasts, status=status)  # type: ignore[arg-type]


def longest_sla(config: Config, conditions: Conditions) -> int:
    return max(sla for entry in config.entries.values() for sla in conditions.slas(entry))


def incident_range(config: Config, conditions: Conditions) -> tuple[float, float]:
    longest = max(SHORTEST_INCIDENT, longest_sla(config, conditions))
    return conditions.incident_lasts or (SHORTEST_INCIDENT, longest)


def incident_lasts(day: str, seed: int, config: Config, conditions: Conditions) -> float:
    """Seed 1 gets the longest incident, and any run of seeds spreads evenly over the range."""
    if day not in DISTURBANCES:
        return RESTART_LASTS if day == "restart" else DEPLOY_LASTS
    shortest, longest = incident_range(config, conditions)
    return round(longest - (longest - shortest) * ((seed - 1) % 10**9 * GOLDEN % 1))


def horizon(config: Config, conditions: Conditions) -> float:
    """Return how long it takes a config to show all that it does. Bad days strike within it.

    That is some 500 jobs, 20 in a row in each slot, each quota in full, time for a queue to build
    up, and two nights.
    """
    entries = config.entries.values()
    needs = [
        JOBS_A_RUN / sum(conditions.pace(config, entry) for entry in entries),
        *(20 * conditions.slot_time(config, entry) for entry in entries),
        *(length for entry in entries for length in conditions.quotas(config, entry)),
        *(
            min(
                2 * entry.shortest_sla,
                3 * conditions.held(config, entry) / conditions.pace(config, entry),
            )
            for entry in entries
        ),
        2 * DAY / conditions.restarts_per_day if conditions.restarts_per_day else 0,
    ]
    longest = min(DAY, max(needs))
    if conditions.off:
        return 2 * DAY
    return (
        3600 * round(longest / 3600)
        if longest > 1800
        else SHORTEST_RUN * ceil(longest / SHORTEST_RUN)
    )


def check_playable(config: Config, conditions: Conditions, duration: float) -> None:
    entries = config.entries.values()
    limits = ((conditions.running, "run", MOST_RUNNING), (conditions.held, "hold", MOST_HELD))
    for most, verb, limit in limits:
        count = min(conditions.ceiling, config.capacity, sum(most(config, e) for e in entries))
        if count > limit:
            raise InputError(
                f"This config could {verb} {count:,} jobs at once, past the limit of "
                f"{limit:,} that "
                "the lab plays. Lower its limits, or give the ceiling that you have."
            )
    check_size(scenario_for(config, conditions, duration, 0), "twin")


def open_scenario(config: Config, conditions: Conditions, duration: float, seed: int) -> Scenario:
    """Return a run with no incident, in which orders never stop. It starts at switching on."""
    demand = []
    for model, entry in config.entries.items():
        for sla, part in conditions.slas(entry).items():
            rate = conditions.demand.get(model)
            kind = {"kind": "steady", "per_hour": rate * part} if rate else {"kind": "unlimited"}
            demand.append(
                {"model": model, "sla": sla} | kind | ({} if rate else {"share": max(part, 0.001)})
            )
    provider = {
        "config": config,
        "reputation": conditions.reputation,
        "ceiling": conditions.ceiling,
        "release": conditions.release,
        "backends": conditions.backends_of(config),
    }
    keys: dict[str, Any] = {"providers": [provider], "demand": demand}
    return Scenario(seed=seed, duration=duration, incidents=_habits(conditions, duration), **keys)


def scenario_for(
    config: Config,
    conditions: Conditions,
    closes_at: float,
    seed: int,
    strike: Strike | None = None,
) -> Scenario:
    """Return a whole day. Claims stop at `closes_at`, and the jobs held then are played out."""
    duration = closes_at + tail(config, conditions)
    scenario = open_scenario(config, conditions, duration, seed)
    closing = CurationChange(at=closes_at, listed=False)
    return scenario.replace(
        name=f"{strike.day if strike else 'normal'}, seed {seed}",
        demand=[demand.replace(until=closes_at) for demand in scenario.demand],
        incidents=[
            *scenario.incidents,
            *([strike.incident(conditions)] if strike else []),
            closing,
        ],
    )


def tail(config: Config, conditions: Conditions) -> float:
    """Return how long after the last claim the keeper has dealt with every job."""
    return longest_sla(config, conditions) + 120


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
