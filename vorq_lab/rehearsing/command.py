"""`vorq-lab rehearse` and `measure`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer

from vorq_lab.errors import InputError, option
from vorq_lab.inputs.flags import AsJson, File, Force, Html, with_options
from vorq_lab.inputs.options import LiveOptions, MeasureOptions, RehearseOptions, declared
from vorq_lab.outputs import Outputs
from vorq_lab.rehearsing import api
from vorq_lab.report.terminal import printed, progress, put_out, remark

app = Typer()

Yes = Annotated[bool, Option("--yes", help="Send real requests without asking first.")]


@app.command()
@with_options(RehearseOptions, LiveOptions)
def rehearse(
    file: File,
    log: Annotated[Path | None, Option(help="Save the daemon's log, with simulated times.")] = None,
    live: Annotated[bool, Option("--live", help="Call your own backends, in real time.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    html: Html = None,
    force: Force = False,
    **flags: Any,
) -> None:
    """Let the real vorqd play your config against the lab. It never reaches the real network."""
    options = {name: value for name, value in flags.items() if value is not None}
    outputs = Outputs(force, report=html, rehearsal_log=log)
    if live:
        unused = sorted(options.keys() - declared(LiveOptions).keys())
        if unused or log:
            flag = option(unused[0] if unused else "log")
            raise InputError(f"{flag} is for a simulated day, and does not go with --live.")
        with outputs:
            played = api.rehearse_live(file, ask=_asker(yes), say=remark, **options)
        put_out(printed(played, as_json=as_json), outputs, report=played.to_html)
        raise Exit(0 if played.passed else 1)
    if options.keys() & {"max_jobs", "requests"}:
        raise InputError("--max-jobs and --input go with --live.")
    with outputs, progress("Rehearsing") as advance:
        report = api.rehearse(file, progress=advance, **options)
    put_out(
        printed(report, as_json=as_json),
        outputs,
        report=report.to_html,
        rehearsal_log=lambda: "".join(f"{line}\n" for line in report.log),
    )


@app.command()
@with_options(MeasureOptions)
def measure(
    file: File,
    write: Annotated[Path | None, Option(help="Save a backend file, for --backend.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
    force: Force = False,
    **options: Any,
) -> None:
    """Time your backends with real requests, at ever more jobs in flight."""
    with Outputs(force, backend_file=write) as outputs:
        report = api.measure(file, ask=_asker(yes), say=remark, **options)
    put_out(printed(report, as_json=as_json), outputs, backend_file=report.to_yaml)
    if write:
        remark(f"Next: vorq-lab size {file} --backend {write}")


def _asker(yes: bool) -> api.Ask:
    def ask(notice: str) -> bool:
        remark(notice)
        if not yes:
            remark("Go ahead? [y/N] (--yes skips this question)")
        return yes or sys.stdin.readline().strip().lower() in ("y", "yes")

    return ask
