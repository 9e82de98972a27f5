"""`make notebooks`: run each notebook, and save what it shows before a reader has run it.

Each output keeps its text, which nbval compares. A reader sees something else in its place: a still
picture of a widget, or else a line that gives no answer away.
"""

import os
import sys
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from tests.stills import camera, film_html, readme_animation, still
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.report.theme import LOST_WIDGET

WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
UNRUN = f'<style>{LOST_WIDGET}</style><i style="opacity: 0.75">Run this cell to see its result.</i>'
# A run that has only just begun makes an empty picture.
PLAY_A_WHILE = """
from vorq_lab.stage.widgets import panel as _panels
for _panel in _panels._open.values():
    if _panel._speed and not _panel._closed and _panel.scenario.duration < 2 * 86_400:
        _panel.advance(f"{_panel.scenario.duration / 12:.0f}s")
"""


def regenerate(path):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(new_code_cell(PLAY_A_WHILE))
    with TemporaryDirectory() as folder:  # No picture may show the record of whoever runs this.
        env = os.environ | {"VORQ_LAB_PROGRESS": f"{folder}/progress.json"}
        NotebookClient(notebook, record_timing=False).execute(cwd=path.parent, env=env)
    notebook.cells.pop()
    models = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    notebook.metadata["language_info"] = {"name": "python"}
    with camera() as browser:
        cover_outputs(notebook, models, browser)
    nbformat.write(notebook, path)


def cover_outputs(notebook, models, browser):
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        for i, output in enumerate(cell.get("outputs", ())):
            if "data" not in output:  # What a cell prints cannot be covered, so it is folded.
                cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
                continue
            model = models.get(output.data.get(WIDGET, {}).get("model_id"), {}).get("state", {})
            for first in model.get("children", [])[:1]:  # A box is pictured by its first widget.
                model = models[first.removeprefix("IPY_MODEL_")]["state"]
            if "film" in tags:
                shown = {"text/html": film_html(still(browser, model))}
            elif "state" in model and "answer" not in tags:
                shown = {"image/png": b64encode(still(browser, model)).decode()}
            else:
                shown = {"text/html": "<span></span>" if i else UNRUN}
            output.data, output.metadata = {"text/plain": output.data["text/plain"]} | shown, {}


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(NOTEBOOKS.glob("*.ipynb"))):
        regenerate(path)
        print(path.name)
    if not sys.argv[1:]:
        readme_animation()
