"""A finished run, summed up for a terminal or as one page."""

from vorq_lab.durations import spoken
from vorq_lab.report.history import comparison, history
from vorq_lab.report.markup import render
from vorq_lab.report.page import Table, html_figure, html_table, offline_page, paragraph
from vorq_lab.report.timeline import timeline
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
_HEADER = ("provider", *_COLUMNS.values())

MOST_DETAILED = 12  # Providers that get figures of their own.


def headline(trace: Trace) -> str:
    summary = trace.summary()
    return (
        f"{summary['scenario']}: {spoken(trace.now)} on the {trace.engine}, "
        f"seed {summary['seed']}. {summary['orders']:,} orders, "
        f"{summary['unclaimed']:,} of them never claimed."
    )


def _rows(trace: Trace) -> list[tuple[object, ...]]:
    providers = trace.summary()["providers"]
    return [(name, *(totals[key] for key in _COLUMNS)) for name, totals in providers.items()]


def summed_up(trace: Trace) -> str:
    header = [title.replace(" ", "\n") for title in _HEADER]  # To fit 80 columns.
    return f"{headline(trace)}\n{Table(header, _rows(trace))!r}"


def run_report(trace: Trace) -> str:
    names = list(trace.ledger.providers)
    parts = [
        paragraph(trace.scenario.about),
        paragraph(headline(trace)),
        html_table(_HEADER, _rows(trace)),
    ]
    if len(names) > 1:
        parts += [render("heading", "All providers"), html_figure(comparison(trace, 420))]
    for name in names[:MOST_DETAILED]:
        parts += [
            render("heading", f"{name}: reputation, grant and last jobs"),
            html_figure(history(trace, name, 260)),
            html_figure(timeline(trace, name, rows=12)),
        ]
    if len(names) > MOST_DETAILED:
        parts.append(paragraph(f"Only the first {MOST_DETAILED} providers have their own figures."))
    return offline_page(trace.scenario.name, parts)
