"""The list of subcommands. Each is a thin layer over the package."""

import gc
from importlib import import_module

from typer import Typer

from vorq_lab.inputs import flags

# Under the headings of --help, and then by module, so that a command loads no other's packages.
_COMMANDS = {
    "Your config": {
        "sizing.command": ("check", "forecast", "size", "compare"),
        "rehearsing.command": ("rehearse", "measure"),
        "alerting.command": ("alerts",),
        "explaining.command": ("explain",),
    },
    "The course": {
        "cli.notebooks": ("init", "new-lesson", "open"),
        "cli.run": ("run",),
        "cli.doctor": ("doctor",),
    },
    "Workshops": {"cli.room": ("room", "roster"), "cli.site": ("site",)},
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
    headings = {home: heading for heading, homes in _COMMANDS.items() for home in homes}
    needed = [home for home in headings if arguments[0] in _COMMANDS[headings[home]][home]]
    for home in needed or headings:
        commands = import_module(f"vorq_lab.{home}").app
        for command in commands.registered_commands:
            command.rich_help_panel = headings[home]
        app.add_typer(commands)
    gc.freeze()  # Neither a worker nor the exit need look for garbage in what was loaded.
    app(arguments, prog_name="vorq-lab")
