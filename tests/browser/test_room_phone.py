"""The form on a phone, by touch, over a slow link that drops."""

import pytest
from playwright.sync_api import expect

from harness.hosting import room_in_a_thread
from harness.jupyter import SCREENSHOTS, screenshot
from harness.tools import eventually
from tests.browser.engines import webkit_window
from tests.room.pages import button, slow_link

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}
# The share of a message that is on the screen says nothing of what lies over it.
UNCOVERED = """node => {
    const box = node.getBoundingClientRect(), x = box.x + box.width / 2;
    const shows = (y) => node.contains(document.elementFromPoint(x, y));
    return shows(box.top + 3) && shows(box.bottom - 3);
}"""


@pytest.fixture
def phone(browser):
    with browser.new_context(**PHONE) as context:
        yield context.new_page()


@pytest.fixture
def webkit():
    with webkit_window(*PHONE["viewport"].values()) as browser:
        yield browser


def test_everything_that_the_room_says_is_on_the_screen(phone, tmp_path):
    def says(where, text):
        message = phone.locator(where)
        expect(message).to_contain_text(text, timeout=300_000)
        expect(message).to_be_in_viewport(ratio=1)
        eventually(lambda: message.evaluate(UNCOVERED))
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360

    def hand_in(**fields):
        for label, text in fields.items():
            phone.get_by_label(label).fill(text)
        button(phone, "Hand in").tap()

    with room_in_a_thread(tmp_path, bots=2) as room, slow_link(room, delay_s=0.3) as link:
        phone.goto(f"{link.url}/#{room.code}")  # As the QR code has it.
        phone.get_by_label("Name").fill("👩‍💻 Ada")
        link.drops = "answers"
        button(phone, "Join").tap()
        says("#trouble", "does not answer")
        link.drops = None
        says("#seated", "Ada")
        assert len(room.board()["seats"]) == 1
        assert button(phone, "Hand in").bounding_box()["height"] >= 44

        hand_in(rate_limit="1h: 100, 1m: 1")
        says("#answer", "vorqd would refuse this")
        screenshot(phone, "room-phone-refusal")
        hand_in(rate_limit="1m: 10, 60s: 3")
        says("#answer", "has the 60s window twice")
        link.drops = "requests"
        hand_in(rate_limit="", timeout_s="60")
        says("#answer", "Not handed in. The room does not answer")
        link.drops = None
        says("#answer", "Not handed in. The room is back")
        assert not room.board()["seats"][0]["ready"]
        link.drops = "answers"
        hand_in()
        says("#answer", "Not handed in")
        link.drops = None
        says("#answer", "Handed in for round 1")
        says("#warning", "shorter than a job")
        expect(phone.locator("#trouble")).to_be_hidden()

        room.order("start")
        says("#last", "With timeout_s")
        screenshot(phone, "room-phone-result")


def test_a_round_in_webkit(webkit, tmp_path):
    def find(where):
        return webkit.find_element("css selector", where)

    def says(where, text):
        eventually(lambda: text in find(where).text, 300)
        eventually(
            lambda: webkit.execute_script(f"return ({UNCOVERED})(arguments[0])", find(where))
        )
        assert webkit.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    def send(form, **fields):
        for name, text in fields.items():
            find(f"[name={name}]").clear()
            find(f"[name={name}]").send_keys(text)
        find(f"{form} button").click()

    with room_in_a_thread(tmp_path, bots=2) as room, slow_link(room, delay_s=0.3) as link:
        webkit.get(f"{link.url}/#{room.code}")
        eventually(find("#join").is_displayed)
        send("#join", name="Ada")
        says("#seated", "Ada")
        send("#config", rate_limit="1h: 100, 1m: 1")
        says("#answer", "vorqd would refuse this")
        link.drops = "requests"
        send("#config", rate_limit=" ", timeout_s="60")
        says("#answer", "Not handed in. The room does not answer")
        link.drops = None
        send("#config")
        says("#answer", "Handed in for round 1")
        says("#warning", "shorter than a job")
        room.order("start")
        says("#last", "With timeout_s")
        SCREENSHOTS.mkdir(exist_ok=True)
        webkit.save_screenshot(SCREENSHOTS / "room-webkit-result.png")
