"""Sends `measure`'s requests through vorqd's own driver, and judges the answers."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from vorq_lab.daemon.config import window_seconds
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.coordinator import MEDIA_UNITS, modality, units_out
from vorq_lab.rehearsing.measure_sweep import Failure, LoadRaiser, Sweep, fewest_requests, mix_size
from vorq_lab.rehearsing.real_daemon import BackendDriver, BackendError, EvmJob, cache_parsed_paths
from vorq_lab.rehearsing.requests_file import made_unique, spread_of

READS = 1  # Seconds between status reads, so that the config's own cadence is not in the time.
TICK = 0.02

_ABORTED = ("abort", "aborted", "error", "cancelled")

cache_parsed_paths()  # Or parsing them would be timed with each job.


@dataclass
class Survey:
    """What is to be measured, and then what was found."""

    models: list[Json] = field(repr=False)  # They hold secrets.
    settings: dict[str, Any] = field(repr=False)  # vorqd's own, by model.
    sweeps: list[Sweep]

    @property
    def fewest_requests(self) -> int:
        return len(self.sweeps) * max(fewest_requests(len(each.models)) for each in self.sweeps)

    def mix_size(self, requests: int, most: int) -> int:
        budget = most // len(self.sweeps)
        return min(mix_size(requests, len(each.models), budget) for each in self.sweeps)


def plan_for(file: ConfigFile, models: list[Json]) -> Survey:
    """Plan one sweep for the models at each address, and one for each SLA with its own backend."""
    text = home_config.config_text(file, models, home_config.Keys(), "http://127.0.0.1", "unused")
    loaded = home_config.load(text, models, file.source).models
    items = {item["model"]: item for item in models}
    sweeps: dict[tuple[str, str | None], Sweep] = {}
    for model, item in items.items():
        entry = file.config.entries[model]
        for sla, patch in [(None, {}), *(item.get("sla_backends") or {}).items()]:
            servers = home_config.addresses([patch]) or home_config.addresses([item["backend"]])
            server = servers[0] if servers else ""
            polled = entry.api_for(window_seconds(sla or "") or entry.shortest_sla).polled
            sweep = sweeps.setdefault((server, sla), Sweep(server, [], sla, polled))
            sweep.models.append(model)
    settings = {item["model"]: own for item, own in zip(models, loaded, strict=True)}
    return Survey(models, settings, list(sweeps.values()))


def measure(plan: Survey, requests: list[Json], most: int, tell: Callable[[str], object]) -> None:
    """Fill in the plan's sweeps, with at most `most` requests in all."""
    mix = spread_of(requests, plan.mix_size(len(requests), most))
    budget = most // len(plan.sweeps)

    async def run() -> None:
        for sweep in plan.sweeps:
            async with aclosing(_Sender(plan, sweep.sla, mix)) as sender:
                watch = asyncio.create_task(_watch_lag(sweep))
                await LoadRaiser(sweep, sender.send, max(1, len(mix)), budget, tell).run()
                watch.cancel()

    # vorqd's driver logs parts of the backend's answers, which could hold a secret.
    logger = logging.getLogger("vorqd")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        _run_in_thread(run())
    finally:
        logger.setLevel(level)


async def _watch_lag(sweep: Sweep) -> None:
    """Keep up how late this process is, at a typical moment. That time is in every job's."""
    began = time.monotonic()
    squares = 0.0
    while True:
        due = time.monotonic() + TICK
        await asyncio.sleep(TICK)
        squares += (time.monotonic() - due) ** 2  # A long stall is also met more often.
        sweep.lag = squares / (time.monotonic() - began)


def _run_in_thread(work: Coroutine[Any, Any, None]) -> None:
    """Run beside a notebook's own loop, and stop sending at once if the reader interrupts."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work)
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(runner.close)


class _Sender:
    """Has a client for each job in flight. One pool for all would add its own time to theirs."""

    def __init__(self, plan: Survey, sla: str | None, mix: list[Json]) -> None:
        self._plan, self._sla = plan, sla
        self._mix = mix  # If it is empty, each backend gets the lab's own request.
        self._tls = httpx.create_ssl_context()
        self._idle: list[httpx.AsyncClient] = []

    async def aclose(self) -> None:
        for client in self._idle:
            await client.aclose()

    async def send(self, name: str, place: int) -> Failure | None:
        client = self._idle.pop() if self._idle else httpx.AsyncClient(verify=self._tls)
        try:
            return await self._run(client, name, place)
        finally:
            self._idle.append(client)

    async def _run(self, client: httpx.AsyncClient, name: str, place: int) -> Failure | None:
        model = self._plan.settings[name]
        backend = model.backend_for(self._sla)
        driver = BackendDriver.from_config(client, backend, sleep=lambda _: asyncio.sleep(READS))
        request = made_unique(self._mix[place] if self._mix else home_config.sample_input(backend))

        sla = self._sla or min(model.slas, key=lambda window: window_seconds(window) or 0)
        job = EvmJob(f"0x{secrets.token_hex(32)}", model.model, "Claimed", sla, int(time.time()))
        job.units_in = MEDIA_UNITS
        job.units_out = units_out(model, request)
        job.modality = modality(model)

        # The config's `timeout_s` is left out: a job that it would cut is one to know the time of.
        seconds = window_seconds(sla)
        try:
            answer = await asyncio.wait_for(driver.run(job, request, timeout_s=seconds), seconds)
        except TimeoutError:
            return Failure("no answer came within the SLA")
        except BackendError as error:
            reason = home_config.redacted(str(error), self._plan.models)
            return Failure(reason, throttled="HTTP 429" in reason)
        fault = _fault(answer)
        return Failure(fault) if fault else None


def _fault(answer: Any) -> str | None:
    """Return why an answer is no job: vorqd would abandon it, or it holds no work."""
    body = answer.raw if isinstance(answer.raw, dict) else {}
    if answer.kind == "media":
        return None if answer.media_urls or answer.media_blobs else "the answer held no media"
    if answer.kind == "embedding":
        return (
            "the answer held no embedding" if body.get("error") or body.get("data") == [] else None
        )
    tokens = answer.completion_tokens
    if type(tokens) is not int or tokens < 0:
        return "the answer was an error or had no count of tokens, so vorqd would abandon the job"
    with suppress(LookupError, TypeError):
        if body["choices"][0]["finish_reason"] in _ABORTED:
            return "the answer was aborted, which vorqd would settle all the same"
    # Reasoning and tool calls use tokens, and may leave no text.
    if tokens <= 1 and not answer.text:
        return "the answer was empty, which vorqd would settle all the same"
    return None
