"""How a notebook reaches a room: with httpx or, in the browser edition, through the browser."""

import json
import re
from contextlib import suppress
from importlib import import_module
from typing import Any

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json
from vorq_lab.room.tokens import plain_code, users_token

TIMEOUT_S = 30


class Link:
    def __init__(self, address: str, token: str) -> None:
        self._address, self.token = address, token

    def ask(self, method: str, path: str, body: Json | None = None) -> Any:
        send = _send_from_browser if IN_BROWSER else _send
        text = None if body is None else json.dumps(body, ensure_ascii=False)
        try:
            status, said = send(method, f"{self._address}/api/{path}", self.token, text)
            answer = json.loads(said)
            refusal = None if status == 200 else answer["error"]
        except (OSError, ValueError, LookupError, TypeError):
            raise LabError(
                f"No room answers at {self._address}. Check the address on the projector, and "
                "try again: your seat and your last hand-in are kept."
            ) from None
        if refusal:
            raise InputError(refusal)
        return answer


def link_to(address: str, code: str) -> Link:
    """Return this user's link to a room. In a browser, that is the room that served the course."""
    if not plain_code(code):
        raise InputError("Give the room's code too. It is on the projector.")
    if IN_BROWSER:
        if link := serving_room():
            return link
        raise InputError(
            "This copy of the course cannot reach a room. Open the address on the projector, and "
            "use the form or the course that you find there."
        )
    address = address.strip().partition("#")[0].rstrip("/")
    if not address:
        raise InputError("A code needs the room's address too. It is on the projector.")
    address = address if "://" in address else f"http://{address}"
    return Link(address, users_token(code))


def serving_room() -> Link | None:
    """Return a link to the room that served this browser the course, if one did."""
    if IN_BROWSER:
        # Python's worker is a file of the notebook site, or of the reading edition.
        room = re.match(r"(.*?)/course/(extensions|read)/", import_module("js").location.href)
        with suppress(LabError):
            if room:
                return Link(room[1], Link(room[1], "").ask("GET", "device")["token"])
    return None


def _send(method: str, url: str, token: str, body: str | None) -> tuple[int, str]:
    import httpx

    try:
        response = httpx.request(
            method,
            url,
            content=body,
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT_S,
            trust_env=False,  # A room is on the local network, which a proxy would not reach.
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError from error
    return response.status_code, response.text


def _send_from_browser(method: str, url: str, token: str, body: str | None) -> tuple[int, str]:
    request = import_module("js").XMLHttpRequest.new()
    request.open(method, url, False)  # The kernel is a web worker, so it may wait for the answer.
    request.timeout = TIMEOUT_S * 1000
    request.setRequestHeader("Authorization", f"Bearer {token}")
    try:
        request.send(body)
    except import_module("pyodide.ffi").JsException as error:
        raise OSError from error
    return request.status, request.responseText
