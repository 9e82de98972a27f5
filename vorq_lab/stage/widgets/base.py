"""What the lab's widgets share: a state that the browser draws, and requests that it sends back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from traitlets import Dict

from vorq_lab.files import Json, Upload
from vorq_lab.report.theme import CSS
from vorq_lab.stage import picture
from vorq_lab.stage.scripts import joined

STATIC = Path(__file__).with_name("static")
STYLE = CSS + picture.STYLE + (STATIC / "widgets.css").read_text(encoding="utf-8")


def script(name: str) -> str:
    return joined(STATIC / name)


class Widget(AnyWidget):
    """`on_request` gets each message of the browser's. It may be called on another thread."""

    _css = STYLE
    state: "Dict[str, Any]" = Dict().tag(sync=True)

    def __init__(self, on_request: Callable[[Json], object]) -> None:
        super().__init__()

        def receive(_sender: object, request: Json, files: Sequence[memoryview]) -> None:
            if files:  # Their names are the request's value.
                request = request | {"value": [*map(Upload, request["value"], map(bytes, files))]}
            on_request(request)

        self.on_msg(receive)

    def download(self, name: str, text: str) -> None:
        """Hand the reader a file. It is a message, and so is never saved with the notebook."""
        self.send({"download": name}, [text.encode()])


def bundle(widget: Any, text: str) -> Json:
    shown = widget._repr_mimebundle_()
    return {**(shown[0] if isinstance(shown, tuple) else shown), "text/plain": text}


class ShownAsWidget:
    """A notebook shows it as its widget, and anything else as its stable `repr`."""

    widget: Any

    def _repr_mimebundle_(self, **_: Any) -> Json:
        return bundle(self.widget, repr(self))
