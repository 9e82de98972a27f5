from vorq_lab.report.document import SCREEN, Document, Note, SourceLine, on_one_screen
from vorq_lab.report.page import Table

MARKUP = "<img src=x>\x1b[2J"


class Given(Document):
    title = "A report"

    def __init__(self, blocks):
        self.blocks = blocks

    def _blocks(self):
        return self.blocks

    def to_json(self):
        return {}


def test_remarks_fill_one_screen_and_the_rest_are_counted():
    remarks = [f"Remark {n}." for n in range(40)]
    lines = Given(on_one_screen(["A lead."], remarks, "The end.")).to_text().splitlines()
    shown = sum(line.startswith("Remark") for line in lines)
    assert len(lines) == SCREEN and lines[-1] == f"The end. It has {40 - shown} more remarks."


def test_every_kind_of_block_keeps_a_name_as_text():
    diagnostic = Note("warn", MARKUP, MARKUP, "code", SourceLine(MARKUP, 1, 1, MARKUP))
    report = Given([MARKUP, Note("bad", MARKUP, MARKUP), diagnostic, Table([MARKUP], [[MARKUP]])])
    assert all("&lt;img" in part and "<img" not in part for part in report.drawn())
    assert "\x1b" not in report.to_text()
