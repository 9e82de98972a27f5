"""All that a daemon sees of the world: the coordinator's node, and its own backend."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from vorq_lab.network import Receipt
from vorq_lab.network.ops import Op

Result = Literal["ok", "retryable", "refused"]

# An attempt's fate: the seconds it takes, its result, and the Retry-After that comes with it.
Answer = tuple[float, Result, float]

# Answers an attempt at the named job, given how many attempts are in flight with it.
Attempt = Callable[[str, int], Answer]


@dataclass(slots=True, eq=False)
class Order:
    job: str
    model: str
    sla: int
    registry: str
    claimed_at: int
    rank: int  # Its place among all claims.


class Node(Protocol):
    def send(self, op: Op) -> Receipt: ...

    def request_capacity(self, provider: str, n: int) -> Receipt: ...

    def grant(self, provider: str) -> int: ...

    def open_orders(
        self, provider: str, model: str, slas: Collection[int], free: int
    ) -> Sequence[Order]: ...

    def claim(self, provider: str, job: str) -> Receipt: ...

    def claimed_orders(self, provider: str) -> Sequence[Order]: ...


def operator_of(provider: str) -> str:
    """Name a provider's wallet, so that no provider's name can pass for curation or a registry."""
    return f"operator:{provider}"
