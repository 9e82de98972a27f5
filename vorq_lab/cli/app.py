"""The list of subcommands. Each is a thin layer over the package."""

import gc
from importlib import import_module

from typer import Typer

from vorq_lab.cli import options

# By module, so that a command loads no other's packages.
_COMMANDS = {
    "notebooks": ("init", "new-lesson", "open"),
    "doctor": ("doctor",),
    "run": ("run",),
    "sizing": ("check", "forecast", "size", "compare"),
    "rehearsing": ("rehearse", "measure"),
    "explain": ("explain",),
    "room": ("room", "roster"),
    "site": ("site",),
}


def dispatch(arguments: list[str]) -> None:
    arguments = options.spread_metrics(arguments)
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"vorq-lab {version('vorq-lab')}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["open", *arguments]
    # Typer's own tracebacks print local variables, which could hold a config's secrets.
    app = Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        help="VORQ Lab. With no command it opens the notebooks, and passes its options to "
        "JupyterLab.",
    )
    homes = [home for home, commands in _COMMANDS.items() if arguments[0] in commands]
    for home in homes or _COMMANDS:
        app.add_typer(import_module(f"vorq_lab.cli.{home}").app)
    gc.freeze()  # Neither a worker nor the exit need look for garbage in what was loaded.
    app(arguments, prog_name="vorq-lab")
