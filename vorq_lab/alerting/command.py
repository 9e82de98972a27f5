"""`vorq-lab alerts`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer

from vorq_lab.alerting import report as alerting
from vorq_lab.errors import InputError
from vorq_lab.inputs.flags import AsJson, File, Force, Html, with_options
from vorq_lab.inputs.options import AlertsOptions
from vorq_lab.outputs import Outputs
from vorq_lab.report.terminal import printed, progress, put_out, remark, say

app = Typer()


@app.command()
@with_options(AlertsOptions)
def alerts(
    file: File,
    write: Annotated[
        Path | None, Option(metavar="DIR", help="Save the rules and the dashboard in this folder.")
    ] = None,
    check: Annotated[
        Path | None,
        Option(metavar="DIR", help="Only compare the files in it. Exits with 1 if they differ."),
    ] = None,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Write Prometheus alerts and a Grafana dashboard, and say how much warning they give."""
    if check:
        if write or html or as_json:
            raise InputError("--check does not go with --write, --html or --json.")
        _check(file, check, options)
        return
    files = alerting.paths_in(write) if write else {}
    outputs = Outputs(force, (), folder=write, report=html, **files)
    with outputs, progress("Playing") as advance:
        report = alerting.alerts(file, progress=advance, **options)
    try:
        put_out(printed(report, as_json=as_json), outputs, report=report.to_html)
    finally:  # A report that cannot be printed loses no file.
        for path in outputs.write_together(report.texts) if write else ():
            remark(f"Wrote {path}.")
    if not write:
        remark("Give --write DIR to save the rules and the dashboard.")


def _check(file: Path, folder: Path, options: dict[str, Any]) -> None:
    stale = alerting.out_of_date(file, folder, **options)
    for path in stale:
        problem = "is not what the lab would write now" if path.exists() else "does not exist"
        say(f"{path}: {problem}. Run this command with --write in place of --check.")
    if stale:
        raise Exit(1)
    say(f"The rules and the dashboard in {folder} are up to date.")
