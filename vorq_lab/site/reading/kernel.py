"""Runs a page's cells in Pyodide, and carries messages between its widgets and the page.

A widget is named by its cell and its place there, such as "4.0". So the one that the page drew from
the recording has the same name as the live one that takes over from it.
"""

import json
import random
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from io import TextIOBase
from itertools import count
from traceback import walk_tb
from types import SimpleNamespace
from typing import Any, NamedTuple

import comm
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from ipywidgets import Widget
from markupsafe import Markup
from traitlets.config import Config

from vorq_lab.errors import LabError
from vorq_lab.files import Json
from vorq_lab.progress import store
from vorq_lab.report.markup import render
from vorq_lab.report.page import card
from vorq_lab.report.theme import CSS
from vorq_lab.stage.widgets.base import STYLE
from vorq_lab.stage.widgets.panel import close_panels

ToPage = Callable[[str, list[bytes]], object]  # Takes a message as JSON, and its files.

_PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_NEEDS_NOTEBOOK = "This page cannot draw that. Open the lesson's notebook to see it."


class _Publisher(DisplayPublisher):
    def publish(self, data: Json, *_: Any, **__: Any) -> None:
        self.shell.shown.append(data)


class _LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Json, md_dict: object = None) -> None:
        self.shell.shown.append(format_dict)  # type: ignore[union-attr]


class _Shell(InteractiveShell):
    """Collects what a cell shows. The kernel words its errors."""

    shown: list[Json]
    kernel: SimpleNamespace

    def _showtraceback(self, *_: Any) -> None:
        pass


class _Printer(TextIOBase):
    """Puts what a cell prints among what it shows, in its place."""

    def __init__(self, shown: list[Json]) -> None:
        self._shown = shown

    def write(self, text: str) -> int:
        if not self._shown or "printed" not in self._shown[-1]:
            self._shown.append({"printed": ""})
        self._shown[-1]["printed"] += text
        return len(text)


class Output(NamedTuple):
    html: str
    failed: bool
    faults: list[str]  # Its error, and whatever else the page cannot draw.


class _Comm(comm.base_comm.BaseComm):
    def __init__(self, forward: Callable[..., None], **options: Any) -> None:
        self._forward = forward
        super().__init__(**options)

    def publish_msg(
        self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **_: Any
    ) -> None:
        self._forward(self, msg_type, data, buffers or [])


class Kernel:
    def __init__(self, post: ToPage) -> None:
        self._post_text = post
        self._visit, self._seed = 0, 0
        self._comms: dict[str, _Comm] = {}  # By their widgets' names.
        self._later = (f"later.{n}" for n in count())  # For widgets that no cell makes.
        self._names: Iterator[str] = self._later
        config = Config(HistoryManager={"enabled": False})
        self.shell = _Shell.instance(
            config=config, display_pub_class=_Publisher, displayhook_class=_LastValue
        )
        comm.create_comm = lambda **options: _Comm(self._forward, **options)

    def receive(self, text: str, files: Sequence[Any] = ()) -> None:
        """Do what the page asks. `files` are JavaScript's buffers."""
        message = json.loads(text)
        match message["do"]:
            case "open":
                self.open(message["visit"], message["seed"])
            case "run":
                html, failed, _ = self.run(message["cell"], message["source"])
                self._post({"did": "run", "cell": message["cell"], "html": html, "failed": failed})
            case "request":
                self._request(message, [file.to_memoryview() for file in files])
            case "resume":
                with store.unrecorded():  # The record has had these answers once.
                    self._request(message, [])
                self._post({"did": "resume", "widget": message["widget"]})

    def open(self, visit: int, seed: int) -> None:
        """Put the last page away. With the same `seed`, a page draws the same random numbers."""
        self._comms.clear()
        close_panels()
        Widget.close_all()
        self.shell.reset()  # type: ignore[no-untyped-call]
        self._visit, self._seed = visit, seed

    def run(self, cell: int, source: str) -> Output:
        self._names = (f"{cell}.{n}" for n in count())
        # This is where a panel looks for its cell, as it does in Jupyter.
        self.shell.kernel = SimpleNamespace(get_parent=lambda: {"metadata": {"cellId": f"{cell}"}})
        self.shell.shown = []
        random.seed(f"{self._seed}/{cell}")
        printer: Any = _Printer(self.shell.shown)
        with redirect_stdout(printer), redirect_stderr(printer):
            result = self.shell.run_cell(source)  # type: ignore[no-untyped-call]
        self._names = self._later

        faults: list[str] = []
        parts = [self._html(data, faults) for data in self.shell.shown]
        error = result.error_before_exec or result.error_in_exec
        if error:
            parts.append(_error_card(error))
            faults.append(f"it fails in a browser, with {type(error).__name__}: {error}")
        return Output("".join(parts), bool(error), faults)

    def name_of(self, comm_id: str) -> str | None:
        return next((name for name, each in self._comms.items() if each.comm_id == comm_id), None)

    def _html(self, data: Json, faults: list[str]) -> str:
        """Draw a result in the richest of its forms that a page has."""
        if "printed" in data:
            return render("printed", data["printed"]) if data["printed"].strip() else ""
        if _WIDGET_VIEW in data:
            if name := self.name_of(data[_WIDGET_VIEW]["model_id"]):
                return render("widget", name)
            faults.append("a page cannot draw that widget, unless it is an anywidget or a box")
            return card("info", "", _NEEDS_NOTEBOOK)
        if "text/html" in data:
            if "<script" in data["text/html"]:
                faults.append("a page does not run the scripts in a result")
            return str(data["text/html"]).replace(f"<style>{CSS}</style>", "")  # The page has it.
        if text := data.get("text/markdown") or data.get("text/latex"):
            from vorq_lab.site.reading.markdown import draw_markdown  # Few pages need it.

            drawing = draw_markdown(text)
            faults += drawing.faults
            return drawing.html
        for kind in _PICTURES:
            if kind in data:
                return _picture(kind, data[kind])
        for kind in data.keys() - {"text/plain"}:
            faults.append(f"a page cannot draw {kind}")
            return card("info", "", _NEEDS_NOTEBOOK)
        return render("printed", data.get("text/plain", ""))

    def _request(self, message: Json, files: list[memoryview]) -> None:
        if message["request"] and message["widget"] in self._comms:
            data = {"method": "custom", "content": message["request"]}
            self._comms[message["widget"]].handle_msg({"content": {"data": data}, "buffers": files})

    def _forward(self, sender: _Comm, kind: str, data: Json, files: list[bytes]) -> None:
        if kind == "comm_open" and data["state"].keys() & {"_esm", "children"}:
            self._comms[next(self._names)] = sender
        name = self.name_of(sender.comm_id)
        if not name or kind == "comm_close":
            return
        if data.get("method") == "custom":
            self._post({"did": "send", "widget": name, "content": data["content"]}, files)
            return
        traits = dict(data["state"])
        if traits.get("_css") == STYLE:
            del traits["_css"]
        if "children" in traits:
            ids = (child.removeprefix("IPY_MODEL_") for child in traits["children"])
            traits["children"] = [*filter(None, map(self.name_of, ids))]
        did = "open" if kind == "comm_open" else "update"
        self._post({"did": did, "widget": name, "traits": traits})

    def _post(self, message: Json, files: Sequence[bytes] = ()) -> None:
        self._post_text(json.dumps(message | {"visit": self._visit}), [*map(bytes, files)])


def _picture(kind: str, data: str | bytes) -> str:
    if kind == "image/svg+xml" and isinstance(data, str):
        data = data.encode()
    encoded = data if isinstance(data, str) else b64encode(data).decode()
    return Markup('<p><img alt="A result" src="data:{};base64,{}"></p>').format(kind, encoded)


def _error_card(error: BaseException) -> str:
    if isinstance(error, LabError):  # The lab has refused, and the code did what it should.
        return card("warn", "", str(error))
    said = f"{type(error).__name__}: {error}"
    frames = walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == "__main__"]
    if isinstance(error, SyntaxError):
        said, lines = f"{error.msg}.", [error.lineno or 1]
    return card("bad", f"Line {lines[-1]} did not work." if lines else "That did not work.", said)
