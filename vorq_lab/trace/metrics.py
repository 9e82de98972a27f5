"""A daemon's /metrics page, under vorqd's own names, worked out from the trace."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from vorq_lab.daemon import events as daemon
from vorq_lab.daemon.node import operator_of
from vorq_lab.network import Receipt, ops
from vorq_lab.trace.events import Event
from vorq_lab.trace.trace import Trace


def metrics_page(trace: Trace, provider: str | None = None) -> str:
    """Return the Prometheus text that the daemon would serve now. It is empty while it is down."""
    return Scraper(trace, provider).scrape() or ""


class Scraper:
    """Follows a run as it is played, and reads each event once however often it is asked."""

    def __init__(self, trace: Trace, provider: str | None = None) -> None:
        self._trace, self._provider = trace, trace.provider(provider).name
        self._page: _Page | None = _Page(trace, self._provider)
        self._read = 0
        self._text = self._page.text() if self._page else None

    def scrape(self) -> str | None:
        """Return the page as it is now, or None while the daemon is down. A restart zeroes it."""
        news = self._trace.events[self._read :]
        for event in news:
            self._follow(event)
        if news:
            self._read += len(news)
            self._text = self._page.text() if self._page else None
        return self._text

    def _follow(self, event: Event) -> None:
        match event:
            case daemon.Booted(_, self._provider):
                self._page = _Page(self._trace, self._provider)
            case daemon.Crashed(_, self._provider) | daemon.Stopped(_, self._provider):
                self._page = None
        if self._page:
            self._page.read(event)


def _series(line: str) -> str:
    return line.split()[2] if line.startswith("#") else line.split("{")[0].split()[0]


class _Page:
    def __init__(self, trace: Trace, provider: str) -> None:
        self._trace, self._provider = trace, provider
        configs = {setup.name: setup.config for setup in trace.scenario.providers}
        self._entries = configs[provider].entries if provider in configs else {}
        self._listed: set[str] = set()  # The models whose asks are published.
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
        self.asks = Gauge("vorqd_asks_published", "One for each model and SLA", registry=r)
        self.discount = Gauge(
            "vorqd_bid_floor_discount_pct", "0 without a load probe", model, registry=r
        )

    def text(self) -> str:
        self.capacity_free.set(max(0, self.slots - len(self.taken_at)))
        listed = (entry for model, entry in self._entries.items() if model in self._listed)
        self.asks.set(sum(len(entry.slas) for entry in listed))
        # Split as bytes, since text would also be split at a U+2028 in a model's name.
        lines = map(bytes.decode, generate_latest(self.registry).splitlines(keepends=True))
        # The `_created` series hold wall-clock times, which mean nothing in a simulation.
        return "".join(line for line in lines if not _series(line).endswith("_created"))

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
            case daemon.Polled(_, _, model, free, limit):
                self.model_free.labels(model).set(free)
                self.discount.labels(model).set(0)
                if limit != "breaker":
                    self._listed.add(model)
            case daemon.Tripped(_, _, model):
                self._listed.discard(model)
            case daemon.Stopping():
                self._listed.clear()
            case daemon.Suspended(_, _, job):
                self.taken_at.pop(job, None)
            case daemon.Recovered(at, _, job):
                self.taken_at[job] = at
            case daemon.BackingOff(_, _, job):
                self.retries.labels(self._model_of(job)).inc()
            case daemon.GaveUp(at, _, job, reason):
                self.failed.labels(reason).inc()
                if reason == "sla_abandon" or reason.startswith("settle_"):
                    self._answered(job, at)
                self.taken_at.pop(job, None)

    def _model_of(self, job: str) -> str:
        return self._trace.ledger.jobs[job].model

    def _answered(self, job: str, at: float) -> float:
        """Observe a job's latency, which includes all its waiting, and return it."""
        seconds = at - self.taken_at.pop(job)
        self.latency.labels(self._model_of(job)).observe(seconds)
        return seconds
