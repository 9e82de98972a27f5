"""Where a roster's records come from: rooms, and the files that readers have saved."""

from collections.abc import Iterable, Iterator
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
    """Return everyone's record. Several under one name are added together, in the order given."""
    spelling: dict[str, str] = {}
    records: dict[str, Record] = {}
    for source in sources:
        for name, record in _read(source):
            name = spelling.setdefault(name.casefold(), name)
            records[name] = records.get(name, Record()).merged(record or Record())
    return records


def _read(source: str) -> Iterator[tuple[str, Record | None]]:
    path = Path(source)
    if "://" in source:
        address, _, token = source.partition("/host#")
        if not token:
            raise InputError("For a room that is running, give the host's link, whole.")
        for name, record in Link(address, token).ask("GET", "host/records").items():
            yield name, record and record_from(record, address)
    elif path.is_dir():
        if not (files := sorted(path.glob("*.[jJ][sS][oO][nN]"))):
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
