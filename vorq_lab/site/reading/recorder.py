"""Runs in Pyodide as the site is built, and notes what each page shows before it is touched."""

import json

from vorq_lab.course.lesson import Lesson, Prediction
from vorq_lab.files import Json
from vorq_lab.progress import store
from vorq_lab.site.reading.kernel import Kernel
from vorq_lab.stage.widgets.panel import open_panels

FRAME_S = 0.2
FILM_S = 60


def record(text: str) -> str:
    """Take each page's code by its cell, and return each page's recording. Both are JSON."""
    widgets: Json = {}

    def hear(said: str, _files: object) -> None:
        message = json.loads(said)
        if "traits" in message:
            widgets.setdefault(message["widget"], {}).update(message["traits"])

    kernel, recordings = Kernel(hear), {}
    for page, cells in json.loads(text).items():
        kernel.open(visit=0, seed=0)
        widgets.clear()
        with store.unrecorded():
            results = {cell: kernel.run(int(cell), source) for cell, source in cells.items()}
        lessons = [v.name for v in kernel.shell.user_ns.values() if isinstance(v, Lesson)]
        recordings[page] = {
            "shown": {cell: output.html for cell, output in results.items()},
            "faults": {cell: output.faults for cell, output in results.items()},
            "lesson": lessons[0] if lessons else "",
            "frame_s": FRAME_S,
            # Filming moves the panels on, so their first state is copied before that.
            "widgets": json.loads(json.dumps(widgets)),
        }
        for prediction in list(Prediction.asked):
            name = prediction.widget.comm and kernel.name_of(prediction.widget.model_id)
            if name and (replies := prediction.replies()):
                recordings[page]["widgets"][name]["replies"] = replies
        recordings[page]["films"] = {
            kernel.name_of(panel.widget.model_id): panel.film(FILM_S, FRAME_S)
            for panel in open_panels()
        }
    return json.dumps(recordings)
