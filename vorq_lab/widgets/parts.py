"""What a panel can show. A part is a function from the run to HTML or a figure."""

from collections.abc import Callable

from vorq_lab.lab.run import Run
from vorq_lab.views import history as charts
from vorq_lab.views import readouts
from vorq_lab.views.timeline import timeline as draw_timeline
from vorq_lab.widgets.screen import Drawn

Part = Callable[[Run], Drawn]


def totals(run: Run) -> Drawn:
    return readouts.totals(run.trace, run.provider)


def slots(run: Run) -> Drawn:
    return readouts.slot_strip(run.trace, run.provider)


def because(run: Run) -> Drawn:
    return readouts.because(run.trace, run.provider)


def windows(run: Run) -> Drawn:
    return readouts.window_use(run.simulation, run.provider, run.model)


def history(run: Run) -> Drawn:
    return charts.history(run.trace, run.provider, 160)


def timeline(run: Run) -> Drawn:
    return draw_timeline(run.trace, run.provider, 7)


def receipt(run: Run) -> Drawn:
    return run.latest._html() if run.latest else ""


def feed(run: Run) -> Drawn:
    return readouts.feed(run.trace)
