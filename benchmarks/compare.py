"""Plays random cases on the real vorqd and on the lab, and lists those that differ.

python -m benchmarks.compare [--cases N] [--recorder SCRIPT]
"""

from argparse import ArgumentParser
from itertools import count, islice
from random import Random
from types import ModuleType

from joblib import Parallel, delayed

from benchmarks.recorder import Json, add_recorder_option, case_of, load_recorder
from tests.conformance.daemon_runs import observed, scenario_of
from tests.rehearsing.cases import KINDS, both, random_limits, random_scenario, story
from vorq_lab import InputError, simulate
from vorq_lab.daemon.loader import config_from


def random_case(draw: Random) -> Json:
    def entry(model: str) -> Json:
        limits = random_limits(draw)
        return {"model": model, "slas": {draw.choice(["10m", "1h"]): {}}, "backend": limits}

    def attempt() -> Json:
        takes = draw.choice([draw.randint(1, 200), draw.randint(1, 4000)]) + draw.randint(0, 7) / 8
        return {
            "takes_s": takes,
            "result": draw.choice(["ok"] * 4 + ["retryable"] * 2 + ["refused"]),
        }

    models = [entry(name) for name in "ab"[: draw.randint(1, 2)]]
    config = config_from({"provider": {"capacity": draw.randint(1, 20)}, "models": models})
    orders = [
        {"id": f"j{i}", "at": draw.randint(0, 3000), "model": served.model, "sla": served.slas[0]}
        | {"attempts": [attempt() for _ in range(3)]}
        for i, served in enumerate(draw.choices(config.models, k=40))
    ]
    standing = {"reputation": draw.randint(100, 1000), "ceiling": draw.randint(1, 20)}
    restarts = [{"at": 5 * draw.randint(1, 600), "down_s": 5 * draw.randint(1, 200)}]
    return case_of(config, orders, 7200, **standing) | {"restarts": restarts[: draw.randint(0, 1)]}


def on_the_recorder(recorder: ModuleType, cases: int) -> dict[int, bool]:
    same = {}
    for seed in range(cases):
        try:
            case = random_case(Random(seed))
        except InputError:  # vorqd would refuse that config.
            continue
        same[seed] = observed(case, simulate(scenario_of(case))) == recorder.Run(case).play()
    return same


def rehearsed(seed: int, kind: str) -> tuple[bool, int, int]:
    """Return whether the two tell one story, and the jobs that each settled."""
    model, real = both(random_scenario(seed, kind))
    return story(model) == story(real), *(
        run.provider().outcomes["settled"] for run in (model, real)
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    add_recorder_option(parser)
    options = parser.parse_args()
    if options.recorder:
        same = on_the_recorder(load_recorder(options.recorder), options.cases)
    else:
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
