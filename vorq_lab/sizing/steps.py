"""Gets more work from a config by changing one thing at a time, while it can be made safe."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from vorq_lab.advice import moves
from vorq_lab.advice.bottleneck import most_conceivable
from vorq_lab.advice.edits import accepted
from vorq_lab.daemon.config import Config
from vorq_lab.inputs.deployment import Deployment
from vorq_lab.sizing.proving import Prover

STEP_MUST_GAIN = 1.01

KindOfStep = Callable[[Deployment], list[Config]]
# Given some configs, it returns the busiest that looks safe, as it is or holding fewer jobs, and
# does at least so much work.
MadeSafe = Callable[[list[Deployment], float], Deployment | None]


def improved(
    start: Deployment, prover: Prover, made_safe: MadeSafe, *, may_overload: bool
) -> list[Deployment]:
    """Return `start`, and what each step then makes of it."""
    found, most = [start], most_conceivable(start)
    kinds, tried_in_vain = deque(_kinds_of_step(start, may_overload)), 0
    while tried_in_vain < len(kinds):
        latest = found[-1]
        to_beat = STEP_MUST_GAIN * prover.work(latest) if prover.looks_safe(latest) else 0
        if to_beat > most:
            break
        steps = list(map(latest.with_config, filter(accepted, kinds[0](latest))))
        runs = zip(steps, prover.trial_runs(steps), strict=True)
        gains = [step for step, run in runs if run.per_hour > to_beat]
        if best := made_safe(gains, to_beat):
            found.append(best)
            tried_in_vain = 0
        else:
            kinds.rotate(-1)
            tried_in_vain += 1
    return found


def _kinds_of_step(start: Deployment, may_overload: bool) -> Iterator[KindOfStep]:
    def concurrencies(name: str, latest: Deployment) -> list[Config]:
        return moves.other_concurrencies(latest.models[name], may_overload=may_overload)

    def policies(name: str, latest: Deployment) -> list[Config]:
        return moves.other_policies(latest.models[name])

    yield moves.bolder_requests
    for kind in (concurrencies, policies):
        yield from (partial(kind, name) for name in start.models)
