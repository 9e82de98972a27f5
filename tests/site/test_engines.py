"""A lesson's page in WebKit and in Firefox, at a phone's width."""

import json

import pytest

from harness.jupyter import SCREENSHOTS
from harness.reading import LAN_NAME, served
from harness.tools import eventually
from tests.browser.engines import firefox_window, webkit_window

pytestmark = pytest.mark.browser

TWIST = ".vq-panel:has(.vq-chart)"
CLOCK = f"{TWIST} [data-part=clock]"
SOLUTION = "lesson2.check(make_config(capacity=20, concurrency=4))"


@pytest.mark.parametrize("window", [webkit_window, firefox_window])
def test_a_lesson_moves_is_solved_and_outlasts_a_reload(site, window):
    def on(selector, script):
        """Run a script on a node, once it is there: a page draws its widgets after it loads."""
        find = f"const node = document.querySelector({json.dumps(selector)});"
        run = f"{find} return node && JSON.stringify([(() => {{ {script} }})()])"
        return json.loads(eventually(lambda: browser.execute_script(run), 240))[0]

    def text_of(selector):
        return on(selector, "return node.textContent")

    def says(selector, text):
        eventually(lambda: text in text_of(selector), 240)

    def seen(selector):
        """A panel plays only in view, and a widget that is drawn late can push it out."""
        on(TWIST, "node.scrollIntoView()")
        return text_of(selector)

    def enter(selector, text):
        tell = "for (const kind of ['input', 'blur']) node.dispatchEvent(new Event(kind));"
        on(selector, f"node.value = {json.dumps(text)}; {tell}")

    with served(site) as address, window(390, 844) as browser:
        browser.get(f"{address.replace(LAN_NAME, '127.0.0.1')}read/02_earning.html")
        says(CLOCK, "0:00:0")
        eventually(lambda: seen(f"{TWIST} [data-ending=settled] b") != "0")

        on(".vq-choices button", "node.click()")
        enter("[data-label=capacity] [type=text]", "20")
        enter("textarea", SOLUTION)
        on(".run", "node.click()")
        says(".step:has(textarea) .result", "Solved.")
        says("#tally", "1/")
        says(f"{TWIST} [data-part=legend]", "request\xa020")

        browser.refresh()
        says(".vq-asking", "The answer:")
        before = text_of(CLOCK)
        eventually(lambda: seen(CLOCK) > before, 240)
        says(f"{TWIST} [data-part=legend]", "request\xa020")
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        SCREENSHOTS.mkdir(exist_ok=True)
        browser.save_screenshot(SCREENSHOTS / f"read-{window.__name__}.png")
