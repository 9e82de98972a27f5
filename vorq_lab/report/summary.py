"""A run in a sentence and a table, for the terminal, the report and a panel's text form."""

from vorq_lab.durations import spoken
from vorq_lab.trace.trace import Trace

_COLUMNS = {
    "settled": "settled",
    "failed_free": "free fails",
    "failed_late": "penalised fails",
    "reclaimed": "reclaimed",
    "held": "held",
    "reputation": "reputation",
    "lowest_reputation": "lowest",
    "grant": "grant",
}
SUMMARY_HEADER = ("provider", *_COLUMNS.values())


def headline(trace: Trace) -> str:
    summary = trace.summary()
    return (
        f"{summary['scenario']}: {spoken(trace.now)} on the {trace.engine}, "
        f"seed {summary['seed']}. {summary['orders']:,} orders, "
        f"{summary['unclaimed']:,} of them never claimed."
    )


def summary_rows(trace: Trace) -> list[tuple[object, ...]]:
    providers = trace.summary()["providers"]
    return [(name, *(totals[key] for key in _COLUMNS)) for name, totals in providers.items()]
