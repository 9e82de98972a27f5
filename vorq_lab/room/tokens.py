"""The secrets that stand for a seat, the projector and the host."""

import hashlib
import secrets

from platformdirs import user_state_path

from vorq_lab.files import write_text


def new_token() -> str:
    return secrets.token_urlsafe(18)


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def plain_code(code: object) -> str:
    """Return a join code as the room keeps it, however it was typed.

    >>> plain_code(" abc-234 ")
    'ABC234'
    """
    return "".join(filter(str.isalnum, str(code))).upper()


def users_token(code: str) -> str:
    """Return this user's token for the room with this code, under whatever address or name.

    It is kept with the user's state and not in the cache, which the users of a hub may share.
    """
    folder = user_state_path("vorq-lab", ensure_exists=True)
    path = folder / f"seat-{hashed(plain_code(code))[:16]}"
    if not path.exists():
        write_text(path, new_token(), private=True)
    return path.read_text()
