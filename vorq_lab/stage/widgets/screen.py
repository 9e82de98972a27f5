"""The widget that draws a report: its HTML, and its plotly figures."""

from collections.abc import Sequence

from anywidget import AnyWidget
from traitlets import List

from vorq_lab.report.theme import Figure
from vorq_lab.stage.widgets.base import STYLE, script

Drawn = str | Figure  # HTML, or a figure.


class Screen(AnyWidget):
    _esm = script("screen.js")
    _css = STYLE

    parts: "List[Drawn]" = List().tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self.on_msg(self._send_plotly)

    def draw(self, parts: Sequence[Drawn]) -> None:
        self.parts = list(parts)

    def _send_plotly(self, *_: object) -> None:
        from plotly.offline import get_plotlyjs  # A lesson's web page has its own plotly.js.

        self.send("plotly", [get_plotlyjs().encode()])
