"""The room over HTTP. It takes data and gives data; no route leads to the chain."""

import json
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable
from hmac import compare_digest
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from vorq_lab.errors import InputError
from vorq_lab.room.board import Json
from vorq_lab.room.export import results_csv
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.room import Conflict, Room

MAX_BODY_BYTES = 4096
WRONG_CODES_A_MINUTE = 20  # From one address, which a whole class may share.

_STATIC = Path(__file__).with_name("static")
_PAGES = {"/": "form.html", "/projector": "projector.html", "/host": "host.html"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Doorman:
    """Checks the join code. An address that has guessed too often is not told if it is right."""

    def __init__(self, code: str) -> None:
        self._code, self._lock = code, Lock()
        self._wrong: dict[str, list[float]] = defaultdict(list)

    def admit(self, address: str, code: object) -> None:
        with self._lock:
            recent = self._wrong[address] = [
                t for t in self._wrong[address] if t > monotonic() - 60
            ]
            if len(recent) >= WRONG_CODES_A_MINUTE:
                raise HTTPException(429, "Too many wrong codes. Wait a minute, and try again.")
            if not _same("".join(filter(str.isalnum, str(code))).upper(), self._code):
                recent.append(monotonic())
                raise HTTPException(403, "That is not this room's code.")


def _same(given: str, secret: str) -> bool:
    return compare_digest(given.encode(errors="replace"), secret.encode())


def _token(authorization: Annotated[str, Header()] = "") -> str:
    return authorization.removeprefix("Bearer ")


async def _body(request: Request) -> Json:
    data = b""
    async for chunk in request.stream():
        if len(data := data + chunk) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request may hold {MAX_BODY_BYTES:,} bytes at most.")
    try:
        body = json.loads(data)
        json.dumps(body, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    return body


Token = Annotated[str, Depends(_token)]
Body = Annotated[Json, Depends(_body)]


def make_app(room: Room) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(_attendee_routes(room), prefix="/api")
    app.include_router(_host_routes(room), prefix="/api/host")
    app.mount("/static", StaticFiles(directory=_STATIC))
    for path in _PAGES:
        app.add_route(path, lambda request: FileResponse(_STATIC / _PAGES[request.url.path]))
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    @app.middleware("http")
    async def add_headers(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    return app


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    said = str(error) if isinstance(error, InputError) else "The round must be a whole number."
    return JSONResponse({"error": said}, 409 if isinstance(error, Conflict) else 422)


def _attendee_routes(room: Room) -> APIRouter:
    routes, doorman = APIRouter(), _Doorman(room.store.code)

    def seated(token: Token) -> str:
        if not (name := room.seat_of(token)):
            raise HTTPException(401, "You have no seat in this room. Join it first.")
        return name

    seat = Depends(seated)

    @routes.post("/join")
    def join(request: Request, body: Body) -> Json:
        doorman.admit(request.client.host if request.client else "", body.get("code"))
        return room.seat(room.join(body.get("name"), body.get("token")))

    @routes.get("/seat")
    def see_seat(name: str = seat) -> Json:
        return room.seat(name)

    @routes.put("/seat/config")
    def hand_in(body: Body, name: str = seat) -> Json:
        room.hand_in(name, HandIn(**body))
        return room.seat(name)

    @routes.get("/seat/practice")
    def practice(name: str = seat) -> Json:
        return {"scenario": room.practice(name)}

    @routes.get("/rounds/{number}", dependencies=[seat])
    def ended_round(number: int) -> Json:
        scenario, result = room.ended_scenario(number), room.store.results()[number]
        return {"scenario": scenario, "ranking": result and result["ranking"]}

    @routes.get("/board")
    def board(token: Token) -> Json:
        if not _same(token, room.store.projector_token):
            raise HTTPException(403, "Open the projector address that the room printed, whole.")
        return room.board() | {"code": room.store.code}

    return routes


def _host_routes(room: Room) -> APIRouter:
    def is_host(token: Token) -> None:
        if not _same(token, room.store.host_token):
            raise HTTPException(403, "Only the host may do this. Open the host's link, whole.")

    routes = APIRouter(dependencies=[Depends(is_host)])

    @routes.get("")
    def overview() -> Json:
        return room.board() | {
            "code": room.store.code,
            "projector_token": room.store.projector_token,
            "rounds": [template.name for template in room.rounds],
            "played": list(room.store.results()),
        }

    @routes.post("/remove")
    def remove(body: Body) -> None:
        room.remove(str(body.get("name")))

    @routes.get("/results.csv")
    def results() -> Response:
        return PlainTextResponse(results_csv(room.store), media_type="text/csv")

    routes.post("/choose/{index}")(room.choose)
    routes.post("/start")(room.start)
    routes.post("/replay/{number}")(room.replay)
    routes.post("/reset")(room.reset_reputations)
    return routes


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=256)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from None


def http_server(room: Room) -> uvicorn.Server:
    # A forwarded address is the client's to invent, and would get round the limit on wrong codes.
    config = uvicorn.Config(
        make_app(room), log_level="warning", log_config=None, proxy_headers=False, ws="none"
    )
    return uvicorn.Server(config)
