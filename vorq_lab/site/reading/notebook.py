"""What a page takes from a notebook: its title, its cells, and what their tags ask for."""

import re
from dataclasses import dataclass
from pathlib import Path

from vorq_lab.errors import InputError
from vorq_lab.files import Json, json_values, read_text

MAX_NOTEBOOK_BYTES = 50_000_000


@dataclass(frozen=True)
class Cell:
    number: int  # In the notebook, counted from 1.
    is_code: bool
    source: str
    tags: list[str]
    attachments: Json

    @property
    def button(self) -> str:
        """The label of the button that runs this cell, if it has one."""
        if "exercise" in self.tags:
            return "Check my code" if self.fold else "Check"
        return self._label("button") or self._label("again")

    @property
    def fold(self) -> str:
        """The label of the fold that it shares with its neighbours, if it is folded away."""
        return self._label("fold")

    @property
    def waits(self) -> bool:
        """Whether only its button runs it."""
        return "exercise" in self.tags or bool(self._label("button"))

    @property
    def recorded(self) -> bool:
        """Whether the page comes with its result. An exercise's is that of the untouched code."""
        return "personal" not in self.tags and not self._label("button")

    def _label(self, kind: str) -> str:
        labels = (tag.partition(":")[2] for tag in self.tags if tag.startswith(f"{kind}:"))
        return next(labels, "").strip()


@dataclass(frozen=True)
class Notebook:
    name: str  # The file's, without its suffix.
    cells: list[Cell]

    @property
    def heading(self) -> str:
        """The `# heading` that it opens with, if it does."""
        opening = next((cell.source for cell in self.cells if not cell.is_code), "")
        found = re.match(r"\s*# +(.+)", opening)
        return re.sub(r"\\(\W)", r"\1", found[1].strip()) if found else ""


def read_notebook(path: Path) -> Notebook:
    values = json_values(read_text(path, MAX_NOTEBOOK_BYTES), str(path))
    try:
        numbered = enumerate(values[0]["cells"], 1)
        cells = [_cell(number, cell) for number, cell in numbered if cell["cell_type"] != "raw"]
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{path}: is not a Jupyter notebook.") from None
    shown = [cell for cell in cells if cell.source.strip() and "notebook-only" not in cell.tags]
    return Notebook(path.stem, shown)


def _cell(number: int, cell: Json) -> Cell:
    return Cell(
        number=number,
        is_code=cell["cell_type"] == "code",
        source="".join(cell["source"]),
        tags=[str(tag) for tag in cell["metadata"].get("tags", ())],
        attachments=cell.get("attachments", {}),
    )
