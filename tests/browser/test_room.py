from playwright.sync_api import expect

from tests.browser.jupyter import screenshot
from tests.room.hosting import SAFE, room_in_a_thread

HOSTILE = "<img src=x onerror=alert(1)>"
LAST_ROW = """() => {
    const row = [...document.querySelectorAll(".row")].at(-1);
    return [row.getBoundingClientRect().bottom, parseFloat(getComputedStyle(row).fontSize)];
}"""


def test_the_form_the_hosts_page_and_the_projector(browser, tmp_path):
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    form, host, projector = (context.new_page() for _ in range(3))
    dialogs, fetched = [], []
    context.on("dialog", lambda dialog: dialogs.append(dialog) or dialog.dismiss())
    context.on("request", lambda request: fetched.append(request.url))
    with room_in_a_thread(tmp_path, bots=40, pace=12) as room:
        form.goto(room.url)
        form.get_by_label("Code").fill("WRONG")
        form.get_by_label("Name").fill(HOSTILE)
        form.get_by_role("button", name="Join").click()
        expect(form.locator("#answer")).to_contain_text("not this room's code")
        form.get_by_label("Code").fill(room.code.lower())
        form.get_by_role("button", name="Join").click()
        expect(form.locator("#seated")).to_contain_text(HOSTILE)
        form.get_by_label("rate_limit").fill("1h: 100, 1m: 1")
        form.get_by_role("button", name="Hand in").click()
        expect(form.locator("#answer")).to_contain_text("vorqd would refuse this")
        form.get_by_label("rate_limit").fill("1H = 100")
        form.get_by_role("button", name="Hand in").click()
        expect(form.locator("#answer")).to_contain_text("Handed in")
        room.join("W" * 32, SAFE)
        room.join("Zoë 東京")

        projector.goto(f"{room.url}/projector#{room.projector}")
        expect(projector.locator(".lobby")).to_contain_text(f"✓ {HOSTILE}")
        expect(projector.locator("#code")).to_have_text(room.code)
        screenshot(projector, "room-lobby")
        host.goto(f"{room.url}/host#{room.host}")
        expect(host.locator("#seats")).to_contain_text(HOSTILE)
        host.get_by_role("button", name="Start the round").click()

        rows = projector.locator(".row:not(.titles)")
        expect(projector.locator("#side")).to_contain_text("× −40")
        projector.reload()
        expect(rows).to_have_count(40)
        screenshot(projector, "room-playing")
        expect(projector.locator("#clock")).to_have_text("final", timeout=300_000)
        shown = rows.locator(".name").all_text_contents()
        assert shown == [row["name"] for row in room.board()["round"]["ranking"]]
        assert HOSTILE in shown
        bottom, type_size = projector.evaluate(LAST_ROW)
        assert 360 < bottom <= 720 and type_size >= 720 / 36
        screenshot(projector, "room-final")
        screenshot(host, "room-host")

        form.reload()
        expect(form.locator("#last")).to_contain_text("What cost you most")
        expect(form.get_by_label("rate_limit")).to_have_value("1h: 100")
        screenshot(form, "room-form")
        assert not dialogs and not any(page.locator("img").count() for page in context.pages)
        assert all(url.startswith(room.url) for url in fetched)
    context.close()
