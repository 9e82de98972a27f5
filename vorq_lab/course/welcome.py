"""The run that plays on the first page: a newcomer climbs, meets an outage, and climbs again."""

from vorq_lab.course.setting import scenario_for
from vorq_lab.daemon.loader import make_config
from vorq_lab.stage.widgets import knobs
from vorq_lab.stage.widgets.controls import Heading
from vorq_lab.stage.widgets.panel import Panel, Part

SCENARIO = scenario_for(
    make_config(capacity=12, concurrency=4, retries=4, rate_limit={"2m": 5}),
    reputation=400,
    ceiling=14,
    demand=[{"kind": "steady", "per_hour": 150}, {"kind": "batch", "orders": 6}],
    incidents=[{"kind": "outage", "at": "13m", "lasts": "9m"}],
    name="welcome",
    duration="1h",
)
_FOR_LATER: list[Part] = ["grace", "polls", "limits", "history"]


def panel() -> Panel:
    controls = [Heading("Try it"), knobs.REPUTATION, knobs.OUTAGE]
    return Panel(SCENARIO, controls, speed=30, endless=True, untaught=_FOR_LATER)
