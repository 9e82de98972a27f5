"""What happened in a run. Figures, checks, forecasts and leaderboards all read this."""

from bisect import bisect_right
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from vorq_lab.daemon.events import DaemonEvent, Polled
from vorq_lab.durations import clock_time
from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.network import Engine, Receipt
from vorq_lab.scenario.model import Scenario
from vorq_lab.trace.events import Event
from vorq_lab.trace.ledger import Ledger, ProviderRecord

if TYPE_CHECKING:
    from pandas import DataFrame


_ENDINGS = ("settled", "failed_free", "failed_late", "reclaimed")
_JOB_COLUMNS = (
    "job",
    "model",
    "sla",
    "registry",
    "ordered_at",
    "provider",
    "claimed_at",
    "attempt_starts",
    "ended_at",
    "outcome",
    "reason",
)
_POLL_COLUMNS = ("at", "provider", "model", "free", "limit", "because")


class Trace:
    """A run's events, in order. Times are simulated seconds since the start."""

    def __init__(self, scenario: Scenario, engine: Engine) -> None:
        self.scenario, self.engine = scenario, engine
        self.events: list[Event] = []
        self.now = 0.0
        self.cut_short: str | None = None  # Why the run ended before its scenario did.
        self._ledger = Ledger()

    def __repr__(self) -> str:
        return f"<{self.scenario.name} on the {self.engine}, up to {clock_time(self.now)}>"

    @property
    def ledger(self) -> Ledger:
        self._ledger.catch_up(self.events)
        return self._ledger

    def provider(self, name: str | None = None) -> ProviderRecord:
        """Return a provider's record: by default, the first one's."""
        providers = self.ledger.providers
        name = next(iter(providers), "") if name is None else name
        if name not in providers:
            raise InputError(f"No provider is called {name!r}. There are: {', '.join(providers)}.")
        return providers[name]

    def poll_at(
        self, at: float, provider: str | None = None, model: str | None = None
    ) -> Polled | None:
        """Return the latest poll by time `at`, which says what set its `free`."""
        by_model = self.provider(provider).polls
        polls = by_model.get(model or next(iter(by_model), ""), [])
        earlier = bisect_right(polls, at, key=lambda poll: poll.at)
        return polls[earlier - 1] if earlier else None

    def log(self, provider: str | None = None) -> list[str]:
        """Return a daemon's log."""
        name = self.provider(provider).name
        return [
            f"{clock_time(event.at)} {event}"
            for event in self.events
            if isinstance(event, DaemonEvent) and event.provider == name
        ]

    def summary(self) -> Json:
        """Return the totals. They are the same on both engines, so they name neither."""
        ledger = self.ledger
        return {
            "scenario": self.scenario.name,
            "seed": self.scenario.seed,
            "duration_s": self.now,
            **({"cut_short": self.cut_short} if self.cut_short else {}),
            "orders": len(ledger.jobs),
            "unclaimed": len(ledger.jobs) - sum(len(p.jobs) for p in ledger.providers.values()),
            "providers": {
                name: {
                    "claimed": len(p.jobs),
                    **{outcome: p.outcomes[outcome] for outcome in _ENDINGS},
                    "held": len(p.held),
                    "reputation": p.reputation,
                    "lowest_reputation": p.lowest_reputation,
                    "grant": p.grant,
                }
                for name, p in ledger.providers.items()
            },
        }

    def to_json(self) -> Json:
        return {"summary": self.summary(), "events": [_plain(event) for event in self.events]}

    def jobs_table(self) -> "DataFrame":
        """Return a row for each order."""
        return _table(self.ledger.jobs.values(), _JOB_COLUMNS)

    def polls_table(self) -> "DataFrame":
        """Return a row for each poll that differed from the one before it."""
        return _table((e for e in self.events if isinstance(e, Polled)), _POLL_COLUMNS)

    def events_table(self) -> "DataFrame":
        """Return a row for each event, with a column for each field that any of them has."""
        from pandas import DataFrame

        return DataFrame([_plain(event) for event in self.events])


def _table(records: Any, columns: tuple[str, ...]) -> "DataFrame":
    from pandas import DataFrame  # Imported late: forecasts start a process for each core.

    rows = [[getattr(record, column) for column in columns] for record in records]
    return DataFrame(rows, columns=list(columns))


def _plain(event: Event) -> Json:
    if not isinstance(event, Receipt):
        return {"at": event.at, "event": type(event).__name__} | asdict(event)
    return {
        "at": event.at,
        "event": "Transaction",
        "function": event.op.function,
        "arguments": asdict(event.op),  # type: ignore[call-overload]
        "revert": event.revert,
        "logs": [
            {"event": type(log).__name__} | asdict(log)  # type: ignore[call-overload]
            for log in event.events
        ],
    }
