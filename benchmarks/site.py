"""The browser edition: from a link to a moving stage, and forty attendees loading it at once."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import NamedTuple

import httpx
from playwright.sync_api import sync_playwright

from harness.hosting import Hosted, room_by_command
from harness.reading import LAN_NAME, Reader, download_course, launch_offline
from harness.tools import eventually
from vorq_lab.files import Json

ATTENDEES = 40
PAGES, NOTEBOOK = "course/", "course/lab/index.html?path=00_welcome.ipynb"
CLOCK_HAS_MOVED = """() => {
    const time = document.querySelector(".vq-panel [data-part=clock]")?.textContent;
    return time && time !== "0:00:00";
}"""
HAS_PAUSED = "document.querySelector('.vq-panel .vq-primary').textContent === 'Play'"


class Visit(NamedTuple):
    moving_s: float
    working_s: float
    fetched: list[str]

    @property
    def without_python(self) -> list[str]:
        return [path for path in self.fetched if "/pyodide/" not in path]


def measure() -> Json:
    options = ["--course", "--round", "outage", "--bots", ATTENDEES]
    with TemporaryDirectory() as folder, room_by_command(Path(folder), *options) as (_, room):
        front_page = f"{room.url}/{PAGES}"
        eventually(lambda: httpx.get(front_page, trust_env=False).is_success, 900)
        sleep(2)  # The last pages follow the front page within a moment.
        turns = [(_first_visit(room, PAGES), _first_visit(room, NOTEBOOK)) for _ in range(3)]
        pages, notebooks = zip(*turns, strict=True)
        page_size = download_course(room.url, pages[0].without_python)
        python_size = download_course(room.url, pages[0].fetched) - page_size
        paths = notebooks[0].fetched
        quiet, quiet_pause = _watch_round(room)
        with ThreadPoolExecutor(ATTENDEES) as pool:

            def load() -> tuple[int, float]:
                sleep(5)  # By then the round is under way.
                began = perf_counter()
                return download_course(room.url, paths), perf_counter() - began

            loads = [pool.submit(load) for _ in range(ATTENDEES)]
            busy, busy_pause = _watch_round(room)
            size, slowest = max(load.result() for load in loads)
    page_s, notebook_s = (median(v.moving_s for v in visits) for visits in (pages, notebooks))
    return {
        "link_to_moving_stage": {
            "ratio": page_s / notebook_s,
            "lab": page_s,
            "baseline": notebook_s,
            "unit": "s",
            "note": f"the front page needs {page_size / 1e3:.0f} kB, and the notebook site "
            f"{size / 1e6:.0f} MB in {len(paths)} files",
        },
        "link_to_working_control_s": {
            "value": median(visit.working_s for visit in pages),
            "note": f"on the front page, whose Python is {python_size / 1e6:.0f} MB",
        },
        "round_while_forty_load": {
            "ratio": busy / quiet,
            "lab": busy,
            "baseline": quiet,
            "unit": "s",
            "note": f"the board stood still for {busy_pause:.1f} s at most, against "
            f"{quiet_pause:.1f} s; the slowest download took {slowest:.0f} s",
        },
    }


def _first_visit(room: Hosted, link: str) -> Visit:
    """Follow a link in a new browser until the stage's clock moves, and then press Step."""
    address, fetched = room.url.replace("127.0.0.1", LAN_NAME), set()
    with sync_playwright() as playwright:
        reader = Reader(launch_offline(playwright), f"{address}/{link}")
        reader.context.on("response", lambda answer: answer.ok and fetched.add(answer.url))
        began = perf_counter()
        reader.page.goto(reader.address, wait_until="commit")
        reader.page.wait_for_function(CLOCK_HAS_MOVED, timeout=240_000)
        moving_s = perf_counter() - began
        reader.press("Step")
        reader.page.wait_for_function(HAS_PAUSED, timeout=240_000)
        working_s = perf_counter() - began
    paths = [url.removeprefix(address) for url in fetched if url.startswith(address)]
    return Visit(moving_s, working_s, paths)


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
