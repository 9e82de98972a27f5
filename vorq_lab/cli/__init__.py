"""The `vorq-lab` command. Each subcommand is a thin layer over the package."""

import sys

import typer

from vorq_lab.cli import doctor, notebooks, room, run, sizing
from vorq_lab.errors import InputError, LabError

# Typer's own tracebacks print local variables, which could hold a config's secrets.
app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    help="VORQ Lab. With no command it opens the notebooks, and passes its options to JupyterLab.",
)
app.add_typer(notebooks.app)
app.command()(doctor.doctor)
app.command()(run.run)
app.command()(sizing.check)
app.command()(sizing.forecast)
app.command()(sizing.size)
app.add_typer(room.app)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    arguments = sizing.spread_metrics(sys.argv[1:])
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["open", *arguments]
    try:
        app(arguments, prog_name="vorq-lab")
    except LabError as error:
        print(f"vorq-lab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
