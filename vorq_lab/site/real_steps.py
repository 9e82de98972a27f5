"""Takes the steps that need the real chain or the real vorqd, so that a browser can show them."""

import json
import sys
from pathlib import Path

from platformdirs import user_cache_path

from vorq_lab.files import write_text
from vorq_lab.site.reading.notebook import read_notebook
from vorq_lab.site.runtime import run


def record_real_steps(notebooks: Path, build: str) -> tuple[str, list[str]]:
    """Return the recordings as JSON, and a line for each step that could not be taken."""
    kept = user_cache_path("vorq-lab") / "recorded-steps.json"
    last = json.loads(kept.read_text()) if kept.is_file() else {}
    if last.get("build") != build or last["faults"]:
        answer = notebooks.with_name("recorded-steps.json")
        # In a process of its own, since it runs a host's cells, and starts chains and daemons.
        run("Python", [sys.executable, "-m", __name__, answer], notebooks)
        last = json.loads(answer.read_text()) | {"build": build}
        write_text(kept, json.dumps(last))
    return json.dumps(last["recordings"]), last["faults"]


def _take_steps() -> list[str]:
    """Run each cell that is tagged `recording`, after its notebook's first."""
    from IPython.core.interactiveshell import InteractiveShell

    from vorq_lab.course import lesson11
    from vorq_lab.errors import LabError
    from vorq_lab.stage.widgets.panel import close_panels

    shell, faults = InteractiveShell.instance(), []
    for path in sorted(Path().glob("*.ipynb")):
        code = [cell for cell in read_notebook(path).cells if cell.is_code]
        if not any("recording" in cell.tags for cell in code):
            continue
        for cell in code:
            if cell is code[0] or "recording" in cell.tags:
                result = shell.run_cell(cell.source)  # type: ignore[no-untyped-call]
                if error := result.error_before_exec or result.error_in_exec:
                    faults.append(f"{path}, cell {cell.number}: could not be recorded. {error}")
        close_panels()
        shell.reset()  # type: ignore[no-untyped-call]
    try:
        lesson11.record()
    except LabError as refusal:
        faults.append(f"Lesson 11 could not be recorded. {refusal}")
    return faults


if __name__ == "__main__":
    from vorq_lab.course import recordings
    from vorq_lab.progress import store

    with recordings.taking() as taken, store.unrecorded():
        faults = _take_steps()
    Path(sys.argv[1]).write_text(json.dumps({"recordings": taken, "faults": faults}))
