import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import screenshot
from vorq_lab.bundled import NOTEBOOKS

LESSONS = [path.name for path in sorted(NOTEBOOKS.glob("[01]*.ipynb"))[1:]]


def errors(notebook):
    outputs = (output for cell in notebook.cells() for output in cell.get("outputs", ()))
    return [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_runs_twice_and_answers_its_controls(open_notebook, page, name):
    notebook = open_notebook(name)
    for _ in range(2):
        notebook.command("notebook:run-all-cells")
        assert errors(notebook) == []

    notebook.show_cell_with(".predict()")
    prediction = page.locator(".vq-prediction")
    prediction.get_by_role("button").first.click()
    expect(prediction.locator(".vq-good, .vq-warn")).to_be_visible()

    notebook.show_cell_with(".panel(")
    panel, screen = notebook.panel, notebook.panel.locator(".vq-screen").first
    expect(screen.locator(".vq-stat, .vq-card, .vq-table").first).to_be_visible()
    if (pause := panel.get_by_role("button", name="Pause")).count():
        page.wait_for_timeout(3000)  # Long enough for there to be something to draw.
        pause.click()
        expect(pause).to_have_count(0)
    before = screen.inner_text()
    controls = notebook.slider("reputation")
    if not controls.count():
        controls = panel.locator(".vq-controls")
    control = controls.locator(".noUi-handle, input[type=checkbox]").first
    control.press("ArrowRight" if control.get_attribute("role") == "slider" else "Space")
    expect(screen).not_to_have_text(before, use_inner_text=True)

    expect(panel).not_to_contain_text("The run has stopped")
    # Each figure has a box of its own height, which must hold a drawn line.
    for figure in screen.locator("> div[style*='height']").all():
        expect(figure.locator(".js-line").first).to_be_attached()
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    screenshot(page, name.removesuffix(".ipynb"))
