"""The playing sandbox in Chromium, beside one bare FigureWidget."""

import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import sync_playwright

from harness.jupyter import Notebook, jupyterlab, launch_chromium
from vorq_lab.files import Json

STARTS = 3  # After one more, which fills the caches.

# Like the stage, it answers to the pointer, and its slider goes by way of the kernel.
BARE = """\
import ipywidgets, plotly.graph_objects as go
figure = go.FigureWidget(go.Scatter(x=list(range(200)), y=[100] * 200, mode="lines"))
slider = ipywidgets.IntSlider(100, 100, 1000, 10, description="reputation")
slider.observe(lambda change: figure.data[0].update(y=[change.new] * 200), "value")
ipywidgets.VBox([slider, figure])
"""
BARE_SLIDER = """{
    set: (n) => document.querySelector(".noUi-target").noUiSlider.set(n),
    read: () => document.querySelector(".js-plotly-plot").data[0].y.at(-1),
}"""
OUR_SLIDER = """{
    set: (n) => Object.assign(document.querySelector("[aria-label=reputation]"),
        { value: (n - 100) / 10 }).dispatchEvent(new Event("input")),
    read: () => +document.querySelector("[data-part=reputation]").textContent,
}"""

# Moves the slider, and stops the clock on the first paint after the picture has got there.
MOVES = """async () => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const slider = %s, took = [];
    for (let i = 0; i < 41; i++) {
        await new Promise((done) => setTimeout(done, 200 + ((i * 37) %% 110)));
        const wanted = i %% 2 ? 200 : 900, began = performance.now();
        slider.set(wanted);
        while (Math.abs(slider.read() - wanted) > 100) {
            await new Promise((done) => setTimeout(done, 1));
        }
        await frame();
        took.push(performance.now() - began);
    }
    return took;
}"""

# Counts the browser's frames over ten seconds in which something on the stage is in motion.
FRAME_RATE = """async () => {
    const stage = document.querySelector(".vq-stage");
    let frames = 0, spent = 0, last = await new Promise(requestAnimationFrame);
    while (spent < 10_000) {
        const moving = stage.getAnimations({ subtree: true }).length;
        const now = await new Promise(requestAnimationFrame);
        if (moving) [frames, spent] = [frames + 1, spent + now - last];
        last = now;
    }
    return (1000 * frames) / spent;
}"""

HAS_FIGURES = "document.querySelector('.js-line')"
IS_MOVING = "/[1-9]/.test(document.querySelector('[data-part=clock]')?.textContent ?? '')"


@contextmanager
def _opened(browser, server, name):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    notebook = Notebook(page, server, name)
    page.wait_for_timeout(3000)  # JupyterLab finishes loading while a reader reads.
    yield notebook
    page.close()
    server.stop_kernels()


def _start(notebook, cell, until):
    began = perf_counter()
    notebook.run(cell)
    notebook.page.wait_for_function(until, timeout=120_000)
    return perf_counter() - began


def _beside(ours, theirs, unit):
    return {"lab": ours, "baseline": theirs, "unit": unit, "ratio": ours / theirs}


def _first_cell(browser, server):
    times = []
    for _ in range(STARTS + 1):
        with _opened(browser, server, "sandbox.ipynb") as notebook:
            times.append(_start(notebook, 2, IS_MOVING))
    return {"value": median(times[1:])}


def measure() -> Json:
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        return {"slider_vs_bare_figure": {"skipped": "Chromium is not installed."}}
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(jupyterlab(home))
        browser = launch_chromium(stack.enter_context(sync_playwright()), chromium)
        first_cell = _first_cell(browser, server)

        with _opened(browser, server, "sandbox.ipynb") as notebook:
            _start(notebook, 2, IS_MOVING)
            frames = notebook.page.evaluate(FRAME_RATE)
            ours = median(notebook.page.evaluate(MOVES % OUR_SLIDER))
            kernel = psutil.Process(int(notebook.evaluate("__import__('os').getpid()")))
            family = [kernel, *kernel.children(recursive=True)]
            written = sum(p.io_counters().write_bytes for p in family)
            notebook.evaluate("panel.advance('24h')")
            written = sum(p.io_counters().write_bytes for p in family) - written
            memory = sum(p.memory_info().rss for p in family)

        bare = new_notebook(cells=[new_code_cell(BARE)])
        bare.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(bare, server.folder / "bare.ipynb")
        with _opened(browser, server, "bare.ipynb") as notebook:
            _start(notebook, 0, HAS_FIGURES)
            notebook.page.wait_for_timeout(2000)
            theirs = median(notebook.page.evaluate(MOVES % BARE_SLIDER))
    return {
        "first_cell_s": first_cell,
        "stage_frames_per_s": {"value": frames},
        "slider_vs_bare_figure": _beside(ours, theirs, "ms"),
        "memory_after_a_day_mb": {"value": memory / 1e6},
        "disk_written_in_a_day_mb": {"value": written / 1e6},
    }
