"""Times the reader's backends through vorqd's own driver, at ever more jobs in flight."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

import httpx

from vorq_lab.daemon.config import window_seconds
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.measured import Run
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.coordinator import MEDIA_UNITS, modality, units_out
from vorq_lab.rehearsing.real_daemon import BackendDriver, BackendError, EvmJob

GROWTH = 1.1  # Doubling the load must add this much throughput for the next step to be tried.
ROUNDS, FEWEST = 3, 6  # Requests in a step: so many for each slot, and so many in all.
READS = 1  # Seconds between status reads, so that the config's own cadence is not in the time.


@dataclass(frozen=True)
class Target:
    """One model's backend, or the one that it has for a single SLA."""

    model: str
    sla: str | None
    settings: Any = field(repr=False)  # vorqd's own, of the model.
    server: str = ""


@dataclass
class Sweep:
    """The targets that share one server. The first is swept, and the rest are timed beside it."""

    targets: list[Target]
    steps: list[Run] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    ended_by: str = "budget"  # Or "level", or "failure".
    failure: str = ""


def sweeps_of(file: ConfigFile, models: list[Json]) -> list[Sweep]:
    text = home_config.config_text(file, models, home_config.Keys(), "http://127.0.0.1", "unused")
    real = home_config.load(text, models, file.source)
    shared: dict[tuple[str, str | None], list[Target]] = {}
    for item, settings in {
        m["model"]: (m, r) for m, r in zip(models, real.models, strict=True)
    }.values():
        for sla, patch in [(None, {}), *(item.get("sla_backends") or {}).items()]:
            server = (
                home_config.addresses([patch]) or home_config.addresses([item["backend"]]) or [""]
            )[0]
            shared.setdefault((server, sla), []).append(
                Target(item["model"], sla, settings, server)
            )
    return [Sweep(targets) for targets in shared.values()]


def measure(
    sweeps: list[Sweep],
    models: list[Json],
    requests: list[Json],
    most: int,
    tell: Callable[[Target, Run], object],
) -> None:
    """Fill in the sweeps, with at most `most` requests in all."""

    async def run() -> None:
        limits = httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(limits=limits) as client:
            for sweep in sweeps:
                try:
                    await _sweep(sweep, client, requests, most // len(sweeps), tell)
                except (BackendError, TimeoutError) as error:
                    reason = str(error) or "no answer within the SLA"
                    sweep.ended_by, sweep.failure = "failure", home_config.redacted(reason, models)

    # vorqd's driver logs parts of the backend's answers, which could hold a secret.
    logger = logging.getLogger("vorqd")
    level, loop = logger.level, asyncio.new_event_loop()
    logger.setLevel(logging.CRITICAL)
    task = loop.create_task(run())
    with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has a loop running.
        try:
            thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
    loop.close()
    logger.setLevel(level)


def fewest_requests(sweeps: list[Sweep]) -> int:
    return len(sweeps) * max(FEWEST * len(sweep.targets) + 1 for sweep in sweeps)


async def _sweep(
    sweep: Sweep,
    client: httpx.AsyncClient,
    requests: list[Json],
    budget: int,
    tell: Callable[[Target, Run], object],
) -> None:
    first, *others = sweep.targets
    await _step(first, client, requests, 1, 1)  # A cold server's first answer is not its pace.
    budget, load = budget - 1 - FEWEST * len(others), 1
    while (count := max(FEWEST, ROUNDS * load)) <= budget:
        step = await _step(first, client, requests, load, count)
        tell(first, step)
        if load == 1:
            for other in others:
                tell(other, alone := await _step(other, client, requests, 1, FEWEST))
                sweep.weights[other.model] = alone.mean / step.mean
        sweep.steps.append(step)
        if load > 1 and load / step.mean < GROWTH * (load // 2) / sweep.steps[-2].mean:
            sweep.ended_by = "level"
            return
        budget, load = budget - count, 2 * load


async def _step(
    target: Target, client: httpx.AsyncClient, requests: list[Json], load: int, count: int
) -> Run:
    model, backend = target.settings, target.settings.backend_for(target.sla)
    sla = target.sla or min(model.slas, key=lambda window: window_seconds(window) or 0)
    driver = BackendDriver.from_config(client, backend, sleep=lambda _: asyncio.sleep(READS))
    waiting: Iterator[Json] = islice(cycle(requests or [home_config.sample_input(backend)]), count)
    times: list[float] = []

    async def slot() -> None:
        for request in waiting:
            job = EvmJob(
                f"0x{secrets.token_hex(32)}", model.model, "Claimed", sla, int(time.time())
            )
            job.units_in, job.units_out = MEDIA_UNITS, units_out(model, request)
            job.modality, began, seconds = modality(model), time.monotonic(), window_seconds(sla)
            await asyncio.wait_for(driver.run(job, dict(request), timeout_s=seconds), seconds)
            times.append(time.monotonic() - began)

    slots = [asyncio.create_task(slot()) for _ in range(load)]
    try:
        await asyncio.gather(*slots)
    finally:
        for task in slots:
            task.cancel()
    return Run.of(times, load)
