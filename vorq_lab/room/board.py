"""The ranking, and the feed of penalties."""

from itertools import groupby
from typing import Any

from vorq_lab.rules import PENALTY
from vorq_lab.trace.trace import Trace
from vorq_lab.views.page import Table

Json = dict[str, Any]

COLUMNS = ("rank", "name", "settled", "free_fails", "penalties", "reputation", "grant")
FEED_LINES = 12
_WHY = {
    "backend_exhausted": "out of attempts",
    "deadline_wait": "ran out of time",
    "claim_expired": "expired while down",
}


def ranking(trace: Trace) -> list[Json]:
    """Rank by jobs settled, and then by reputation. Equals share a rank."""
    records = list(trace.ledger.providers.values())
    scores = [(record.outcomes["settled"], record.reputation) for record in records]
    rows: list[Json] = [
        {
            "rank": 1 + sum(other > score for other in scores),
            "name": record.name,
            "settled": record.outcomes["settled"],
            "free_fails": record.outcomes["failed_free"],
            "penalties": len(record.penalties),
            "reputation": record.reputation,
            "grant": record.grant,
        }
        for record, score in zip(records, scores, strict=True)
    ]
    return sorted(rows, key=lambda row: (row["rank"], row["name"]))


def ranking_table(rows: list[Json]) -> Table:
    header = ("", *(column.replace("_", " ") for column in COLUMNS[2:]))
    return Table(
        header, [(f"{r['rank']}. {r['name']}", *(r[c] for c in COLUMNS[2:])) for r in rows]
    )


def penalty_feed(trace: Trace) -> list[Json]:
    """Return the latest penalties. One provider's within ten minutes make one line."""
    lines = []
    for record in trace.ledger.providers.values():
        for _, burst in groupby(record.penalties, key=lambda job: (job.ended_at or 0) // 600):
            jobs = list(burst)
            last = jobs[-1]
            why = (
                "reclaimed"
                if last.outcome == "reclaimed"
                else _WHY.get(last.reason or "", "failed")
            )
            lines.append((last.ended_at or 0, record.name, len(jobs), why))
    return [
        {"name": name, "count": count, "each": -PENALTY, "why": why}
        for _, name, count, why in sorted(lines, reverse=True)[:FEED_LINES]
    ]
