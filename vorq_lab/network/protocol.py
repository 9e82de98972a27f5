"""What both engines offer."""

from dataclasses import dataclass, field
from typing import Protocol

from vorq_lab.network import reverts
from vorq_lab.network.events import ChainEvent
from vorq_lab.network.ops import Op


@dataclass(slots=True)
class Receipt:
    """What became of one transaction: its events, or the name of its revert."""

    at: float
    op: Op
    events: tuple[ChainEvent, ...]
    revert: str | None = None
    tx_hash: str | None = field(default=None, compare=False, repr=False)

    def check(self) -> "Receipt":
        """Return this receipt, or raise its revert."""
        if self.revert:
            raise reverts.BY_NAME[self.revert]
        return self


class Network(Protocol):
    engine: str

    def send(self, op: Op, at: float) -> Receipt:
        """Land `op` in a block whose time is `at`, rounded down to a whole second."""

    def reputation_of(self, provider: int) -> int: ...

    def effective_cap(self, provider: int) -> int: ...

    def active_jobs(self, registry: str, provider: int) -> int: ...

    def catch_up(self) -> list[Receipt]:
        """Return the receipts of transactions that reached the chain without `send`."""

    def close(self) -> None: ...
