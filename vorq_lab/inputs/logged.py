"""What a provider's own log says of its backends, its demand and the chain."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import inf
from statistics import median

from vorq_lab import rules
from vorq_lab.daemon.config import ModelEntry
from vorq_lab.durations import job_length, spoken
from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.measured import LoadPoint, Measured
from vorq_lab.inputs.options import Options
from vorq_lab.logs.demand import orders_an_hour
from vorq_lab.logs.fold import read_night
from vorq_lab.logs.night import LoggedJob, Night
from vorq_lab.logs.pace import SAME_LOAD, Pace
from vorq_lab.logs.silence import Silence
from vorq_lab.logs.timing import (
    ERRORS_IN_AN_OUTAGE,
    backend_time,
    read_interval,
    runs_of_errors,
    time_between_claims,
)
from vorq_lab.scenario.backend import Backend
from vorq_lab.words import counted, percent

LATEST_JOBS = 5000  # Of each model. They describe the backend as it is now.
FEWEST_TIMES, FEWEST_ATTEMPTS = 20, 100

_NO_DEMAND = {
    "few": "The log has too few claims to show the demand.",
    "full": "The daemon was nearly always full, so the log shows no demand.",
    "bursts": "Its orders come in bursts, so the log shows no steady demand. Give {burst}.",
}


@dataclass
class ModelLog:
    """Each figure is None where the log cannot bear it."""

    measured: Measured | None = None
    load: int = 1  # The jobs that were usually in flight.
    attempts: int = 0
    error_rate: float | None = None
    claims: int = 0
    demand: float | None = None


@dataclass
class LogReading:
    night: Night
    source: str
    block_time: float | None
    models: dict[str, ModelLog] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    overruled_by: list[str] = field(default_factory=list)  # Options, as the reader typed them.

    @property
    def lacks(self) -> list[str]:
        """The figures that it cannot give, for at least one model."""
        models = self.models.values()
        known = {
            "job time": all(log.measured for log in models),
            "error rate": all(log.error_rate for log in models),
            "demand": all(log.demand for log in models),
            "block time": self.block_time is not None,
        }
        return [name for name, is_known in known.items() if not is_known]

    @property
    def lasts(self) -> float:
        """The time from the first claim to the last, in which the daemon was taking work."""
        claims = [job.claim.at for job in self.night.jobs.values() if job.claim]
        return max(1, claims[-1] - claims[0])

    @property
    def settled(self) -> int:
        return sum(job.settled for job in self.night.jobs.values() if job.claim)

    def said_of(self, model: str) -> str:
        return next(note for note in self.notes if note.startswith(f"{model}: "))

    def fill_in(self, options: Options, kept: Collection[str]) -> Options:
        """Return the options with the log's figures, but for those that are to be `kept`."""
        models = self.models.items()
        figures: dict[str, dict[str, object]] = {
            "job_time": {name: log.measured.backend_keys() for name, log in models if log.measured},
            "error_rate": {name: log.error_rate for name, log in models if log.error_rate},
            "demand": {name: log.demand for name, log in models if log.demand},
        }
        if "backend" in options:  # It also knows of loads and quotas that the log never met.
            del figures["job_time"]
        if "burst" in options:  # The log's claims include the burst's.
            del figures["demand"]
        filled = dict(options)
        for name, by_model in figures.items():
            stated = options.get(name, {})
            filled[name] = by_model | stated if name in kept else stated | by_model
        if self.block_time is not None and "block_time" not in kept:
            filled["block_time"] = self.block_time
        return filled

    def scaled(self, name: str, backend: Backend) -> Backend:
        """Return a described backend, with its jobs as long as the log's were at the log's load."""
        weights = dict(backend.weights)
        for model in backend.models or (name,):
            log = self.models[model]
            if log.measured:
                change = log.measured.whole.mean / backend.mean_for(model, log.load)
                weights[model] = weights.get(model, 1) * change
        return backend.model_copy(update={"weights": weights})


def read_log(path: Readable, file: ConfigFile) -> LogReading:
    night = read_night(path, file.config)
    _check_usable(night, path)
    gap = time_between_claims(night)
    reading = LogReading(night, str(path), None if gap is None else round(gap, 1))
    said = f"{path} covers {spoken(reading.lasts)}."
    if gap is None:
        reading.notes.append(f"{said} It has too few back-to-back claims to show the block time.")
    else:
        reading.notes.append(f"{said} Its back-to-back claims came {gap:.1f}s apart.")
    latest = {model: night.jobs_by_model[model][-LATEST_JOBS:] for model in file.config.entries}
    addresses = {model: file.address(model) or model for model in latest}
    for model, entry in file.config.entries.items():
        sharers = (other for other in latest if other != model)
        beside = sum(_top_load(latest[m]) for m in sharers if addresses[m] == addresses[model])
        reading.models[model] = _read_model(reading, entry, latest[model], beside)
    return reading


def _check_usable(night: Night, path: Readable) -> None:
    claimed = {job.model for job in night.jobs.values() if job.claim}
    if not night.timed:
        problem = "has no times. Save it with `journalctl -o short-iso` or `docker logs -t`"
    elif not claimed:
        problem = "has no claims. vorqd logs them only with `log_level: info`"
    elif claimed.isdisjoint(night.config.entries):
        problem = "has no job of this config's models. Is it the log of another daemon"
        raise InputError(f"{path}: {problem}?")
    else:
        return
    raise InputError(f"{path}: {problem}.")


def _read_model(
    reading: LogReading, entry: ModelEntry, jobs: list[LoggedJob], beside: int
) -> ModelLog:
    """`beside` is the load that other models put on the same backend."""
    night, log = reading.night, ModelLog()
    block_time = rules.BLOCK_TIME if reading.block_time is None else reading.block_time
    said = [_read_job_times(reading, log, jobs, block_time, beside), _read_errors(log, jobs)]
    log.claims = sum(bool(job.claim) for job in night.jobs_by_model[entry.model])
    demand = orders_an_hour(night, entry, block_time)
    if isinstance(demand, str):
        said.append(_NO_DEMAND[demand].format(burst=option("burst")))
    else:
        log.demand = demand
        said.append(f"Orders came at {demand:,.1f} an hour.")
    reading.notes.append(f"{entry.model}: {' '.join(said)}")
    return log


def _read_job_times(
    reading: LogReading, log: ModelLog, jobs: list[LoggedJob], block_time: float, beside: int
) -> str:
    night = reading.night
    silence = Silence(night, jobs, -inf, inf)
    timed, aside = _usual_jobs(jobs, silence)
    if len(timed) < FEWEST_TIMES:
        return f"the log times only {counted(len(timed), 'job')}, which gives no job time."
    pace = Pace(timed)
    reads = median(read_interval(night, job) for job in timed)
    if reads > pace.mean / 2:
        return f"its status is read only every {job_length(reads)}, so the log gives no job time."
    # A job that the timeout cut off took longer than that, by an unknown amount.
    cut = silence.cut_off
    log.load, top = round(pace.load) + beside, _top_load(timed)
    groups = {top: timed}
    heavy, light = pace.at_load(top), [job for job in timed if job.load < SAME_LOAD * top]
    has_both = heavy and min(len(light), len(heavy.jobs)) >= FEWEST_TIMES
    if heavy and has_both and heavy.errors_above(Pace(light), times=1.1) > 3:
        groups = {round(Pace(light).load): light, top: list(heavy.jobs)}
    points = []
    for load, group in groups.items():
        times = [backend_time(night, job, block_time) for job in group]
        times += [1.25 * waited for waited in cut.values()] if load == top else []
        points.append(LoadPoint.of(times, load + beside))
    log.measured = Measured(reading.source, None, "", "s", points)
    said = f"{counted(len(timed), 'job')} in the log took {job_length(log.measured.whole.mean)}"
    said += f" on average{aside}."
    if cut:
        said += (
            f" The timeout cut off {counted(len(cut), 'job')}, and each is taken to need a quarter "
            "longer. They may need far more."
        )
    return said


def _usual_jobs(jobs: list[LoggedJob], silence: Silence) -> tuple[list[LoggedJob], str]:
    """Leave out a slowdown that has passed. One that lasts is how the backend now is."""
    timed = [job for job in jobs if job.run_time]
    if not (silence.slowdown and silence.slowdown.cause == "slowdown"):
        return timed, ""
    slow = set(silence.slow)
    if len(slow) >= FEWEST_TIMES and not slow.isdisjoint(timed[-FEWEST_TIMES:]):
        return silence.slow, ", since they became slower"
    return [job for job in timed if job not in slow], ", apart from a slowdown"


def _top_load(jobs: list[LoggedJob]) -> int:
    """Return the highest load that several jobs met."""
    return min(sorted(job.load for job in jobs)[-5:], default=0)


def _read_errors(log: ModelLog, jobs: list[LoggedJob]) -> str:
    runs, answered = [len(run) for run in runs_of_errors(jobs)], sum(job.settled for job in jobs)
    if answered < FEWEST_ATTEMPTS:
        return "It has too few attempts to show an error rate."
    chance = len(runs) / (answered + len(runs))
    # An outage is a run that these odds would hardly ever give.
    errors = sum(n for n in runs if n < ERRORS_IN_AN_OUTAGE or answered * chance**n > 0.01)
    log.attempts = answered + errors
    log.error_rate = max(errors, 1) / log.attempts  # No backend is free of errors.
    outages = ", apart from outages" if errors < sum(runs) else ""
    return f"{percent(errors / log.attempts)} of its attempts failed{outages}."
