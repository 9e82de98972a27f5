"""Where a roster's records come from: rooms, and the files that readers have saved."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from vorq_lab.errors import InputError
from vorq_lab.files import read_text
from vorq_lab.progress.record import Record, parse_record, record_from
from vorq_lab.room.cohort import Cohort
from vorq_lab.room.link import Link
from vorq_lab.room.roster import Records
from vorq_lab.room.store import Store

_SQLITE = b"SQLite format 3"


def read_records(sources: Iterable[str]) -> Records:
    """Return everyone's record. Those with one id are added together, in the order given.

    Nothing says that two records without an id are one person's, unless they are the same.
    """
    people: dict[str, tuple[str, Record]] = {}
    silent: list[str] = []  # Seats that have sent nothing.
    for source in sources:
        for name, record in _read(source):
            if record is None:
                silent.append(name)
                continue
            key = record.id or record.model_copy(update={"name": name.casefold()}).to_text()
            _, earlier = people.get(key, (name, Record()))
            people[key] = name, earlier.merged(record)
    records: dict[str, Record | None] = {}
    for name, record in people.values():
        records[_unused(name, records)] = record
    for name in silent:
        if _unused(name, records) == name:
            records[name] = None
    return records


def _unused(name: str, taken: Iterable[str]) -> str:
    """Return the name, with a number if a namesake has it.

    >>> _unused("Ada", ["ada", "ada (2)"])
    'Ada (3)'
    """
    folded = {each.casefold() for each in taken}
    numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
    return next(each for each in numbered if each.casefold() not in folded)


def _read(source: str) -> Iterator[tuple[str, Record | None]]:
    path = Path(source)
    if "://" in source:
        address, _, token = source.partition("/host#")
        if not token:
            raise InputError("For a room that is running, give the host's link, whole.")
        for name, record in Link(address, token).ask("GET", "host/records").items():
            yield name, record and record_from(record, address)
    elif path.is_dir():
        files = sorted(path.glob("*.[jJ][sS][oO][nN]"))
        if not files:
            raise InputError(f"{path}: holds no .json file.")
        for file in files:
            yield from _read(str(file))
    elif _is_a_database(path):
        yield from Cohort(Store(path)).records().items()
    else:
        record = parse_record(read_text(path), source)
        # Readers' files may all have one name, so the whole path stands for a reader who gave none.
        yield " ".join(record.name.split()) or source, record


def _is_a_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
