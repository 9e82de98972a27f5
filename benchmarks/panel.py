"""The playing sandbox in Chromium, beside a slider that updates one bare FigureWidget."""

import shutil
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import sync_playwright

from benchmarks.recorder import Json
from tests.browser.jupyter import Notebook, jupyterlab, launch_chromium

BARE = """\
import ipywidgets, plotly.graph_objects as go
figure = go.FigureWidget(go.Scatter(x=list(range(200)), y=[100] * 200, mode="lines"))
slider = ipywidgets.IntSlider(100, 100, 1000, 10, description="reputation")
slider.observe(lambda change: figure.data[0].update(y=[change.new] * 200), "value")
ipywidgets.VBox([slider, figure])
"""

# Moves the slider, and stops the clock on the first paint after the line has got there.
MOVES = """async (slider) => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const plot = document.querySelector(".js-plotly-plot"), took = [];
    for (let i = 0; i < 41; i++) {
        await new Promise((done) => setTimeout(done, 200 + ((i * 37) % 110)));
        const wanted = i % 2 ? 200 : 900, began = performance.now();
        slider.querySelector(".noUi-target").noUiSlider.set(wanted);
        while (Math.abs(plot.data[0].y.at(-1) - wanted) > 100) {
            await new Promise((done) => setTimeout(done, 1));
        }
        await frame();
        took.push(performance.now() - began);
    }
    return took;
}"""


def measure() -> Json:
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        return {"slider_vs_bare_figure": {"skipped": "Chromium is not installed."}}
    with (
        tempfile.TemporaryDirectory() as home,
        jupyterlab(Path(home)) as server,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright, chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        notebook = Notebook(page, server, "sandbox.ipynb")
        page.wait_for_timeout(3000)  # JupyterLab finishes loading while a reader reads.
        began = perf_counter()
        notebook.run(1)
        notebook.stat("grant").wait_for()
        live_after = perf_counter() - began
        page.locator(".js-line").first.wait_for(state="attached")
        drawn_after = perf_counter() - began

        page.wait_for_timeout(2000)
        frames = int(notebook.evaluate("panel._screen.frame"))
        began = perf_counter()
        page.wait_for_timeout(10_000)
        frames = (int(notebook.evaluate("panel._screen.frame")) - frames) / (perf_counter() - began)
        ours = median(notebook.slider("reputation").evaluate(MOVES))

        kernel = psutil.Process(int(notebook.evaluate("__import__('os').getpid()")))
        family = [kernel, *kernel.children(recursive=True)]
        written = sum(p.io_counters().write_bytes for p in family)
        notebook.evaluate("panel.advance('24h')")
        written = sum(p.io_counters().write_bytes for p in family) - written
        memory = sum(p.memory_info().rss for p in family)
        server.stop_kernels()

        bare = new_notebook(cells=[new_code_cell(BARE)])
        bare.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(bare, server.folder / "bare.ipynb")
        page.close()
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        notebook = Notebook(page, server, "bare.ipynb")
        notebook.run(0)
        page.locator(".js-line").first.wait_for(state="attached", timeout=120_000)
        page.wait_for_timeout(2000)
        theirs = median(notebook.slider("reputation").evaluate(MOVES))
    return {
        "slider_vs_bare_figure": {
            **{"lab": ours, "baseline": theirs},
            **{"unit": "ms", "ratio": ours / theirs},
        },
        "frames_per_s": {"value": frames},
        "first_cell_to_live_panel_s": {"value": live_after},
        "first_cell_to_figures_s": {"value": drawn_after},
        "memory_after_a_day_mb": {"value": memory / 1e6},
        "disk_written_in_a_day_mb": {"value": written / 1e6},
    }
