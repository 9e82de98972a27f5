"""The alerts on healthy weeks and bad days, in each set-up, and their instructions obeyed."""

import sys
from argparse import ArgumentParser
from collections import Counter

from harness import on_call
from harness.monitoring import PROVIDERS, SET_UPS, Watched, modelled_pages, pages_of
from vorq_lab.alerting.lead_times import TIME_TO_ACT
from vorq_lab.durations import DAY, HOUR
from vorq_lab.rehearsing.virtual import Rehearsal

STRUCK_AT = 1800
TROUBLES = {"hang": 2 * HOUR, "outage": 2 * HOUR, "crash": 2 * HOUR, "away": 300}
_SOONEST = 600  # A penalty that comes sooner after the trouble is for a config to prevent.


def healthy_weeks(days: int, seed: int) -> Counter[str]:
    """Play each provider with two deploys a day, busy and quiet.

    The set-up with pods has every fault at once, so a fixed address gets only a day.
    """
    tally: Counter[str] = Counter()
    for name, (config, options) in PROVIDERS.items():
        for demand in (None, 3):
            you = Watched(config, **options, demand=demand, restarts_per_day=2)
            for label, length in (("pods", days), ("slow, missed and out of step", 1)):
                pages = modelled_pages(you.scenario(length * DAY, seed=seed), every=60)
                rings = you.rings(pages, SET_UPS[label])
                tally.update({"healthy days": length, "false pages": len(rings)})
                print(f"{name}, demand {demand}, {label}: {rings or 'no page'}", flush=True)
    return tally


def bad_days(seed: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    for name, (config, options) in PROVIDERS.items():
        you = Watched(config, **options)
        at = 120 if name == "daily quota" else STRUCK_AT
        for kind, lasts in TROUBLES.items():
            day = you.scenario(at + 2 * HOUR, {"kind": kind, "at": at, "lasts": lasts}, seed=seed)
            with Rehearsal(day) as run:
                pages = pages_of(run, run.metrics)
                late = (job.ended_at or 0 for job in run.trace.provider().penalties)
                first = next((ended for ended in late if ended > at), None)
            if first is None or first < at + _SOONEST:
                continue
            for label, set_up in SET_UPS.items():
                rings = you.rings(pages, set_up, since=at)
                is_late = min(rings.values(), default=first) > first - TIME_TO_ACT
                tally.update({"bad days": 1, "late or silent": is_late})
                if is_late:
                    print(f"{name}, {kind}, {label}: penalty at {first:g}, {rings}", flush=True)
    return tally


def instructions() -> Counter[str]:
    tally: Counter[str] = Counter()
    for name, drill in on_call.DRILLS.items():
        asleep, obeyed = on_call.penalties(drill)
        print(f"{name}: {asleep} penalties if nobody wakes, {obeyed} if the alert is obeyed")
        tally.update({"drills": 1, "drills failed": bool(obeyed or not asleep)})
    return tally


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=7, help="of each healthy run")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    tally = instructions() + bad_days(options.seed) + healthy_weeks(options.days, options.seed)
    firing, _ = on_call.hang_under_prometheus()
    print(f"Under a Prometheus server, in real time, a hang rang: {', '.join(firing)}")
    print(", ".join(f"{name} {count}" for name, count in tally.items()))
    faults = tally["drills failed"] + tally["late or silent"] + tally["false pages"]
    sys.exit(bool(faults) or firing != {"VorqdJobsStalled"})


if __name__ == "__main__":
    main()
