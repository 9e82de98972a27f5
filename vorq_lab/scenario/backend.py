"""What runs jobs, and which backend runs each model."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from vorq_lab.daemon.config import Limits, window_seconds
from vorq_lab.durations import exact
from vorq_lab.scenario.checked import Checked
from vorq_lab.scenario.values import Count, Factor, Name, Sla, Span, check_known, positive_seconds

MAX_P95_RATIO = 3.5  # No log-normal has a p95 much further above its mean.


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value  # A key, in JSON.


def _windows(counts: dict[str, int]) -> dict[str, int]:
    if not all(map(window_seconds, counts)):
        raise ValueError("must have windows as keys, such as 1m or 24h")
    return counts


def _share(value: object) -> object:
    percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", value) if isinstance(value, str) else None
    return float(percent[1]) / 100 if percent else value


class Timing(Checked):
    """How a model's jobs go on an idle backend. Times are log-normal, or drawn from `samples`."""

    job_time: Span = 90.0  # The mean.
    p95: Span | None = None  # Unset, it is a third above the mean.
    samples: tuple[Span, ...] = ()
    error_rate: Annotated[float, Field(strict=True, ge=0, le=1), BeforeValidator(_share)] = 0.0

    @staticmethod
    def of(timed: "Timing") -> "Timing":
        """Return a backend's timing alone."""
        stated = timed.model_fields_set & Timing.model_fields.keys()
        return Timing(**{key: getattr(timed, key) for key in stated})

    @property
    def mean(self) -> float:
        return math.fsum(self.samples) / len(self.samples) if self.samples else self.job_time

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        if self.p95 and not self.job_time <= self.p95 <= MAX_P95_RATIO * self.job_time:
            raise ValueError(f"needs a p95 between its job_time and {MAX_P95_RATIO} times that")
        return self


class Backend(Timing):
    """What runs jobs."""

    slots: Count | None = 4  # Past this many attempts at once, they share the backend's time.
    # Up to `slots`, how many times `job_time` a job takes with so many in flight.
    stretch: dict[Annotated[Count, BeforeValidator(_whole)], Factor] = Field(default_factory=dict)
    models: tuple[Name, ...] = ()  # Those that share it. Unset, the one that it is named after.
    sla: Sla | None = None  # If set, it runs its models' jobs of this SLA alone.
    weights: dict[Name, Factor] = Field(default_factory=dict)
    timings: dict[Name, Timing] = Field(default_factory=dict)  # For models that have their own.
    quota: Annotated[dict[str, Count], AfterValidator(_windows)] = Field(default_factory=dict)

    def timing(self, model: str) -> Timing:
        return self.timings.get(model, self)

    def with_error_rate(self, model: str, rate: float) -> Self:
        if len(self.models) < 2 and not self.timings:
            return self.model_copy(update={"error_rate": rate})
        timing = Timing.of(self.timing(model)).model_copy(update={"error_rate": rate})
        return self.model_copy(update={"timings": self.timings | {model: timing}})

    @property
    def quota_windows(self) -> dict[int, int]:
        return Limits(rate_limit=self.quota).windows

    def slowed(self, in_flight: int) -> float:
        """Return how many times as long as on an idle backend a job takes under this load.

        >>> gpus = Backend(job_time={1: "10s", 5: "20s"})
        >>> gpus.slowed(3), gpus.slowed(5), gpus.slowed(10)
        (1.5, 2.0, 4.0)
        """
        load = min(in_flight, self.slots or in_flight)
        points = sorted(self.stretch.items())
        below = next((point for point in reversed(points) if point[0] <= load), (load, 1.0))
        above = next((point for point in points if point[0] > load), below)
        way = (load - below[0]) / (above[0] - below[0]) if above != below else 0
        return (below[1] + way * (above[1] - below[1])) * (in_flight / load if load else 1)

    def mean_for(self, model: str, in_flight: int) -> float:
        return self.timing(model).mean * self.weights.get(model, 1) * self.slowed(in_flight)

    @model_validator(mode="before")
    @classmethod
    def _read_curve(cls, given: Any, info: ValidationInfo) -> Any:
        """Take `job_time` as a curve too: the mean with so many jobs in flight."""
        curve = given.get("job_time") if isinstance(given, dict) else None
        if not isinstance(curve, dict):
            return given
        try:
            times = {int(str(load)): positive_seconds(time, info) for load, time in curve.items()}
            idle = times[min(times)]
        except ValueError:
            raise ValueError(
                "needs a job_time that is a duration, or a curve such as {1: 12s, 16: 18s}"
            ) from None
        if "slots" in given:
            raise ValueError("takes no slots beside a curve, whose last point says the same")
        stretch = {load: time / idle for load, time in sorted(times.items())}
        return given | {"job_time": exact(idle), "slots": max(times), "stretch": stretch}


def backend_name(backends: Mapping[str, Backend], model: str, sla: int | None) -> str | None:
    """Return which backend runs a model's jobs. One for that SLA alone outranks the rest."""
    serving = {b.sla: name for name, b in backends.items() if model in (b.models or (name,))}
    return serving.get(sla) or serving.get(None)


def check_backends(backends: Mapping[str, Backend], models: list[str], path: str) -> None:
    served = set()
    for name, backend in backends.items():
        for model in backend.models or (name,):
            check_known(f"{path}.{name}.models" if backend.models else path, model, models)
            if (model, backend.sla) in served:
                raise ValueError(f"{path} gives {model!r} two backends")
            served.add((model, backend.sla))
        for key in ("weights", "timings"):
            for model in getattr(backend, key):
                check_known(f"{path}.{name}.{key}", model, list(backend.models or (name,)))
