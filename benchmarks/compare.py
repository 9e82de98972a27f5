"""Plays random cases on the real vorqd and on the lab, and lists those that differ.

Half have an instant chain, and half a random relay.

python -m benchmarks.compare [--cases N]
"""

from argparse import ArgumentParser
from itertools import count, islice

from joblib import Parallel, delayed

from harness.random_scenarios import KINDS, both, random_scenario, story, with_random_relay


def rehearsed(seed: int, kind: str) -> tuple[bool, int, int]:
    """Return whether the two tell one story, and the jobs that each settled."""
    scenario = random_scenario(seed, kind)
    model, real = both(with_random_relay(scenario, f"{seed}/{kind}") if seed % 2 else scenario)
    return story(model) == story(real), *(
        run.provider().outcomes["settled"] for run in (model, real)
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    options = parser.parse_args()
    cases = list(islice(((seed, kind) for seed in count() for kind in KINDS), options.cases))
    results = Parallel(n_jobs=-1)(delayed(rehearsed)(*case) for case in cases)
    same = {case: equal for case, (equal, _, _) in zip(cases, results, strict=True)}
    print("| Kind | Identical | Settled, the lab | Settled, vorqd |\n|---|--:|--:|--:|")
    for kind in KINDS:
        own = [result for case, result in zip(cases, results, strict=True) if case[1] == kind]
        equal, model, real = map(sum, zip(*own, strict=True))
        print(f"| {kind} | {equal} of {len(own)} | {model:,} | {real:,} |")
    print(f"{sum(same.values())} of {len(same)} cases are identical.")
    print("Those that differ:", [case for case, equal in same.items() if not equal])
