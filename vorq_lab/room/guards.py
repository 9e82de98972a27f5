"""What stands before the routes: the join code, the tokens, and the limits on a request."""

import json
from collections import defaultdict
from hmac import compare_digest
from threading import Lock
from time import monotonic
from typing import Annotated

from fastapi import Depends, Header, Request
from starlette.exceptions import HTTPException

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.room.tokens import plain_code

MAX_BODY_BYTES = 4096
WRONG_CODES_A_MINUTE = 20  # From one address, which a whole class may share.


class CodeCheck:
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
            if not same_secret(plain_code(code), self._code):
                recent.append(monotonic())
                raise HTTPException(403, "That is not this room's code.")


def same_secret(given: str, secret: str) -> bool:
    return compare_digest(given.encode(errors="replace"), secret.encode())


async def read_body(request: Request, limit: int) -> bytes:
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit:
            raise HTTPException(413, f"A request may hold {limit:,} bytes at most.")
    return data


def _token(authorization: Annotated[str, Header()] = "") -> str:
    return authorization.removeprefix("Bearer ")


async def _json_body(request: Request) -> Json:
    data = await read_body(request, MAX_BODY_BYTES)
    try:
        body = json.loads(data)
        json.dumps(body, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    return body


Token = Annotated[str, Depends(_token)]
Body = Annotated[Json, Depends(_json_body)]
