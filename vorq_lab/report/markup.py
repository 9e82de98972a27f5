"""HTML from the templates in `templates/`, which escape whatever they are given."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from jinja2 import Environment


def prose(text: str) -> Markup:
    """Escape a text, and set what it has in backticks as code.

    >>> prose("`a<b` & c")
    Markup('<code>a&lt;b</code> &amp; c')
    """
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@cache
def _environment() -> "Environment":
    # Imported late: a report in a terminal needs no template.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters["prose"] = prose
    return environment


def render(macro: str, *arguments: object, template: str = "blocks.html") -> str:
    """Return what a template's macro makes of the arguments."""
    return str(getattr(_environment().get_template(template).module, macro)(*arguments)).strip()
