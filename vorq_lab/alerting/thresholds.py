"""The most that a healthy daemon does: its longest silence, and its longest run of errors."""

from math import ceil, inf, log

from vorq_lab.advice.policies import cut_off, fails_fast
from vorq_lab.daemon.config import Config, ModelEntry
from vorq_lab.durations import DAY
from vorq_lab.inputs.conditions import Conditions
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


def silence(entry: ModelEntry, held: int, config: Config, conditions: Conditions) -> float:
    """Return how long so many jobs of a model may be held while none of them ends.

    The more that run at once, the sooner one of them should end.
    """
    running = min(held, conditions.running(config, entry))
    waits = []
    for sla in entry.sla_seconds:
        chance = _negligible(entry, sla, config, conditions) ** (1 / running)
        wait = ROOM * _longest_job(entry, sla, chance, config, conditions)
        retried = entry.limits.retries and _timing(entry, sla, conditions).error_rate > chance
        if config.queues(entry) or retried:
            wait += max(pacing_windows(entry, config, conditions), default=0)
        waits.append(min(wait + config.poll_interval_s, LATEST * sla))
    return max(waits)


def seen_silence(entry: ModelEntry, held: int, config: Config, conditions: Conditions) -> int:
    """Return the longest silence that scrapes can show of a healthy daemon, or of a deploy."""
    chance = RESTARTED_CHANCE ** (1 / min(held, conditions.running(config, entry)))
    job = max(_longest_job(entry, sla, chance, config, conditions) for sla in entry.sla_seconds)
    run_twice = 2 * job + SLOWEST_SCRAPE
    longest = max(silence(entry, held, config, conditions), run_twice) + 2 * SLOWEST_SCRAPE
    longest = min(longest, LATEST * max(entry.sla_seconds))
    if hang_is_free(entry, config):  # Its jobs must have had time to fail, and be seen to.
        longest = max(longest, hang_lasts(entry) + 2 * SLOWEST_SCRAPE)
    return max(SHORTEST_SILENCE, STEP * ceil(longest / STEP))


def hang_lasts(entry: ModelEntry) -> float:
    """Return how long a job stays on a backend that hangs, before the daemon gives it up."""
    attempt = max(cut_off(entry, sla) for sla in entry.sla_seconds)
    return (entry.limits.retries + 1) * attempt + entry.limits.total_backoff


def hang_is_free(entry: ModelEntry, config: Config) -> bool:
    return hang_lasts(entry) <= FAIL_GRACE and not config.queues(entry)


def errors_are_free(entry: ModelEntry, config: Config) -> bool:
    """Whether a job that meets only quick errors fails within its grace window."""
    return entry.limits.total_backoff < FAIL_GRACE and not config.queues(entry)


def pacing_windows(entry: ModelEntry, config: Config, conditions: Conditions) -> dict[int, int]:
    """Return the windows in which a held job often has to wait for its start."""
    # A job that is held for later has a start reserved in the longer ones. Any other job is
    # claimed only when it can start, so only a retry ever meets a long window.
    shorter_than = entry.shortest_sla if config.queues(entry) else FAIL_GRACE
    quotas = conditions.quotas(config, entry)
    return {length: count for length, count in quotas if length < shorter_than}


def retry_may_wait_long(entry: ModelEntry, config: Config) -> bool:
    has_long_window = any(length >= FAIL_GRACE for length in entry.limits.windows)
    return bool(entry.limits.retries) and has_long_window and not config.queues(entry)


def errors_in_a_row(entry: ModelEntry, config: Config, conditions: Conditions) -> int:
    """Return the fewest errors, with no answer between them, that bad luck does not explain."""
    counts = [2]
    for sla in entry.sla_seconds:
        rate = _timing(entry, sla, conditions).error_rate
        if 0 < rate < 1:
            counts.append(ceil(log(_negligible(entry, sla, config, conditions), rate)))
    return max(counts)


def retries_can_cost(entry: ModelEntry, config: Config, conditions: Conditions) -> bool:
    """Whether a job that uses up its retries fails after its grace window, and soon."""
    limits = entry.limits
    if not limits.retries:
        return False
    if conditions.holds_on_purpose(config, entry):
        return fails_fast(entry, config, conditions)
    waits = [cut_off(entry, sla) for sla in entry.sla_seconds]
    attempt = max((wait for wait in waits if wait < inf), default=0)
    return (
        config.queues(entry) or (limits.retries + 1) * attempt + limits.total_backoff > FAIL_GRACE
    )


def time_to_drain(config: Config, conditions: Conditions) -> int:
    """Return how long after SIGTERM a healthy daemon may still be finishing its jobs."""
    times = []
    for entry in config.entries.values():
        waiting = conditions.held(config, entry) - conditions.running(config, entry)
        paces = [
            count / length for length, count in pacing_windows(entry, config, conditions).items()
        ]
        pace = min([conditions.full_pace(config, entry), *paces])
        needs = silence(entry, 1, config, conditions) + waiting / pace
        times.append(min(needs, max(entry.sla_seconds)))
    return 60 * ceil(max(times) / 60)


def _timing(entry: ModelEntry, sla: int, conditions: Conditions) -> Timing:
    backend = conditions.backend(entry.model, sla)
    assert backend
    return backend.timing(entry.model)


def _negligible(entry: ModelEntry, sla: int, config: Config, conditions: Conditions) -> float:
    """Return the chance for one job that makes a false alarm as rare as it should be."""
    return conditions.job_time(config, entry, sla) / FALSE_ALARM_EVERY


def _longest_job(
    entry: ModelEntry, sla: int, chance: float, config: Config, conditions: Conditions
) -> float:
    """Return the time that a job outlasts with this chance, with its errors and their backoff."""
    limits, api, timing = entry.limits, entry.api_for(sla), _timing(entry, sla, conditions)
    slowed = conditions.job_time(config, entry, sla) / timing.mean
    ends_at = inf if api.kind == "streamed" else cut_off(entry, sla)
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
