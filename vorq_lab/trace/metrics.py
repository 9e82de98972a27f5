"""A daemon's /metrics page, under vorqd's own names, worked out from the trace."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from vorq_lab.daemon import events as daemon
from vorq_lab.daemon.node import operator_of
from vorq_lab.network import Receipt, ops
from vorq_lab.trace.events import Event
from vorq_lab.trace.trace import Trace


def metrics_page(trace: Trace, provider: str | None = None) -> str:
    """Return the Prometheus text that the daemon would serve now. A restart zeroes it."""
    name = trace.provider(provider).name
    boots = (
        i for i, e in enumerate(trace.events) if isinstance(e, daemon.Booted) and e.provider == name
    )
    page = _Page(trace, name)
    for event in trace.events[max(boots, default=len(trace.events)) :]:
        page.read(event)
    page.capacity_free.set(max(0, page.slots - len(page.taken_at)))
    lines = generate_latest(page.registry).decode().splitlines(keepends=True)
    # The `_created` series hold wall-clock times, which mean nothing in a simulation.
    return "".join(line for line in lines if not _series(line).endswith("_created"))


def _series(line: str) -> str:
    return line.split()[2] if line.startswith("#") else line.split("{")[0].split()[0]


class _Page:
    def __init__(self, trace: Trace, provider: str) -> None:
        self._jobs, self._provider = trace.ledger.jobs, provider
        self.slots = 0
        self.taken_at: dict[str, float] = {}
        r = self.registry = CollectorRegistry()
        model = ["model"]
        self.claimed = Counter("vorqd_jobs_claimed_total", "Claims that landed", registry=r)
        self.settled = Counter("vorqd_jobs_settled_total", "Settles that landed", registry=r)
        self.failed = Counter("vorqd_jobs_failed_total", "Jobs given up", ["reason"], registry=r)
        self.retries = Counter("vorqd_backend_retries_total", "Retries", model, registry=r)
        self.duration = Histogram(
            "vorqd_job_duration_seconds", "From taking a job to settling it", registry=r
        )
        self.latency = Histogram(
            "vorqd_backend_latency_seconds", "From taking a job to its answer", model, registry=r
        )
        self.capacity_free = Gauge("vorqd_capacity_free", "Slots less jobs held", registry=r)
        self.granted = Gauge("vorqd_capacity_granted", "The grant, as last read", registry=r)
        self.model_free = Gauge("vorqd_model_free", "The last poll's free", model, registry=r)

    def read(self, event: Event) -> None:
        if isinstance(event, Receipt):
            if event.op.by == operator_of(self._provider) and not event.revert:
                self._landed(event)
        elif isinstance(event, daemon.DaemonEvent) and event.provider == self._provider:
            self._reported(event)

    def _landed(self, receipt: Receipt) -> None:
        match receipt.op:
            case ops.Claim(_, job):
                self.claimed.inc()
                self.taken_at[job] = receipt.at
            case ops.SubmitAndSettle(_, job) if job in self.taken_at:
                self.settled.inc()
                self.duration.observe(self._answered(job, receipt.at))

    def _reported(self, event: daemon.DaemonEvent) -> None:
        match event:
            case daemon.GrantRead(_, _, grant, capacity):
                self.granted.set(grant)
                self.slots = min(grant, capacity)
            case daemon.Polled(_, _, model, free):
                self.model_free.labels(model).set(free)
            case daemon.Recovered(at, _, job):
                self.taken_at[job] = at
            case daemon.BackingOff(_, _, job):
                self.retries.labels(self._jobs[job].model).inc()
            case daemon.GaveUp(at, _, job, reason):
                self.failed.labels(reason).inc()
                if reason == "sla_abandon" or reason.startswith("settle_"):
                    self._answered(job, at)
                self.taken_at.pop(job, None)

    def _answered(self, job: str, at: float) -> float:
        """Observe a job's latency, which includes all its waiting, and return it."""
        seconds = at - self.taken_at.pop(job)
        self.latency.labels(self._jobs[job].model).observe(seconds)
        return seconds
