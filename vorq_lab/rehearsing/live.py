"""The vorqd program as a child process, in real time, on anvil and the reader's backends."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any
from urllib.parse import parse_qsl, urlsplit

from httpx import Response

from vorq_lab.daemon import events
from vorq_lab.daemon.config import Config, window_seconds
from vorq_lab.daemon.log import failure_reason
from vorq_lab.daemon.node import Surroundings
from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.rehearsing import home_config
from vorq_lab.rehearsing.log import LogLine
from vorq_lab.rehearsing.real_run import RealRun
from vorq_lab.scenario.model import MAX_BLOCK_TIME, Scenario
from vorq_lab.trace.trace import Trace

# All that the child inherits: where programs and certificates are, and the way to a proxy.
_INHERITED = (
    "PATH",
    "LANG",
    "TMPDIR",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
)
_LOOPBACK = "127.0.0.1"
_STEP = 0.2


def child_environment(config: str, url: str, parent: Mapping[str, str]) -> dict[str, str]:
    direct = ",".join(filter(None, (_LOOPBACK, parent.get("no_proxy"), parent.get("NO_PROXY"))))
    own = {"VORQD_CONFIG": config, "VORQ_PIN_GATEWAY": url, "NO_PROXY": direct, "no_proxy": direct}
    return {name: parent[name] for name in _INHERITED if name in parent} | own


def live_scenario(
    config: Config, jobs: int, duration: float, standing: dict[str, int], **relay: float
) -> Scenario:
    """Offer `jobs` orders, in turn to each model and to each SLA that has a backend of its own."""
    routes = [
        (model, sla)
        for model, entry in config.entries.items()
        for sla in dict.fromkeys([entry.shortest_sla, *map(window_seconds, entry.sla_apis)])
    ]
    turns = list(islice(cycle(routes), jobs))
    keys: dict[str, Any] = {
        "providers": [{"config": config, **standing}],
        "demand": [
            {"kind": "batch", "model": model, "sla": sla, "orders": turns.count((model, sla))}
            for model, sla in dict.fromkeys(turns)
        ],
        **relay,
    }
    return Scenario(name="live rehearsal", duration=duration, **keys)


class LiveRehearsal(RealRun):
    def __init__(
        self, scenario: Scenario, file: ConfigFile, models: list[Json], requests: list[Json]
    ) -> None:
        self._models, self._lock, keys = models, threading.Lock(), home_config.Keys()
        self._trouble: LabError | None = None
        self.failures: list[tuple[str, str]] = []  # Each job that failed, with the daemon's reason.
        self.last_line = ""  # Of all that the daemon wrote, with secrets blanked out.
        self.exit_line = ""  # The same, if it exited by itself.
        with ExitStack() as opened:
            self._server = opened.enter_context(
                ThreadingHTTPServer((_LOOPBACK, 0), self._handler())
            )
            url = f"http://{_LOOPBACK}:{self._server.server_port}"
            text = home_config.config_text(file, models, keys, url, "state.sqlite")
            self._environment = child_environment(text, url, os.environ)
            real = home_config.load(text, models, file.source)
            super().__init__(scenario, "chain", real, keys, int(time.time()))
            self._api.requests, self._opened = requests, opened.pop_all()

    def follow(self, watch: Callable[["LiveRehearsal"], object]) -> Trace:
        """Play until every job has ended, or the time is up. `watch` is called as it goes."""
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._opened.callback(self._server.shutdown)
        child = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("tether.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self._environment,
            start_new_session=True,
        )
        reader = threading.Thread(target=self._read_log, args=(child.stdout,), daemon=True)
        assert child.stdin
        with child:  # Leaving closes its input, which ends it.
            reader.start()
            try:
                while not self._step(watch):
                    if child.poll() is not None:
                        reader.join()
                        self._exited()
                        break
                    time.sleep(_STEP)
            finally:
                child.stdin.close()
                reader.join()
        watch(self)
        return self.trace

    def close(self) -> None:
        self._opened.close()
        super().close()

    @property
    def without_asks(self) -> list[str]:
        return self._api.without_asks

    def _exited(self) -> None:
        you = self.trace.provider()
        if not you.jobs:
            raise LabError(f"The real vorqd exited: {self.last_line}")
        self.exit_line = self.last_line or "no message"
        self.trace.events.append(events.Crashed(self.clock.now, you.name, self.exit_line))

    def _step(self, watch: Callable[["LiveRehearsal"], object]) -> bool:
        with self._lock:
            if self._trouble:
                raise self._trouble
            self._catch_up()
            watch(self)
            over = all(job.ended_at is not None for job in self.trace.ledger.jobs.values())
            return (
                over and bool(self.trace.ledger.jobs)
            ) or self.clock.now >= self.scenario.duration

    def answer(self, method: str, target: str, body: bytes) -> Response | None:
        """Answer one request of the daemon's, in its own thread. None if the run is over."""
        url, landed = urlsplit(target), SimpleQueue[Response]()
        with self._lock:
            try:
                self._catch_up()
                query = dict(parse_qsl(url.query))
                reply = self._api.answer(method, url.path, query, body, landed.put)
            except LabError as error:
                self._trouble = error
                return None
        try:
            return reply or landed.get(timeout=2 * MAX_BLOCK_TIME)
        except Empty:
            return None

    def _catch_up(self) -> None:
        self.run_until(time.time() - self._genesis)

    def _start_daemon(self, config: Config, around: Surroundings) -> "_Child":
        self._api = self._open_api(config, around)
        return _Child()

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        run = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                reply = run.answer(self.command, self.path, body)
                if reply is None:
                    return
                with suppress(ConnectionError):
                    self.send_response(reply.status_code)
                    self.send_header("Content-Length", str(len(reply.content)))
                    self.end_headers()
                    self.wfile.write(reply.content)

            do_POST = do_PUT = do_GET

            def log_message(self, *_: Any, **__: Any) -> None:
                pass

        return Handler

    def _read_log(self, pipe: IO[bytes]) -> None:
        """Keep only the messages that the lab knows. Other lines can quote a backend's answer."""
        for raw in pipe:
            try:
                record = json.loads(raw)
                said = str(record["event"])
            except (ValueError, KeyError, TypeError):
                record, said = {}, raw.decode(errors="replace").strip()
            said = home_config.redacted(said, self._models)
            self.last_line = said or self.last_line
            with self._lock:
                order = self._api.orders.get(record.get("job_id", ""))
                if order:
                    self._note(LogLine(self.clock.now, "", said, order.job))

    def _note(self, line: LogLine) -> None:
        provider, emit = self.scenario.providers[0].name, self.trace.events.append
        assert line.job
        if line.message == "claimed":
            emit(events.AttemptStarted(line.at, provider, line.job))
        event = line.event(provider)
        if event:
            emit(event)
        if failure_reason(line.message):
            self.failures.append((line.job, line.message))


class _Child:
    """The simulation's view of a process that keeps its own time. No incident is played on it."""

    def wake(self) -> None:
        pass

    def crash(self, down_for: float) -> None:
        raise NotImplementedError

    def stop(self, down_for: float, kill_after: float | None) -> None:
        raise NotImplementedError
