"""The list of subcommands. Each is a thin layer over the package."""

from importlib.metadata import version

import typer

from vorq_lab.cli import doctor, explain, notebooks, options, rehearsing, room, run, sizing

# Typer's own tracebacks print local variables, which could hold a config's secrets.
app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    help="VORQ Lab. With no command it opens the notebooks, and passes its options to JupyterLab.",
)
app.add_typer(notebooks.app)
app.command()(doctor.doctor)
app.command()(run.run)
app.add_typer(sizing.app)
app.add_typer(rehearsing.app)
app.command()(explain.explain)
app.add_typer(room.app)


def dispatch(arguments: list[str]) -> None:
    arguments = options.spread_metrics(arguments)
    if arguments == ["--version"]:
        print(f"vorq-lab {version('vorq-lab')}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["open", *arguments]
    app(arguments, prog_name="vorq-lab")
