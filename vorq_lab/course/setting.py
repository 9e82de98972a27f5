"""The setting that the lessons share: one daemon, and a backend that sustains four jobs at once."""

from collections.abc import Mapping, Sequence
from typing import Any

from vorq_lab.daemon.config import Config
from vorq_lab.durations import exact
from vorq_lab.errors import InputError
from vorq_lab.lab.lab import Lab
from vorq_lab.network import DEFAULT_ENGINE, Engine
from vorq_lab.report.page import Table
from vorq_lab.rules import MAX_REPUTATION
from vorq_lab.scenario.backend import Backend
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.words import engine_name

BACKEND_SLOTS = 4
Mappings = Sequence[Mapping[str, Any]]

# Lessons that are played by hand have no daemon, and no keeper to tidy up behind the reader.
BY_HAND = Scenario(name="by hand", keeper=None)


def scenario_for(
    config: Config,
    *,
    reputation: int = MAX_REPUTATION,
    ceiling: int = 20,
    job_time: str = "90s",
    demand: Mappings | None = None,
    **more: Any,
) -> Scenario:
    """Return a scenario for `config`. Unless `demand` is given, orders never run out."""
    if not isinstance(config, Config):
        raise InputError("This needs a config, such as make_config(capacity=4).")
    if demand is None:
        demand = [
            {"kind": "unlimited", "model": model, "sla": entry.shortest_sla}
            for model, entry in config.entries.items()
        ]
    backend = Backend.model_validate({"job_time": job_time, "slots": BACKEND_SLOTS})
    provider = {"config": config, "reputation": reputation, "ceiling": ceiling, "backend": backend}
    keys: dict[str, Any] = {"name": "lesson", "providers": [provider], "demand": demand}
    return Scenario(**keys | more)


def play(config: Config, **setting: Any) -> Trace:
    """Play an exercise's config to the end. Its one entry must suit the exercise's orders."""
    scenario = scenario_for(config, **setting)
    for order in scenario.demand:
        entry = config.entries.get(order.model)
        if not entry or order.sla not in entry.sla_seconds:
            raise InputError(
                f"The orders here are for {order.model} with an SLA of {exact(order.sla)}, which "
                "this config does not serve."
            )
    return simulate(scenario, DEFAULT_ENGINE)


def start_daemon(
    config: Config,
    *,
    reputation: int = MAX_REPUTATION,
    ceiling: int = 20,
    job_time: str = "90s",
    incidents: Mappings = (),
) -> Lab:
    """Start a lab in which a daemon with this config has just made its first poll."""
    scenario = scenario_for(
        config, reputation=reputation, ceiling=ceiling, job_time=job_time, incidents=incidents
    )
    lab = Lab.start(scenario)
    lab.advance("1s")
    return lab


def compare(
    configs: Mapping[str, Config],
    *,
    over: str,
    incident: str | None = None,
    ceiling: int = 20,
    engine: Engine = DEFAULT_ENGINE,
) -> Table:
    """Play each config with the same job times. An `incident` starts at 10m, and lasts for 20m."""
    incidents = [{"kind": incident, "at": "10m", "lasts": "20m"}] if incident else []
    rows = []
    for name, config in configs.items():
        scenario = scenario_for(config, ceiling=ceiling, duration=over, incidents=incidents)
        you = simulate(scenario, engine).provider()
        ended = (you.outcomes["settled"], you.outcomes["failed_free"], len(you.penalties))
        rows.append((name, *ended, you.lowest_reputation))
    trouble = f", with a 20-minute {incident}" if incident else ""
    return Table(
        ("", "settled", "free fails", "penalties", "lowest reputation"),
        rows,
        f"{over} on the {engine_name(engine)}{trouble}.",
    )
