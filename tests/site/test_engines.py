"""A lesson's page in WebKit and in Firefox, at a phone's width."""

import json

import pytest

from harness.jupyter import SCREENSHOTS
from harness.reading import LAN_NAME, served
from harness.tools import eventually
from tests.browser.engines import firefox_window, webkit_window

pytestmark = pytest.mark.browser

TWIST = ".vq-panel:has(.vq-chart)"
SOLUTION = "lesson2.check(make_config(capacity=20, concurrency=4))"


@pytest.mark.parametrize("window", [webkit_window, firefox_window])
def test_a_lesson_moves_is_solved_and_outlasts_a_reload(site, window):
    def on(selector, script):
        find = f"const node = document.querySelector({json.dumps(selector)});"
        return browser.execute_script(f"{find} if (node) {{ {script} }}")

    def says(selector, text):
        eventually(lambda: text in (on(selector, "return node.textContent") or ""), 240)

    def enter(selector, text):
        tell = "for (const kind of ['input', 'blur']) node.dispatchEvent(new Event(kind));"
        on(selector, f"node.value = {json.dumps(text)}; {tell}")

    with served(site) as address, window(390, 844) as browser:
        browser.get(f"{address.replace(LAN_NAME, '127.0.0.1')}read/02_earning.html")
        says(f"{TWIST} [data-part=clock]", "0:00:0")
        on(TWIST, "node.scrollIntoView()")
        eventually(lambda: on(f"{TWIST} [data-ending=settled] b", "return node.textContent") != "0")

        on(".vq-choices button", "node.click()")
        enter("[data-label=capacity] [type=text]", "20")
        enter("textarea", SOLUTION)
        on(".run", "node.click()")
        says(".step:has(textarea) .result", "Solved.")
        says("#tally", "1/")
        says(f"{TWIST} [data-part=legend]", "request\xa020")

        browser.refresh()
        says(".vq-asking", "The answer:")
        on(TWIST, "node.scrollIntoView()")
        before = on(f"{TWIST} [data-part=clock]", "return node.textContent")
        eventually(
            lambda: on(f"{TWIST} [data-part=clock]", "return node.textContent") > before, 240
        )
        says(f"{TWIST} [data-part=legend]", "request\xa020")
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        SCREENSHOTS.mkdir(exist_ok=True)
        browser.save_screenshot(SCREENSHOTS / f"read-{window.__name__}.png")
