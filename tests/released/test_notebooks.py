"""Readers keep their copies of the released notebooks. The file holds their code and solutions."""

import json
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from vorq_lab.bundled import NOTEBOOKS

CELLS = json.loads(
    Path(__file__).with_name("notebook_cells_0.1.0.json").read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", CELLS)
def test_a_released_notebook_runs_and_its_solution_solves_it(name, tmp_path):
    (tmp_path / "examples").symlink_to(NOTEBOOKS / "examples")
    notebook = new_notebook(cells=[new_code_cell(source) for source in CELLS[name]])
    where = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=600, resources=where, store_widget_state=False).execute()
    if name[:2].isdigit() and name != "00_welcome":
        assert "Solved" in notebook.cells[-1].outputs[-1]["data"]["text/plain"]
