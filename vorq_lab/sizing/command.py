"""`vorq-lab check`, `forecast`, `size` and `compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from vorq_lab.errors import InputError
from vorq_lab.inputs.flags import AsJson, File, Force, Html, with_options
from vorq_lab.inputs.options import CheckOptions, CompareOptions, ForecastOptions, SizeOptions
from vorq_lab.outputs import Outputs
from vorq_lab.report.summary import summed_up
from vorq_lab.report.terminal import play, printed, progress, put_out, remark, say
from vorq_lab.sizing import api

app = Typer()

Verbose = Annotated[bool, Option("--verbose", help="Print every table, as the HTML has them.")]


@app.command()
@with_options(CheckOptions)
def check(
    file: File,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 on any warning.")] = False,
    github: Annotated[
        bool, Option("--github", help="Print annotations for GitHub Actions.")
    ] = False,
    verbose: Verbose = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find the mistakes that vorqd accepts without a warning, and give the edit for each."""
    if github and as_json:
        raise InputError("Choose one of --github and --json.")
    report = api.check(file, **options)
    say(report.to_github() if github else printed(report, as_json=as_json, verbose=verbose))
    if as_json:
        for note in report.to_json()["notes"]:
            remark(note)
    if strict and report.warnings:
        raise Exit(1)


@app.command()
@with_options(ForecastOptions)
def forecast(
    file: File,
    replay: Annotated[bool, Option("--replay", help="Play the worst seed on the chain.")] = False,
    verbose: Verbose = False,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Play a vorqd.yaml on a normal day, and through an outage, a hang, a restart and more."""
    if replay and as_json:
        raise InputError("--replay prints a table, so it does not go with --json.")
    with Outputs(force, report=html) as outputs, progress("Forecasting") as advance:
        report = api.forecast(file, progress=advance, **options)
    put_out(printed(report, as_json=as_json, verbose=verbose), outputs, report=report.to_html)
    if replay:
        say()
        say(summed_up(play(report.forecast.worst(), "chain")))


@app.command()
@with_options(SizeOptions)
def size(
    file: File,
    write: Annotated[Path | None, Option(help="Save a copy with the advice in it.")] = None,
    bolder: Annotated[
        bool, Option("--bolder", help="Save the `bolder` row, if it has one.")
    ] = False,
    verbose: Verbose = False,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Search for the limits that settle most within a risk. Exits with 1 if none meets it."""
    if bolder and not write:
        raise InputError("--bolder chooses what --write saves, so it needs --write.")
    with Outputs(force, report=html, config=write) as outputs, progress("Searching") as advance:
        report = api.size(file, progress=advance, **options)
    contents = {"report": report.to_html}
    if report.chosen(bolder=bolder):
        contents["config"] = partial(report.advised_text, bolder=bolder)
    put_out(printed(report, as_json=as_json, verbose=verbose), outputs, **contents)
    if not report.chosen(bolder=bolder):
        if write:
            remark(f"{write} was not written.")
        raise Exit(1)


@app.command()
@with_options(CompareOptions)
def compare(
    old: Annotated[Path, Argument(metavar="OLD_YAML")],
    new: Annotated[Path, Argument(metavar="NEW_YAML")],
    markdown: Annotated[bool, Option("--markdown", help="Print it for a pull request.")] = False,
    verbose: Verbose = False,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Play two configs on the same seeds. Exits with 1 if the new one is riskier or slower."""
    if markdown and as_json:
        raise InputError("Choose one of --markdown and --json.")
    with Outputs(force, report=html) as outputs, progress("Comparing") as advance:
        report = api.compare(old, new, progress=advance, **options)
    result = printed(report, as_json=as_json, verbose=verbose)
    if markdown:
        result = report.to_markdown().rstrip()
    put_out(result, outputs, report=report.to_html)
    if report.riskier or report.slower:
        raise Exit(1)
