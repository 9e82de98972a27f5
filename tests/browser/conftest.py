"""Real JupyterLab, opened by `vorq-lab` on a copy of the notebooks, in the system's Chromium."""

import pytest

from harness.jupyter import Notebook, jupyterlab, launch_chromium
from harness.tools import need


@pytest.fixture(scope="session")
def browser(playwright):
    return launch_chromium(playwright, need("chromium", "chromium-browser", "google-chrome"))


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    yield page
    page.close()


@pytest.fixture
def open_notebook(jupyter, page):
    yield lambda name: Notebook(page, jupyter, name)
    jupyter.stop_kernels()
