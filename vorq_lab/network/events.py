"""What the contracts emit, with the same names and the same order of arguments."""

from dataclasses import dataclass

CANCELLED, FAILED, RECLAIMED = 2, 3, 4  # The causes in `Ended`.


class ChainEvent:
    __slots__ = ()


@dataclass(slots=True)
class ProviderRegistered(ChainEvent):
    provider: int
    operator: str


@dataclass(slots=True)
class OperatorChanged(ChainEvent):
    provider: int
    operator: str


@dataclass(slots=True)
class ListedChanged(ChainEvent):
    provider: int
    listed: bool


@dataclass(slots=True)
class CapacityChanged(ChainEvent):
    provider: int
    ceiling: int
    requested: int


@dataclass(slots=True)
class ReputationChanged(ChainEvent):
    provider: int
    milli: int


@dataclass(slots=True)
class AllowedModelsChanged(ChainEvent):
    provider: int
    allow_all: bool
    models: tuple[int, ...]


@dataclass(slots=True)
class ModelRegistered(ChainEvent):
    model: int
    name: str


@dataclass(slots=True)
class ModelEnabledChanged(ChainEvent):
    model: int
    enabled: bool


@dataclass(slots=True)
class JobRegistryAuthorized(ChainEvent):
    registry: str
    authorized: bool


@dataclass(slots=True)
class Posted(ChainEvent):
    job: str
    model: int
    designated: int
    owner: str
    expires_at: int
    sla: int


@dataclass(slots=True)
class Claimed(ChainEvent):
    job: str
    provider: int
    claimed_at: int


@dataclass(slots=True)
class Settled(ChainEvent):
    job: str
    completion_tok: int
    cid: str


@dataclass(slots=True)
class Ended(ChainEvent):
    job: str
    cause: int
