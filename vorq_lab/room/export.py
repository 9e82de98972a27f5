"""CSV that is safe to open in a spreadsheet, and every round's results in it."""

import csv
import io
from collections.abc import Iterable, Sequence

from vorq_lab.room.board import COLUMNS, reranked
from vorq_lab.room.store import Store


def results_csv(store: Store) -> str:
    rows: list[Sequence[object]] = [("round", "scenario", *COLUMNS)]
    for result in (store.result(number) for number, ended in store.rounds().items() if ended):
        ranking = reranked(result["ranking"], store.names(result["number"]))
        rows += [
            (result["number"], result["name"], *(row[column] for column in COLUMNS))
            for row in ranking
        ]
    return spreadsheet(rows)


def spreadsheet(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    out.write("\ufeff")  # Without it, Excel misreads names that are not ASCII.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)
    return out.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
