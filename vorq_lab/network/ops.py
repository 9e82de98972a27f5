"""Every transaction that the contracts take, as data. Each class is named after its function.

`by` sends the op, or signs it where the contract reads a signature. `skew` is how far the signed
`issuedAt` lies from the block's time. The classes are not frozen, which would triple their cost.
"""

from dataclasses import dataclass

CURATION = "curation"
CLIENT = "client"
KEEPER = "keeper"
NOBODY = "zero"  # The zero address.

REGISTRIES = ("A", "B")  # Two JobRegistries are deployed. Only A starts authorised.
UNITS_OUT = 1000  # Every order buys this many output tokens.


class Op:
    __slots__ = ()
    by: str

    @property
    def function(self) -> str:
        """The contract function that this op calls."""
        name = type(self).__name__
        return name[0].lower() + name[1:]


@dataclass(slots=True)
class Register(Op):
    operator: str
    ceiling: int
    listed: bool
    reputation: int
    by: str = CURATION


@dataclass(slots=True)
class SetOperator(Op):
    provider: int
    operator: str
    by: str = CURATION


@dataclass(slots=True)
class SetListed(Op):
    provider: int
    listed: bool
    by: str = CURATION


@dataclass(slots=True)
class SetCapacityCeiling(Op):
    provider: int
    ceiling: int
    by: str = CURATION


@dataclass(slots=True)
class SetReputation(Op):
    provider: int
    reputation: int
    by: str = CURATION


@dataclass(slots=True)
class SetAllowedModels(Op):
    provider: int
    models: tuple[int, ...]
    allow_all: bool
    by: str = CURATION


@dataclass(slots=True)
class RegisterModel(Op):
    name: str
    by: str = CURATION


@dataclass(slots=True)
class SetModelEnabled(Op):
    model: int
    enabled: bool
    by: str = CURATION


@dataclass(slots=True)
class SetJobRegistry(Op):
    registry: str
    authorized: bool
    by: str = CURATION


@dataclass(slots=True)
class ApplyReputationDelta(Op):
    provider: int
    delta: int
    by: str


@dataclass(slots=True)
class RequestCapacity(Op):
    n: int
    by: str
    skew: int = 0


@dataclass(slots=True)
class SetSlaAllowed(Op):
    registry: str
    sla: int
    allowed: bool
    by: str = CURATION


@dataclass(slots=True)
class Post(Op):
    registry: str
    job: str
    model: int
    sla: int
    expires_in: int
    designated: int = 0
    cid: str = "cid"
    owner: str = CLIENT
    by: str = CLIENT


@dataclass(slots=True)
class Claim(Op):
    registry: str
    job: str
    by: str
    skew: int = 0


@dataclass(slots=True)
class SubmitAndSettle(Op):
    registry: str
    job: str
    by: str
    completion_tok: int = 1
    cid: str = "cid"
    skew: int = 0


@dataclass(slots=True)
class Fail(Op):
    registry: str
    job: str
    by: str
    skew: int = 0


@dataclass(slots=True)
class Reclaim(Op):
    registry: str
    job: str
    by: str = KEEPER


@dataclass(slots=True)
class Cancel(Op):
    registry: str
    job: str
    by: str = CLIENT
    skew: int = 0


@dataclass(slots=True)
class Direct(Op):
    """A transaction that a reader sent with plain web3. The lab finds it in a block afterwards."""

    registry: str
    by: str
