"""`vorq-lab check`, `forecast`, `size` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from vorq_lab.errors import InputError
from vorq_lab.files import check_outputs, write_text
from vorq_lab.inputs.flags import AsJson, File, Html, inputs, put_out, with_setting
from vorq_lab.report.terminal import play, progress, remark, say, sum_up
from vorq_lab.sizing import api

app = Typer()


@app.command()
@with_setting(without=["Your days"])
def check(
    file: File,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 on any warning.")] = False,
    ignore: Annotated[list[str] | None, Option(help="A warning's code to pass over.")] = None,
    as_json: AsJson = False,
    **setting: Any,
) -> None:
    """Say what a vorqd.yaml requests, and find mistakes that vorqd accepts without a warning."""
    report = api.check(file, ignore=ignore or (), **setting)
    put_out(report, as_json)
    for note in report.to_json()["notes"] if as_json else ():
        remark(note)
    if strict and report.warnings:
        raise Exit(1)


@app.command()
@with_setting()
def forecast(
    file: File,
    replay: Annotated[bool, Option("--replay", help="Play the worst seed on the chain.")] = False,
    as_json: AsJson = False,
    html: Html = None,
    **setting: Any,
) -> None:
    """Play a vorqd.yaml on a normal day, and through an outage, a hang, a restart and more."""
    if replay and as_json:
        raise InputError("--replay prints a table, so it does not go with --json.")
    check_outputs(html, inputs=inputs(setting, file))
    with progress("Forecasting", 1) as advance:
        report = api.forecast(file, progress=advance, **setting)
    put_out(report, as_json, html)
    if replay:
        say()
        sum_up(play(report._forecast.worst(), "chain"))


@app.command()
@with_setting()
def size(
    file: File,
    risk: Annotated[str, Option(help="The chance of a collapse to accept on a bad day.")] = "5%",
    write: Annotated[Path | None, Option(help="Save a copy with the advice in it.")] = None,
    as_json: AsJson = False,
    html: Html = None,
    **setting: Any,
) -> None:
    """Search for the limits that settle most within a risk. Exits with 1 if none meets it."""
    check_outputs(html, write, inputs=inputs(setting, file))
    with progress("Searching", 1) as advance:
        report = api.size(file, risk=risk, progress=advance, **setting)
    put_out(report, as_json, html)
    if write and report.met:
        report.write(write)
    if write:
        remark(f"Wrote {write}." if report.met else f"{write} was not written.")
    if not report.met:
        raise Exit(1)


@app.command()
@with_setting()
def compare(
    old: Annotated[Path, Argument(metavar="OLD_YAML")],
    new: Annotated[Path, Argument(metavar="NEW_YAML")],
    margin: Annotated[str, Option(help="How much slower or riskier the new one may be.")] = "5%",
    markdown: Annotated[bool, Option("--markdown", help="Print it for a pull request.")] = False,
    as_json: AsJson = False,
    html: Html = None,
    **setting: Any,
) -> None:
    """Play two configs on the same seeds. Exits with 1 if the new one is riskier or slower."""
    if markdown and as_json:
        raise InputError("Choose one of --markdown and --json.")
    check_outputs(html, inputs=inputs(setting, old, new))
    with progress("Comparing", 1) as advance:
        report = api.compare(old, new, margin=margin, progress=advance, **setting)
    if markdown:
        print(report.to_markdown(), end="")
    else:
        put_out(report, as_json)
    if html:
        write_text(html, report.to_html())
    if report.riskier or report.slower:
        raise Exit(1)
