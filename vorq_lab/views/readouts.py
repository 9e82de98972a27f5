"""The parts of a live panel that are HTML."""

from collections import Counter
from collections.abc import Mapping
from html import escape
from itertools import islice

from vorq_lab.daemon import events as daemon
from vorq_lab.durations import clock_time, exact
from vorq_lab.network import Receipt, ops
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.events import Disturbed, Event
from vorq_lab.trace.trace import Trace
from vorq_lab.views.receipts import call_text, result_text

# Each state has a sign as well as a colour.
SIGNS = {
    "held": "■",
    "running": "▶",
    "waiting": "…",
    "backing off": "↻",
    "dropped": "×",
    "overdue": "!",
    "free": "",
    "not yet granted": "",
}
MOST_SLOTS_DRAWN = 40  # Past this, the strip shows shares.
FEED_SEARCH = 3000  # How many events back the feed looks, so that a long run costs no more.

_DAEMON_STATES = SIGNS.keys() - {"held", "dropped"}
_UNSAID = (daemon.Polled, daemon.AttemptStarted)


def stats(figures: Mapping[str, object]) -> str:
    tiles = "".join(
        f"<div class='vq-stat' data-name='{escape(name)}'>{escape(name)}"
        f"<b>{escape(str(value))}</b></div>"
        for name, value in figures.items()
    )
    return f"<div class='vq-stats'>{tiles}</div>"


def totals(trace: Trace, provider: str) -> str:
    record = trace.provider(provider)
    return stats(
        {
            f"time on the {trace.engine}": clock_time(trace.now),
            "reputation": record.reputation,
            "grant": record.grant,
            "held": len(record.held),
            "settled": record.outcomes["settled"],
            "free fails": record.outcomes["failed_free"],
            "penalties": len(record.penalties),
        }
    )


def slot_counts(trace: Trace, provider: str) -> dict[str, int]:
    record = trace.provider(provider)
    counts = Counter(job.state(trace.now) for job in record.held.values())
    if not record.polls:  # Without a daemon, a job is just held.
        counts["held"] = counts.pop("waiting", 0)
    counts["free"] = max(0, record.grant - len(record.held))
    counts["not yet granted"] = max(0, record.allowance - counts.total())
    always = _DAEMON_STATES if record.polls else ("held", "free", "not yet granted")
    return {state: counts[state] for state in SIGNS if counts[state] or state in always}


def slot_strip(trace: Trace, provider: str) -> str:
    counts = slot_counts(trace, provider)
    if sum(counts.values()) <= MOST_SLOTS_DRAWN:
        strip = "".join(_slot(state, SIGNS[state]) * n for state, n in counts.items())
    else:
        strip = "".join(
            _slot(state, SIGNS[state], f"flex: {n} 0 14px") for state, n in counts.items() if n
        )
    key = "".join(
        f"<span{'' if n else ' class=vq-faint'}>{_slot(state, SIGNS[state])}{n} {state}</span>"
        for state, n in counts.items()
    )
    return f"<div class='vq-slots'>{strip}</div><div class='vq-key'>{key}</div>"


def because(trace: Trace, provider: str) -> str:
    """Say, for each model, which limit set the last poll's `free`."""
    record = trace.provider(provider)
    if not record.up:
        return "<div class='vq-because'><b>No poll:</b> vorqd is down</div>"
    return "".join(
        "<div class='vq-because'><span class='vq-faint'>"
        f"{escape(model) if len(record.polls) > 1 else 'last poll'}:</span> "
        f"<b>free = {polls[-1].free}</b> because {polls[-1].because}</div>"
        for model, polls in record.polls.items()
    )


def window_use(simulation: Simulation, provider: str, model: str) -> str:
    entry = simulation.daemons[provider].entries.get(model)
    rows = []
    for window, started, reserved in entry.window_use(simulation.clock.now) if entry else ():
        left = max(0, window.count - started - reserved)
        rows.append(
            f"<div class='vq-window'><span>window <b>{exact(window.length)}: {window.count}</b>"
            f"</span><div class='vq-meter'><i class='vq-running' style='flex: {started}'></i>"
            f"<i class='vq-waiting' style='flex: {reserved}'></i><i style='flex: {left}'></i>"
            f"</div><span>{started} started, {reserved} reserved, {left} left</span></div>"
        )
    return "".join(rows)


def feed(trace: Trace, lines: int = 5) -> str:
    """List the latest transactions and log lines, the newest first."""
    named = len(trace.ledger.providers) > 1
    recent = (_feed_line(event, named) for event in islice(reversed(trace.events), FEED_SEARCH))
    shown = "".join(islice(filter(None, recent), lines))
    return f"<div class='vq-feed' style='height: {15 * lines}px'>{shown}</div>"


def _feed_line(event: Event, named: bool) -> str:
    if isinstance(event, Receipt) and not isinstance(event.op, ops.Post):
        source, text = "chain", " · ".join(filter(None, (call_text(event.op), result_text(event))))
        penalty = isinstance(event.op, ops.Fail | ops.Reclaim) and len(event.events) > 1
        bad = penalty or bool(event.revert)
    elif isinstance(event, daemon.DaemonEvent | Disturbed) and not isinstance(event, _UNSAID):
        bad = isinstance(event, Disturbed | daemon.Crashed)
        source = "world" if isinstance(event, Disturbed) else "vorqd"
        text = f"{event.provider}: " * named + str(event)
    else:
        return ""
    return (
        f"<div class='vq-line'><span class='vq-faint'>{clock_time(event.at)} {source}</span> "
        f"<span{' class=vq-bad' * bad}>{escape(text)}</span></div>"
    )


def _slot(state: str, sign: str, style: str = "") -> str:
    name = state.replace(" ", "-")
    return f"<span class='vq-slot vq-{name}' style='{style}' title='{state}'>{sign}</span>"
