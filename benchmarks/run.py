"""`make bench`: each figure beside its baseline, in one run. docs/performance.md has the method."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))  # Run as a script, it sees only its folder.

from benchmarks import engines, explain, panel, real_daemon, room, site, sizing
from vorq_lab.files import Json


def line(key: str, result: Json) -> str:
    if "skipped" in result:
        return f"{key:28} skipped. {result['skipped']}"
    text = f"{key:28} {result.get('ratio', result.get('value')):8.2f}"
    if "baseline" in result:
        text += f"  {result['lab']:.4g} against {result['baseline']:.4g} {result['unit']}"
    return f"{text}  {result.get('note', '')}".rstrip()


def main() -> None:
    groups = {
        "twin": [
            real_daemon.day,
            lambda: {"twin_growth_10x": engines.twin_growth_10x()},
            lambda: {"providers_growth_10x": engines.providers_growth_10x()},
            real_daemon.six_hours,
        ],
        "batch": [real_daemon.batch],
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
    options = parser.parse_args()
    results = {}
    for group in [options.only] if options.only else groups:
        for measure in groups[group]:
            for key, result in measure().items():
                results[key] = result
                print(line(key, results[key]), file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
