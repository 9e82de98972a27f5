"""The site where a host puts it: on nginx, as a file, over a deploy, and with their own lessons."""

import json
import re
from mimetypes import guess_type

import pytest
from playwright.sync_api import expect

from harness.reading import served_by_nginx
from harness.tools import ROOT
from tests.site.test_pages import SLOW, go_without_python

pytestmark = pytest.mark.browser

BLOCK_STORAGE = """for (const name of ["localStorage", "indexedDB"]) {
    Object.defineProperty(window, name, { get() { throw new DOMException("blocked") } });
}"""


def test_on_nginx_both_editions_start_and_what_0_2_0_kept_is_all_there(site, reader_at, tmp_path):
    with served_by_nginx(site, tmp_path) as address:
        reader = reader_at(address)
        page = reader.page
        page.goto(f"{address}real-chain.html")
        kept = (ROOT / "tests/site/page_memory_1.json").read_text()
        page.evaluate("text => localStorage.setItem('vorq-lab 1 /read/01_slots', text)", kept)
        reader.read("01_slots")
        reader.panel = reader.controls = page.locator(".vq-panel").nth(1)
        expect(page.locator(".vq-asking")).to_contain_text("You said 4.")
        expect(reader.box("request")).to_have_value("17", timeout=SLOW)
        expect(reader.part("legend")).to_contain_text("1 held")
        expect(reader.panel.locator(".vq-reached", has_text="Request more")).to_be_visible()
        expect(page.get_by_label("Your answer, in Python")).to_have_value(re.compile("my answer"))

        for key, kept in json.loads((ROOT / "tests/site/lesson_forms_1.json").read_text()).items():
            page.evaluate("([k, v]) => localStorage.setItem(k, JSON.stringify(v))", [key, kept])
        for name in ("09_sizing", "workbench"):
            reader.turn_to(name)
        expect(page.get_by_label("job time")).to_have_value("2m 30s,p95=4m", timeout=SLOW)

        reader.open("share.ipynb")
        assert reader.run_code("6 * 7") == "42"


def test_a_page_says_when_it_is_a_file_and_when_nothing_is_kept(site, reader, offline_browser):
    with offline_browser.new_context() as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        expect(page.locator("#notices")).to_contain_text("opened as a file")
    go_without_python(reader)
    reader.read("01_slots")
    expect(reader.page.locator(".vq-panel").first).to_be_visible()
    expect(reader.page.locator("#notices")).to_be_empty()
    reader.context.add_init_script(BLOCK_STORAGE)
    reader.page.reload()
    expect(reader.page.locator("#notices")).to_contain_text("not keeping what you do")
    expect(reader.page.locator(".vq-panel").first).to_be_visible()


def test_the_header_fits_320_pixels(phone):
    go_without_python(phone)
    phone.page.set_viewport_size({"width": 320, "height": 600})
    phone.read("01_slots")
    phone.page.locator("#tally").evaluate("tally => (tally.textContent = '10/14')")
    assert phone.page.locator("#tally").evaluate("t => t.getBoundingClientRect().right") <= 320
    assert phone.page.evaluate("document.documentElement.scrollWidth") <= 320


def test_two_tabs_of_one_lesson_keep_each_others_answers(reader):
    go_without_python(reader)
    reader.read("01_slots")
    other = reader.context.new_page()
    other.goto(reader.page.url)
    other.locator(".vq-choices button").last.click()
    reader.type("reputation", 500)
    other.close()
    reader.page.reload()
    expect(reader.page.locator(".vq-asking")).to_contain_text("You said 4.")
    assert "500" in reader.page.evaluate("JSON.stringify(localStorage)")


def test_after_a_deploy_no_page_runs_on_another_builds_python(site, reader):
    page, build = reader.page, json.loads((site / "vorq-lab-site.json").read_text())["build"]

    def deployed(route):
        path = site / "read" / route.request.url.rpartition("/")[2].partition("?")[0]
        route.fulfill(
            body=path.read_text().replace(build, "newer"), content_type=guess_type(path)[0]
        )

    reader.context.route("**/pyodide/**", lambda route: None)
    reader.context.route("**/read/worker.js*", deployed)
    reader.read("01_slots")
    expect(page.locator("#waiting")).to_contain_text("has been updated")
    reader.context.route("**/read/*.html", deployed)
    with page.expect_event("load"):
        reader.turn_to("02_earning")
    expect(page.locator("#waiting")).to_be_hidden()


def test_a_hosts_formulas_pictures_and_results_are_drawn_in_their_order(reader):
    go_without_python(reader)
    reader.read("maths")
    main = reader.page.locator("main")
    expect(main.locator("math")).to_have_count(4)
    expect(main.locator("math").first).to_have_text("rate*time*share")
    expect(main.locator("math[display=block]")).to_contain_text("{1")
    expect(main.locator("#The-cure")).to_be_visible()
    expect(main.locator(".result strong")).to_have_text("Twelve")
    widths = main.locator(".result img").evaluate_all("all => all.map((one) => one.naturalWidth)")
    assert widths == [120, 60]
    said = main.locator(".result").last.inner_text()
    assert " ".join(said.split()) == "Before table of Before After table of After"

    reader.read("pictures-and-magics")
    widths = main.locator("img").evaluate_all("all => all.map((one) => one.naturalWidth > 0)")
    assert widths == [True] * 4 + [False]
    expect(main.get_by_role("link", name="first")).to_have_attribute("href", "01_slots.html")
    expect(main).to_contain_text("careful")


def test_the_build_names_each_cell_that_it_cannot_draw_and_no_other(host):
    said = (host / "said.txt").read_text().splitlines()
    expected = [
        (1, "Größe & Tempo.ipynb leads nowhere"),
        (1, "img/rack.png is missing"),
        (3, "No module named 'matplotlib'"),
        (4, "OSError"),
        (5, "it fails in a browser"),
        (6, "cannot draw that widget"),
    ]
    for line, (number, why) in zip(said, expected, strict=True):
        assert line.startswith(f"pictures-and-magics.ipynb, cell {number}: ") and why in line
