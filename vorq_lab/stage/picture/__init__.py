"""The animated picture of the mechanism.

`frame` turns a moment of a trace into JSON. `SCRIPT`, an ES module, draws such frames and animates
between them, in the look of `STYLE`. It needs no framework, so a panel and a plain page share it.
"""

from pathlib import Path

from vorq_lab.report.theme import PALETTE
from vorq_lab.stage.picture.frames import frame
from vorq_lab.stage.scripts import joined

SCRIPT = joined(Path(__file__).with_name("stage.js"))
STYLE = PALETTE + Path(__file__).with_name("stage.css").read_text(encoding="utf-8")

__all__ = ["SCRIPT", "STYLE", "frame"]
