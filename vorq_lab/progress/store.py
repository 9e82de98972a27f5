"""Where a reader's record stays between notebooks: in a file or, in a browser, in IndexedDB.

It leaves that place only when the reader shares it.
"""

import asyncio
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path

from vorq_lab.bundled import IN_BROWSER
from vorq_lab.errors import InputError
from vorq_lab.files import write_text
from vorq_lab.progress.record import MAX_BYTES, NewerRecord, Record, parse_record

Update = Callable[[Record], Record]

# Without a service worker the kernel cannot reach the notebooks' folder, but it can reach this.
# In one transaction it replaces the text only if no other tab has, and returns what it found.
_SWAP_IN_INDEXED_DB = """(expected, text, damaged) => new Promise((resolve, reject) => {
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
        const transaction = opening.result.transaction("progress", "readwrite");
        const store = transaction.objectStore("progress"), found = store.get("record");
        found.onsuccess = () => {
            if (!text || (found.result ?? "") !== expected) return;
            if (damaged) store.put(expected, `damaged ${Date.now()}`);
            store.put(text, "record");
        };
        transaction.oncomplete = () => {
            const news = damaged ? "set aside" : "changed";
            if (text) new BroadcastChannel("vorq-lab progress").postMessage(news);
            resolve(found.result ?? "");
        };
        transaction.onabort = () => reject(transaction.error);
    };
})"""
_SET_ASIDE = "Your record of progress could not be read, so a new one has been begun."
LOCK_WAIT_S = 30
_recording = ContextVar("recording", default=True)
_turn = asyncio.Lock()
_news: list[str] = []  # What the reader has yet to be told.
_pending: set["asyncio.Future[None]"] = set()


def record_path() -> Path:
    return Path(os.environ.get("VORQ_LAB_PROGRESS") or user_data_path("vorq-lab") / "progress.json")


def update(change: Update, then: Callable[[Record], object] = lambda record: None) -> None:
    """Change the kept record, and hand it to `then`. In a browser that happens a moment later."""
    if IN_BROWSER:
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
        _news.append(f"Your progress was not kept. {error}")


def news() -> str:
    """Return, once, what has gone wrong with the record since the reader was last told."""
    said = " ".join(dict.fromkeys(_news))
    _news.clear()
    return said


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
            kept = _read_file(path) if path.exists() else Record()
            record = _changed(kept, change)
            if record != kept:
                write_text(path, record.to_text())
    except OSError as error:  # Waiting too long for the lock is one too.
        raise InputError(f"{path}: cannot be updated ({error.strerror or error}).") from None
    return record


def _readable(text: str | bytes, source: str) -> Record | None:
    try:
        return parse_record(text, source)
    except NewerRecord:
        raise
    except InputError:
        return None


def _read_file(path: Path) -> Record:
    with path.open("rb") as file:
        kept = _readable(file.read(MAX_BYTES + 1).removeprefix(BOM_UTF8), str(path))
    if kept is None:
        aside = path.rename(path.with_name(f"{path.stem}.damaged-{uuid4().hex[:6]}{path.suffix}"))
        _news.append(f"{_SET_ASIDE} The old one is now {aside}.")
    return kept or Record()


async def _update_in_browser(change: Update, then: Callable[[Record], object]) -> None:
    swap = import_module("pyodide.code").run_js(_SWAP_IN_INDEXED_DB)
    async with _turn:
        text = await swap("", "")
        while True:
            kept = _readable(text, "the record") if text else Record()
            record = _changed(kept or Record(), change)
            found = text if record == kept else await swap(text, record.to_text(), kept is None)
            if found == text:
                break
            text = found
    if kept is None:
        _news.append(_SET_ASIDE)
    then(record)
