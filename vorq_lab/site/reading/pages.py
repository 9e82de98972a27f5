"""Writes `read/`: a page for each notebook of a built site, and what the pages share."""

import gzip
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from platformdirs import user_cache_path

from vorq_lab.files import Json, write_text
from vorq_lab.site.reading.markdown import highlighted
from vorq_lab.site.reading.notebook import Notebook, read_notebook
from vorq_lab.site.reading.prose import prose
from vorq_lab.site.runtime import PLOTLY_FILE, run
from vorq_lab.stage.scripts import joined
from vorq_lab.stage.widgets.base import STYLE

FRONT_PAGE = "00_welcome"

_HERE = Path(__file__).parent
_STATIC = _HERE / "static"
_STILL = {
    "parts",
    "children",
}  # Traits of a report's screen and of a box. Neither needs Python.
# JupyterLite's own kernel and its completer, and plotly, whose figures a page draws by itself.
_NOT_FOR_PAGES = {
    "ipykernel",
    "piplite",
    "pyodide-kernel",
    "micropip",
    "jedi",
    "parso",
    "plotly",
    "narwhals",
}


@dataclass(frozen=True)
class WebPage:
    notebook: Notebook
    recording: Json

    @property
    def title(self) -> str:
        return self.notebook.heading or self.notebook.name

    @property
    def number(self) -> str:
        found = re.match(r"(\d+[a-z]?) · ", self.title)
        return found[1] if found else ""

    @property
    def lesson(self) -> str:
        """What the reader's record calls it. It is empty for a page that is no lesson."""
        return self.number or str(self.recording["lesson"])


def write_pages(site: Path, build: str) -> list[str]:
    """Return a line for each part of a notebook that its page cannot draw."""
    notebooks = [read_notebook(path) for path in sorted((site / "files").glob("*.ipynb"))]
    python: Json = _python(site / "pyodide") | {"build": build}
    recordings = _record(site / "pyodide", python["packages"], notebooks)
    pages = [WebPage(notebook, recordings[notebook.name]) for notebook in notebooks]
    pages.sort(key=lambda page: (page.notebook.name != FRONT_PAGE, not page.lesson))

    folder = site / "read"
    folder.mkdir()
    (site / "pyodide" / PLOTLY_FILE).rename(folder / "plotly.js")
    (folder / "page.js").write_text(joined(_STATIC / "page.js"), "utf-8")
    (folder / "page.css").write_text(STYLE + (_STATIC / "page.css").read_text("utf-8"), "utf-8")
    worker = (_STATIC / "worker.js").read_text("utf-8")
    worker = worker.replace('JSON.parse("{}")', json.dumps(python))
    (folder / "worker.js").write_text(worker, "utf-8")

    templates = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
    templates.filters["highlighted"] = highlighted
    faults = []
    for page in pages:
        name, films = page.notebook.name, page.recording["films"]
        drawn = {}
        for i, cell in enumerate(page.notebook.cells):
            if cell.is_code:
                found = page.recording["faults"].get(str(i), [])
            else:
                drawn[i], found = prose(cell, recordings, site / "files")
            faults += [f"{name}.ipynb, cell {cell.number}: {each.rstrip('.')}." for each in found]
        data = _data(page) | {"build": build}
        template = templates.get_template("page.html")
        html = template.render(page=page, pages=pages, data=data, prose=drawn)
        (folder / f"{name}.html").write_text(html, "utf-8")
        if any(films.values()):
            # Packed here, because a plain web server would send it as it is.
            (folder / f"{name}.film").write_bytes(
                gzip.compress(json.dumps(films).encode(), mtime=0)
            )
    return faults


def _python(pyodide: Path) -> Json:
    """Return the packages that a page loads, and the bytes that its progress bar counts up to."""
    listed = json.loads((pyodide / "pyodide-lock.json").read_text())["packages"]
    packages = sorted(listed.keys() - _NOT_FOR_PAGES)
    files = ["pyodide.asm.wasm", "python_stdlib.zip", *(listed[p]["file_name"] for p in packages)]
    return {"packages": packages, "bytes": sum((pyodide / name).stat().st_size for name in files)}


def _record(pyodide: Path, packages: list[str], notebooks: list[Notebook]) -> Json:
    pages = {
        notebook.name: {
            i: cell.source
            for i, cell in enumerate(notebook.cells)
            if cell.is_code and (cell.recorded or not cell.waits)
        }
        for notebook in notebooks
    }
    asked = json.dumps({"packages": packages, "pages": pages})
    # The last recording is kept, so that a room restarts quickly. The lock file has the lab's hash.
    recipe = _digest(asked + (pyodide / "pyodide-lock.json").read_text())
    kept = user_cache_path("vorq-lab") / "recorded-pages.json"
    last = json.loads(kept.read_text()) if kept.is_file() else {}
    if recipe in last:
        return dict(last[recipe])
    with TemporaryDirectory() as scratch:
        question, answer = Path(scratch, "question.json"), Path(scratch, "answer.json")
        question.write_text(asked)
        run("Node.js", ["node", _HERE / "record.mjs", question, answer], pyodide)
        recordings = dict(json.loads(answer.read_text()))
    write_text(kept, json.dumps({recipe: recordings}))
    return recordings


def _data(page: WebPage) -> Json:
    """Return what the page's script needs. What a reader did is kept under each part's `key`."""
    cells, widgets, scripts = {}, {}, list[str]()
    needed = _last_needed(page)
    for i, cell in enumerate(page.notebook.cells):
        if cell.is_code:
            cells[i] = {
                "source": cell.source,
                "key": _digest(cell.source),
                "waits": cell.waits or i > needed,
                "recorded": cell.recorded,
            }
    for name, traits in page.recording["widgets"].items():
        cell_number = name.partition(".")[0]
        if cell_number == "later" or not cells[int(cell_number)]["recorded"]:
            continue
        widgets[name] = dict(traits)
        if "_esm" in traits:
            if traits["_esm"] not in scripts:
                scripts.append(traits["_esm"])
            widgets[name]["_esm"] = scripts.index(traits["_esm"])
    return {
        "name": page.notebook.name,
        "front": page.notebook.name == FRONT_PAGE,
        "cells": cells,
        "widgets": widgets,
        "scripts": scripts,
        "filmed": any(page.recording["films"].values()),
        "frameSeconds": page.recording["frame_s"],
        # A widget's kept state is of no use to another version of its script.
        "edition": _digest("".join(t.get("_esm", "") for t in page.recording["widgets"].values())),
    }


def _last_needed(page: WebPage) -> int:
    """Return the last cell that must run in the reader's Python. The rest only show a result."""
    widgets = page.recording["widgets"].items()
    with_widgets = {
        name.partition(".")[0] for name, traits in widgets if not traits.keys() & _STILL
    }
    cells = enumerate(page.notebook.cells)
    live = (i for i, cell in cells if cell.button or not cell.recorded or str(i) in with_widgets)
    return max(live, default=-1)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
