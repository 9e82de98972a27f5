"""The setting that the lessons share: one daemon, and a backend that sustains four jobs at once."""

from collections.abc import Mapping, Sequence
from typing import Any

from vorq_lab.daemon.config import Config
from vorq_lab.durations import spoken
from vorq_lab.errors import InputError
from vorq_lab.lab.lab import Lab
from vorq_lab.network import Engine, Receipt
from vorq_lab.network.ops import Op
from vorq_lab.rules import MAX_REPUTATION
from vorq_lab.scenario.model import Backend, Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.views.page import Table

BACKEND_SLOTS = 4
Parts = Sequence[Mapping[str, Any]]

# Lessons that are played by hand have no daemon, and no keeper to tidy up behind the reader.
BY_HAND = Scenario(name="by hand", keeper=None)


def stage(
    config: Config,
    *,
    reputation: int = MAX_REPUTATION,
    ceiling: int = 20,
    job_time: str = "90s",
    demand: Parts | None = None,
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


def start_daemon(
    config: Config,
    *,
    reputation: int = MAX_REPUTATION,
    ceiling: int = 20,
    job_time: str = "90s",
    incidents: Parts = (),
) -> Lab:
    """Start a lab in which a daemon with this config has just made its first poll."""
    scenario = stage(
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
    engine: Engine = "chain",
) -> Table:
    """Play each config with the same luck. An `incident` starts at 10m, and lasts for 20m."""
    incidents = [{"kind": incident, "at": "10m", "lasts": "20m"}] if incident else []
    rows = []
    for name, config in configs.items():
        scenario = stage(config, ceiling=ceiling, duration=over, incidents=incidents)
        you = simulate(scenario, engine).provider()
        ended = (you.outcomes["settled"], you.outcomes["failed_free"], len(you.penalties))
        rows.append((name, *ended, you.lowest_reputation))
    trouble = f", with a 20-minute {incident}" if incident else ""
    return Table(
        ("", "settled", "free fails", "penalties", "lowest reputation"),
        rows,
        f"{over} on the {engine}{trouble}.",
    )


def landed(trace: Trace, *kinds: type[Op]) -> list[Receipt]:
    """Return the transactions of these kinds that did not revert."""
    receipts = (event for event in trace.events if isinstance(event, Receipt))
    return [receipt for receipt in receipts if isinstance(receipt.op, kinds) and not receipt.revert]


def penalty_ages(trace: Trace) -> str:
    """Say how long after their claims the penalised jobs ended."""
    ages = [(job.ended_at or 0) - (job.claimed_at or 0) for job in trace.provider().penalties]
    return " to ".join(dict.fromkeys((spoken(min(ages)), spoken(max(ages)))))
