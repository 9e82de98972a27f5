"""The room over HTTP: its address, its pages, its routes, and the course if it serves one."""

import socket
from ipaddress import ip_address
from pathlib import Path

import psutil
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vorq_lab.errors import InputError
from vorq_lab.room.course_files import CourseFiles
from vorq_lab.room.room import Room
from vorq_lab.room.routes import api_routes
from vorq_lab.room.seats import Conflict, NoSeat
from vorq_lab.stage import picture

_STATIC = Path(__file__).with_name("static")
_PAGES = {"/": "form.html", "/projector": "projector.html", "/host": "host.html"}
_ROOM_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# JupyterLite runs code by its nature, but it may still reach no other host.
_COURSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:",
    "Cache-Control": "no-cache",
}

# What Docker, virtual machines and VPNs call their networks, which no attendee is on.
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "tun", "utun", "wg", "tailscale")


def make_app(room: Room, address: str, course: Path | None) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.include_router(api_routes(room, address, has_course=bool(course)), prefix="/api")
    script = Response(picture.SCRIPT, media_type="text/javascript")
    app.add_route("/static/stage.js", lambda _: script)
    app.mount("/static", StaticFiles(directory=_STATIC))
    if course:
        app.mount("/course", CourseFiles(course))
    for path in _PAGES:
        app.add_route(path, lambda request: FileResponse(_STATIC / _PAGES[request.url.path]))
    app.add_route("/stage.css", lambda _: Response(picture.STYLE, media_type="text/css"))
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        in_course = scope.get("path", "").startswith("/course/")
        headers = _COURSE_HEADERS if in_course else _ROOM_HEADERS

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    return with_headers


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, NoSeat):
        return JSONResponse({"error": str(error), "lost": error.lost}, 401)
    said = str(error) if isinstance(error, InputError) else "The round must be a whole number."
    return JSONResponse({"error": said}, 409 if isinstance(error, Conflict) else 422)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port."
        ) from None


def http_server(room: Room, address: str, course: Path | None = None) -> uvicorn.Server:
    """`address` is the one that attendees are given. `course` is a built site to serve too."""
    config = uvicorn.Config(
        make_app(room, address, course),
        log_level="warning",
        log_config=None,
        ws="none",
        # A forwarded address is the client's to invent, and would get round the limit on codes.
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


def addresses(host: str, port: int) -> list[str]:
    """Return where a server that listens on `host` may be reached, the likeliest first."""
    names = (_local_ips() or [socket.gethostname()]) if host in ("0.0.0.0", "::") else [host]
    return [f"http://{f'[{name}]' if ':' in name else name}:{port}" for name in names]


def stated_address(text: str) -> str:
    """Return an address that the host gave, as a link.

    >>> stated_address("room.example:8765/")
    'http://room.example:8765'
    """
    text = text.strip().rstrip("/")
    if not 0 < len(text) <= 200 or not text.isprintable():
        raise InputError("--address must be a link of 1 to 200 characters.")
    return text if "://" in text else f"http://{text}"


def _local_ips() -> list[str]:
    """A phone can seldom look up a laptop's name, so the laptop is given by its number."""
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = []
    for name, links in psutil.net_if_addrs().items():
        addresses = [ip_address(link.address) for link in links if link.family == socket.AF_INET]
        for ip in addresses:
            if name in running and not (ip.is_loopback or ip.is_link_local):
                found.append((name.startswith(_VIRTUAL), not ip.is_private, str(ip)))
    return [ip for *_, ip in sorted(found, key=lambda ranked: ranked[:2])]
