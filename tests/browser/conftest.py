"""Real JupyterLab, opened by `vorq-lab` on a copy of the notebooks, in the system's Chromium."""

import pytest

from harness.jupyter import Notebook, jupyterlab, launch_chromium
from harness.tools import need

DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture(scope="session")
def browser(playwright):
    return launch_chromium(playwright, need("chromium", "chromium-browser", "google-chrome"))


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture(scope="session")
def _kept_page(browser):
    return browser.new_page()


@pytest.fixture
def page(_kept_page):
    """The page in which JupyterLab stays open from test to test."""
    _kept_page.set_viewport_size(DESKTOP)
    _kept_page.emulate_media(reduced_motion="no-preference")
    return _kept_page


@pytest.fixture
def blank_page(browser):
    with browser.new_page(viewport=DESKTOP) as page:
        yield page


@pytest.fixture
def afresh(page):
    """Have JupyterLab loaded anew, for a test of how it saves and restores its notebooks."""
    page.goto("about:blank")


@pytest.fixture
def open_notebook(jupyter, page):
    opened = []

    def open_notebook(name):
        opened.append(Notebook(page, jupyter, name))
        return opened[-1]

    yield open_notebook
    try:
        for notebook in opened[-1:]:
            notebook.close_all()
    finally:
        jupyter.stop_kernels()
