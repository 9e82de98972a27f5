"""The reading edition in Chromium: under a sub-path, on plain HTTP, and with no other host."""

import gzip
import json
import re
from functools import cache, partial
from pprint import pformat
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot, violations
from harness.reading import OWN_LESSON, PHONE
from harness.tools import eventually, vorq_lab
from tests.browser.test_room_phone import UNCOVERED
from tests.sizing.test_advice import PLANTED, leaks
from vorq_lab.bundled import NOTEBOOKS

pytestmark = pytest.mark.browser

SLOW, SCREEN = 240_000, PHONE["viewport"]["height"]
PAGES = [*sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")), OWN_LESSON]
OF_NOTEBOOKS = re.compile(r"\bcells?\b|\bkernel\b|Shift\+", re.IGNORECASE)
SCROLLS_SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll("main *")]
    .filter((node) => !node.matches("input") && node.scrollWidth > node.clientWidth + 1)
    .filter((node) => !node.parentElement || getComputedStyle(node).overflowX === "auto")
    .map((node) => node.textContent.slice(0, 60))"""
TOO_SMALL_FOR_A_THUMB = """() => [...document.querySelectorAll(
        ":is(.actions, .vq-controls, .vq-toolbar, .vq-choices) :is(button, select, .vq-switch, "
        + "input:not([type=checkbox]))")]
    .filter((node) => node.offsetHeight && node.offsetHeight < 44).map((node) => node.outerHTML)"""


def faults(page):
    found = violations(page)
    return [(fault["id"], node["html"][:150]) for fault in found for node in fault["nodes"]]


@cache
def compressed_size(path):
    return len(gzip.compress(path.read_bytes()))


def go_without_python(reader):
    nothing = {"body": "", "content_type": "text/javascript"}
    reader.context.route("**/read/worker.js*", lambda route: route.fulfill(**nothing))


def hold_python(reader):
    """Keep Python from loading, and return the function that lets it."""
    held = []
    reader.context.route("**/read/worker.js*", lambda route: held.append(route))

    def release():
        while not held:
            reader.page.wait_for_timeout(50)
        reader.context.route("**/read/worker.js*", lambda route: route.continue_())
        held[-1].continue_()

    return release


def wait_until_drawn(page):
    page.wait_for_function("!document.querySelector('[data-widget]:empty')")


def moves(clock):
    wait_until_drawn(clock.page)
    clock.scroll_into_view_if_needed()
    expect(clock).not_to_have_text(clock.text_content())


@pytest.mark.parametrize("device", ["reader", "phone"])
def test_each_page_reads_and_moves_with_no_python_in_under_1_mb(device, request, site):
    reader = request.getfixturevalue(device)
    page, fetched, problems = reader.page, [], {}
    go_without_python(reader)
    page.on("response", lambda answer: fetched.append(answer))
    for name in PAGES:
        fetched.clear()
        reader.read(name)
        wait_until_drawn(page)
        if device == "phone" and name[0].isdigit():
            start = page.locator(".vq-stage, [type=range]").first.bounding_box()["y"]
            assert start < 2 * SCREEN and page.evaluate("document.body.scrollHeight") < 9 * SCREEN
        if page.locator(".vq-choices").count():
            expect(page.locator("h2", has_text="Exercise")).to_have_class("veiled")
            page.locator(".vq-choices button").first.click()
            expect(page.locator(".vq-asking")).to_contain_text(re.compile("Yes:|The answer:"))
            expect(page.locator(".veiled")).to_have_count(0)
        for panel in page.locator(".vq-panel").all():
            if (pause := panel.get_by_role("button", name="Pause")).count():
                panel.locator(".vq-picture").scroll_into_view_if_needed()
                moves(panel.locator("[data-part=clock]"))
                pause.click()
        expect(page.locator(".code[open], .fold[open]")).to_have_count(0)
        page.evaluate("document.querySelectorAll('.fold').forEach((fold) => (fold.open = true))")
        assert "install the lab" not in page.locator("main").inner_text().lower()
        page.wait_for_function("!document.querySelector('.vq-screen > div > span:only-child')")
        page.wait_for_function("!document.getAnimations().length")

        answers = [answer for answer in fetched if answer.url.startswith(reader.address)]
        names = (answer.url.removeprefix(reader.address).partition("?")[0] for answer in answers)
        paths = {site / unquote(each) for each in names}
        assert sum(map(compressed_size, paths)) < 1e6
        notebook = page.get_by_role("link", name="Notebook", exact=True).get_attribute("href")
        assert unquote(notebook) == f"../lab/index.html?path={name}.ipynb"
        found = faults(page) + page.evaluate(SCROLLS_SIDEWAYS)
        found += OF_NOTEBOOKS.findall(page.locator("body").inner_text())
        if device == "phone":
            found += page.evaluate(TOO_SMALL_FOR_A_THUMB)
        if found:
            problems[name] = found
    assert not problems, pformat(problems)


def test_the_whole_course_is_taken_on_a_phone_with_one_python(phone, site):
    page, workers = phone.page, []
    page.on("worker", lambda worker: workers.append(worker))
    page.goto(phone.address)
    solved = 0
    for name in PAGES[1:]:
        cells = json.loads((site / f"files/{name}.ipynb").read_text())["cells"]
        solutions = ["".join(c["source"]) for c in cells if "solution" in str(c["metadata"])]
        if not solutions:
            continue
        phone.turn_to(name)
        code = re.search(r"```python\n(.*?)```", solutions[0], re.DOTALL)[1]
        asking = page.locator(".vq-asking")
        asking.get_by_role("button").first.tap()
        expect(asking).to_contain_text(re.compile("Yes:|The answer:"), timeout=SLOW)
        task = page.locator(".vq-widget", has=page.get_by_role("button", name="Check", exact=True))
        task.get_by_role("button", name="Check").tap()
        verdict = task.locator(".vq-reply .vq-card")
        expect(verdict).to_contain_text("Not yet.", timeout=SLOW)
        eventually(partial(verdict.evaluate, UNCOVERED))
        expect(phone.check(code)).to_contain_text("Solved.", timeout=SLOW)
        solved += 1
        expect(page.locator("#tally")).to_have_text(re.compile(f"^{solved}/"))
        if page.get_by_role("button", name="Step").count():
            phone.press("Step")
            expect(page.get_by_role("button", name="Play", exact=True).first).to_be_visible()
        expect(page.locator("#waiting")).to_be_hidden()

    phone.turn_to("share")
    expect(page.locator(".vq-share tr", has_text="✓ solved after 1 try")).to_have_count(solved)
    page.go_back()
    expect(page.locator("h1")).to_have_text(OWN_LESSON)
    assert len(workers) == 1


def test_a_change_waits_for_python_and_a_reload_loses_nothing(reader):
    page, release = reader.page, hold_python(reader)
    reader.read("01_slots")
    reader.panel = reader.controls = page.locator(".vq-panel").nth(1)
    page.locator(".vq-choices").get_by_role("button", name="4").press("Enter")
    reader.type("reputation", 1000)
    page.reload()  # Not even a change that Python has yet to see is lost.
    reader.type("request", 17)
    expect(page.locator("#waiting")).to_contain_text("Your change will then take effect.")
    expect(page.get_by_role("progressbar", name="Loading Python")).to_be_in_viewport()
    expect(reader.part("grant")).to_have_text("1")
    screenshot(page, "read-waiting")
    release()
    expect(reader.part("grant")).to_have_text("16", timeout=SLOW)
    reader.press("Claim a job")

    expect(reader.check("you = 1\nyou.request(")).to_contain_text("Line 2 did not work.")
    slip = "practice = lesson1.exercise()\npractice.provider().request(3)\nlesson1.check(practice)"
    expect(reader.check(slip)).to_contain_text("Not quite.")

    def all_is_there():
        expect(page.locator(".vq-asking")).to_contain_text("You said 4. The answer: 1.")
        expect(reader.box("request")).to_have_value("17")
        expect(reader.panel.locator(".vq-goals .vq-reached")).to_have_text(
            ["Done: Request more than your ceiling"]
        )
        expect(page.get_by_label("Your answer, in Python")).to_have_value(slip)
        expect(page.locator("main")).to_contain_text("Not quite.")

    page.reload()
    all_is_there()
    reader.press("Claim a job")
    expect(reader.part("legend")).to_contain_text("2 held", timeout=SLOW)
    all_is_there()

    reader.turn_to("share")
    expect(page.locator(".vq-share")).to_contain_text("not solved after 1 try")
    reader.turn_to("01_slots")
    reader.press("Start this page over")
    expect(reader.box("request")).to_have_value("4")


def test_python_takes_over_from_the_film_and_the_sandbox_keeps_its_files(reader, tmp_path):
    page, release = reader.page, hold_python(reader)
    reader.read("sandbox")
    expect(reader.part("settled")).not_to_have_text("0")
    reader.press("Pause")
    filmed = reader.part("clock").inner_text()
    reader.type("stop timeout", "5m")
    release()
    expect(page.locator("#waiting")).to_be_hidden(timeout=SLOW)
    page.get_by_label("scenario or file").fill("mine")
    with page.expect_download() as saved:
        reader.press("Save")
    assert filmed <= reader.part("clock").inner_text() < "0:10:00"
    assert "stop timeout, in seconds: 300" in saved.value.path().read_text()

    reader.type("stop timeout", "1s")
    expect(reader.box("stop timeout")).to_have_value("1s")
    page.reload()
    expect(page.locator("datalist option").first).to_have_text("mine.yaml")
    reader.press("Load")
    expect(reader.box("stop timeout")).to_have_value("5m", timeout=SLOW)

    saved.value.save_as(tmp_path / "brought.yaml")
    page.locator("input[type=file]").set_input_files(tmp_path / "brought.yaml")
    expect(page.locator(".vq-reply")).to_contain_text("Loaded brought.yaml.")
    reader.press("Skip ahead an hour")
    expect(reader.part("clock")).to_have_text(re.compile("^1:"))


def test_the_readiness_check_goes_on_after_a_reload_by_keyboard(reader):
    page, asking = reader.page, reader.page.locator(".vq-asking")
    reader.read("readiness")
    for number in range(1, 9):
        expect(asking).to_contain_text(f"Situation {number} of 8", timeout=SLOW)
        if number == 3:
            question = asking.locator("p").inner_text()
            page.reload()
            expect(asking.locator("p")).to_have_text(question, timeout=SLOW)
        if number in (1, 3):
            asking.locator("input, button").first.focus()
        if asking.get_by_label("Your answer").count():
            page.keyboard.type("77777")
        page.keyboard.press("Enter")
        expect(asking.get_by_role("button", name=re.compile("Next|See my result"))).to_be_focused()
        page.keyboard.press("Enter")
    expect(asking).to_contain_text("Not yet.")
    score = re.search(r"\d of 8 answers", asking.inner_text())[0]
    assert faults(page) == []
    reader.turn_to("share")
    expect(page.locator(".vq-share")).to_contain_text(score)
    assert faults(page) == []


def test_the_workbench_sizes_stops_and_outlasts_a_reload_and_keeps_no_file(phone):
    page, sent = phone.page, []
    phone.context.on("request", lambda request: request.post_data and sent.append(request.url))

    def add(*files):
        page.locator("input[type=file]").set_input_files(list(files))

    def enter(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    phone.read("workbench")
    add({"name": "bad.yaml", "mimeType": "text/yaml", "buffer": b"models: 3"})
    refusal = page.locator(".vq-reply .vq-card")
    expect(refusal).to_contain_text("bad.yaml", timeout=SLOW)
    eventually(partial(refusal.evaluate, UNCOVERED))
    mine = {"name": "mine.yaml", "mimeType": "text/yaml", "buffer": PLANTED.encode()}
    add(mine)
    enter("risk", "50%")
    page.get_by_text("More settings").tap()
    enter("seeds", "900")
    phone.press("Size")
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    phone.press("Stop")
    expect(page.locator(".vq-form")).to_contain_text("Stopped.", timeout=SLOW)
    enter("seeds", "2")
    page.wait_for_function("JSON.stringify(localStorage).includes('seeds\\\\\":\\\\\"2')")

    page.reload()
    expect(page.get_by_label("risk")).to_have_value("50%")
    phone.press("Size")
    expect(page.locator(".vq-reply")).to_contain_text("Add mine.yaml", timeout=SLOW)
    add(mine)
    downloads = {"Size": ("the advice", "timeout_s: "), "Write my alerts": ("the rules", "Vorqd")}
    for command, (file, holds) in downloads.items():
        phone.press(command)
        with page.expect_download(timeout=SLOW) as download:
            phone.press(f"Download {file}")
        assert holds in download.value.path().read_text()

    page.locator("input[type=file]").set_input_files(sorted(NOTEBOOKS.glob("examples/night.*")))
    phone.press("Explain")
    phone.press("Watch the night")
    moves(page.locator(".box .vq-panel [data-part=clock]").first)
    phone.turn_to("share")
    stored = page.evaluate("JSON.stringify(localStorage)")
    assert sent == [] and not leaks(stored) and "vorqd_" not in stored


def test_a_week_from_a_friends_link_is_played_on_a_phone(phone):
    page = phone.page
    page.goto(f"{phone.address}read/first_week.html?seed=1")
    expect(page.locator("#waiting")).to_be_hidden(timeout=SLOW)
    expect(page.get_by_label("seed")).to_have_value("1")
    phone.press("Start the week")
    phone.press("Skip ahead")
    alert = page.locator(".vq-picture .vq-card")
    expect(alert).to_contain_text("VorqdDown", timeout=SLOW)
    expect(phone.part("clock")).to_contain_text("Tue 11:4")
    page.get_by_role("button", name="Wait").scroll_into_view_if_needed()
    # Each frame draws the card anew, so it is found and measured in one step.
    page.wait_for_function(f"({UNCOVERED})(document.querySelector('.vq-picture .vq-card'))")
    screenshot(page, "week-alert")
    phone.press("Start vorqd")
    expect(alert).to_have_count(0)
    page.reload()
    expect(phone.part("clock")).to_contain_text(
        re.compile("Tue 1[2-9]|Tue 2|Wed|Thu"), timeout=SLOW
    )
    expect(alert).to_have_count(0)


def test_an_endless_answer_can_be_stopped_and_blocks_no_other_page(reader):
    reader.read("02_earning")
    reader.check("while True: pass")
    reader.press("Stop")
    expect(reader.page.get_by_label("Your answer, in Python")).to_have_value("while True: pass")
    expect(reader.check("print('<b>back')")).to_have_text("<b>back", timeout=SLOW)
    expect(reader.check("make_config(retries=-1)")).to_contain_text("retries")
    expect(reader.page.locator("main")).not_to_contain_text("did not work")

    reader.check("while True: pass")
    reader.turn_to("01_slots")
    reader.press("Claim a job")
    expect(reader.part("legend")).to_contain_text("1 held", timeout=SLOW)


def test_a_failed_download_of_python_says_so_and_is_tried_again(reader):
    reader.context.route("**/pyodide.asm.wasm", lambda route: route.fulfill(status=403), times=1)
    reader.read("01_slots")
    reader.press("Claim a job")
    expect(reader.page.locator("#waiting")).to_contain_text("answered 403 for pyodide.asm.wasm")
    reader.press("Try again")
    expect(reader.part("legend")).to_contain_text("1 held", timeout=SLOW)


def test_with_reduced_motion_the_stage_waits_to_be_played(address, reader_at):
    reader = reader_at(address, reduced_motion="reduce")
    go_without_python(reader)
    reader.page.goto(address)
    reader.press("Play")
    moves(reader.part("clock"))
    assert reader.page.evaluate("document.getAnimations().length") == 0


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [("a.ipynb", "[]", "not a Jupyter notebook"), ("share.ipynb", '{"cells": []}', "already has")],
)
def test_a_lesson_that_cannot_join_the_course_is_refused(tmp_path, name, text, says):
    (tmp_path / name).write_text(text)
    refused = vorq_lab("site", tmp_path / "site", "--lesson", tmp_path / name)
    assert refused.returncode == 2 and says in refused.stderr
