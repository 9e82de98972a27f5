"""`make notebooks`: run each notebook, and save it with text outputs and nothing else."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from vorq_lab.bundled import NOTEBOOKS


def regenerate(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, store_widget_state=False, record_timing=False).execute(cwd=path.parent)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if "data" in output:
                output.data, output.metadata = {"text/plain": output.data["text/plain"]}, {}
            # Folded until the cell is run, so that no answer shows before the reader has guessed.
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(NOTEBOOKS.glob("*.ipynb"))):
        regenerate(path)
        print(path.name)
