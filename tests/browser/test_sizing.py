from playwright.sync_api import expect

from tests.browser.jupyter import screenshot
from tests.sizing.test_advice import PLANTED, leaks
from tests.tools import vorq_lab
from vorq_lab import load_config

PASTE = """(input, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
}"""
WIDGET_STATE = "str(__import__('ipywidgets').Widget.get_manager_state()).lower().count('s3cret')"


def test_a_config_is_brought_sized_and_downloaded_without_a_leak(open_notebook, page, tmp_path):
    notebook = open_notebook("09_sizing.ipynb")
    notebook.run(1)
    notebook.show_cell_with(".panel(")
    notebook.command("notebook:run-cell")
    bench = notebook.panel

    bench.get_by_label("Paste a vorqd.yaml").evaluate(PASTE, PLANTED.replace("sk-", "'sk-"))
    expect(bench).to_contain_text("the pasted config: is not valid YAML")
    (tmp_path / "mine.yaml").write_bytes(PLANTED.replace("\n", "\r\n").encode("utf-8-sig"))
    bench.locator("input[type=file]").set_input_files(tmp_path / "mine.yaml")
    expect(bench).to_contain_text("Check of mine.yaml")
    notebook.drag("reputation", 500)
    expect(bench).to_contain_text("the grant is 2 of 4")

    notebook.press("Advise")
    notebook.press("Stop")
    expect(bench.get_by_role("button", name="Advise", exact=True)).to_be_enabled()
    notebook.drag("at a time", 1, leftwards=True)
    notebook.drag("job time", "3m")
    notebook.press("Advise")
    expect(bench).to_contain_text("meets the target", timeout=300_000)
    expect(bench.locator(".js-plotly-plot")).to_have_count(2)
    screenshot(page, "sizing-advice")
    bench.locator(".js-plotly-plot").last.scroll_into_view_if_needed()
    screenshot(page, "sizing-figures")
    with page.expect_download() as download:
        notebook.press("Download advice")
    assert load_config(download.value.path()).models[0].limits.concurrency == 1
    assert "# Keep safe." in download.value.path().read_text()

    notebook.press("Replay the worst seed on the chain")
    replay = page.locator(".vq-panel").nth(1)
    replay.scroll_into_view_if_needed()
    expect(replay.locator("[data-name='settled'] b")).not_to_have_text("0")
    screenshot(page, "sizing-replay")
    assert not leaks(page.content(), str(notebook.cells()))
    assert notebook.evaluate(WIDGET_STATE) == "0"


def test_reports_open_offline(page, tmp_path):
    (tmp_path / "vorqd.yaml").write_text(PLANTED.replace("example/chat", "<img src=x>"))
    forecast = ["forecast", tmp_path / "vorqd.yaml", "--job-time", "90s", "--seeds", 4]
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    for name, command in (("forecast", forecast), ("run", ["run", "outage", "--engine", "twin"])):
        vorq_lab(*command, "--html", tmp_path / f"{name}.html", check=True)
        page.goto((tmp_path / f"{name}.html").as_uri())
        expect(page.locator(".js-line").first).to_be_attached()
        expect(page.locator("img")).to_have_count(0)
        screenshot(page, f"report-{name}")
    assert len(fetched) == 2
