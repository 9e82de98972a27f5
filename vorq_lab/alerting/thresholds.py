"""The most that a healthy daemon does: its longest silence, and its longest run of errors."""

from math import ceil, inf, log

from vorq_lab.advice.policies import cut_off, fails_fast
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.durations import DAY
from vorq_lab.inputs.deployment import Deployment, Model
from vorq_lab.rules import FAIL_GRACE
from vorq_lab.scenario.backend import Timing
from vorq_lab.sim.backend import job_times

FALSE_ALARM_EVERY = 100 * 7 * DAY  # In a slot that is always busy.
ROOM = 1.25  # For a backend that is somewhat slower than it was described.
LATEST = 0.8  # Of an SLA. An alert that waits longer comes too late to be of use.
STEP = 30
SLOWEST_SCRAPE = 60
SHORTEST_SILENCE = 4 * SLOWEST_SCRAPE  # It holds enough scrapes to miss one.
RESTARTED_CHANCE = 0.02  # Of a job so long that it matters if a deploy makes it start again.


def silence(model: Model, held: int) -> float:
    """Return how long so many jobs of a model may be held while none of them ends.

    The more that run at once, the sooner one of them should end.
    """
    running = min(held, model.running)
    waits = []
    for sla in model.entry.sla_seconds:
        chance = _negligible(model, sla) ** (1 / running)
        wait = ROOM * _longest_job(model, sla, chance)
        retried = model.limits.retries and _timing(model, sla).error_rate > chance
        if model.queues or retried:
            wait += max(pacing_windows(model), default=0)
        waits.append(min(wait + model.config.poll_interval_s, LATEST * sla))
    return max(waits)


def seen_silence(model: Model, held: int) -> int:
    """Return the longest silence that scrapes can show of a healthy daemon, or of a deploy."""
    chance = RESTARTED_CHANCE ** (1 / min(held, model.running))
    job = max(_longest_job(model, sla, chance) for sla in model.entry.sla_seconds)
    run_twice = 2 * job + SLOWEST_SCRAPE
    longest = max(silence(model, held), run_twice) + 2 * SLOWEST_SCRAPE
    longest = min(longest, LATEST * max(model.entry.sla_seconds))
    if hang_is_free(model):  # Its jobs must have had time to fail, and be seen to.
        longest = max(longest, hang_lasts(model.entry) + 2 * SLOWEST_SCRAPE)
    return max(SHORTEST_SILENCE, STEP * ceil(longest / STEP))


def hang_lasts(entry: ModelEntry) -> float:
    """Return how long a job stays on a backend that hangs, before the daemon gives it up."""
    attempt = max(cut_off(entry, sla) for sla in entry.sla_seconds)
    return (entry.limits.retries + 1) * attempt + entry.limits.total_backoff


def hang_is_free(model: Model) -> bool:
    return hang_lasts(model.entry) <= FAIL_GRACE and not model.queues


def errors_are_free(model: Model) -> bool:
    """Whether a job that meets only quick errors fails within its grace window."""
    return model.limits.total_backoff < FAIL_GRACE and not model.queues


def pacing_windows(model: Model) -> dict[int, int]:
    """Return the windows in which a held job often has to wait for its start."""
    # A job that is held for later has a start reserved in the longer ones. Any other job is
    # claimed only when it can start, so only a retry ever meets a long window.
    shorter_than = model.entry.shortest_sla if model.queues else FAIL_GRACE
    quotas = model.quotas
    return {length: count for length, count in quotas if length < shorter_than}


def retry_may_wait_long(model: Model) -> bool:
    has_long_window = any(length >= FAIL_GRACE for length in model.limits.windows)
    return bool(model.limits.retries) and has_long_window and not model.queues


def errors_in_a_row(model: Model) -> int:
    """Return the fewest errors, with no answer between them, that bad luck does not explain."""
    counts = [2]
    for sla in model.entry.sla_seconds:
        rate = _timing(model, sla).error_rate
        if 0 < rate < 1:
            counts.append(ceil(log(_negligible(model, sla), rate)))
    return max(counts)


def retries_can_cost(model: Model) -> bool:
    """Whether a job that uses up its retries fails after its grace window, and soon."""
    limits = model.limits
    if not limits.retries:
        return False
    if model.holds_on_purpose:
        return fails_fast(model)
    waits = [cut_off(model.entry, sla) for sla in model.entry.sla_seconds]
    attempt = max((wait for wait in waits if wait < inf), default=0)
    return model.queues or (limits.retries + 1) * attempt + limits.total_backoff > FAIL_GRACE


def time_to_drain(deployment: Deployment) -> int:
    """Return how long after SIGTERM a healthy daemon may still be finishing its jobs."""
    times = []
    for model in deployment.models.values():
        waiting = model.held - model.running
        paces = [count / length for length, count in pacing_windows(model).items()]
        pace = min([model.full_pace, *paces])
        needs = silence(model, 1) + waiting / pace
        times.append(min(needs, max(model.entry.sla_seconds)))
    return 60 * ceil(max(times) / 60)


def _timing(model: Model, sla: int) -> Timing:
    backend = model.backend(sla)
    assert backend
    return backend.timing(model.name)


def _negligible(model: Model, sla: int) -> float:
    """Return the chance for one job that makes a false alarm as rare as it should be."""
    return model.job_time(sla) / FALSE_ALARM_EVERY


def _longest_job(model: Model, sla: int, chance: float) -> float:
    """Return the time that a job outlasts with this chance, with its errors and their backoff."""
    limits, api, timing = model.limits, model.entry.api_for(sla), _timing(model, sla)
    slowed = model.job_time(sla) / timing.mean
    ends_at = inf if api.kind == "streamed" else cut_off(model.entry, sla)
    longest = backoff = 0.0
    for errors in range(limits.retries + 1):
        attempt = slowed * job_times(timing).at(1 - chance)
        if attempt > ends_at:  # It is cut off, and so is each retry of it.
            attempt = (limits.retries + 1 - errors) * ends_at + limits.total_backoff - backoff
        longest = max(longest, backoff + attempt)
        if timing.error_rate <= chance:
            break
        chance /= timing.error_rate
        backoff += limits.backoff(errors + 1)
    return longest + (api.interval(sla) if api.polled else 0)
