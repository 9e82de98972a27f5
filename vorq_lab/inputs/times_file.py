"""Files of measured job times, whatever wrote them, and which model each is about."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import IO

from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable, open_bytes
from vorq_lab.inputs.load_testers import LOCUST_TITLES, read_locust, read_summaries, tester_of
from vorq_lab.inputs.measured import Measured, together
from vorq_lab.inputs.sheet import CHUNK, csv_sheet, json_sheet, records
from vorq_lab.inputs.times_columns import TableAnswers
from vorq_lab.inputs.times_table import read_table
from vorq_lab.words import joined

MAX_TIMES_BYTES = 300_000_000  # A million rows, as wide as JMeter's.

# A stray line above the JSON gets the JSON's complaint, and not a CSV's.
_JSON = re.compile(r"\s*(\[|(.*\n\s*)?\{)")

Names = Mapping[str, Sequence[str]]  # What a file may call each model, besides its name in VORQ.


def read_times(
    files: Sequence[Readable], models: Names, answers: Callable[[Readable], TableAnswers]
) -> dict[str, Measured]:
    """Return what some files say of the models that they were given for."""
    parts: dict[str, list[Measured]] = {}
    for file in files:
        found = _read(file, answers(file))
        owned = _by_model(found, models)
        if len(files) > 1 and len({id(each) for each in owned.values()}) < len(owned):
            raise InputError(
                f"{file}: does not say which of {joined(list(owned))} it timed. Give each file to "
                f"{option('job_time')} as MODEL=FILE."
            )
        if not owned:
            names = ", ".join(each.model or "" for each in found[:10])
            raise InputError(f"{file}: has no job time for {', '.join(models)}. It has {names}.")
        for model, measured in owned.items():
            parts.setdefault(model, []).append(measured)
    return {model: _joined(model, own) for model, own in parts.items()}


def _read(file: Readable, answers: TableAnswers) -> list[Measured]:
    with open_bytes(file, MAX_TIMES_BYTES) as data:
        # It is read in several passes, which a pipe does not allow.
        rereadable = data if data.seekable() else io.BytesIO(data.read(MAX_TIMES_BYTES))
        try:
            found = _parse(io.TextIOWrapper(rereadable, "utf-8-sig"), str(file), answers)
        except UnicodeDecodeError:
            raise InputError(f"{file}: is not UTF-8 text. Save it as UTF-8.") from None
    if not any(point.jobs for each in found for point in each.points):
        raise InputError(f"{file}: holds no request that succeeded.")
    load = (answers.load or "").strip()
    if load.isdecimal():
        found = [_at_load(each, max(1, int(load))) for each in found]
    return found


def _parse(text: IO[str], source: str, answers: TableAnswers) -> list[Measured]:
    if not _JSON.match(text.read(CHUNK)):
        sheet = csv_sheet(text, source)
        return (
            read_locust(sheet) if set(sheet.titles) >= LOCUST_TITLES else read_table(sheet, answers)
        )
    first = next(records(text, source), None)
    if not first:
        raise InputError(f"{source}: holds no job times.")
    tester = tester_of(first)
    if tester:
        return read_summaries(tester, records(text, source), source)
    return read_table(json_sheet(text, source), answers)


def _at_load(measured: Measured, load: int) -> Measured:
    points = [replace(point, load=point.load or load) for point in measured.points]
    return replace(measured, points=points)


def _by_model(found: list[Measured], models: Names) -> dict[str, Measured]:
    named = {each.model.lower(): each for each in found if each.model}
    owned = {}
    for model, others in models.items():
        known = [name.lower() for name in (model, *others) if name.lower() in named]
        if known:
            owned[model] = named[known[0]]
    # A load tester has its own name for the model, which need not be one of the config's.
    if not owned and len(found) == 1 and (found[0].tool or not named):
        return dict.fromkeys(models, found[0])
    return owned


def _joined(model: str, parts: list[Measured]) -> Measured:
    measured = together(parts)
    names = sorted({part.model.lower() for part in parts if part.model})
    if len(names) > 1:
        raise InputError(
            f"{measured.source}: are of different models, {joined(names)}, so they cannot all "
            f"time {model}. Give each file to {option('job_time')} as MODEL=FILE."
        )
    unknown = [part.source for part in parts if not all(point.load for point in part.points)]
    if unknown and len(parts) > 1:
        raise InputError(
            f"{unknown[0]}: does not say how many jobs were in flight, so it cannot be joined with "
            "other files. Add a column called concurrency or, if all had one load, give it as "
            f"{option('time_load')}."
        )
    if not measured.whole.jobs:
        raise InputError(f"{measured.source}: holds no request for {model} that succeeded.")
    return measured
