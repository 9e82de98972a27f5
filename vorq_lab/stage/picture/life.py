"""One job's life in sentences, each with the transaction behind it."""

from typing import Any

from vorq_lab import rules
from vorq_lab.durations import clock_time, exact, spoken
from vorq_lab.network import Receipt, events, reverts
from vorq_lab.report.receipts import call_text, event_text
from vorq_lab.stage.picture.moments import moments_of
from vorq_lab.trace.events import Event
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace

MOST_LINES = 24  # A claim that reverts is sent again on every sweep.


def life(trace: Trace, name: str, at: float) -> dict[str, Any]:
    job = trace.ledger.jobs[name]
    past = [event for event in moments_of(trace).of_job[name] if event.at <= at]
    skipped = max(0, len(past) - MOST_LINES)
    lines = [_line(event, job) for event in past[: MOST_LINES // 2]]
    if skipped:
        lines.append({"clock": "…", "text": f"{skipped:,} more steps"})
    lines += [_line(event, job) for event in past[MOST_LINES // 2 + skipped :]]
    ordered = f"A client orders {job.model}, with an SLA of {exact(job.sla)}."
    return {"job": name, "lines": [{"clock": clock_time(job.ordered_at), "text": ordered}, *lines]}


def _line(event: Event, job: JobRecord) -> dict[str, str]:
    clock = clock_time(event.at)
    if not isinstance(event, Receipt):
        return {"clock": clock, "text": f"vorqd: {str(event).removeprefix(f'{job.job}: ')}."}
    sent = [call_text(event.op), *map(event_text, event.events)]
    if event.tx_hash:
        sent.append(f"tx {event.tx_hash[:10]}…")
    return {"clock": clock, "text": _meaning(event, job), "transaction": " · ".join(sent)}


def _meaning(receipt: Receipt, job: JobRecord) -> str:
    if receipt.revert:
        return f"Reverted with {receipt.revert}. {reverts.BY_NAME[receipt.revert]()}"
    if any(isinstance(log, events.Claimed) for log in receipt.events):
        return f"Claimed. It fills a slot, and its {rules.FAIL_GRACE} s of grace begin."
    after = f"{spoken(int(receipt.at) - (job.claimed_at or 0))} after the claim"
    return {
        "settled": f"Settled, {after}: +{rules.SETTLE_REWARD}.",
        "failed_free": f"Failed {after}, inside the grace window: free.",
        "failed_late": f"Failed {after}, past the grace window: −{-rules.PENALTY}.",
        "reclaimed": f"Reclaimed {after}, because it was overdue: −{-rules.PENALTY}.",
    }.get(job.outcome, "Its client withdrew it.")
