import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot, serious_faults
from tests.explaining.test_recordings import RECORDINGS
from vorq_lab import load_config

pytestmark = pytest.mark.browser


def test_a_log_is_brought_explained_and_replayed(open_notebook, page):
    notebook = open_notebook("workbench.ipynb")
    notebook.run_cell_with("workbench.start(")
    desk = page.locator(".jp-OutputArea", has=page.get_by_label("Paste a file"))

    notebook.press("Explain")
    expect(desk).to_contain_text("Add your log first")
    with page.expect_file_chooser() as chooser:
        desk.get_by_role("button", name="Add files").press("Enter")
    chooser.value.set_files(
        [RECORDINGS / "outage" / name for name in ("vorqd.log.gz", "vorqd.yaml")]
    )
    expect(desk).to_contain_text("vorqd.log.gz is the log")
    desk.get_by_label("reputation", exact=True).fill("900")
    notebook.press("Explain")
    expect(desk).to_contain_text("The cause was an outage")
    expect(desk.locator(".js-plotly-plot")).to_have_count(1)
    screenshot(page, "explain-report")
    assert serious_faults(page) == []
    with page.expect_download() as download:
        notebook.press("Download the changed config")
    assert load_config(download.value.path()).models[0].limits.retries != 4

    notebook.press("Watch the night")
    stages = desk.locator(".vq-panel")
    expect(stages).to_have_count(2)
    stages.first.locator(".vq-picture").scroll_into_view_if_needed()
    for stage in stages.all():
        expect(stage.locator('[data-ending="settled"] b').first).not_to_have_text("0")
    assert stages.first.bounding_box()["y"] == stages.last.bounding_box()["y"]
    screenshot(page, "explain-replay")
