"""A function's options, as the flags of its command."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vorq_lab.errors import InputError
from vorq_lab.inputs import project
from vorq_lab.inputs.options import Opt, declared

_Command = Callable[..., None]

File = Annotated[
    Path, Argument(metavar="[VORQD_YAML]", help="If unset, the one that ./vorq-lab.yaml names.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Html = Annotated[Path | None, Option(help="Write a report that opens offline.")]
Lessons = Annotated[
    list[Path] | None,
    Option("--lesson", help="A notebook of your own, to add to the course. Repeat it for more."),
]
Force = Annotated[bool, Option("--force", help="Replace a file that the lab did not write.")]


def with_options(*kinds: type) -> Callable[[_Command], _Command]:
    """Give a command the flags of these options, which it takes as `**options`."""
    options = {name: opt for kind in kinds for name, opt in declared(kind).items()}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def in_project(**arguments: Any) -> None:
            command(**_with_project(arguments))

        *own, _options = inspect.signature(command).parameters.values()
        own = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
        own = [each.replace(default=None) if each.name == "file" else each for each in own]
        flags = [_flag(name, opt) for name, opt in options.items()]
        in_project.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        return in_project

    return decorate


def _with_project(arguments: dict[str, Any]) -> dict[str, Any]:
    """Find the project file beside a command's config, or the config from the project file."""
    configs = [arguments[name] for name in ("file", "new", "old") if arguments.get(name)]
    places = [config.parent / project.NAME for config in configs] or [Path(project.NAME)]
    path = arguments["project"] or next((place for place in places if place.is_file()), None)
    if configs:
        return arguments | {"project": path}
    found = project.Project.of(path) if path else project.Project()
    if not found.config:
        raise InputError(f"Name your vorqd.yaml, or put it in {found.source} as `config`.")
    return arguments | {"project": path, "file": found.file(found.config)}


def _flag(name: str, opt: Opt) -> inspect.Parameter:
    explained = opt.help
    if opt.default:
        explained += f" {opt.default} if unset."
    if opt.per_model:
        explained += " Repeat it as MODEL=VALUE for models that differ."
    flag = opt.flag or f"--{name.replace('_', '-')}"
    option = Option(flag, help=explained, metavar=opt.example, rich_help_panel=opt.heading)
    kind = list[str] if opt.repeats or opt.per_model else str
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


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
