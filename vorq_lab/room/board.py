"""The ranking, and the feed of penalties."""

from collections.abc import Mapping

from vorq_lab.durations import clock_time
from vorq_lab.files import Json
from vorq_lab.report.page import Table
from vorq_lab.rules import PENALTY
from vorq_lab.trace.ledger import JobRecord
from vorq_lab.trace.trace import Trace

COLUMNS = ("rank", "name", "settled", "free_fails", "penalties", "reputation", "grant")
FEED_LINES = 12
_WHY = {
    "backend_exhausted": "ran out of attempts",
    "deadline_wait": "ran out of time",
    "backend_error": "refused by the backend",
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


def why_failed(job: JobRecord) -> str:
    return "reclaimed" if job.outcome == "reclaimed" else _WHY.get(job.reason or "", "failed")


def penalty_feed(trace: Trace) -> list[Json]:
    """Return the latest penalties. One provider's for one reason, in ten minutes, make one line."""
    lines = []
    for record in trace.ledger.providers.values():
        bursts: dict[tuple[float, str], list[float]] = {}
        for job in record.penalties:
            ended_at = job.ended_at or 0
            bursts.setdefault((ended_at // 600, why_failed(job)), []).append(ended_at)
        lines += [(ends[-1], record.name, len(ends), why) for (_, why), ends in bursts.items()]
    return [
        {"name": name, "count": count, "each": -PENALTY, "why": why}
        for _, name, count, why in sorted(lines, reverse=True)[:FEED_LINES]
    ]


def round_view(number: int, trace: Trace) -> Json:
    incidents = next((record.incidents for record in trace.ledger.providers.values()), [])
    return {
        "number": number,
        "name": trace.scenario.name,
        "clock": clock_time(trace.now),
        "progress": trace.now / trace.scenario.duration,
        "incident": next((i.kind for i in incidents if trace.now < i.at + i.lasts), None),
        "ranking": ranking(trace),
        "feed": penalty_feed(trace),
    }


def renamed(rows: list[Json], names: Mapping[str, str | None]) -> list[Json]:
    """Give rows the names that their seats have now, and leave out those that were removed."""
    named = (row | {"name": names.get(row["name"], row["name"])} for row in rows)
    return [row for row in named if row["name"]]


def reranked(rows: list[Json], names: Mapping[str, str | None]) -> list[Json]:
    """Return a ranking under today's names, closed up where a seat has been removed."""
    kept = renamed(rows, names)
    return [row | {"rank": 1 + sum(other["rank"] < row["rank"] for other in kept)} for row in kept]
