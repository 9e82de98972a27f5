"""An OpenAI-style server on loopback, with the habits that mislead a load test."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from random import Random
from time import monotonic

FAULT_TAKES = 0.02
ERROR = {"error": {"message": "worker stopped"}}


@dataclass
class Habits:
    slots: int = 8  # Jobs that run at once. The rest wait in line.
    seconds: float = 0.3  # Of work in a job, on average.
    spread: float = 0  # The sigma of a log-normal on that.
    seed: int = 1
    per_token: float = 0  # Seconds more, for each of a request's max_tokens.
    prefill: float = 0  # Seconds more, unless a prompt that starts the same way was seen.
    loading: float = 0  # Seconds to load a model. One fits in memory.
    flaky: int = 0  # One request in so many gets a 502.
    quota: float = inf  # Starts in a minute. More get a 429.
    healthy: float = inf  # With more in flight than this, a request meets the fault.
    fault: str = "503"  # Or "error", "empty" or "abort", which all come with a 200.


@dataclass
class MockServer:
    habits: Habits
    url: str = ""
    requests: list[dict] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._draw = Random(self.habits.seed)
        self._slots = asyncio.Semaphore(self.habits.slots)
        self._starts: list[float] = []
        self._prompts: set[str] = set()
        self._in_flight = 0
        self._loaded = ""

    def write_config(self, folder: Path, *models: str, stream: bool = False) -> Path:
        entries = [
            {
                "model": f"example/{model}",
                "slas": {"1h": {"rate_out": "1"}},
                "backend": {
                    "preset": "openai-chat",
                    "base_url": f"{self.url}/v1",
                    "model": model,
                    "concurrency": 8,
                    "stream": stream,
                },
            }
            for model in models or ("chat",)
        ]
        path = folder / "vorqd.yaml"
        path.write_text(json.dumps({"provider": {}, "models": entries}))
        return path

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(head.partition(b"content-length:")[2].split()[0])
                request = json.loads(await reader.readexactly(length))
                status, answer = await self._answer(request)
                body = _streamed(answer) if request.get("stream") else json.dumps(answer)
                writer.write(f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n".encode())
                writer.write(body.encode())
        writer.close()

    async def _answer(self, request: dict) -> tuple[int, dict]:
        habits = self.habits
        self.requests.append(request)
        if sum(start > monotonic() - 60 for start in self._starts) >= habits.quota:
            return 429, ERROR
        if habits.flaky and len(self.requests) % habits.flaky == 0:
            return 502, ERROR
        if self._in_flight >= habits.healthy:
            await asyncio.sleep(FAULT_TAKES)
            return _FAULTS[habits.fault]

        self._starts.append(monotonic())
        self._in_flight += 1
        async with self._slots:
            await asyncio.sleep(self._work(request))
        self._in_flight -= 1
        return 200, _completion("Some words of an answer.")

    def _work(self, request: dict) -> float:
        habits = self.habits
        work = habits.seconds * self._draw.lognormvariate(-(habits.spread**2) / 2, habits.spread)
        work += habits.per_token * request["max_tokens"]
        start = str(request["messages"][0]["content"])[:40]
        if start not in self._prompts:
            work += habits.prefill
        if request["model"] != self._loaded:
            work += habits.loading
        self._prompts.add(start)
        self._loaded = request["model"]
        return work


def _completion(text: str, finish: str = "stop") -> dict:
    choice = {"message": {"content": text}, "delta": {"content": text}, "finish_reason": finish}
    return {"choices": [choice], "usage": {"completion_tokens": len(text.split())}}


def _streamed(answer: dict) -> str:
    return f"data: {json.dumps(answer)}\n\ndata: [DONE]\n\n"


_FAULTS = {
    "503": (503, ERROR),
    "error": (200, ERROR),
    "empty": (200, _completion("")),
    "abort": (200, _completion("Some words", "abort")),
}


@contextmanager
def serving(habits: Habits) -> Iterator[MockServer]:
    mock = MockServer(habits)
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    stop = asyncio.Event()
    loop = runner.get_loop()
    # Playwright keeps a loop running on the main thread, and a thread can run only one.
    with ThreadPoolExecutor(1) as thread:
        starting = asyncio.start_server(mock.serve, "127.0.0.1", 0, backlog=512)
        server = thread.submit(runner.run, starting).result()
        mock.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        thread.submit(runner.run, stop.wait())
        try:
            yield mock
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.submit(server.close)
            thread.submit(runner.close).result()
