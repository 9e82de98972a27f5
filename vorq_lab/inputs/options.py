"""Options, each declared once: for the Python function, its command, a panel and a project file.

A function's options are a TypedDict whose keys are annotated with an `Opt`. `read` parses them,
`flags.with_options` gives them to a command, a panel makes its fields from `declared`, and the
keys of a project file are those of `EveryOption`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, TypedDict, get_args, get_type_hints

from vorq_lab import rules
from vorq_lab.daemon.releases import DEFAULT_RELEASE, RELEASES, STATUSES
from vorq_lab.durations import DAY
from vorq_lab.errors import InputError, did_you_mean
from vorq_lab.files import Readable
from vorq_lab.inputs import statuses, values
from vorq_lab.inputs.cells import UNITS, unit_named
from vorq_lab.inputs.conditions import ALL_DAYS
from vorq_lab.inputs.values import PerModel
from vorq_lab.scenario.values import MAX_DURATION, MAX_ORDERS

Options = dict[str, Any]  # As `read` returns them. One that is unset has no key.
PerFile = str | Mapping[str, str] | None  # One value for all files of times, or one for each name.

MARGIN = 0.05
MOST_JOBS = 10_000  # That are sent to a real backend.


@dataclass(frozen=True)
class Opt:
    help: str
    example: str
    read: Callable[[Any], Any] = lambda given: given
    default: str | None = None
    heading: str | None = None  # Under which --help and a panel show it.
    repeats: bool = False  # Whether `read` takes a list of all the values that were given.
    per_model: bool = False  # Whether it takes MODEL=VALUE, and is read into a dict by model.
    flag: str | None = None  # Unset, it is the keyword with dashes.
    label: str | None = None  # In a panel. Unset, it is the keyword with spaces.
    about: str | None = None  # The option whose files this one describes.
    files: bool = False  # Whether its values can be the names of files.


@cache
def declared(kind: type) -> dict[str, Opt]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: get_args(hint)[1] for name, hint in hints.items()}


def read(kind: type, given: Mapping[str, Any], models: Collection[str] = ()) -> Options:
    """Parse the options of one function, and refuse any that it does not take.

    >>> read(StandingOptions, {"reputation": "200", "ceiling": None})
    {'reputation': 200}
    """
    known = declared(kind)
    unknown = sorted(given.keys() - known.keys())
    if unknown:
        raise InputError(f"{unknown[0]} is not an argument.{did_you_mean(unknown[0], known)}")
    options = {}
    for name, opt in known.items():
        value = given.get(name)
        if value is None:
            value = opt.default
        if value is not None:
            with values.reading(name):
                options[name] = _parsed(opt, value, models)
    return options


def _parsed(opt: Opt, value: Any, models: Collection[str]) -> Any:
    if opt.about == "job_time":  # Under None is what holds for every file.
        by_file = value if isinstance(value, Mapping) else {None: value}
        return {file and str(file): opt.read(each) for file, each in by_file.items()}
    if not opt.per_model:
        return opt.read(values.listed(value) if opt.repeats else value)
    return {
        model: opt.read(own if opt.repeats else values.only(own))
        for model, own in values.by_model(value, models).items()
    }


def _time_unit(given: object) -> str:
    unit = unit_named(str(given).strip().lower())
    if not unit:
        raise InputError(f"must be one of {', '.join(UNITS)}")
    return unit


def _status(given: object) -> int:
    return int(values.one_of([str(status) for status in STATUSES])(given))


_backend = partial(Opt, heading="Your backend")
_standing = partial(Opt, heading="Your standing")
_days = partial(Opt, heading="Your days")
_network = partial(Opt, heading="The network")
_runs = partial(Opt, heading="The runs")


class InProject(TypedDict, total=False):
    project: Annotated[
        Any, Opt("A project file. If unset, the vorq-lab.yaml beside the config.", "FILE")
    ]


class StandingOptions(InProject, total=False):
    reputation: Annotated[
        int | None,
        _standing(
            "Your reputation now, from 100 to 1000. Curation sets a newcomer's. 1000 if unset.",
            "200",
            values.whole(rules.MIN_REPUTATION, rules.MAX_REPUTATION),
        ),
    ]
    ceiling: Annotated[
        int | None,
        _standing("The ceiling that curation gave you.", "20", values.whole(0, rules.MAX_SLOTS)),
    ]


class RelayOptions(TypedDict, total=False):
    block_time: Annotated[
        str | float | None,
        _network(
            f"How long a claim, a settle or a fail waits to land. {rules.BLOCK_TIME:g}s if unset, "
            "and 0 is an instant chain.",
            "2s",
            values.block_time,
        ),
    ]
    relay_depth: Annotated[
        int | None,
        _network(
            f"How many of those the coordinator queues. {rules.RELAY_DEPTH} if unset.",
            "32",
            values.whole(1, MAX_ORDERS["twin"]),
        ),
    ]


class TimingOptions(TypedDict, total=False):
    metrics: Annotated[
        Sequence[Readable] | Readable | None,
        _backend("One or two saved /metrics pages.", "FILE", repeats=True, files=True),
    ]
    apart: Annotated[
        str | None,
        _backend(
            "The time between two /metrics pages.",
            "30m",
            values.duration(1, MAX_DURATION),
            label="pages apart",
            about="metrics",
        ),
    ]
    job_time: Annotated[
        PerModel,
        _backend(
            "A mean (90s), with a p95 (90s,p95=3m), or a file of times.",
            "90s",
            values.job_time,
            files=True,
            repeats=True,
            per_model=True,
        ),
    ]
    backend_slots: Annotated[
        PerModel,
        _backend(
            "Jobs that the backend sustains at once. Models at one address share them.",
            "4",
            values.whole(1, MAX_ORDERS["twin"]),
            per_model=True,
            label="at a time",
        ),
    ]
    backend: Annotated[
        Readable | None, _backend("A backend file, such as `measure` writes.", "FILE", files=True)
    ]
    time_column: Annotated[
        PerFile,
        _backend(
            "The column of a file of times that holds the job time.",
            "elapsed",
            str,
            about="job_time",
        ),
    ]
    time_unit: Annotated[
        PerFile,
        _backend("That column's unit: s, ms or min.", "ms", _time_unit, about="job_time"),
    ]
    time_success: Annotated[
        PerFile,
        _backend(
            "The rows of a file of times that succeeded, as COLUMN=VALUE, or all.",
            "outcome=done",
            statuses.successes,
            label="succeeded",
            about="job_time",
        ),
    ]
    time_skip: Annotated[
        PerFile,
        _backend(
            "Its rows that are neither jobs nor failures, as COLUMN=VALUE.",
            "cache=hit",
            statuses.values_by_column,
            label="skip",
            about="job_time",
        ),
    ]
    time_load: Annotated[
        PerFile | int,
        _backend(
            "The jobs in flight while it was measured: a column, a number, or unknown.",
            "users",
            str,
            label="load",
            about="job_time",
        ),
    ]


class BackendOptions(TimingOptions, total=False):
    error_rate: Annotated[
        PerModel,
        _backend(
            "The share of attempts that fail.", "2%", values.share, per_model=True, label="errors"
        ),
    ]


class DayOptions(TypedDict, total=False):
    demand: Annotated[
        PerModel,
        _days(
            "Orders an hour. Unlimited if unset.",
            "100",
            values.per_hour,
            per_model=True,
            label="orders/hour",
        ),
    ]
    burst: Annotated[
        PerModel,
        _days(
            "Orders that arrive at once, each day.",
            "300",
            values.whole(0, MAX_ORDERS["chain"]),
            per_model=True,
        ),
    ]
    burst_lasts: Annotated[
        str | None,
        _days(
            "How long until rivals take what is left of a burst. 10m if unset.",
            "10m",
            values.duration(1, DAY),
        ),
    ]
    sla_mix: Annotated[
        str | Mapping[str, str | float] | None,
        _days(
            "The share of orders at each SLA.", "1h=70%,24h=30%", values.sla_shares, label="SLA mix"
        ),
    ]
    incident_lasts: Annotated[
        str | None,
        _days(
            "One length, or a range. If unset, up to the SLA or 4h, whichever is shorter.",
            "10m-2h",
            values.lasting,
            label="incidents last",
        ),
    ]
    outage_status: Annotated[
        int | None, _days("The HTTP status of an outage's answers. 503 if unset.", "404", _status)
    ]
    release: Annotated[
        str | None,
        _days(
            f"The release of vorqd. {DEFAULT_RELEASE} if unset.", "0.2.0", values.one_of(RELEASES)
        ),
    ]
    stop_timeout: Annotated[
        str | None,
        _days(
            "How long after SIGTERM a deploy kills vorqd. 10s if unset.",
            "10s",
            values.duration(0, MAX_DURATION),
        ),
    ]
    off: Annotated[
        str | None,
        _days(
            "When the machine is off each day.",
            "22:00-08:00",
            values.off_hours,
            label="switched off",
        ),
    ]
    restarts_per_day: Annotated[
        int | None,
        _days("Deploys on an ordinary day.", "2", values.whole(0, 96), label="deploys a day"),
    ]


class Seeds(TypedDict, total=False):
    seeds: Annotated[
        int | None,
        _runs("Runs for each kind of day. Up to 20 if unset.", "20", values.whole(2, 1000)),
    ]


class Setting(BackendOptions, StandingOptions, DayOptions, RelayOptions, Seeds, total=False):
    """What a config is up against."""


class ForecastOptions(Setting, total=False):
    log: Annotated[
        Readable | None,
        _backend(
            "The daemon's log. It gives job times, errors, demand and the block time.",
            "FILE",
            files=True,
        ),
    ]
    duration: Annotated[
        str | None,
        _runs(
            "The length of a normal day. Some 500 jobs if unset.",
            "6h",
            values.duration(3600),
            label="length of a run",
        ),
    ]


class SizeOptions(ForecastOptions, total=False):
    risk: Annotated[
        str | float | None,
        Opt("The chance of a collapse to accept on a bad day.", "5%", values.share, "5%"),
    ]


class CheckOptions(SizeOptions, total=False):
    ignore: Annotated[
        Collection[str] | None, Opt("A warning's code to pass over.", "CODE", repeats=True)
    ]


class CompareOptions(ForecastOptions, total=False):
    margin: Annotated[
        str | float | None,
        Opt("How much slower or riskier the new one may be.", "5%", values.share, f"{MARGIN:.0%}"),
    ]


class AlertsOptions(ForecastOptions, total=False):
    job: Annotated[
        str | None,
        Opt(
            "The job label under which Prometheus scrapes vorqd.",
            "vorqd",
            values.job_label,
            "vorqd",
            "Prometheus",
            label="job label",
        ),
    ]
    provider_label: Annotated[
        str | None,
        Opt(
            "The label that tells several providers apart, if they share the job label.",
            "provider",
            values.label_name,
            heading="Prometheus",
        ),
    ]


class _OrdersLast(TypedDict, total=False):
    duration: Annotated[str | None, _runs("How long orders keep coming.", "1h", values.duration(1))]


class RehearseOptions(Setting, _OrdersLast, total=False):
    day: Annotated[
        str | None, Opt(f"One of {', '.join(ALL_DAYS)}.", "hang", values.one_of(ALL_DAYS), "normal")
    ]
    seed: Annotated[int | None, Opt("Which run of that day.", "1", values.whole(0, 2**64 - 1), "1")]


class MeasureOptions(InProject, total=False):
    max_jobs: Annotated[
        int | None,
        Opt("The most jobs to send to your backends.", "100", values.whole(1, MOST_JOBS)),
    ]
    requests: Annotated[
        Readable | None,
        Opt("Your own requests, as JSON lines.", "FILE", flag="--input", files=True),
    ]


class LiveOptions(MeasureOptions, BackendOptions, StandingOptions, RelayOptions, _OrdersLast):
    pass


class EveryOption(CheckOptions, CompareOptions, AlertsOptions, RehearseOptions, LiveOptions):
    pass
