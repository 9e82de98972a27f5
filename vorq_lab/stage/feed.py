"""A run's latest transactions and log lines."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

from vorq_lab.daemon import events as daemon
from vorq_lab.durations import clock_time
from vorq_lab.network import Receipt, events, ops
from vorq_lab.report.receipts import call_text, result_text
from vorq_lab.trace.events import Disturbed, Event
from vorq_lab.trace.trace import Trace

SEARCHED = 3000  # How many events back the feed looks, so that a long run costs no more.


def is_news(event: Event) -> bool:
    """Whether an event changes what a provider holds, or how it stands."""
    if isinstance(event, Receipt):
        return not isinstance(event.op, ops.Post)
    return isinstance(event, daemon.DaemonEvent | Disturbed) and type(event) is not daemon.Polled


def feed(trace: Trace, at: float, lines: int = 4) -> list[dict[str, Any]]:
    """Return the latest news by time `at`, the newest first."""
    return list(islice(_lines(trace, at), lines))


def _lines(trace: Trace, at: float) -> Iterator[dict[str, Any]]:
    named = len(trace.ledger.providers) > 1
    end = bisect_right(trace.events, at, key=attrgetter("at"))
    for event in reversed(trace.events[max(0, end - SEARCHED) : end]):
        if not is_news(event) or isinstance(event, daemon.AttemptStarted):
            continue
        if isinstance(event, Receipt):
            source, job = "chain", getattr(event.op, "job", None)
            text = " · ".join(filter(None, (call_text(event.op), result_text(event))))
            kinds = {type(log) for log in event.events}
            bad = bool(event.revert) or {events.Ended, events.ReputationChanged} <= kinds
            yield _line(event, source, text, bad, job)
        elif isinstance(event, daemon.DaemonEvent | Disturbed):
            text = f"{event.provider}: {event}" if named else str(event)
            bad = isinstance(event, Disturbed | daemon.Crashed)
            speaker = "world" if isinstance(event, Disturbed) else "vorqd"
            yield _line(event, speaker, text, bad, getattr(event, "job", None))


def _line(event: Event, source: str, text: str, bad: bool, job: str | None) -> dict[str, Any]:
    return {"clock": clock_time(event.at), "source": source, "text": text, "bad": bad, "job": job}
