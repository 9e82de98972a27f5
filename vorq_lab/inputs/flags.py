"""The options that the commands on a vorqd.yaml share. Each is a keyword of the Python API too."""

import inspect
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from vorq_lab.files import write_text
from vorq_lab.report.terminal import say

if TYPE_CHECKING:
    from vorq_lab.report.document import Document

Command = TypeVar("Command", bound=Callable[..., None])

File = Annotated[Path, Argument(metavar="VORQD_YAML")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Html = Annotated[Path | None, Option(help="Write a report that opens offline.")]

_EACH = " Repeat it as MODEL=VALUE for models that differ."
_Each, _Text, _Number = list[str] | None, str | None, int | None

# By the heading that --help shows them under.
_SHARED: dict[str, dict[str, tuple[Any, str]]] = {
    "Your backend": {
        "job_time": (_Each, f"A mean (90s), with a p95 (90s,p95=3m), or a file of times.{_EACH}"),
        "backend_slots": (_Each, f"Jobs that the backend sustains at once.{_EACH}"),
        "error_rate": (_Each, f"The share of attempts that fail: 2%.{_EACH}"),
        "backend": (Path | None, "A backend file, such as `measure` writes."),
        "time_column": (_Text, "The column of a file of times that holds the job time."),
        "time_unit": (_Text, "That column's unit: s, ms, min."),
        "metrics": (list[Path] | None, "One or two saved /metrics pages."),
        "apart": (_Text, "The time between two /metrics pages: 30m."),
    },
    "Your standing": {
        "reputation": (_Number, "Your reputation now, from 100 to 1000."),
        "ceiling": (_Number, "The ceiling that curation gave you."),
    },
    "Your days": {
        "demand": (_Each, f"Orders an hour. Unlimited if unset.{_EACH}"),
        "sla_mix": (_Text, "The share of orders at each SLA: 1h=70%,24h=30%."),
        "incident_lasts": (_Text, "One length (35m) or a range (10m-2h). Up to the SLA if unset."),
        "stop_timeout": (_Text, "How long after SIGTERM a deploy kills vorqd. 10s if unset."),
        "off": (_Text, "When the machine is off each day: 22:00-08:00."),
        "restarts_per_day": (_Number, "Deploys on an ordinary day."),
        "seeds": (_Number, "Runs for each kind of day. Up to 20 if unset."),
        "duration": (_Text, "The length of a normal day's run. Some 500 jobs if unset."),
    },
}


def with_setting(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the shared options, which it takes as `**setting`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _setting = signature.parameters.values()
        shared = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind, Option(help=help_, rich_help_panel=heading)],
            )
            for heading, group in _SHARED.items()
            if heading not in without
            for name, (kind, help_) in group.items()
        ]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        return command

    return decorate


def spread_metrics(arguments: list[str]) -> list[str]:
    """Turn `--metrics A B` into `--metrics A --metrics B`, since click has no optional value.

    >>> spread_metrics(["check", "c.yaml", "--metrics", "a", "b", "--json"])
    ['check', 'c.yaml', '--metrics', 'a', '--metrics', 'b', '--json']
    """
    spread: list[str] = []
    for word in arguments:
        is_page = not word.startswith("-") and not word.lower().endswith((".yaml", ".yml"))
        if spread[-2:-1] == ["--metrics"] and is_page:
            spread.append("--metrics")
        spread.append(word)
    return spread


def inputs(setting: dict[str, Any], *files: Path | None) -> list[str | Path]:
    """Return whatever could be the path of a file that the command reads."""
    times = [part for text in setting["job_time"] or () for part in (text, text.rpartition("=")[2])]
    return [*filter(None, (*files, setting["backend"])), *(setting["metrics"] or ()), *times]


def put_out(report: "Document", as_json: bool, html: Path | None = None) -> None:
    """Print first, so that a file that cannot be written loses no result."""
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        say(repr(report))
    if html:
        write_text(html, report.to_html())
