"""A finished run as one page."""

from vorq_lab.report.history import comparison, history
from vorq_lab.report.markup import render
from vorq_lab.report.page import html_figure, html_table, offline_page, paragraph
from vorq_lab.report.summary import SUMMARY_HEADER, headline, summary_rows
from vorq_lab.report.timeline import timeline
from vorq_lab.trace.trace import Trace

MOST_DETAILED = 12  # Providers that get figures of their own.


def run_report(trace: Trace) -> str:
    names = list(trace.ledger.providers)
    parts = [
        paragraph(trace.scenario.about),
        paragraph(headline(trace)),
        html_table(SUMMARY_HEADER, summary_rows(trace)),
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
