"""The built site in Chromium: under a sub-path, on plain HTTP, and with no other host."""

import re

import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot
from harness.tools import vorq_lab
from tests.sizing.test_advice import PLANTED
from vorq_lab.bundled import NOTEBOOKS

pytestmark = pytest.mark.browser

SLOW = 240_000
ALL = sorted(path.name for path in NOTEBOOKS.glob("*.ipynb"))
PICTURES_LOADED = """() => {
    const pictures = [...jupyterapp.shell.currentWidget.content.activeCell.node.querySelectorAll(
        ".jp-MarkdownOutput img")];
    return pictures.length && pictures.every((picture) => picture.naturalWidth);
}"""
ECHO = """
from vorq_lab.stage.widgets.base import Widget
class Echo(Widget):
    _esm = '''export default { render({ model, el }) {
        el.className = "echo";
        model.on("msg:custom", (back) => (el.textContent += `, and ${back} on the way back`));
        el.textContent = String(model.get("state").value);
        model.send({ value: null });
    } }'''
echo = Echo(lambda request: echo.send(repr(request["value"])))
echo.state = {"value": None}
echo
"""


def tagged(cells, tag):
    return ["".join(cell["source"]) for cell in cells if tag in cell["metadata"].get("tags", ())]


@pytest.fixture(scope="module")
def running(address, lasting_reader_at):
    reader = lasting_reader_at(address)
    reader.open("01_slots.ipynb")
    return reader


@pytest.mark.xdist_group("one kernel")
@pytest.mark.parametrize("name", ALL)
def test_a_notebook_runs_answers_its_prediction_plays_and_can_be_solved(running, name):
    reader = running
    reader.swap_in(name)
    page, cells, shown = reader.page, reader.cells(), reader.run_all()
    assert [text for text in shown if re.match(r"Error |.*Warning:", text)] == []
    assert not any("Install the lab" in text for text in shown)
    assert all(cell.get("execution_count", 1) for cell in reader.cells())
    current = page.locator(".jp-Cell.jp-mod-active")
    expect(page.locator(".jp-Dialog")).to_have_count(0)

    for i, text in enumerate(shown):
        if "](pictures/" in "".join(cells[i]["source"]):
            reader.show(i)
            current.evaluate("cell => cell.scrollIntoView()")
            page.wait_for_function(PICTURES_LOADED)
        elif "\nChoose: " in text:
            reader.show(i)
            asking = current.locator(".vq-asking")
            asking.get_by_role("button").first.click()
            expect(asking).to_contain_text(re.compile("Yes:|The answer:"), timeout=SLOW)
        elif text.startswith("Live panel"):
            reader.show(i)
            clock = current.locator(".vq-stage .vq-clock")
            current.locator(".vq-picture").scroll_into_view_if_needed()  # It plays only in view.
            expect(clock).to_contain_text("on the simulator")
            if current.get_by_role("button", name="Pause").count():
                expect(clock).not_to_have_text(clock.text_content())
            screenshot(page, f"site-{name.removesuffix('.ipynb')}")

    solutions = re.findall(r"```python\n(.*?)```", "".join(tagged(cells, "solution")), re.DOTALL)
    assert len(solutions) == len(tagged(cells, "exercise"))
    assert not any(text.startswith("Solved") for text in shown)
    for solution in solutions:
        assert "Solved." in reader.run_code(solution)


@pytest.mark.xdist_group("one kernel")
def test_the_workbench_sizes_a_config_that_stays_in_the_page_while_the_page_responds(running):
    reader = running
    reader.swap_in("workbench.ipynb")
    page, sent = reader.page, []
    reader.run_code("from vorq_lab.course import workbench\nworkbench.start(seeds=2, risk='50%')")
    reader.context.on("request", lambda request: request.post_data and sent.append(request.url))
    upload = {"name": "mine.yaml", "mimeType": "text/yaml", "buffer": PLANTED.encode()}
    page.locator(".vq-form input[type=file]").set_input_files(upload)
    expect(page.locator(".vq-reply")).to_contain_text("mine.yaml is the config", timeout=SLOW)
    reader.press("Size")
    page.wait_for_function("document.querySelector('.vq-form progress')?.value > 0")
    page.get_by_label("ceiling").hover()  # Playwright waits for two frames before it acts.
    with page.expect_download(timeout=SLOW) as download:
        reader.press("Download the advice")
    expect(page.locator(".js-plotly-plot").first).to_be_attached(timeout=SLOW)
    assert "timeout_s: " in download.value.path().read_text() and sent == []


def test_a_pages_notebook_opens_playing_and_says_how_to_get_the_real_chain(reader):
    page = reader.page
    page.goto(reader.address)
    page.get_by_role("link", name="Notebook", exact=True).click()
    page.wait_for_url("**/lab/index.html*")
    clock = page.locator(".vq-panel .vq-clock").first
    expect(clock).to_contain_text("on the simulator", timeout=SLOW)
    page.locator(".vq-picture").scroll_into_view_if_needed()
    expect(clock).not_to_have_text(clock.text_content())
    assert not page.evaluate("isSecureContext")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Get the real chain").click()
    expect(opened.value.locator("pre")).to_have_text("make lab")

    said = reader.run_code("from vorq_lab import Lab\nLab.start(engine='chain')")
    assert "browser" in said.splitlines()[0] and "ModuleNotFoundError" not in said
    reader.run_code(ECHO)
    expect(page.locator(".echo")).to_have_text("null, and None on the way back")
    page.evaluate("fetch('http://elsewhere.test/').catch(() => {})")
    assert reader.outside.pop() == "http://elsewhere.test/"  # So the count can be trusted.

    reader.show(0)
    page.get_by_role("link", name="Start lesson 1").click()
    expect(page).to_have_title(re.compile("^01_slots"))


def test_on_a_phone_a_notebook_has_the_screen_and_a_lost_panel_says_what_to_run(reader):
    page = reader.page
    page.set_viewport_size({"width": 390, "height": 844})
    reader.open("sandbox.ipynb")
    expect(page.locator("#filebrowser")).to_be_hidden()
    reader.run_cell_with("sandbox()")
    expect(reader.part("clock")).to_be_visible(timeout=SLOW)
    reader.command("docmanager:save")
    page.reload()
    lost = page.get_by_text("Loading widget...")
    assert "first code cell" in lost.evaluate("node => getComputedStyle(node, '::after').content")
    reader.wait_until_idle()
    reader.run_cell_with("sandbox()")
    expect(reader.part("clock")).to_be_visible(timeout=SLOW)


def test_the_site_is_under_60_mb(site):
    assert sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) < 60e6


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    refused = vorq_lab("site", tmp_path)
    assert refused.returncode == 2 and "holds other files" in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
