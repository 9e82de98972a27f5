"""A trace's events, folded into a record of each job and each provider."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from vorq_lab.daemon import events as daemon
from vorq_lab.network import Receipt, events
from vorq_lab.trace.events import Disturbed, Event, Onboarded, Ordered, Standing

Outcome = Literal["unclaimed", "held", "settled", "failed_free", "failed_late", "reclaimed"]
# What a held job is doing. It is `dropped` while the chain counts it and no daemon works on it.
Phase = Literal["waiting", "running", "backing off", "dropped"]


@dataclass(slots=True)
class JobRecord:
    job: str
    model: str
    sla: int
    registry: str
    ordered_at: float
    provider: str | None = None
    claimed_at: int | None = None
    ended_at: float | None = None
    outcome: Outcome = "unclaimed"
    reason: str | None = None
    phases: list[tuple[float, Phase]] = field(default_factory=list)

    @property
    def attempt_starts(self) -> list[float]:
        return [at for at, phase in self.phases if phase == "running"]

    def phases_until(self, now: float) -> list[tuple[float, Phase]]:
        """The phases begun by `now`. The end of a backoff is noted before it comes."""
        return [phase for phase in self.phases if phase[0] <= now]

    def state(self, now: float) -> str:
        """What a held job is doing: its phase, or `overdue` once its SLA has run out."""
        assert self.claimed_at is not None
        if int(now) > self.claimed_at + self.sla:
            return "overdue"
        return next(phase for at, phase in reversed(self.phases) if at <= now)


@dataclass(slots=True)
class ProviderRecord:
    name: str
    id: int
    ceiling: int = 0
    requested: int = 0
    standings: list[Standing] = field(default_factory=list)
    jobs: list[JobRecord] = field(default_factory=list)  # In claim order.
    held: dict[str, JobRecord] = field(default_factory=dict)
    ended: list[JobRecord] = field(default_factory=list)  # In the order they ended.
    penalties: list[JobRecord] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    polls: dict[str, list[daemon.Polled]] = field(default_factory=dict)
    incidents: list[Disturbed] = field(default_factory=list)
    up: bool = False  # Whether its daemon is running.

    @property
    def reputation(self) -> int:
        return self.standings[-1].reputation

    @property
    def grant(self) -> int:
        return self.standings[-1].grant

    @property
    def allowance(self) -> int:
        return min(self.requested, self.ceiling)

    @property
    def lowest_reputation(self) -> int:
        return min(standing.reputation for standing in self.standings)


class Ledger:
    def __init__(self) -> None:
        self.jobs: dict[str, JobRecord] = {}
        self.providers: dict[str, ProviderRecord] = {}
        self._by_id: dict[int, ProviderRecord] = {}
        self._read = 0
        self._readers: dict[type, Callable[[Any], None]] = {
            Receipt: self._receipt,
            Ordered: self._ordered,
            daemon.Polled: self._polled,
            daemon.AttemptStarted: self._attempt_started,
        }

    def catch_up(self, trace: Sequence[Event]) -> None:
        """Read the events that are new since the last call."""
        reader, other = self._readers.get, self._other
        for event in trace[self._read :]:
            reader(type(event), other)(event)
        self._read = len(trace)

    def _ordered(self, event: Ordered) -> None:
        self.jobs[event.job] = JobRecord(
            event.job, event.model, event.sla, event.registry, event.at
        )

    def _polled(self, event: daemon.Polled) -> None:
        self.providers[event.provider].polls.setdefault(event.model, []).append(event)

    def _attempt_started(self, event: daemon.AttemptStarted) -> None:
        self.jobs[event.job].phases.append((event.at, "running"))

    def _other(self, event: Event) -> None:
        match event:
            case Standing():
                self.providers[event.provider].standings.append(event)
            case daemon.BackingOff(at, _, job, delay):
                self.jobs[job].phases += [(at, "backing off"), (at + delay, "waiting")]
            case daemon.GaveUp(at, _, job, reason):
                self.jobs[job].reason = reason
                self.jobs[job].phases.append((at, "dropped"))
            case daemon.Recovered(at, _, job):
                self.jobs[job].phases.append((at, "waiting"))
            case daemon.Booted():
                self.providers[event.provider].up = True
            case daemon.Suspended(at, _, job):
                self.jobs[job].phases = [*self.jobs[job].phases_until(at), (at, "dropped")]
            case daemon.Crashed(at, name) | daemon.Stopped(at, name):
                self.providers[name].up = False
                for held in self.providers[name].held.values():
                    held.phases = [*held.phases_until(at), (at, "dropped")]
            case Disturbed():
                self.providers[event.provider].incidents.append(event)
            case Onboarded(_, name, provider_id):
                self.providers[name] = self._by_id[provider_id]
                self.providers[name].name = name

    def _receipt(self, receipt: Receipt) -> None:
        for event in receipt.events:
            if type(event) is events.Claimed:
                job, provider = self.jobs[event.job], self._by_id[event.provider]
                job.provider, job.claimed_at, job.outcome = provider.name, event.claimed_at, "held"
                job.phases.append((receipt.at, "waiting"))
                provider.held[job.job] = job
                provider.jobs.append(job)
            elif type(event) is events.Settled:
                self._end(event.job, receipt.at, "settled")
            elif type(event) is events.Ended:
                if event.cause == events.RECLAIMED:
                    self._end(event.job, receipt.at, "reclaimed")
                elif event.cause == events.FAILED:
                    late = type(receipt.events[0]) is events.ReputationChanged
                    self._end(event.job, receipt.at, "failed_late" if late else "failed_free")
            elif type(event) is events.CapacityChanged:
                record = self._by_id.setdefault(event.provider, ProviderRecord("", event.provider))
                record.ceiling, record.requested = event.ceiling, event.requested

    def _end(self, name: str, at: float, outcome: Outcome) -> None:
        job = self.jobs[name]
        assert job.provider is not None
        job.ended_at, job.outcome = at, outcome
        provider = self.providers[job.provider]
        del provider.held[name]
        provider.ended.append(job)
        provider.outcomes[outcome] += 1
        if outcome == "failed_late" or outcome == "reclaimed":
            provider.penalties.append(job)
