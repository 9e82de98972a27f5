"""The HTTP face of the simulation's backends. It answers as each kind of API does."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from httpx import ReadTimeout, Request, Response

from vorq_lab.daemon.events import AttemptStarted
from vorq_lab.daemon.node import Attempt, Order, Surroundings
from vorq_lab.daemon.releases import STATUSES
from vorq_lab.rehearsing import replies

_STATUS_OF = {refusal: status for status, refusal in reversed(STATUSES.items())}


class StandIn:
    def __init__(self, around: Surroundings, drain: Callable[[], None]) -> None:
        self._around, self._drain = around, drain
        self._queued: dict[Order, Attempt] = {}  # The latest job that each order has at a backend.
        self.begun: set[Order] = set()  # Those that the running daemon has started an attempt at.

    async def answer(self, request: Request, order: Order, job_id: str, backend: Any) -> Response:
        """`backend` is vorqd's own settings for it, which say what shape an answer has."""
        role, _, rest = request.url.path.removeprefix("/v1").lstrip("/").partition("/")
        if role == "media":
            return Response(200, content=b"pixels")
        if role == "prepare":
            return Response(200, json=replies.prepare_reply(backend, int(rest.partition("/")[0])))
        if role == "files":
            result = {"status_code": 200, "body": replies.CHAT}
            line = {"id": "input", "custom_id": job_id[2:], "response": result}
            return Response(200, content=json.dumps(line).encode())
        if role == "status" or (role in ("responses", "batches") and rest):
            return self._status(order, backend)
        return await self._submit(request, order, backend)

    async def _submit(self, request: Request, order: Order, backend: Any) -> Response:
        self._begin(order)
        polled = backend.preset in ("openai-responses", "openai-batch") or (
            backend.preset is None and backend.response["mode"] == "poll"
        )
        news, server = asyncio.Event(), self._around.backend_for(order.model, order.sla)

        def tell(_: Attempt) -> None:
            news.set()
            self._drain()

        attempt = server.submit(order, tell, polled)
        if attempt.queued:
            attempt.listener, self._queued[order] = None, attempt
            return Response(200, json=replies.reply(backend, "running"))
        try:
            await self._await(attempt, news, request, backend.stream)
        finally:
            attempt.listener = None
            if attempt.state != "answered":
                server.cancel(attempt)
        if attempt.retry_after and attempt.result in ("error", "throttled"):
            return Response(429, headers={"Retry-After": str(attempt.retry_after)})
        if attempt.result != "ok":
            return Response(_STATUS_OF[attempt.result])
        if backend.stream:
            return Response(200, content=replies.STREAM)
        return Response(200, json=replies.reply(backend, "done"))

    async def _await(
        self, attempt: Attempt, news: asyncio.Event, request: Request, stream: bool
    ) -> None:
        """Wait as httpx would on a socket, which a mock transport does not do by itself."""
        if stream and attempt.state == "running" and attempt.result == "ok":
            await news.wait()  # Chunks keep coming, until the answer is whole or a hang begins.
        gives_up_at = self._around.clock.now + request.extensions["timeout"]["read"]
        timer = asyncio.get_running_loop().call_at(gives_up_at, news.set)
        try:
            while attempt.state != "answered" and self._around.clock.now < gives_up_at:
                news.clear()
                await news.wait()
        finally:
            timer.cancel()
        if self._around.clock.now >= gives_up_at:
            raise ReadTimeout("timed out", request=request)

    def _status(self, order: Order, backend: Any) -> Response:
        if order not in self.begun:  # It has been resumed.
            self._begin(order)
        if self._around.clock.now < self._around.backend_for(order.model, order.sla).down_until:
            return Response(503)
        attempt = self._queued[order]
        if attempt.state != "answered":
            return Response(200, json=replies.reply(backend, "running"))
        return Response(
            200, json=replies.reply(backend, "done" if attempt.result == "ok" else "failed")
        )

    def _begin(self, order: Order) -> None:
        around = self._around
        self.begun.add(order)
        assert around.emit
        around.emit(AttemptStarted(around.clock.now, around.provider, order.job))
