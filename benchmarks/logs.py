"""What `--log` reads from days of the real vorqd, beside the true values that it is not told."""

import sys
from argparse import ArgumentParser
from collections import Counter

from harness.months import misread, random_day


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--first", type=int, default=100, help="the first seed")
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(options.first, options.first + options.days):
        truth, found = random_day(seed)
        tally.update(name for name, value in found.items() if value is not None)
        tally["with a demand to find"] += bool(truth["demand"])
        if wrong := misread(truth, found):
            tally["misread"] += len(wrong)
            print(f"seed {seed}: {wrong}: true {truth}, read {found}", flush=True)
    print(f"Given, on {options.days} days:", ", ".join(f"{k} {n}" for k, n in tally.items()))
    sys.exit(bool(tally["misread"]))


if __name__ == "__main__":
    main()
