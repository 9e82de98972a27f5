"""`vorq-lab` and `vorq-lab init`: the reader's own copy of the notebooks, in JupyterLab."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

from vorq_lab.bundled import IN_CHECKOUT, NOTEBOOKS
from vorq_lab.errors import InputError
from vorq_lab.network.chain.binary import find_anvil

FIRST_NOTEBOOK = "00_welcome.ipynb"
FOLDER = Path("vorq-lab-notebooks")
# A reload brings back only the panels of a saved notebook, so these defaults save it at once.
JUPYTER_DEFAULTS = Path(__file__).with_name("jupyter")

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks into a folder. Files that are already there are left as they are."""
    copied = kept = 0
    try:
        for source in sorted(NOTEBOOKS.rglob("*")):
            relative = source.relative_to(NOTEBOOKS)
            if source.is_dir() or any(part.startswith(".") for part in relative.parts):
                continue
            if os.path.lexists(target := folder / relative):
                kept += 1
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            copied += 1
    except OSError as error:
        raise InputError(f"{folder}: cannot take the notebooks ({error.strerror}).") from None
    print(f"{folder}: copied {copied} files, and left {kept} that were already there.", flush=True)


@app.command()
def new_lesson(name: Annotated[str, Argument(metavar="NAME")]) -> None:
    """Write NAME.ipynb: a lesson with a prediction, a panel and an exercise, to make your own."""
    from vorq_lab.course.new_lesson import write_lesson

    print(f"Wrote {write_lesson(name)}.")


def _trust_shipped_notebooks() -> None:
    """Without this, Jupyter draws no live panel after a reload until every cell has been run.

    A signature holds for exactly this content, so no edited or foreign notebook gains by it.
    """
    import nbformat
    from nbformat.sign import NotebookNotary

    with suppress(OSError), NotebookNotary() as notary:
        for path in NOTEBOOKS.glob("*.ipynb"):
            notary.sign(nbformat.read(path, as_version=4))


@app.command("open", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def open_lab(context: Context) -> None:
    """Open the notebooks in JupyterLab, which gets any options, such as --port."""
    find_anvil()  # Any trouble shows here, and not later in the first cell.
    if IN_CHECKOUT:
        folder = NOTEBOOKS
    else:
        folder = Path() if Path(FIRST_NOTEBOOK).exists() else FOLDER
        init(folder)
    _trust_shipped_notebooks()
    settings: dict[str, object] = {
        "ServerApp.root_dir": folder.resolve(),
        "LabApp.default_url": f"/lab/tree/{FIRST_NOTEBOOK}",
    }
    if os.geteuid() == 0 and "--allow-root" not in context.args:
        settings["ServerApp.allow_root"] = True
    given = " ".join(context.args)
    options = [f"--{key}={value}" for key, value in settings.items() if key not in given]
    config_path = filter(None, (os.environ.get("JUPYTER_CONFIG_PATH"), str(JUPYTER_DEFAULTS)))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(config_path)
    # Jupyter prints its address, token included, and opens a browser if there is one.
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *options, *context.args])
