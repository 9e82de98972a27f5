"""The list of subcommands. Each is a thin layer over the package."""

import gc
from importlib import import_module

from typer import Typer

from vorq_lab.inputs import flags

# By module, so that a command loads no other's packages.
_COMMANDS = {
    "cli.notebooks": ("init", "new-lesson", "open"),
    "cli.doctor": ("doctor",),
    "cli.run": ("run",),
    "sizing.command": ("check", "forecast", "size", "compare"),
    "rehearsing.command": ("rehearse", "measure"),
    "alerting.command": ("alerts",),
    "explaining.command": ("explain",),
    "cli.room": ("room", "roster"),
    "cli.site": ("site",),
}


def dispatch(arguments: list[str]) -> None:
    arguments = flags.spread_metrics(arguments)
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
        app.add_typer(import_module(f"vorq_lab.{home}").app)
    gc.freeze()  # Neither a worker nor the exit need look for garbage in what was loaded.
    app(arguments, prog_name="vorq-lab")
