import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot, serious_faults
from harness.tools import vorq_lab
from tests.sizing.test_advice import PLANTED, leaks
from vorq_lab import load_config

pytestmark = pytest.mark.browser

PASTE = """(input, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
}"""
WIDGET_STATE = "str(__import__('ipywidgets').Widget.get_manager_state()).lower().count('s3cret')"


def test_a_config_is_brought_sized_and_downloaded_without_a_leak(open_notebook, page, tmp_path):
    notebook = open_notebook("workbench.ipynb")
    notebook.run_cell_with("workbench.start(")
    bench = page.locator(".jp-OutputArea", has=page.get_by_label("Paste a file"))

    def enter(label, text):
        bench.get_by_label(label).fill(text)
        page.keyboard.press("Enter")

    bench.get_by_label("Paste a file").evaluate(PASTE, PLANTED.replace("sk-", "'sk-"))
    expect(bench).to_contain_text("the pasted text: is not valid YAML")
    (tmp_path / "mine.yaml").write_bytes(PLANTED.replace("\n", "\r\n").encode("utf-8-sig"))
    with page.expect_file_chooser() as chooser:
        bench.get_by_role("button", name="Add files").press("Enter")
    chooser.value.set_files(tmp_path / "mine.yaml")
    expect(bench).to_contain_text("mine.yaml is the config")
    enter("job time", "")
    notebook.press("Check")
    expect(bench).to_contain_text("Check of mine.yaml")

    notebook.press("Size")
    expect(bench).to_contain_text("example/chat needs a job time")
    enter("job time", "1m 10s")
    bench.get_by_text("More settings").click()
    enter("seeds", "900")
    notebook.press("Size")
    expect(bench.get_by_role("progressbar")).to_be_visible()
    notebook.press("Stop")
    expect(bench).to_contain_text("Stopped.")
    for label, text in (("seeds", "2"), ("ceiling", "63"), ("at a time", "1"), ("risk", "25%")):
        enter(label, text)
    notebook.press("Size")
    expect(bench).to_contain_text("1 at a time, 70.0 s each", timeout=300_000)
    screenshot(page, "sizing-advice")
    assert serious_faults(page) == []
    bench.locator(".js-plotly-plot").last.scroll_into_view_if_needed()
    screenshot(page, "sizing-figures")
    with page.expect_download() as download:
        notebook.press("Download the advice")
    same = [
        "--job-time",
        "70s",
        "--backend-slots",
        "1",
        "--seeds",
        "2",
        "--ceiling",
        "63",
        "--risk",
        "25%",
    ]
    vorq_lab("size", tmp_path / "mine.yaml", *same, "--write", tmp_path / "new.yaml", check=True)
    assert load_config(download.value.path()) == load_config(tmp_path / "new.yaml")
    assert "# Keep safe." in download.value.path().read_text()

    notebook.press("Watch the worst run")
    notebook.panel.locator(".vq-picture").scroll_into_view_if_needed()
    expect(notebook.part("settled")).not_to_have_text("0")
    screenshot(page, "sizing-replay")
    enter("ceiling", "64")
    expect(notebook.panel).to_have_count(0)
    assert not leaks(page.content(), str(notebook.cells()))
    assert notebook.evaluate(WIDGET_STATE) == "0"


def test_reports_open_offline_and_fit_a_phone(blank_page, tmp_path):
    page = blank_page
    page.set_viewport_size({"width": 390, "height": 800})
    (tmp_path / "vorqd.yaml").write_text(PLANTED.replace("example/chat", "<img src=x>"))
    forecast = ["forecast", tmp_path / "vorqd.yaml", "--job-time", "90s", "--seeds", 4]
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    for name, command in (("forecast", forecast), ("run", ["run", "outage", "--engine", "twin"])):
        vorq_lab(*command, "--html", tmp_path / f"{name}.html", check=True)
        page.goto((tmp_path / f"{name}.html").as_uri())
        expect(page.locator(".js-line").first).to_be_attached()
        expect(page.locator("img")).to_have_count(0)
        page.wait_for_function("document.documentElement.scrollWidth <= 390")
        screenshot(page, f"report-{name}")
    assert len(fetched) == 2
