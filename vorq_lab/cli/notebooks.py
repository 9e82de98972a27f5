"""`vorq-lab` and `vorq-lab init`: the reader's own copy of the notebooks, in JupyterLab."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from vorq_lab.bundled import IN_CHECKOUT, NOTEBOOKS
from vorq_lab.cli.copies import refresh
from vorq_lab.errors import InputError
from vorq_lab.network.chain.binary import find_anvil

FIRST_NOTEBOOK = "00_welcome.ipynb"
FOLDER = Path("vorq-lab-notebooks")
# These keep a panel across a reload: it saves its notebook, and is drawn again if it gets lost.
JUPYTER_DEFAULTS = Path(__file__).with_name("jupyter")

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks into a folder, or update them there. No edited file is replaced."""
    try:
        done = refresh(NOTEBOOKS, folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot take the notebooks ({error.strerror}).") from None
    print(
        f"{folder}: copied {done.copied} files, updated {done.updated} that you had not edited, "
        f"and left {done.left} as they were."
    )
    for own, new in done.beside.items():
        print(f"You have edited {own.name}, so it is kept. Its new version is {new.name}.")
    sys.stdout.flush()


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


def _readers_folder() -> Path:
    if Path(FIRST_NOTEBOOK).exists() and not Path().samefile(NOTEBOOKS):
        return Path()
    return NOTEBOOKS.parent / FOLDER if IN_CHECKOUT else FOLDER


@app.command("open", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def open_lab(
    context: Context,
    author: Annotated[
        bool, Option("--author", help="Open a clone's tracked notebooks, to change the course.")
    ] = False,
) -> None:
    """Open your copy of the notebooks in JupyterLab, which gets any other options."""
    if author and not IN_CHECKOUT:
        raise InputError("--author needs a clone of the repository. This lab is installed.")
    find_anvil()  # Any trouble shows here, and not later in the first cell.
    given = " ".join(context.args)
    folder = NOTEBOOKS if author else _readers_folder()
    if not author and "ServerApp.root_dir" not in given:
        init(folder)
    _trust_shipped_notebooks()
    settings: dict[str, object] = {
        "ServerApp.root_dir": folder.resolve(),
        "LabApp.extra_labextensions_path": JUPYTER_DEFAULTS / "labextensions",
        "LabApp.default_url": f"/lab/tree/{FIRST_NOTEBOOK}",
    }
    if os.geteuid() == 0 and "--allow-root" not in context.args:
        settings["ServerApp.allow_root"] = True
    options = [f"--{key}={value}" for key, value in settings.items() if key not in given]
    config_path = filter(None, (os.environ.get("JUPYTER_CONFIG_PATH"), str(JUPYTER_DEFAULTS)))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(config_path)
    # Jupyter prints its address, token included, and opens a browser if there is one.
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *options, *context.args])
