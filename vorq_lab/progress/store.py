"""Where a reader's record stays between notebooks: in a file or, in a browser, in IndexedDB.

It leaves that place only when the reader shares it.
"""

import asyncio
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path

from vorq_lab.errors import InputError
from vorq_lab.files import read_text, write_text
from vorq_lab.progress.record import MAX_BYTES, Record, parse_record

Update = Callable[[Record], Record]

# Without a service worker the kernel cannot reach the notebooks' folder, but it can reach this.
# In one transaction it replaces the text only if no other tab has, and returns what it found.
_SWAP_IN_INDEXED_DB = """(expected, text) => new Promise((resolve, reject) => {
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
        const transaction = opening.result.transaction("progress", "readwrite");
        const store = transaction.objectStore("progress"), found = store.get("record");
        found.onsuccess = () => {
            if (text && (found.result ?? "") === expected) store.put(text, "record");
        };
        transaction.oncomplete = () => {
            if (text) new BroadcastChannel("vorq-lab progress").postMessage("changed");
            resolve(found.result ?? "");
        };
        transaction.onabort = () => reject(transaction.error);
    };
})"""
LOCK_WAIT_S = 30
_recording = ContextVar("recording", default=True)
_turn = asyncio.Lock()
_pending: set["asyncio.Future[None]"] = set()


def record_path() -> Path:
    return Path(os.environ.get("VORQ_LAB_PROGRESS") or user_data_path("vorq-lab") / "progress.json")


def update(change: Update, then: Callable[[Record], object] = lambda record: None) -> None:
    """Change the kept record, and hand it to `then`. In a browser that happens a moment later."""
    if sys.platform == "emscripten":
        task = asyncio.ensure_future(_update_in_browser(change, then))
        _pending.add(task)
        task.add_done_callback(_pending.discard)
    else:
        then(_update_file(change))


def note(change: Update) -> None:
    """Update the record if it can be kept. A lesson goes on either way."""
    try:
        if _recording.get():
            update(change)
    except InputError as error:
        print(f"Your progress was not kept. {error}", file=sys.stderr)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Note nothing meanwhile, because these answers are not new ones of the reader's."""
    token = _recording.set(False)
    try:
        yield
    finally:
        _recording.reset(token)


def _changed(kept: Record, change: Update) -> Record:
    """A record gets its id once it holds something. So does one that was kept in format 1."""
    record = change(kept)
    if record.id or record == Record():
        return record
    return record.model_copy(update={"id": uuid4().hex})


def _update_file(change: Update) -> Record:
    from filelock import FileLock  # A browser has no use for it.

    path = record_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock", timeout=LOCK_WAIT_S):
            kept = Record()
            if path.exists():
                kept = parse_record(read_text(path, MAX_BYTES), str(path))
            record = _changed(kept, change)
            if record != kept:
                write_text(path, record.to_text())
    except OSError as error:  # Waiting too long for the lock is one too.
        raise InputError(f"{path}: cannot be updated ({error.strerror or error}).") from None
    return record


async def _update_in_browser(change: Update, then: Callable[[Record], object]) -> None:
    swap = import_module("pyodide.code").run_js(_SWAP_IN_INDEXED_DB)
    async with _turn:
        text = await swap("", "")
        while True:
            kept = parse_record(text) if text else Record()
            record = _changed(kept, change)
            found = text if record == kept else await swap(text, record.to_text())
            if found == text:
                break
            text = found
    then(record)
