"""What a daemon reports. An event's `str` is its log line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from vorq_lab.durations import exact, spoken
from vorq_lab.words import counted

Limit = Literal["grant", "capacity", "concurrency", "window", "hold budget", "breaker"]


@dataclass(slots=True)
class DaemonEvent:
    at: float
    provider: str


Emit = Callable[[DaemonEvent], None]


@dataclass(slots=True)
class Booted(DaemonEvent):
    requested: int

    def __str__(self) -> str:
        return f"vorqd started, and requested {self.requested} slots"


@dataclass(slots=True)
class Crashed(DaemonEvent):
    why: str = ""  # Set if it exited by itself.

    def __str__(self) -> str:
        if self.why:
            return f"vorqd exited with its jobs held: {self.why}"
        return "vorqd went down, and lost all it had in memory"


@dataclass(slots=True)
class Stopping(DaemonEvent):
    def __str__(self) -> str:
        return "vorqd got SIGTERM: it claims no more, and finishes what it holds"


@dataclass(slots=True)
class Stopped(DaemonEvent):
    def __str__(self) -> str:
        return "vorqd has finished its jobs, and exited"


@dataclass(slots=True)
class Suspended(DaemonEvent):
    job: str

    def __str__(self) -> str:
        return f"{self.job}: suspended, to be resumed at the backend after the restart"


@dataclass(slots=True)
class GrantRead(DaemonEvent):
    grant: int
    capacity: int

    def __str__(self) -> str:
        if self.grant < self.capacity:
            return f"the network grants {self.grant} of the {self.capacity} slots configured"
        return f"the network grants {self.grant} slots"


@dataclass(slots=True)
class Polled(DaemonEvent):
    """A poll that differs from the model's last one. `limit` is what set `free`."""

    model: str
    free: int
    limit: Limit | Literal["unknown"]  # The real daemon does not always let it be known.
    size: int
    used: int
    window: int  # The window's length, where the limit is one.

    @property
    def because(self) -> str:
        window, size, used = exact(self.window), self.size, self.used
        return {
            "grant": f"the grant is {size} and the daemon holds {used}",
            "capacity": f"capacity is {size} and the daemon holds {used}",
            "concurrency": f"concurrency is {size} and the entry holds {used}",
            "window": f"the {window} window allows {counted(size, 'start')} and has counted {used}",
            "hold budget": f"the {window} budget is {size}, with {used} started or reserved",
            "breaker": f"the breaker is tripped, after {used} faults in a row",
            "unknown": "of a window or the breaker: the real daemon does not say which",
        }[self.limit]

    def __str__(self) -> str:
        return f"free = {self.free} because {self.because}"


@dataclass(slots=True)
class AttemptStarted(DaemonEvent):
    job: str

    def __str__(self) -> str:
        return f"{self.job}: attempt started"


@dataclass(slots=True)
class BackingOff(DaemonEvent):
    job: str
    delay: float

    def __str__(self) -> str:
        return f"{self.job}: attempt failed, retrying in {spoken(self.delay)}"


@dataclass(slots=True)
class Recovered(DaemonEvent):
    job: str

    def __str__(self) -> str:
        return f"{self.job}: recovered after the restart"


@dataclass(slots=True)
class GaveUp(DaemonEvent):
    job: str
    reason: str  # vorqd's own label, as in vorqd_jobs_failed_total.

    def __str__(self) -> str:
        return f"{self.job}: abandoned ({self.reason})"


@dataclass(slots=True)
class Stranded(DaemonEvent):
    job: str

    def __str__(self) -> str:
        return f"{self.job}: its fail was lost, so it stays claimed until it is reclaimed"


@dataclass(slots=True)
class Tripped(DaemonEvent):
    model: str
    cooldown: float

    def __str__(self) -> str:
        return f"breaker tripped: no claims of {self.model} for {spoken(self.cooldown)}"
