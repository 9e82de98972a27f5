"""From a command's options to what is played: the conditions, a duration and some seeds."""

from collections.abc import Sequence

from vorq_lab.daemon.config import Config
from vorq_lab.durations import parse_duration, spoken
from vorq_lab.errors import InputError, option
from vorq_lab.files import Readable
from vorq_lab.inputs import options
from vorq_lab.inputs.conditions import Conditions
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.remark import Remark
from vorq_lab.inputs.remarks import say
from vorq_lab.inputs.setting import Given, Setting, read_setting
from vorq_lab.sizing import days
from vorq_lab.sizing.forecast import jobs_played

Source = ConfigFile | Config | Readable  # A path, or the file's text, or a config.

DEFAULT_SEEDS, FEWEST_SEEDS, MOST_SEEDS = 20, 5, 1000
JOBS_A_FORECAST = 60_000  # A faster backend gets fewer seeds, each of which says more.

# Keys that change how much vorqd claims, by what each does.
_UNMODELLED = {
    "load": "lowers prices while the backend is idle",
    "health": "stops claims while the backend is down, so a real outage may cost less",
}


def playable(file: ConfigFile, setting: Setting, error_rate: float = 0) -> Given:
    """Read the options, and refuse them if anything that a run needs is missing."""
    config = file.config
    given = read_setting(config, setting, error_rate)
    for model, entry in config.entries.items():
        if not given.conditions.backend(model):
            why = given.pages and given.pages.unusable.get(model)
            sources = f"{option('job_time')}, {option('backend')} or {option('metrics')}"
            raise InputError(say(why) if why else f"{model} needs a job time: give {sources}.")
        if model in given.slots_unknown:
            raise InputError(f"{model} has no concurrency, so {option('backend_slots')} is needed.")
        if len(entry.slas) > 1 and not given.conditions.sla_mix:
            given.remarks.append(Remark("shortest-sla", model=model, sla=entry.shortest_sla))
    for item, entry in zip(file.document["models"], config.models, strict=False):
        for key in sorted(_UNMODELLED.keys() & {*item, *item["backend"]}):
            given.remarks.append(
                Remark("unmodelled", model=entry.model, key=key, effect=_UNMODELLED[key])
            )
    if setting.get("ceiling") is None:
        given.remarks.append(Remark("ceiling-assumed"))
    return given


def duration_of(setting: Setting, default: float, shortest: float = 3600) -> float:
    if setting.get("duration") is None:
        return default
    with options.reading("duration"):
        if (
            not shortest
            <= (duration := parse_duration(str(setting["duration"])))
            <= options.LONGEST_RUN
        ):
            raise InputError(f"must be between {spoken(shortest)} and 7d")
    return duration


def horizon_of(configs: Sequence[Config], conditions: Conditions) -> float:
    return max(days.horizon(config, conditions) for config in configs)


def seeds_of(setting: Setting, config: Config, conditions: Conditions, duration: float) -> int:
    if setting.get("seeds") is None:
        affordable = JOBS_A_FORECAST // max(1, jobs_played(config, conditions, duration))
        return int(min(DEFAULT_SEEDS, max(FEWEST_SEEDS, affordable)))
    with options.reading("seeds"):
        return options.whole(setting["seeds"], 2, MOST_SEEDS)
