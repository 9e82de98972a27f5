"""An order's container: its request, encrypted under a key that only its provider can get."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from nacl.secret import SecretBox

from vorq_lab.rehearsing.real_daemon import (
    CONTAINER_VERSION,
    ENVELOPE_VERSION,
    BoxCipher,
    commitment,
    content_job_id,
    derive_dek,
    seal_to,
)


@dataclass(frozen=True)
class Container:
    data: bytes
    commitment: bytes
    job_id: str


class Client:
    """Seals orders, and plays the escrow that holds the keys of those that name no provider."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._escrow, self._result_key = BoxCipher.generate(), BoxCipher.generate().public_key

    def seal(self, request: dict[str, Any], box_key: str | None) -> Container:
        seed = secrets.token_bytes(32)
        envelope = {"v": ENVELOPE_VERSION, "owner": self.address, "result_key": self._result_key}
        plain = json.dumps(envelope | {"input": request}).encode()
        wrap = seal_to(box_key or self._escrow.public_key, seed)
        body = SecretBox(derive_dek(seed, self.address)).encrypt(plain)
        data = bytes([CONTAINER_VERSION]) + wrap + body
        word = commitment(data)
        return Container(data, bytes.fromhex(word[2:]), content_job_id(self.address, word))

    def release(self, wrap: bytes, to_key: str) -> bytes:
        return bytes(seal_to(to_key, derive_dek(self._escrow.decrypt(wrap), self.address)))
