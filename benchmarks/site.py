"""The browser edition: from its link to a playing stage, and forty attendees loading it at once."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from playwright.sync_api import expect, sync_playwright

from benchmarks.recorder import Json
from tests.room.hosting import Hosted, room_by_command
from tests.site.reading import LAN_NAME, Reader, download_course, launch_offline

ATTENDEES = 40


def measure() -> Json:
    options = ["--course", "--round", "outage", "--bots", ATTENDEES]
    with TemporaryDirectory() as folder, room_by_command(Path(folder), *options) as (_, room):
        visits = [_first_visit(room) for _ in range(3)]
        paths = visits[0][1]
        quiet, quiet_pause = _watch_round(room)
        with ThreadPoolExecutor(ATTENDEES) as pool:

            def load() -> tuple[int, float]:
                sleep(5)  # By then the round is under way.
                began = perf_counter()
                return download_course(room.url, paths), perf_counter() - began

            loads = [pool.submit(load) for _ in range(ATTENDEES)]
            busy, busy_pause = _watch_round(room)
            size, slowest = max(load.result() for load in loads)
    return {
        "link_to_playing_stage_s": {
            "value": median(took for took, _ in visits),
            "note": f"{size / 1e6:.0f} MB in {len(paths)} files",
        },
        "round_while_forty_load": {
            **{"ratio": busy / quiet, "lab": busy, "baseline": quiet, "unit": "s"},
            "note": f"the board stood still for {busy_pause:.1f} s at most, against "
            f"{quiet_pause:.1f} s; the slowest download took {slowest:.0f} s",
        },
    }


def _first_visit(room: Hosted) -> tuple[float, list[str]]:
    """Return the seconds until the stage's clock moves in a new browser, and the files fetched."""
    address, fetched = room.url.replace("127.0.0.1", LAN_NAME), set()
    with sync_playwright() as playwright:
        reader = Reader(launch_offline(playwright), f"{address}/course/")
        reader.context.on("response", lambda answer: answer.ok and fetched.add(answer.url))
        clock, began = reader.page.locator(".vq-panel .vq-clock").first, perf_counter()
        reader.page.goto(reader.address)
        expect(clock).to_contain_text("twin", timeout=240_000)
        expect(clock).not_to_have_text(clock.text_content())
        took = perf_counter() - began
    return took, [url.removeprefix(address) for url in fetched if url.startswith(address)]


def _watch_round(room: Hosted) -> tuple[float, float]:
    """Return a round's length as the projector sees it, and its longest wait for a change."""
    room.order("start")
    changes = {}
    while (board := room.board())["playing"]:
        if progress := board["round"]["progress"]:
            changes.setdefault(progress, perf_counter())
        sleep(0.1)
    times = [*changes.values(), perf_counter()]
    return times[-1] - times[0], max(b - a for a, b in pairwise(times))
