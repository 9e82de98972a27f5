"""Works a widget from Python, with the requests that its script would send."""

import ast
import html
import json

import nbformat

from vorq_lab.bundled import NOTEBOOKS


def request(shown, do, **more):
    shown.widget._handle_custom_msg({"do": do, **more}, [])
    if hasattr(shown, "advance"):
        shown.advance("0s")


def set_value(shown, label, value):
    request(shown, "set", label=label, value=value)


def click(shown, label):
    request(shown, "set", label=label)


def state(shown):
    return shown.widget.state


def control(shown, label):
    return next(each for each in state(shown)["controls"] if each["label"] == label)


def drawn(shown):
    return html.unescape(json.dumps(state(shown), ensure_ascii=False))


def run_cell(code, names):
    """Run code as a notebook does, and return its last expression."""
    steps = ast.parse(code).body
    last = steps.pop().value if isinstance(steps[-1], ast.Expr) else ast.parse("None").body[0].value
    exec(compile(ast.Module(steps, []), "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last), "<cell>", "eval"), names)


def upload(shown, label, *files):
    asked = {"do": "set", "label": label, "value": [file.name for file in files]}
    shown.widget._handle_custom_msg(asked, [file.data for file in files])


def notebook_of(lesson):
    (path,) = NOTEBOOKS.glob(f"{lesson:0>{2 + str(lesson).endswith('b')}}_*.ipynb")
    return path


def lesson_cell(number, containing, *edit, place=0):
    """Run a lesson's first cell, and then the one with this text, after an optional replacement."""
    cells = nbformat.read(notebook_of(number), as_version=4).cells
    first, *others = (cell.source for cell in cells if cell.cell_type == "code")
    source = [source for source in others if containing in source][place]
    names = {}
    run_cell(first, names)
    return run_cell(source.replace(*edit) if edit else source, names)


def lesson_panel(number, place=-1):
    """Return a lesson's first panel, which answers the guess, or by default that of its twist."""
    return lesson_cell(number, "lesson.panel(", place=place)


def make(shown, moves):
    """A move is a duration, "reset", a button's label, or a control's label and its value."""
    for move in moves:
        if isinstance(move, tuple):
            set_value(shown, *move)
        elif move[0].isdigit():
            shown.advance(move)
        elif move == "reset":
            request(shown, "reset")
        else:
            click(shown, move)


def reply(shown):
    return html.unescape(state(shown)["reply"].get("html", ""))
