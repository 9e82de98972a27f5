"""`vorq-lab check`, `forecast` and `size`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from vorq_lab.cli.run import play, sum_up
from vorq_lab.cli.terminal import progress, say
from vorq_lab.errors import InputError
from vorq_lab.files import check_outputs, write_text

if TYPE_CHECKING:
    from vorq_lab.views.document import Document

_EACH = " Repeat it as MODEL=VALUE for models that differ."

File = Annotated[Path, Argument(metavar="VORQD_YAML")]
JobTime = Annotated[
    list[str] | None, Option(help=f"A mean (90s), with a p95 (90s,p95=3m), or a CSV file.{_EACH}")
]
Slots = Annotated[list[str] | None, Option(help=f"Jobs that the backend sustains at once.{_EACH}")]
Errors = Annotated[list[str] | None, Option(help=f"The share of attempts that fail: 2%.{_EACH}")]
Demand = Annotated[list[str] | None, Option(help=f"Orders an hour. Unlimited if unset.{_EACH}")]
Metrics = Annotated[
    list[Path] | None, Option(metavar="FILE [FILE]", help="One or two saved /metrics pages.")
]
Apart = Annotated[str | None, Option(help="The time between two /metrics pages: 30m.")]
Reputation = Annotated[int | None, Option(help="Your reputation now, from 100 to 1000.")]
Ceiling = Annotated[int | None, Option(help="The ceiling that curation gave you.")]
Seeds = Annotated[int | None, Option(help="Runs for each kind of day. Up to 20 if unset.")]
Duration = Annotated[str | None, Option(help="The length of a run. Some 500 jobs if unset.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Html = Annotated[Path | None, Option(help="Write a report that opens offline.")]


def spread_metrics(arguments: list[str]) -> list[str]:
    """Turn `--metrics A B` into `--metrics A --metrics B`, since click has no optional value.

    >>> spread_metrics(["check", "c.yaml", "--metrics", "a", "b", "--json"])
    ['check', 'c.yaml', '--metrics', 'a', '--metrics', 'b', '--json']
    """
    spread: list[str] = []
    for word in arguments:
        if spread[-2:-1] == ["--metrics"] and not word.startswith("-") and not _is_yaml(word):
            spread.append("--metrics")
        spread.append(word)
    return spread


def check(
    file: File,
    reputation: Reputation = None,
    ceiling: Ceiling = None,
    job_time: JobTime = None,
    backend_slots: Slots = None,
    metrics: Metrics = None,
    apart: Apart = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 on any warning.")] = False,
    ignore: Annotated[list[str] | None, Option(help="A warning's code to pass over.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a vorqd.yaml requests, and warn of what vorqd accepts in silence."""
    from vorq_lab.api import sizing as api

    report = api.check(
        file,
        reputation=reputation,
        ceiling=ceiling,
        job_time=job_time,
        backend_slots=backend_slots,
        metrics=metrics or (),
        apart=apart,
        ignore=ignore or (),
    )
    _put_out(report, as_json)
    if as_json:
        print(*report._notes, sep="\n", end="\n" * bool(report._notes), file=sys.stderr)
    if strict and report.warnings:
        raise Exit(1)


def forecast(
    context: Context,
    file: File,
    job_time: JobTime = None,
    backend_slots: Slots = None,
    reputation: Reputation = None,
    ceiling: Ceiling = None,
    metrics: Metrics = None,
    apart: Apart = None,
    error_rate: Errors = None,
    demand: Demand = None,
    seeds: Seeds = None,
    duration: Duration = None,
    replay: Annotated[bool, Option("--replay", help="Play the worst seed on the chain.")] = False,
    as_json: AsJson = False,
    html: Html = None,
) -> None:
    """Play a vorqd.yaml on a normal day, and under an outage, a hang, a slowdown and a restart."""
    from vorq_lab.api import sizing as api

    if replay and as_json:
        raise InputError("--replay prints a table, so it does not go with --json.")
    check_outputs(html, inputs=_inputs(context))
    with progress("Forecasting", 1) as advance:
        report = api.forecast(file, progress=advance, **_setting(context))
    _put_out(report, as_json, html)
    if replay:
        say()
        sum_up(play(report._forecast.worst(), "chain"))


def size(
    context: Context,
    file: File,
    job_time: JobTime = None,
    backend_slots: Slots = None,
    reputation: Reputation = None,
    ceiling: Ceiling = None,
    metrics: Metrics = None,
    apart: Apart = None,
    error_rate: Errors = None,
    demand: Demand = None,
    seeds: Seeds = None,
    duration: Duration = None,
    risk: Annotated[str, Option(help="The chance of a collapse to accept on a bad day.")] = "5%",
    write: Annotated[Path | None, Option(help="Save a copy with the advice in it.")] = None,
    as_json: AsJson = False,
    html: Html = None,
) -> None:
    """Search for the limits that settle most within a risk. Exits with 1 if none meets it."""
    from vorq_lab.api import sizing as api

    check_outputs(html, write, inputs=_inputs(context))
    with progress("Searching", 1) as advance:
        report = api.size(file, risk=risk, progress=advance, **_setting(context))
    _put_out(report, as_json, html)
    if write:
        said = f"Wrote {write}." if report.met else f"{write} was not written."
        if report.met:
            report.write(write)
        print(said, file=sys.stderr)
    if not report.met:
        raise Exit(1)


def _is_yaml(word: str) -> bool:
    return word.lower().endswith((".yaml", ".yml"))


def _setting(context: Context) -> dict[str, Any]:
    from vorq_lab.api.sizing import Setting

    given = {key: context.params[key] for key in Setting.__annotations__}
    return {key: value for key, value in given.items() if value not in (None, (), [])}


def _inputs(context: Context) -> list[str]:
    times = [text.rpartition("=")[2] for text in context.params["job_time"] or ()]
    return [context.params["file"], *(context.params["metrics"] or ()), *times]


def _put_out(report: "Document", as_json: bool, html: Path | None = None) -> None:
    if html:
        write_text(html, report.to_html())
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        say(repr(report))
