"""`vorq-lab alerts`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from vorq_lab.alerting import report as alerting
from vorq_lab.inputs.flags import AsJson, File, Force, Html, with_options
from vorq_lab.outputs import Outputs
from vorq_lab.report.terminal import printed, progress, put_out, remark

app = Typer()


@app.command()
@with_options(alerting.AlertsOptions)
def alerts(
    file: File,
    write: Annotated[
        Path | None, Option(metavar="DIR", help="Save the rules and the dashboard in this folder.")
    ] = None,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Write Prometheus alerts and a Grafana dashboard, and say how much warning they give."""
    files = alerting.paths_in(write) if write else {}
    with Outputs(force, (), report=html, **files) as outputs, progress("Playing") as advance:
        report = alerting.alerts(file, progress=advance, **options)
    put_out(printed(report, as_json=as_json), outputs, report=report.to_html, **report._contents())
    if not write:
        remark("Give --write DIR to save the rules and the dashboard.")
