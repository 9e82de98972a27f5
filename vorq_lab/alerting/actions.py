"""What a critical alert tells a person to do. The order of the steps decides the penalty."""

from vorq_lab.daemon.config import Config
from vorq_lab.rules import FAIL_GRACE, PENALTY

_KEY_IS_LOST = (
    "A confidential daemon makes a new key at each start, and cannot open the jobs that were "
    "sealed to the old one."
)


def mend_backend(config: Config) -> str:
    if config.confidential:
        return (
            f"Leave vorqd running, and mend the backend. {_KEY_IS_LOST} Only a retry can save a "
            f"job that is over {FAIL_GRACE} s old, so one with none left costs {-PENALTY} "
            "reputation."
        )
    said = (
        "First kill vorqd with SIGKILL, and keep it from restarting. Then mend the backend. Then "
        "start vorqd, which runs its held jobs again. Keep to that order: if the backend restarts "
        f"under a running vorqd, the held jobs fail late, at {-PENALTY} reputation each. SIGTERM "
        "is no use, since it waits for them."
    )
    if any(entry.read_intervals for entry in config.models):
        said += (
            " If the backend has lost its queue, delete vorqd's `state_db` file before the start, "
            "or vorqd will go on asking for the old jobs."
        )
    return said


def start_daemon(config: Config) -> str:
    if config.confidential:
        return (
            f"Start vorqd. {_KEY_IS_LOST} It hands those back, which is free only within "
            f"{FAIL_GRACE} s of their claim. Silence this alert for a planned stop."
        )
    return (
        "See that the backend and the coordinator answer, and then start vorqd. It takes up every "
        "job whose SLA has not run out. If it is running, read its log, and check the scrape "
        "config. Silence this alert for a planned stop."
    )


def take_up_dropped_jobs(config: Config) -> str:
    said = f"The chain still counts them as yours, and each reclaim costs {-PENALTY} reputation."
    if config.confidential:
        return (
            f"{said} Nothing saves a job that was sealed to this daemon. {_KEY_IS_LOST} To free "
            "their slots sooner, stop it with SIGTERM, wait for its exit, and start it."
        )
    return (
        f"{said} Kill vorqd with SIGKILL. Start it once the backend and the coordinator both "
        "answer: it takes those jobs up again."
    )


def work_off_backlog(config: Config) -> str:
    if config.confidential:
        return f"Speed the backend up, and leave vorqd running. {_KEY_IS_LOST}"
    return (
        "Give the backend more slots, raise `concurrency` to match, and restart vorqd. Afterwards "
        "run `vorq-lab size`, so that it claims no more than it can finish."
    )
