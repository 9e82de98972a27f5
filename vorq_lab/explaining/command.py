"""`vorq-lab explain`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from vorq_lab.errors import LabError
from vorq_lab.explaining import report as reports
from vorq_lab.inputs.flags import AsJson, File, Force, Html, with_options
from vorq_lab.outputs import Outputs
from vorq_lab.report.terminal import printed, put_out, remark
from vorq_lab.scenario.file import dump_scenario

app = Typer()


@app.command()
@with_options(reports.ExplainOptions)
def explain(
    file: File,
    log: Annotated[Path, Option(help="The daemon's log, as journalctl or Docker saves it.")],
    write: Annotated[Path | None, Option(help="Save a copy with the change in it.")] = None,
    scenario: Annotated[Path | None, Option(help="Save the night as a scenario.")] = None,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Say what happened in a night, what it cost, and what would have prevented it."""
    with Outputs(force, [log], report=html, config=write, scenario=scenario) as outputs:
        report = reports.explain(file, log, **options)
    contents, unwritten = {"report": report.to_html}, []
    for kind, path, content in (
        ("config", write, report.changed_text),
        ("scenario", scenario, lambda: dump_scenario(report.scenario)),
    ):
        try:
            if path:
                content()
                contents[kind] = content
        except LabError as why:
            unwritten.append(f"{path} was not written. {why}")
    put_out(printed(report, as_json=as_json), outputs, **contents)
    for sentence in unwritten:
        remark(sentence)
