"""The real daemon on the simulated clock, with its own HTTP client and its own backend driver."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import partial
from math import ceil, inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import httpx

from vorq_lab.clock import INCIDENT, JOB, QUEUE_DEADLINE, SWEEP, Timer, cancel
from vorq_lab.daemon import events
from vorq_lab.daemon.config import CONNECTIONS, Config
from vorq_lab.daemon.node import Surroundings
from vorq_lab.daemon.sweep import NO_CONNECTION, NO_COORDINATOR
from vorq_lab.errors import LabError
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.network import GENESIS, Engine
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.coordinator import HttpCoordinator
from vorq_lab.rehearsing.log import LogLine
from vorq_lab.rehearsing.loop import VirtualLoop
from vorq_lab.rehearsing.real_daemon import (
    JsonFormatter,
    VorqdConfig,
    VorqdError,
    build_daemon,
    cache_parsed_paths,
    close_state_file,
    metrics_of,
    start_without_port,
)
from vorq_lab.rehearsing.real_run import RealRun
from vorq_lab.rehearsing.replies import check_answerable
from vorq_lab.rehearsing.stand_in import StandIn
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import PROGRESS_STEPS

_COORDINATOR = "http://coordinator.invalid"
_LOGGER = logging.getLogger("vorqd")

# vorqd fetches a job's container just before it starts that job's task, which inherits this.
_job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

cache_parsed_paths()


class Rehearsal(RealRun):
    """Plays a scenario's one provider with the real vorqd. `file` brings its real mappings.

    While the daemon is full and nothing has moved, its sweeps are left out, unless `every_tick`.
    """

    def __init__(
        self,
        scenario: Scenario,
        engine: Engine = "twin",
        file: ConfigFile | None = None,
        *,
        every_tick: bool = False,
    ) -> None:
        self._every_tick = every_tick
        self._others: list[VirtualVorqd] = []
        file, keys = file or ConfigFile.of(scenario.providers[0].config), home_config.Keys()
        self._folder = TemporaryDirectory(prefix="vorq-")
        self.state_file = Path(self._folder.name, "state")
        super().__init__(scenario, engine, self._load(file, keys), keys, GENESIS)

    def edit_config(self, config: Config) -> None:
        """Change the limits that the daemon reads at its next start."""
        self._vorqd.real = self._load(ConfigFile.of(config), self._keys)

    def _load(self, file: ConfigFile, keys: home_config.Keys) -> VorqdConfig:
        models = home_config.stand_in_models(file)
        text = home_config.config_text(file, models, keys, _COORDINATOR, str(self.state_file))
        real = home_config.load(text, models, file.source)
        for model in real.models:
            for backend in (model.backend, *model.sla_backends.values()):
                check_answerable(backend, model.model)
        return real

    def play_out(self, closes_at: float, progress: Callable[[float], object]) -> None:
        """Play until claims have stopped at `closes_at`, and no job is left."""
        for step in range(1, PROGRESS_STEPS + 1):
            self.run_until(closes_at * step / PROGRESS_STEPS)
            progress(step / PROGRESS_STEPS)
        while self.trace.provider().held and self.clock.now < self.scenario.duration:
            self.run_until(min(self.scenario.duration, self.clock.now + 60))

    def metrics(self) -> str | None:
        """Return the real daemon's /metrics page as it is now, or None while it is down."""
        return self._vorqd.metrics()

    def start_another(self) -> "VirtualVorqd":
        """Start a second daemon under the same provider id, as an overlapping deploy does."""
        self._others.append(VirtualVorqd(self._real, self._around, self.api, self.log))
        return self._others[-1]

    def close(self) -> None:
        with self._between_events():
            for vorqd in (self._vorqd, *self._others):
                vorqd.kill()
            self._folder.cleanup()
            super().close()

    def _start_daemon(self, config: Config, around: Surroundings) -> "VirtualVorqd":
        self._around, self.api = around, self._open_api(config, around)
        self._vorqd = VirtualVorqd(self._real, around, self.api, self.log)
        self._vorqd.every_tick = self._every_tick
        return self._vorqd


class VirtualVorqd(logging.Handler):
    """Stands for the operating system: it starts the daemon, signals it, and keeps its log."""

    def __init__(
        self, real: VorqdConfig, around: Surroundings, api: HttpCoordinator, log: list[LogLine]
    ) -> None:
        super().__init__()
        self.setFormatter(JsonFormatter())
        _LOGGER.setLevel(logging.INFO)
        self.real, self._around, self._api, self._log = real, around, api, log
        self._clock, self._interval = around.clock, real.provider.poll_interval_s
        self._loop = VirtualLoop(self._clock, self._place, self._drain)  # type: ignore[abstract]
        self._stand_in = StandIn(around, self._drain)
        self._daemon: Any = None
        self._pool = asyncio.Semaphore(CONNECTIONS)
        self._main: asyncio.Task[None] | None = None
        self._kill: Timer | None = None
        self._next: Timer | None = None
        self._tick, self._origin = 0, 0.0  # Ticks count from the end of the last slow sweep.
        self._back_at = 0.0
        self._stopping = self._queueing = False
        self.every_tick = self._at_rest = False
        self._await_tick()

    def wake(self) -> None:
        self._at_rest = False

    def start(self) -> None:
        if not self._daemon:
            self._back_at, self._tick = self._clock.now, 0
            self._await_tick()

    def crash(self, down_for: float) -> None:
        self._back_at = max(self._back_at, self._clock.now + down_for)
        self._go_down(events.Crashed(self._clock.now, self._around.provider))

    def stop(self, down_for: float, kill_after: float | None) -> None:
        self._back_at = max(self._back_at, self._clock.now + down_for)
        if not self._daemon:
            self._await_tick()
            return
        if kill_after is not None and not self._kill:
            self._kill = self._clock.call_at(
                self._clock.now + kill_after, INCIDENT, 0, self.crash, 0
            )
        if not self._stopping:
            self._stopping = True
            cancel(self._next)
            self._report(events.Stopping(self._clock.now, self._around.provider))
            if not self._main:  # A sweep that is under way heeds the signal when it has ended.
                self._run(self._daemon.shutdown())

    def kill(self) -> None:
        self._main = None
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self._drain()
        if self._daemon:
            close_state_file(self._daemon)
        self._daemon = None

    def metrics(self) -> str | None:
        return metrics_of(self._daemon) if self._daemon else None

    def emit(self, record: logging.LogRecord) -> None:
        order = self._api.orders.get(getattr(record, "job_id", ""))
        line = LogLine(
            self._clock.now, self.format(record), record.getMessage(), order.job if order else None
        )
        self._log.append(line)
        self._queueing = line.message == "backend_queued"
        if order and line.message == "backend_retry":
            delay = vars(record)["delay_s"]
            self._report(events.BackingOff(line.at, self._around.provider, order.job, delay))
            return
        event = line.event(self._around.provider)
        if event:
            self._report(event)

    def _report(self, event: events.DaemonEvent) -> None:
        assert self._around.emit
        self._around.emit(event)

    def _go_down(self, how: events.Crashed | events.Stopped) -> None:
        self.kill()
        cancel(self._kill)
        self._kill, self._stopping = None, False
        self._report(how)
        self._await_tick()

    def _await_tick(self) -> None:
        cancel(self._next)
        if self._back_at == inf:
            return
        earliest = max(self._back_at, self._clock.now) - self._origin
        self._tick = max(self._tick, ceil(earliest / self._interval))
        when = self._origin + self._tick * self._interval
        self._next = self._clock.call_at(when, SWEEP, 0, self._on_tick, None)

    def _on_tick(self, _: None) -> None:
        self._tick += 1
        if self._daemon and self._at_rest:
            self._await_tick()
            return
        self._run(self._sweep())
        if not self._main:
            self._at_rest = self._api.full and not self._pool.locked() and not self.every_tick

    async def _sweep(self) -> None:
        """One turn of vorqd's main loop."""
        began = self._clock.now
        if not self._daemon:
            await self._boot()
        await self._daemon.run_once()
        if self._clock.now > began:
            self._tick, self._origin = 1, self._clock.now
        if self._stopping:
            await self._daemon.shutdown()
        else:
            self._await_tick()

    async def _boot(self) -> None:
        self._stand_in.begun.clear()
        self._pool = asyncio.Semaphore(CONNECTIONS)
        with patch.dict(os.environ, VORQ_PIN_GATEWAY=_COORDINATOR):
            self._daemon = build_daemon(
                self.real,
                transport=httpx.MockTransport(self._connect),
                clock=lambda: GENESIS + self._clock.now,
                driver_kwargs={"clock": self._loop.time},
            )
        await start_without_port(self._daemon)

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        self._main = self._loop.create_task(work)
        self._drain()

    def _drain(self) -> None:
        self._at_rest = False
        before = _LOGGER.handlers, _LOGGER.propagate
        _LOGGER.handlers, _LOGGER.propagate = [self], False
        try:
            self._loop.drain()
        finally:
            _LOGGER.handlers, _LOGGER.propagate = before
        main = self._main
        if main and main.done():
            self._main = None
            try:
                main.result()
            except httpx.HTTPError as error:
                self._exit_with(error)
            except VorqdError as error:
                raise LabError(f"The real vorqd exited: {error}") from None
            if self._stopping:
                self._go_down(events.Stopped(self._clock.now, self._around.provider))

    def _exit_with(self, error: httpx.HTTPError) -> None:
        last_line = f"httpx.{type(error).__name__}"  # Of what Python prints as vorqd exits.
        self._log.append(LogLine(self._clock.now, last_line, last_line, None))
        why = NO_CONNECTION if isinstance(error, httpx.PoolTimeout) else NO_COORDINATOR
        self._go_down(events.Crashed(self._clock.now, self._around.provider, why))

    def _place(self) -> tuple[int, int]:
        """Order a timer among those of the same instant, as the lab's model does."""
        queueing, self._queueing = self._queueing, False
        order = self._api.orders.get(_job_id.get() or "")
        return QUEUE_DEADLINE if queueing else JOB, order.rank if order else 0

    async def _connect(self, request: httpx.Request) -> httpx.Response:
        """Serve a request once it has a connection. A mock transport has no pool of its own."""
        pool = self._pool
        if pool.locked():
            try:
                async with asyncio.timeout(request.extensions["timeout"]["pool"]):
                    await pool.acquire()
            except TimeoutError:
                raise httpx.PoolTimeout("", request=request) from None
        else:
            await pool.acquire()
        try:
            return await self._serve(request)
        finally:
            pool.release()

    async def _serve(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.path in ("/health", "/load"):
            return httpx.Response(200)
        if url.host not in _COORDINATOR:
            job_id = _job_id.get() or ""
            order = self._api.orders[job_id]
            return await self._stand_in.answer(request, order, job_id, self._api.backend_of(order))
        if asyncio.current_task() is self._main:
            await asyncio.sleep(0)  # While a sweep waits on the network, its new jobs begin.
        if self._api.order_at(url.path):
            _job_id.set(url.path.rpartition("/")[2])
        landed = self._loop.create_future()
        later = partial(self._hear, landed)
        reply = self._api.answer(request.method, url.path, url.params, request.content, later)
        return reply or await landed

    def _hear(self, landed: asyncio.Future[httpx.Response], reply: httpx.Response) -> None:
        if not landed.done():  # Or else the process that sent the op has gone.
            landed.set_result(reply)
            self._drain()
