"""A finished run as one page."""

from html import escape

from vorq_lab.trace.trace import Trace
from vorq_lab.views.history import comparison, history
from vorq_lab.views.page import html_figure, html_table, offline_page
from vorq_lab.views.summary import SUMMARY_HEADER, headline, summary_rows
from vorq_lab.views.timeline import timeline

MOST_DETAILED = 12  # Providers that get figures of their own.


def run_report(trace: Trace) -> str:
    names = list(trace.ledger.providers)
    parts = [
        f"<p>{escape(trace.scenario.about)}</p><p class='vq-faint'>{escape(headline(trace))}</p>",
        html_table(SUMMARY_HEADER, summary_rows(trace)),
    ]
    if len(names) > 1:
        parts += ["<h2>All providers</h2>", html_figure(comparison(trace, 420))]
    for name in names[:MOST_DETAILED]:
        parts += [
            f"<h2>{escape(name)}: reputation, grant and last jobs</h2>",
            html_figure(history(trace, name, 260)),
            html_figure(timeline(trace, name, rows=12)),
        ]
    if len(names) > MOST_DETAILED:
        parts.append(f"<p>Only the first {MOST_DETAILED} providers have figures of their own.</p>")
    return offline_page(trace.scenario.name, parts)
