"""`explain` on random nights of the real vorqd, and on a million lines."""

import json
import sys
import tracemalloc
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.engines import seconds
from harness.nights import CAUSES, SAVERS, Played, bad_night, play, random_night, saved
from vorq_lab import explain, make_config, simulate
from vorq_lab.advice.edits import Edit, edited
from vorq_lab.explaining.report import ExplainReport
from vorq_lab.files import Json
from vorq_lab.logs.fold import read_night

LINES = 1_000_000
_SLOTS = 64
_CONFIG = make_config(concurrency=_SLOTS, timeout_s=600)


def _line(event: str, job: int | None = None) -> str:
    about = {} if job is None else {"job_id": f"0x{job:064x}", "model": "example/chat"}
    return json.dumps({"level": "info", "logger": "vorqd", "event": event} | about)


def _busy_week(jobs: int, chatter: int = 0) -> Iterator[tuple[float, str]]:
    """Waves of one-minute jobs. Half-way, one wave meets a hang."""
    draw, now, waves = Random(1), 0.0, jobs // _SLOTS + 1
    yield now, _line(f"the network grants {_SLOTS} slots")
    for wave in range(waves):
        ids = range(wave * _SLOTS, (wave + 1) * _SLOTS)
        yield from ((now, _line("claimed", job)) for job in ids)
        yield from [(now, _line("backend poll tick failed, polling on: 502"))] * chatter * _SLOTS
        if wave == waves // 2:
            now += 600
            for job in ids:
                yield now, _line("backend unreachable (ReadTimeout): http://127.0.0.1/ — ")
                yield now, _line("abandoned (backend): gave up after 1 attempt(s)", job)
        else:
            ends = sorted(now + draw.uniform(50, 70) for _ in ids)
            yield from ((end, _line("settled", job)) for end, job in zip(ends, ids, strict=True))
            now = ends[-1]


def _peak_mb(path: Path) -> float:
    tracemalloc.start()
    read_night(path, _CONFIG)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(rounds: int = 3) -> Json:
    with TemporaryDirectory() as folder:
        log, bare, few, many = (Path(folder, name) for name in ("log", "bare", "few", "many"))
        lines = list(_busy_week(LINES // 2))
        log.write_bytes(saved(lines).data)
        bare.write_text("".join(f"{line}\n" for _, line in lines))
        del lines

        def load() -> None:
            with bare.open() as file:
                for line in file:
                    json.loads(line)

        def whole() -> None:
            report = explain(_CONFIG, log, reputation=1000, ceiling=_SLOTS).to_json()
            assert (report["cause"], report["late_failures"]) == ("hang", _SLOTS)

        pairs = [(seconds(whole), seconds(load)) for _ in range(rounds)]
        few.write_bytes(saved(_busy_week(5000)).data)
        many.write_bytes(saved(_busy_week(5000, chatter=18)).data)
        small, large = _peak_mb(few), _peak_mb(many)
    ours, theirs = map(median, zip(*pairs, strict=True))
    return {
        "explain_vs_json_loads": {
            "lab": ours,
            "baseline": theirs,
            "unit": "s",
            "ratio": ours / theirs,
        },
        "explain_memory_10x_lines": {
            "lab": large,
            "baseline": small,
            "unit": "MB",
            "ratio": large / small,
        },
    }


def prove(seeds: range) -> Counter[str]:
    """Explain a night of each cause for each seed, saved in turn by each program."""
    tally: Counter[str] = Counter()
    savers = list(SAVERS)
    for seed in seeds:
        for cause in CAUSES:
            night = play(random_night(seed, cause), cause)
            explained = night.explained(savers[tally["nights"] % len(savers)])
            report, is_allowed_for = explained.to_json(), _allows_for_slowdown(explained, night)
            wrong = {
                key: (report[key], true) for key, true in night.truth.items() if report[key] != true
            }
            costly = bool(night.truth["late_failures"])
            remedy, replay, is_decided = report["remedy"], report["replay"], report["decided"]
            tally.update(
                {
                    "nights": 1,
                    "counts exact": not wrong.keys() - {"cause"},
                    "cause right": "cause" not in wrong,
                    "said to be undecided": not is_decided,
                    "wrong and sure": "cause" in wrong and is_decided and not is_allowed_for,
                    "a sure hang that allows for the slowdown": is_decided and is_allowed_for,
                    "with penalties": costly,
                    "replayed closely": costly and bool(replay and replay["faithful"]),
                    "remedy found": bool(remedy),
                }
            )
            if remedy and remedy["changes"]:  # Does it help on the true night too?
                tally["changes"] += 1
                tally["changes that help"] += _helps(night, remedy["changes"])
            if wrong:
                print(f"seed {seed}, {cause}: (said, true) {wrong}, decided: {report['decided']}")
    return tally


def _allows_for_slowdown(report: ExplainReport, night: Played) -> bool:
    """Whether it names a hang, and says that a slowdown like the true one would look the same."""
    if (report.cause, night.truth["cause"]) != ("hang", "slowdown"):
        return False
    least = report.case.inquiry.worst.silence.least_slowdown
    return bool(least) and least <= night.scenario.incidents[0].factor


def _helps(night: Played, changes: list[Json]) -> bool:
    (setup,) = night.scenario.providers
    config = edited(setup.config, [Edit(**change) for change in changes])
    scenario = night.scenario.replace(providers=[setup.replace(config=config)])
    return len(simulate(scenario).provider().penalties) < int(night.truth["late_failures"])


def challenge(seeds: range, duration: str | None, *, costly: bool) -> Counter[str]:
    """Rehearse a bad night for a provider of each seed, and compare the cause with the truth."""
    tally: Counter[str] = Counter()
    for seed in seeds:
        night, day, right = bad_night(seed, duration, costly=costly)
        report, bare = night.explained(backend=night.backend_file), night.explained()
        is_right, is_decided = report.cause in right, report.case.decided
        tally.update(providers=1, right=is_right, decided=is_decided)
        tally.update({"decided with no job times": bare.case.decided})
        is_wrong = any(each.case.decided and each.cause not in right for each in (report, bare))
        tally.update({"decided and wrong": is_wrong})
        tally.update({day: 1, f"{day} decided": is_decided})
        tally.update({"with penalties": bool(report.case.cost.late)})
        if is_wrong or not is_decided:
            said = f"{report.cause}, decided: {is_decided}, true: {sorted(right)}"
            print(f"seed {seed}, {day}: {said}", flush=True)
    return tally


def _shown(nights: str, tally: Counter[str]) -> Counter[str]:
    print(f"{nights}:", ", ".join(f"{name} {count:d}" for name, count in tally.items()))
    return tally


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="nights of each cause")
    parser.add_argument("--providers", type=int, default=60, help="of every kind, a bad night each")
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument(
        "--duration", help="of each provider's night, in place of a rehearsal's own"
    )
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.providers)
    causes = _shown("As rehearsed", challenge(seeds, options.duration, costly=False))
    costly = _shown("Costly", challenge(seeds, options.duration, costly=True))
    counts = _shown("One cause", prove(range(options.first, options.first + options.seeds)))
    is_wrong = (causes + costly)["decided and wrong"] or counts["wrong and sure"]
    is_vague = causes["decided"] < 0.9 * causes["providers"]
    sys.exit(bool(is_wrong) or is_vague or counts["counts exact"] < counts["nights"])


if __name__ == "__main__":
    main()
