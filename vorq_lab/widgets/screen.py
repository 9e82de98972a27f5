"""The widget that draws HTML and plotly figures, a whole frame in one message."""

from collections.abc import Callable, Sequence

from anywidget import AnyWidget
from plotly.offline import get_plotlyjs
from traitlets import Int, List

from vorq_lab.views.theme import Figure
from vorq_lab.widgets.base import STYLE, script

Drawn = str | Figure  # HTML, or a figure.


class Screen(AnyWidget):
    _esm = script("screen.js")
    _css = STYLE

    parts: "List[Drawn]" = List().tag(sync=True)
    frame = Int().tag(sync=True)

    def __init__(self, on_painted: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._on_painted, self._painted = on_painted, 0
        self.on_msg(self._receive)

    @property
    def unpainted(self) -> int:
        """How many frames the browser is behind."""
        return self.frame - self._painted

    def draw(self, parts: Sequence[Drawn]) -> None:
        with self.hold_sync():
            self.parts = list(parts)
            self.frame += 1

    def _receive(self, _widget: object, message: object, _buffers: object) -> None:
        if message == "plotly":
            self.send("plotly", [get_plotlyjs().encode()])
        elif isinstance(message, int):
            self._painted = message
            self._on_painted()
