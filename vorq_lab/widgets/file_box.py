"""Upload, paste and download of a config, without its secrets touching the notebook."""

from collections.abc import Callable, Sequence
from pathlib import Path

from anywidget import AnyWidget


class FileBox(AnyWidget):
    _esm = Path(__file__).with_name("file_box.js").read_text(encoding="utf-8")

    def __init__(self, on_arrival: Callable[[str, bytes], object]) -> None:
        super().__init__()

        def receive(_widget: object, name: object, buffers: Sequence[memoryview]) -> None:
            on_arrival(str(name), b"".join(buffers))

        self.on_msg(receive)

    def download(self, name: str, text: str) -> None:
        self.send(name, [text.encode()])
