"""What the world adds to a trace, beside the chain's receipts and the daemons' reports."""

from dataclasses import dataclass

from vorq_lab.daemon.events import DaemonEvent
from vorq_lab.durations import spoken
from vorq_lab.network import Receipt


@dataclass(slots=True)
class Onboarded:
    at: float
    provider: str
    provider_id: int


@dataclass(slots=True)
class Ordered:
    at: float
    job: str
    model: str
    sla: int
    registry: str


@dataclass(slots=True)
class Standing:
    """A provider's reputation and grant, read from the network after either may have changed."""

    at: float
    provider: str
    reputation: int
    grant: int


@dataclass(slots=True)
class Disturbed:
    at: float
    provider: str
    kind: str
    lasts: float

    def __str__(self) -> str:
        part = "coordinator" if self.kind == "away" else "backend"
        return f"{part} {self.kind} for {spoken(self.lasts)}"


Event = Receipt | DaemonEvent | Onboarded | Ordered | Standing | Disturbed
