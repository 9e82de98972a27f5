"""A post-mortem in words. What the log says is kept apart from what follows from it."""

from collections.abc import Iterator

from vorq_lab.postmortem.case import Case
from vorq_lab.postmortem.timeline import evidence
from vorq_lab.views.document import Block, Note
from vorq_lab.views.postmortem.replay import replayed
from vorq_lab.views.postmortem.timeline import evidence_table, timeline_table
from vorq_lab.views.postmortem.verdict import basis, cost_table, doubts, verdict_notes


def blocks(case: Case) -> Iterator[Block]:
    yield from verdict_notes(case)
    yield from (Note("warn", "", doubt) for doubt in doubts(case))
    yield cost_table(case)
    if quotes := evidence(case):
        yield evidence_table(case.night, quotes)
    yield timeline_table(case)
    yield from replayed(case)
    yield basis(case)
