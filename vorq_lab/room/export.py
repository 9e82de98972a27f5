"""Every round's results as CSV."""

import csv
import io

from vorq_lab.room.board import COLUMNS
from vorq_lab.room.store import Store


def results_csv(store: Store) -> str:
    out = io.StringIO()
    out.write("\ufeff")  # Without it, Excel misreads names that are not ASCII.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(("round", "scenario", *COLUMNS))
    for number, result in store.results().items():
        for row in result["ranking"] if result else ():
            assert result
            writer.writerow(map(_as_text, (number, result["name"], *(row[c] for c in COLUMNS))))
    return out.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
