"""Plays random cases on the real vorqd and on the lab, and lists those that differ.

python -m benchmarks.compare --recorder SCRIPT [--cases N]
"""

from argparse import ArgumentParser
from random import Random

from benchmarks.recorder import Json, add_recorder_option, case_of, load_recorder
from tests.conformance.daemon_runs import observed, scenario_of
from vorq_lab import InputError, simulate
from vorq_lab.daemon.loader import config_from


def random_case(luck: Random) -> Json:
    def entry(model: str) -> Json:
        windows = luck.sample(["30s", "2m", "10m", "1h"], luck.randint(0, 2))
        limits = {
            "concurrency": luck.choice([None, 1, 2, 4]),
            "rate_limit": {window: luck.randint(2, 20) for window in windows},
            "retries": luck.randint(0, 4),
            "timeout_s": luck.choice([None, 100, 400]),
            "trip_after": luck.randint(0, 3),
        }
        return {"model": model, "slas": {luck.choice(["10m", "1h"]): {}}, "backend": limits}

    def attempt() -> Json:
        takes = luck.choice([luck.randint(1, 200), luck.randint(1, 4000)]) + luck.randint(0, 7) / 8
        return {
            "takes_s": takes,
            "result": luck.choice(["ok"] * 4 + ["retryable"] * 2 + ["refused"]),
        }

    models = [entry(name) for name in "ab"[: luck.randint(1, 2)]]
    config = config_from({"provider": {"capacity": luck.randint(1, 20)}, "models": models})
    orders = [
        {"id": f"j{i}", "at": luck.randint(0, 3000), "model": served.model, "sla": served.slas[0]}
        | {"attempts": [attempt() for _ in range(3)]}
        for i, served in enumerate(luck.choices(config.models, k=40))
    ]
    standing = {"reputation": luck.randint(100, 1000), "ceiling": luck.randint(1, 20)}
    restarts = [{"at": 5 * luck.randint(1, 600), "down_s": 5 * luck.randint(1, 200)}]
    return case_of(config, orders, 7200, **standing) | {"restarts": restarts[: luck.randint(0, 1)]}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300)
    add_recorder_option(parser)
    options = parser.parse_args()
    recorder = load_recorder(options.recorder or parser.error("name the --recorder"))
    same = {}
    for seed in range(options.cases):
        try:
            case = random_case(Random(seed))
        except InputError:  # vorqd would refuse that config.
            continue
        same[seed] = observed(case, simulate(scenario_of(case))) == recorder.Run(case).play()
    print(f"{sum(same.values())} of {len(same)} cases are identical.")
    print("Seeds that differ:", [seed for seed, equal in same.items() if not equal])
