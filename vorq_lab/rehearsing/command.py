"""`vorq-lab rehearse` and `measure`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option, Typer

from vorq_lab.errors import InputError, option
from vorq_lab.files import check_outputs, write_text
from vorq_lab.inputs.flags import AsJson, File, Html, inputs, put_out, with_setting
from vorq_lab.report.terminal import progress, remark

if TYPE_CHECKING:
    from vorq_lab.rehearsing.api import Ask

app = Typer()

Yes = Annotated[bool, Option("--yes", help="Send real requests without asking first.")]
MaxJobs = Annotated[int | None, Option(help="The most jobs to send to your backends.")]
Requests = Annotated[Path | None, Option("--input", help="Your own requests, as JSON lines.")]

_LIVE_TAKES = ("reputation", "ceiling", "duration", "job_time", "backend_slots", "backend")


@app.command()
@with_setting()
def rehearse(
    file: File,
    day: Annotated[
        str, Option(help="normal, outage, hang, slowdown, restart or deploy.")
    ] = "normal",
    seed: Annotated[int, Option(help="Which run of that day.")] = 1,
    log: Annotated[Path | None, Option(help="Save the daemon's log, with simulated times.")] = None,
    live: Annotated[bool, Option("--live", help="Call your own backends, in real time.")] = False,
    max_jobs: MaxJobs = None,
    requests: Requests = None,
    yes: Yes = False,
    as_json: AsJson = False,
    html: Html = None,
    **setting: Any,
) -> None:
    """Let the real vorqd play your config against the lab. It never reaches the real network."""
    from vorq_lab.rehearsing import api

    check_outputs(html, log, inputs=inputs(setting, file, requests))
    if live:
        unused = {"day": day != "normal", "log": log} | {
            k: v for k, v in setting.items() if k not in _LIVE_TAKES
        }
        for name in filter(unused.get, unused):
            raise InputError(f"{option(name)} is for a simulated day, and does not go with --live.")
        played = api.rehearse_live(
            file, ask=_asker(yes), say=remark, max_jobs=max_jobs, requests=requests, **setting
        )
        put_out(played, as_json, html)
        raise Exit(0 if played.passed else 1)
    if max_jobs or requests:
        raise InputError("--max-jobs and --input go with --live.")
    with progress("Rehearsing", 1) as advance:
        report = api.rehearse(file, day=day.lower(), seed=seed, progress=advance, **setting)
    put_out(report, as_json, html)
    if log:
        write_text(log, "".join(f"{line}\n" for line in report.log))


@app.command()
def measure(
    file: File,
    write: Annotated[Path | None, Option(help="Save a backend file, for --backend.")] = None,
    max_jobs: MaxJobs = None,
    requests: Requests = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Time your backends with real requests, at ever more jobs in flight."""
    from vorq_lab.rehearsing import api

    check_outputs(write, inputs=filter(None, [file, requests]))
    report = api.measure(file, ask=_asker(yes), say=remark, max_jobs=max_jobs, requests=requests)
    put_out(report, as_json)
    if write:
        write_text(write, report.to_yaml())
        remark(f"Wrote {write}. Next: vorq-lab size {file} --backend {write}")


def _asker(yes: bool) -> "Ask":
    def ask(notice: str) -> bool:
        remark(notice)
        if not yes:
            remark("Go ahead? [y/N] (--yes skips this question)")
        return yes or sys.stdin.readline().strip().lower() in ("y", "yes")

    return ask
