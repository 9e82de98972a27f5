"""Markdown, maths and code as HTML. The build draws prose with it, and the kernel results."""

from typing import Any, NamedTuple

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer


class Drawing(NamedTuple):
    html: str
    faults: list[str]  # Why a part of it could not be drawn.


def highlighted(code: str) -> str:
    return str(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


def draw_markdown(text: str) -> Drawing:
    faults = []

    def formula(latex: str, options: Any = None) -> str:
        is_block = options is None or options["display_mode"]
        try:
            mathml = convert(latex, display="block" if is_block else "inline")
        except Exception:  # It has a class of its own for each way in which a formula is wrong.
            mathml = "\\"
        if "\\" not in mathml:  # A command that it does not know is passed through.
            return str(mathml)
        faults.append(f"the formula {latex.strip()[:60]} cannot be drawn")
        return Markup("<code>{}</code>").format(latex)

    options = {"highlight": lambda code, kind, _: highlighted(code) if kind == "python" else ""}
    markdown = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    markdown.use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=formula)
    markdown.use(amsmath_plugin, renderer=formula)
    # Jupyter makes a heading's id in this way, so a link that works there works here.
    markdown.use(anchors_plugin, max_level=6, slug_func=lambda title: title.replace(" ", "-"))
    return Drawing(markdown.render(text), faults)
