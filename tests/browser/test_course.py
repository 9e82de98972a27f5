import re

import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot, serious_faults
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.progress.record import parse_record

pytestmark = pytest.mark.browser

FITS = "all => all.map((drawn) => drawn.scrollWidth <= drawn.clientWidth)"
LESSONS = [path.name for path in sorted(NOTEBOOKS.glob("[01][0-9]*.ipynb"))][1:]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_works_by_keyboard_and_fits_800_pixels_in_both_themes(open_notebook, page, name):
    page.set_viewport_size({"width": 800, "height": 1000})
    notebook = open_notebook(name)
    page.evaluate("jupyterapp.shell.collapseLeft()")
    cell = page.locator(".jp-Cell.jp-mod-active")
    if any(f"{name[:2]}.svg" in "".join(each["source"]) for each in notebook.cells()):
        notebook.show_cell_with(f"{name[:2]}.svg", "markdown")
        expect(page.locator(f"img[src*='{name[:2]}.svg']")).to_have_js_property("naturalWidth", 720)
    notebook.show_cell_with(".panel(")
    expect(cell.locator(".jp-OutputArea img").first).to_be_attached()  # A still.
    notebook.command("notebook:run-all-cells")
    assert notebook.errors() == []

    notebook.show_cell_with(".predict()")
    cell.get_by_role("button", name=re.compile(".")).and_(page.locator(".vq *")).first.press(
        "Enter"
    )
    expect(cell.locator(".vq [role=status]")).to_contain_text(re.compile("Yes:|The answer:"))

    notebook.show_cell_with(".panel(")
    stage, clock = cell.locator(".vq-stage"), cell.locator("[data-part=clock]")
    stage.scroll_into_view_if_needed()
    if (pause := cell.get_by_role("button", name="Pause")).count():
        expect(clock).not_to_have_text(clock.inner_text())
        pause.press("Space")
        expect(pause).to_have_count(0)
    before = cell.locator(".vq-panel").inner_text()
    control = cell.locator(".vq-controls :is([type=range], [type=checkbox], button)").first
    control.press("End" if control.get_attribute("type") == "range" else "Space")
    if name[:2] in ("01", "05"):
        control.press("Home")
    if name[:3] not in ("03_", "07b", "07_", "12_", "06_"):  # Those sliders wait for a button.
        expect(cell.locator(".vq-panel")).not_to_have_text(before, use_inner_text=True)
    expect(cell).not_to_contain_text("The run has stopped")

    drawing = [i for i, each in enumerate(notebook.cells()) if each.get("outputs")]
    for theme in ("Dark", "Light"):
        notebook.set_theme(theme)
        for i in drawing:
            notebook.show(i)
            assert all(cell.locator(".vq").evaluate_all(FITS)), i
            if name >= "09" and cell.locator(".vq").count():  # These draw reports and forms too.
                assert serious_faults(page, ".jp-Cell.jp-mod-active .vq") == []
        notebook.show_cell_with(".panel(")
        screenshot(page, f"{name.removesuffix('.ipynb')}-{theme.lower()}")
        assert serious_faults(page) == []


def test_a_panel_waits_until_it_is_seen(open_notebook, page):
    notebook = open_notebook("04_overdue.ipynb")
    notebook.run_cell_with(".predict()")
    notebook.run_cell_with("slow =")
    clock, picture = notebook.part("clock"), notebook.panel.locator(".vq-picture")
    expect(clock).to_be_attached()
    picture.evaluate("""picture => {
        const outer = picture.closest(".jp-WindowedPanel-outer");
        outer.scrollTop += picture.getBoundingClientRect().top - innerHeight + 90;
    }""")
    page.wait_for_timeout(1500)
    expect(clock).to_have_text("0:49:00")
    picture.scroll_into_view_if_needed()
    expect(clock).not_to_have_text("0:49:00")


def test_the_welcome_page_plays_before_any_cell_is_run_unless_motion_is_unwanted(
    open_notebook, page
):
    open_notebook("00_welcome.ipynb")
    clock = page.locator(".vq-stage [data-part='clock']")
    expect(clock).not_to_have_text(clock.inner_text())
    expect(page.get_by_role("link", name="Start lesson 1")).to_be_in_viewport()
    screenshot(page, "00_welcome")
    page.emulate_media(reduced_motion="reduce")
    notebook = open_notebook("00_welcome.ipynb")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    notebook.run(1)
    notebook.panel.locator(".vq-picture").scroll_into_view_if_needed()
    expect(notebook.part("settled")).not_to_have_text("0")
    assert notebook.panel.evaluate("panel => panel.getAnimations({subtree: true}).length") == 0


def test_the_readiness_check_is_taken_and_its_result_saved(open_notebook, page):
    notebook = open_notebook("readiness.ipynb")
    notebook.run_cell_with("readiness.check()")
    check = page.locator(".vq-asking")
    for number in range(1, 9):
        expect(check).to_contain_text(f"Situation {number} of 8")
        if (box := check.get_by_role("textbox")).count():
            box.fill("9999")
        check.locator(".vq-choices > *").first.press("Enter")
        expect(check.locator(".vq-primary")).to_be_focused()
        page.keyboard.press("Enter")
    expect(check).to_contain_text("Go back to lessons 1, 2, 3, 4")
    screenshot(page, "readiness")
    assert serious_faults(page) == []

    notebook = open_notebook("share.ipynb")
    notebook.run_cell_with("sharing.share()")
    expect(page.locator(".vq-share")).to_contain_text("Not yet.")
    page.get_by_placeholder("your name").press_sequentially("row 3")
    expect(page.locator(".vq-share")).to_contain_text('"name": "row 3"')
    with page.expect_download() as download:
        notebook.press("Save as a file")
    saved = download.value.path().read_text()
    assert saved == page.locator(".vq-share pre").text_content()
    assert parse_record(saved).readiness.answers[0] == "9999"
    notebook.press("Send to the room")
    expect(page.locator(".vq-form")).to_contain_text("Give the room's code")
    screenshot(page, "share")
    assert serious_faults(page) == []


def test_shift_enter_after_a_guess_goes_on_and_keeps_the_answer(open_notebook, page):
    notebook = open_notebook("05_gates.ipynb")
    notebook.run(1)
    prediction = page.locator(".vq-asking")
    prediction.get_by_role("button", name="1", exact=True).click()
    expect(prediction).to_contain_text("Yes: 1.")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-Cell.jp-mod-active")).to_contain_text("set_ceiling")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".vq-panel")).to_be_attached()
    expect(prediction).to_contain_text("Yes: 1.")


def test_nothing_on_the_stage_covers_the_clock_or_leaves_its_box(open_notebook, page):
    page.set_viewport_size({"width": 1000, "height": 1000})
    notebook = open_notebook("sandbox.ipynb")
    notebook.run_cell_with("sandbox()")
    notebook.type("reputation", 1000)
    notebook.panel.get_by_role("combobox", name="Simulated seconds").select_option("120")
    overlaps = """async (panel) => {
        let landings = 0, covered = 0;
        while (landings < 30) {
            await new Promise(requestAnimationFrame);
            const clock = panel.querySelector(".vq-clock").getBoundingClientRect();
            for (const points of panel.querySelectorAll(".vq-points")) {
                const box = points.getBoundingClientRect();
                landings += box.top < clock.bottom;
                covered += box.top < clock.bottom && box.right > clock.left;
            }
        }
        return covered;
    }"""
    assert notebook.panel.evaluate(overlaps) == 0

    notebook.press("Pause")
    notebook.press("Outage")
    expect(notebook.part("trouble")).to_have_text("outage")
    for width in range(700, 1300, 60):
        page.set_viewport_size({"width": width, "height": 1000})
        assert notebook.part("machine").evaluate("box => box.scrollWidth <= box.clientWidth")
