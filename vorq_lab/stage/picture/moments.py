"""A trace's events sorted by what they concern, so that any moment is found by bisection."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, Protocol, TypeVar
from weakref import WeakKeyDictionary

from vorq_lab.daemon import events as daemon
from vorq_lab.daemon.node import operator_of
from vorq_lab.network import Receipt, events
from vorq_lab.rules import MAX_EXPIRY
from vorq_lab.trace.events import Event, Ordered
from vorq_lab.trace.ledger import JobRecord, Ledger
from vorq_lab.trace.trace import Trace


class _Timed(Protocol):
    @property
    def at(self) -> float: ...


T = TypeVar("T", bound=_Timed)


def count_by(timed: Sequence[_Timed], at: float) -> int:
    return bisect_right(timed, at, key=attrgetter("at"))


def latest(timed: Sequence[T], at: float) -> T | None:
    count = count_by(timed, at)
    return timed[count - 1] if count else None


class Capacity(NamedTuple):
    at: float
    ceiling: int
    requested: int


class Setting(NamedTuple):
    """A transaction that is about no job. After it, an earlier revert may no longer hold."""

    at: float
    serial: int


class Flight(NamedTuple):
    """A transaction about one of a provider's jobs. `serial` is its place in the trace."""

    at: float
    serial: int
    job: str
    receipt: Receipt


@dataclass
class ProviderMoments:
    capacities: list[Capacity] = field(default_factory=list)
    switches: list[daemon.DaemonEvent] = field(default_factory=list)  # Each boot and each exit.
    steps: list[Flight] = field(default_factory=list)
    sigterms: list[daemon.Stopping] = field(default_factory=list)
    starts: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


class Moments:
    def __init__(self) -> None:
        self.providers: dict[int, ProviderMoments] = defaultdict(ProviderMoments)
        self.of_job: dict[str, list[Event]] = defaultdict(list)
        self.settings: list[Setting] = []
        self._orders: list[JobRecord] = []
        self._closings: list[float] = []  # When each claim took an order out of the book.
        self._expiries: list[float] = []
        self._read = self._aged = 0

    def open_orders(self, at: float) -> int:
        posted = bisect_right(self._orders, at, key=attrgetter("ordered_at"))
        return max(0, posted - bisect_right(self._closings, at) - bisect_right(self._expiries, at))

    def catch_up(self, trace: Trace) -> None:
        ledger = trace.ledger
        for serial, event in enumerate(trace.events[self._read :], self._read):
            if isinstance(event, Receipt):
                self._receipt(serial, event, ledger)
            elif isinstance(event, Ordered):
                self._orders.append(ledger.jobs[event.job])
            elif isinstance(event, daemon.DaemonEvent):
                self._reported(event, ledger)
        self._read = len(trace.events)
        while self._aged < len(self._orders):
            order = self._orders[self._aged]
            if order.ordered_at + MAX_EXPIRY > trace.now:
                break
            if order.provider is None:
                self._expiries.append(order.ordered_at + MAX_EXPIRY)
            self._aged += 1

    def _reported(self, event: daemon.DaemonEvent, ledger: Ledger) -> None:
        own = self.providers[ledger.providers[event.provider].id]
        if job := getattr(event, "job", None):
            self.of_job[job].append(event)
        if isinstance(event, daemon.AttemptStarted):
            own.starts[ledger.jobs[event.job].model].append(event.at)
        elif isinstance(event, daemon.Booted | daemon.Crashed | daemon.Stopped):
            own.switches.append(event)
        elif isinstance(event, daemon.Stopping):
            own.sigterms.append(event)

    def _receipt(self, serial: int, receipt: Receipt, ledger: Ledger) -> None:
        job = getattr(receipt.op, "job", None)
        for log in receipt.events:
            job = job or getattr(log, "job", None)  # A call sent with web3 names it only here.
            if isinstance(log, events.CapacityChanged):
                capacity = Capacity(receipt.at, log.ceiling, log.requested)
                self.providers[log.provider].capacities.append(capacity)
            elif isinstance(log, events.Claimed):
                self._closings.append(receipt.at)
        if not job and not receipt.revert:
            self.settings.append(Setting(receipt.at, serial))
        if job not in ledger.jobs or any(isinstance(e, events.Posted) for e in receipt.events):
            return
        self.of_job[job].append(receipt)
        sender = receipt.op.by.removeprefix(operator_of(""))
        by_provider = receipt.revert and sender != receipt.op.by
        if record := ledger.providers.get(
            sender if by_provider else ledger.jobs[job].provider or ""
        ):
            self.providers[record.id].steps.append(Flight(receipt.at, serial, job, receipt))


_known: WeakKeyDictionary[Trace, Moments] = WeakKeyDictionary()


def moments_of(trace: Trace) -> Moments:
    """Return the trace's index. A trace only grows, so only its new events are read."""
    if trace not in _known:
        _known[trace] = Moments()
    _known[trace].catch_up(trace)
    return _known[trace]
