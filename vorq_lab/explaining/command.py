"""`vorq-lab explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from vorq_lab.errors import LabError
from vorq_lab.explaining import report as reports
from vorq_lab.files import check_outputs, write_text
from vorq_lab.inputs.flags import AsJson, File, Html, put_out
from vorq_lab.report.terminal import remark

app = Typer()


@app.command()
def explain(
    file: File,
    log: Annotated[Path, Option(help="The daemon's log, as journalctl or Docker saves it.")],
    metrics: Annotated[list[Path] | None, Option(help="One or two saved /metrics pages.")] = None,
    reputation: Annotated[int | None, Option(help="Your reputation when the log begins.")] = None,
    ceiling: Annotated[int | None, Option(help="The ceiling that curation gave you.")] = None,
    write: Annotated[Path | None, Option(help="Save a copy with the change in it.")] = None,
    scenario: Annotated[Path | None, Option(help="Save the night as a scenario.")] = None,
    as_json: AsJson = False,
    html: Html = None,
) -> None:
    """Say what happened in a night, what it cost, and what would have prevented it."""
    from vorq_lab.scenario.file import dump_scenario

    check_outputs(html, write, scenario, inputs=[file, log, *(metrics or ())])
    report = reports.explain(file, log, metrics=metrics, reputation=reputation, ceiling=ceiling)
    put_out(report, as_json, html)
    for path, text in (
        (write, report._changed_text),
        (scenario, lambda: dump_scenario(report.scenario)),
    ):
        if path:
            try:
                content = text()
            except LabError as why:
                remark(f"{path} was not written. {why}")
            else:
                write_text(path, content, private=path is write)
                remark(f"Wrote {path}.")
