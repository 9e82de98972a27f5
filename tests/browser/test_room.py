"""The form, the host's page and the projector, used together as in a workshop."""

import pytest
from playwright.sync_api import expect

from harness.hosting import SAFE, room_in_a_thread, short_round
from harness.jupyter import screenshot, serious_faults
from harness.tools import eventually
from tests.room.pages import button, take_seat
from tests.room.test_roster import COHORT

pytestmark = pytest.mark.browser

HOSTILE = "<img src=x onerror=alert(1)>"
LONG_NAMES = ["Maximiliane Schwarzenberg-Okafor", "W" * 32, "👩‍💻 Zoë 東京"]
# Whatever is off the screen, cut off, or in type too small to read from the back of a room.
UNREADABLE = """() => [...document.querySelectorAll(
    ".row:not(.titles) > *, .name, #side > *, #address, #code, #qr, .choice, .vq-stage"
)].filter((node) => {
    const box = node.getBoundingClientRect(), size = parseFloat(getComputedStyle(node).fontSize);
    const frames = [node.closest("#spotlight, #side") ?? document.body, node.closest(".row")];
    const below = (frame) => frame && box.bottom > frame.getBoundingClientRect().bottom + 1;
    const off = frames.some(below) || box.right > innerWidth;
    const cut = node.matches(".name") && node.scrollWidth > node.clientWidth + 1;
    return box.height && (off || cut || size < 13);
}).map((node) => node.textContent)"""

# The projector chooses a page of its list by the time.
TURN_THE_PAGE = "() => { const now = Date.now() + 1500; Date.now = () => now }"


@pytest.fixture
def new_page(browser):
    """Each page is another device. None may open a dialog unasked, or reach another host."""
    contexts, trouble = [], []

    def make(address):
        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 720}))
        own = ("http://127.0.0.1:", "data:", "blob:")
        context.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        context.on("weberror", lambda error: trouble.append(error.error))
        page = context.new_page()
        page.goto(address)
        return page

    yield make
    for context in contexts:
        context.close()
    assert not trouble


def answer_next_question(page, yes):
    page.once("dialog", lambda dialog: dialog.accept() if yes else dialog.dismiss())


def test_a_session_from_joining_to_being_removed(new_page, tmp_path):
    with room_in_a_thread(tmp_path, [short_round(tmp_path), "day-batch"], 3, pace=6) as room:
        form, host = new_page(room.url), new_page(f"{room.url}/host#{room.host}")
        projector = new_page(f"{room.url}/projector#{room.projector}")
        take_seat(form, "WRONG", HOSTILE)
        expect(form.locator("#refusal")).to_contain_text("not this room's code")
        take_seat(form, room.code.lower(), HOSTILE)
        expect(form.locator("#seated")).to_contain_text(HOSTILE)

        answer, windows = form.locator("#answer"), form.get_by_label("rate_limit")
        windows.fill("1h: 100, 1m: 1")
        button(form, "Hand in").click()
        expect(answer).to_contain_text("In the short round, vorqd would refuse this")
        windows.fill("10M = 100")
        expect(answer).not_to_contain_text("refuse")
        form.get_by_label("timeout_s").fill("280")
        button(form, "Hand in").click()
        expect(answer).to_contain_text("Handed in for round 1 (short)")
        form.reload()
        expect(windows).to_have_value("10m: 100")
        form.get_by_label("retries").fill("3")
        expect(answer).to_contain_text("not handed in. The room has retries 0")
        expect(form.locator("label.edited")).to_have_count(1)
        form.get_by_label("retries").fill("0")
        expect(projector.locator(".lobby")).to_contain_text(f"✓ {HOSTILE}")
        expect(host.locator("#count")).to_contain_text("1 of 1 have handed in")

        button(host, "Start the round").click()
        expect(form.locator("#state")).to_contain_text("Round 1 (short) is playing")
        expect(answer).to_contain_text("when the host has chosen")
        expect(button(form, "Hand in")).to_be_hidden()
        expect(button(host, "short again")).to_be_visible()
        screenshot(host, "room-host-choosing")
        button(host, "day-batch").click()
        expect(answer).to_contain_text("will play round 2 (day-batch)")
        expect(form.locator("#warning")).to_contain_text("shorter than a job")
        expect(host.locator("#count")).to_contain_text("0 of 1 have handed in for round 2")
        expect(form.locator("#last")).to_contain_text("you would have settled", timeout=300_000)
        expect(projector.locator("#board")).to_contain_text(HOSTILE)
        assert not any(page.locator("img:not(#qr)").count() for page in (form, host, projector))
        for name, page in {"form": form, "host": host, "projector": projector}.items():
            screenshot(page, f"room-{name}")
            assert not serious_faults(page, None)

        button(host, "Watch a recording of round 1").click()
        expect(projector.locator("#flag")).to_contain_text("recording")
        expect(form.locator("#state")).to_contain_text("It changes nothing")
        room.finish()
        answer_next_question(host, yes=False)
        button(host, "Reset reputations").click()
        assert not room.board()["reset"]
        answer_next_question(host, yes=True)
        button(host, "Reset reputations").click()
        for page in (form, host, projector):
            expect(page.locator("body")).to_contain_text("has reset reputations")

        button(host, "Move to a new device").click()
        expect(button(host, "Cancel the move")).to_be_visible()
        other = new_page(f"{room.url}/#{room.code}")
        take_seat(other, None, HOSTILE)
        expect(other.get_by_label("rate_limit")).to_have_value("10m: 100")
        expect(form.locator("#lost")).to_contain_text("moved to another device")
        answer_next_question(host, yes=True)
        button(host, "Remove").click()
        expect(other.locator("#lost")).to_contain_text("has removed your seat")
        for page in (host, projector):
            expect(page.locator("body")).not_to_contain_text(HOSTILE)
        with host.expect_download() as download:
            button(host, "Download results").click()
        assert "bot: hoarder" in download.value.path().read_text()

    for page in (form, host, projector):
        expect(page.locator("#trouble")).to_contain_text("The room does not answer")
    button(host, "Download results").click()
    expect(host.locator("#answer")).to_contain_text("The download failed")


def test_sixty_seats_and_a_cohort_on_a_720p_projector(new_page, tmp_path):
    with room_in_a_thread(tmp_path, pace=12) as room:
        names = [*LONG_NAMES, *(f"attendee {i}" for i in range(57))]
        tokens = [
            room.join(name, SAFE | {"retries": 4 * (i % 5 < 3)}) for i, name in enumerate(names)
        ]
        for token, record in zip(tokens, COHORT, strict=False):
            room.ask("PUT", "seat/record", token, record).raise_for_status()
        projector = new_page(f"{room.url}/projector#{room.projector}")

        def look(name, at):
            expect(projector.locator(at).first).to_be_visible(timeout=300_000)
            screenshot(projector, f"room-{name}")
            assert projector.evaluate(UNREADABLE) == []
            expect(projector.locator("#address")).to_have_text(room.url.removeprefix("http://"))
            assert projector.locator("#qr").evaluate("qr => qr.naturalWidth && qr.width") >= 160

        def see_every_name(where):
            seen = set()

            def all_seen():
                seen.update(
                    n.removeprefix("✓ ") for n in projector.locator(where).all_inner_texts()
                )
                assert projector.evaluate(UNREADABLE) == []
                projector.evaluate(TURN_THE_PAGE)
                return seen >= set(names)

            eventually(all_seen, 120)

        look("lobby", ".names")
        see_every_name(".names .name")
        host = new_page(f"{room.url}/host#{room.host}")
        expect(host.locator("#ready")).to_contain_text("3 of 60 are ready")
        button(host, "Show the split").click()
        look("split", ".choice")
        expect(projector.locator(".choice b")).to_have_text(["1", "1", "2"])
        expect(projector.locator(".choice.right")).to_have_count(0)
        button(host, "Reveal the answer").click()
        expect(projector.locator(".choice.right")).to_contain_text("✓ 1")
        host.locator("#roster").scroll_into_view_if_needed()
        screenshot(host, "room-roster")
        host.close()

        room.order("start")
        look("playing", ".vq-stage .vq-token")
        room.finish()
        expect(projector.locator("#clock")).to_have_text("final")
        look("final", ".penalty")
        see_every_name(".row .name")
        expect(projector.locator(".titles").first).to_contain_text("free fails")
