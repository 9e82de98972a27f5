"""`make bench`: each figure beside its baseline, in one run. docs/performance.md has the method."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from types import ModuleType

sys.path.insert(0, str(Path(__file__).parent.parent))  # Run as a script, it sees only its folder.

from benchmarks import engines, explain, panel, real_daemon, room, site, sizing
from benchmarks.recorder import Json, add_recorder_option, load_recorder

AT_LEAST = {
    "twin_vs_vorqd_day": 25,
    "twin_vs_vorqd_batch": 500,
    "tally_vs_vorqd_day": 25,
    "chain_vs_web3": 8,
    "forecast_vs_release": 3,
    "size_vs_release": 3,
    "stage_frames_per_s": 30,
    "two_cores_vs_one": 1.6,
}
AT_MOST = {
    "twin_growth_10x": 12,
    "chain_growth": 1.3,
    "slider_vs_bare_figure": 1.5,
    "first_cell_vs_release": 0.333,
    "memory_after_a_day_mb": 500,
    "disk_written_in_a_day_mb": 0,
    "providers_growth_10x": 12,
    "rehearse_six_hours_s": 20,
    "fast_size_vs_example": 10,
    "explain_vs_json_loads": 15,
    "explain_memory_10x_lines": 1.2,
    "round_of_forty_s": 120,
    "wait_for_sixty_costs_in_rounds": 0.5,
    "link_to_playing_stage_s": 20,
    "round_while_forty_load": 1.05,
}


def judged(key: str, result: Json) -> Json:
    figure = result.get("ratio", result.get("value"))
    if figure is not None and key in AT_LEAST:
        return result | {"target": f">= {AT_LEAST[key]}", "met": figure >= AT_LEAST[key]}
    if figure is not None and key in AT_MOST:
        return result | {"target": f"<= {AT_MOST[key]}", "met": figure <= AT_MOST[key]}
    return result


def line(key: str, result: Json) -> str:
    if "skipped" in result:
        return f"{key:28} skipped. {result['skipped']}"
    text = f"{key:28} {result.get('ratio', result.get('value')):8.2f}"
    if "target" in result:
        text += f"  {result['target']:7} {'met   ' if result['met'] else 'MISSED'}"
    if "baseline" in result:
        text += f"  {result['lab']:.4g} against {result['baseline']:.4g} {result['unit']}"
    return f"{text}  {result.get('note', '')}".rstrip()


def main() -> None:
    def recorder() -> ModuleType | None:
        return options.recorder and load_recorder(options.recorder)

    groups = {
        "twin": [
            lambda: real_daemon.day(recorder()),
            lambda: {"twin_growth_10x": engines.twin_growth_10x()},
            lambda: {"providers_growth_10x": engines.providers_growth_10x()},
            real_daemon.six_hours,
        ],
        "batch": [lambda: real_daemon.batch(recorder())],
        "chain": [
            lambda: {"chain_vs_web3": engines.chain_vs_web3()},
            lambda: {"chain_growth": engines.chain_growth()},
        ],
        "panel": [panel.measure],
        "sizing": [sizing.measure],
        "explain": [explain.measure],
        "room": [room.measure],
        "site": [site.measure],
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=groups, help="run one group")
    add_recorder_option(parser)
    options = parser.parse_args()
    results = {}
    for group in [options.only] if options.only else groups:
        for measure in groups[group]:
            for key, result in measure().items():
                results[key] = judged(key, result)
                print(line(key, results[key]), file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
