"""A workshop with one laptop: the room serves the course, and attendees have only a browser."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import psutil
import pytest
import segno
from playwright.sync_api import expect

from harness.hosting import room_by_command, room_in_a_thread, short_round
from harness.reading import LAN_NAME, PHONE, download_course
from harness.tools import eventually, has_ended
from tests.room.pages import button
from tests.site.conftest import lesson_flags
from vorq_lab import simulate
from vorq_lab.room.board import ranking
from vorq_lab.scenario.file import parse_scenario

pytestmark = pytest.mark.browser


def test_lesson_10_joins_the_room_that_served_it_while_forty_load_the_course(
    host, site, reader_at, tmp_path
):
    shutil.copytree(site, tmp_path / "room.sqlite-course")  # So the room finds it current.
    options = [*lesson_flags(host), "--round", short_round(tmp_path), "--pace", 5]
    with room_by_command(tmp_path, *options) as (_, room):
        address = room.url.replace("127.0.0.1", LAN_NAME)
        reader = reader_at(f"{address}/course/")
        form, fetched = reader.context.new_page(), set()
        reader.context.on("response", lambda answer: answer.ok and fetched.add(answer.url))
        form.goto(address)
        expect(form.get_by_role("link", name="Open the course")).to_be_visible()

        reader.page.bring_to_front()
        reader.open("10_workshop.ipynb")
        assert reader.page.evaluate("navigator.serviceWorker") is None
        said = reader.run_code(f"""
from vorq_lab import make_config
from vorq_lab.course import lesson10, sharing
seat = lesson10.join(code="{room.code}", name="Zoë")
seat.hand_in(make_config(capacity=8, concurrency=4))""")
        assert "Handed in for the short round" in said
        expect(form.locator("#seated")).to_have_text("Seated as Zoë")  # One browser, one seat.
        expect(form.get_by_label("capacity")).to_have_value("8")

        paths = [url.removeprefix(address) for url in fetched if f"{address}/course/" in url]
        room.order("start")
        with ThreadPoolExecutor(40) as pool:
            sizes = set(pool.map(lambda _: download_course(room.url, paths), range(40)))
        assert len(sizes) == 1 and sizes.pop() > 10e6
        result = room.finish()
        ended = room.ask("GET", "rounds/1", room.join("onlooker")).json()
        assert result["ranking"] == ranking(simulate(parse_scenario(ended["scenario"], source="")))
        assert "checked against the room's chain" in reader.run_code("seat.result()")

        reader.run_code("lesson10.check(make_config(capacity=2))\nsharing.share()")
        reader.show(len(reader.cells()) - 1)
        for label, text in {"your name": "Zoë", "room code": room.code}.items():
            reader.page.get_by_label(label).last.fill(text)
            reader.page.keyboard.press("Tab")
        button(reader.page, "Send to the room").last.click()
        expect(reader.page.locator(".jp-mod-active .vq-reply")).to_contain_text("Sent.")
        assert "10" in room.ask("GET", "host/records", room.host).json()["Zoë"]["exercises"]


def test_a_room_answers_while_it_builds_its_course(site, tmp_path):
    course = tmp_path / "room.sqlite-course"
    with room_by_command(tmp_path, "--course") as (process, room):
        front_page = partial(httpx.get, f"{room.url}/course/", trust_env=False)
        assert room.seat(room.join("ada"))["name"] == "ada"
        assert "being built" in front_page().text and not (course / "index.html").exists()
        (build,) = (p for p in psutil.Process(process.pid).children() if "site" in p.cmdline())
        shutil.copy(site / "index.html", course)
        assert "Open VORQ Lab" in front_page().text
        process.terminate()
        eventually(lambda: has_ended(build))


def test_the_qr_code_leads_to_the_pages_where_a_seat_is_taken_and_played(site, reader_at, tmp_path):
    with room_in_a_thread(
        tmp_path, bots=2, course=shutil.copytree(site, tmp_path / "site")
    ) as room:
        link = f"{room.url}/course/#{room.code}"
        assert room.board()["qr"] == segno.make(link, micro=False).svg_data_uri(light="#fff")
        reader = reader_at(link.replace("127.0.0.1", LAN_NAME), **PHONE)
        page, lesson = reader.page, reader.page.locator("main")
        page.goto(reader.address)
        expect(page.get_by_label("Code")).to_have_value(room.code)

        reader.turn_to("10_workshop")
        reader.type("retries", 2)  # Python has yet to start.
        reader.press("Hand it in")
        expect(lesson).to_contain_text("Nothing was sent to a room.", timeout=240_000)
        expect(lesson).to_contain_text("concurrency: 4, retries: 2")
        page.get_by_label("Your name").fill("Zoë")
        reader.press("Take a seat")
        expect(page.locator(".result", has_text="Seated as Zoë.")).to_be_visible()
        assert not room.board()["seats"][0]["ready"]  # Opening the page hands nothing in.
        expect(reader.box("retries")).to_have_value("2")
        reader.type("retries", 0)
        reader.type("capacity", 9)
        reader.type("timeout_s", 280)
        reader.press("Hand it in")
        expect(lesson).to_contain_text("Handed in for the")

        reader.type("concurrency", 3)
        reader.press("Practise the next round")
        expect(page.locator("[aria-busy]")).to_have_count(0)

        page.reload()  # What was tuned after the hand-in is still there.
        reader.press("Hand it in")
        expect(lesson).to_contain_text(
            "capacity: 9, concurrency: 3, timeout_s: 280", timeout=240_000
        )
        room.order("start")
        room.finish()
        reader.press("Show my result")
        expect(lesson).to_contain_text("checked against the room's chain")
        expect(page.locator(".js-plotly-plot")).to_have_count(1)
        reader.press("Practise the next round")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        expect(reader.box("capacity")).to_have_value("9")

        reader.turn_to("share")
        reader.press("Send to the room")
        expect(page.locator(".vq-reply")).to_contain_text("your seat's name, Zoë")
