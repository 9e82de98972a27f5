"""Where a reader's record stays between notebooks: in a file or, in a browser, in IndexedDB.

It leaves that place only when the reader shares it.
"""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from platformdirs import user_data_path

from vorq_lab.errors import InputError
from vorq_lab.files import read_text, write_text
from vorq_lab.progress.record import MAX_BYTES, Record, parse_record

Change = Callable[[Record], Record]

# Without a service worker the kernel cannot reach the notebooks' folder, but it can reach this.
_INDEXED_DB = """async (text) => {
    const done = (request) => new Promise((resolve, reject) => {
        request.onsuccess = () => resolve(request.result);
        request.onerror = () => reject(request.error);
    });
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    const database = await done(opening);
    const store = database.transaction("progress", "readwrite").objectStore("progress");
    return (await done(text ? store.put(text, "record") : store.get("record"))) ?? "";
}"""
_turn = asyncio.Lock()
_pending: set["asyncio.Future[None]"] = set()


def record_path() -> Path:
    return Path(os.environ.get("VORQ_LAB_PROGRESS") or user_data_path("vorq-lab") / "progress.json")


def update(change: Change, then: Callable[[Record], object] = lambda record: None) -> None:
    """Change the kept record, and hand it to `then`. In a browser that happens a moment later."""
    if sys.platform == "emscripten":
        _pending.add(task := asyncio.ensure_future(_update_in_browser(change, then)))
        task.add_done_callback(_pending.discard)
        return
    path = record_path()
    kept = parse_record(read_text(path, MAX_BYTES), str(path)) if path.exists() else Record()
    if (record := change(kept)) != kept:
        with suppress(OSError):  # Writing then says what is wrong.
            path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, record.to_text())
    then(record)


def note(change: Change) -> None:
    """Update the record if it can be kept. A lesson goes on either way."""
    try:
        update(change)
    except InputError as error:
        print(f"Your progress was not kept. {error}", file=sys.stderr)


async def _update_in_browser(change: Change, then: Callable[[Record], object]) -> None:
    database = import_module("pyodide.code").run_js(_INDEXED_DB)
    async with _turn:
        kept = parse_record(text) if (text := await database("")) else Record()
        if (record := change(kept)) != kept:
            await database(record.to_text())
    then(record)
