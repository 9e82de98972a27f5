"""A post-mortem in words. What the log says is kept apart from what follows from it."""

from collections.abc import Iterator

from vorq_lab.explaining.case import Case
from vorq_lab.explaining.replay_words import replayed
from vorq_lab.explaining.timeline import evidence
from vorq_lab.explaining.timeline_words import evidence_table, timeline_table
from vorq_lab.explaining.verdict import basis, cost_table, doubts, verdict_notes
from vorq_lab.report.document import Block, Note


def blocks(case: Case) -> Iterator[Block]:
    yield from verdict_notes(case)
    yield from (Note("warn", "", doubt) for doubt in doubts(case))
    yield cost_table(case)
    if quotes := evidence(case):
        yield evidence_table(case.night, quotes)
    yield timeline_table(case)
    yield from replayed(case)
    yield basis(case)
