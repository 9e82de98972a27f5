"""A week's orders and troubles. The same seed gives the same week, whatever the config."""

from random import Random
from typing import Any

from vorq_lab import rules
from vorq_lab.course.setting import scenario_for
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.durations import DAY, HOUR
from vorq_lab.scenario.model import DOCKER_STOP_TIMEOUT, Scenario

MAX_SEED = 999_999
WEEK = 7 * DAY
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
SETTING = "Jobs take about 3 minutes, and your backend sustains 4 at once."
ADVISED = make_config(capacity=20, concurrency=4, timeout_s=280)
CONFIGS = {
    "no timeout, no retries": make_config(capacity=20, concurrency=4),
    "four retries": make_config(capacity=20, concurrency=4, retries=4),
    "a timeout of 280 s": ADVISED,
}
BURST = 60
# Left alone, each ends when somebody else notices it.
_TROUBLES: list[dict[str, Any]] = [
    {"kind": "hang", "lasts": "5h"},
    {"kind": "outage", "lasts": "3h"},
    {"kind": "stop", "lasts": "4h", "kill_after": DOCKER_STOP_TIMEOUT},
    {"kind": "away", "lasts": "5m"},
]
_ORDERS_EVERY = 240


def plan_week(config: Config, seed: int) -> Scenario:
    dice = Random(f"week {seed}")
    burst_day, *days = dice.sample(range(len(DAYS)), 1 + len(_TROUBLES))
    incidents = []
    for day, trouble in zip(days, _TROUBLES, strict=True):
        hour = dice.randint(2, 4) if trouble["kind"] == "hang" else dice.randint(8, 17)
        # A minute after some orders have come, so that the daemon is at work.
        at = day * DAY + hour * HOUR + dice.randrange(0, HOUR, _ORDERS_EVERY) + 60
        incidents.append(trouble | {"at": at})
    burst_at = burst_day * DAY + dice.randint(8, 17) * HOUR

    entries = list(config.entries.values())
    demand: list[dict[str, Any]] = []
    for turn, entry in enumerate(entries):
        orders = {"kind": "batch", "model": entry.model, "sla": entry.shortest_sla}
        in_turn = {"at": turn * _ORDERS_EVERY, "every": len(entries) * _ORDERS_EVERY}
        demand.append(orders | in_turn | {"orders": 2, "open_for": "10m"})
        if turn == 0:
            demand.append(orders | {"at": burst_at, "orders": BURST, "open_for": "30m"})
    return scenario_for(
        config,
        reputation=200,
        job_time="3m",
        demand=demand,
        incidents=sorted(incidents, key=lambda incident: incident["at"]),
        name="your first week",
        duration=WEEK,
        seed=seed,
        block_time=rules.BLOCK_TIME,
    )


def when(at: float) -> str:
    """Name a moment of the week.

    >>> when(DAY + 3 * HOUR + 125)
    'Tue 03:02'
    """
    day, minutes = divmod(int(min(at, WEEK - 1) // 60), 24 * 60)
    return f"{DAYS[day]} {minutes // 60:02}:{minutes % 60:02}"
