"""The summaries that load testers write. Each is known by a mark that no other has."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from math import isfinite

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.cells import UNITS, number, unit_named
from vorq_lab.inputs.measured import LoadPoint, Measured, load_of
from vorq_lab.inputs.sheet import Sheet
from vorq_lab.inputs.statuses import by_quota

LOCUST_TITLES = {"name", "requests/s", "95%"}

_LACKS_FIGURES = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


@dataclass(frozen=True)
class Summary:
    """One run of a load tester. Times are in seconds, and are of the requests that succeeded."""

    jobs: int
    mean: float
    p95: float | None
    per_second: float
    failed: int = 0
    throttled: int = 0  # Of those that failed.
    cut_off: int = 0  # By the end of the run.
    model: str | None = None

    def point(self) -> LoadPoint:
        failed = self.failed - self.throttled
        if not self.jobs:
            return LoadPoint(0, 0, None, 1, failed)
        if not (isfinite(self.mean) and self.mean > 0):
            raise ValueError("no mean")
        return LoadPoint(
            self.jobs, self.mean, self.p95, load_of(self.per_second, self.mean), failed
        )


@dataclass(frozen=True)
class Tester:
    name: str
    marks: tuple[str, ...]  # Keys, any of which is its own.
    figure: str
    unit: str
    read: Callable[[Json], Iterable[Summary]]


def tester_of(record: Json) -> Tester | None:
    return next((tester for tester in TESTERS if record.keys() & set(tester.marks)), None)


def read_summaries(tester: Tester, records: Iterable[Json], source: str) -> list[Measured]:
    """Return what the records say of each model that they name."""
    summaries = (summary for record in records for summary in tester.read(record))
    return _gathered(summaries, Measured(source, tester.name, tester.figure, tester.unit, []))


def read_locust(sheet: Sheet) -> list[Measured]:
    return _gathered(
        _locust(sheet), Measured(sheet.source, "Locust", "average response time", "ms", [])
    )


def _gathered(summaries: Iterator[Summary], file: Measured) -> list[Measured]:
    found: dict[str | None, Measured] = {}
    try:
        for summary in summaries:
            model = str(summary.model) if summary.model else None
            new = replace(file, points=[], left_out=Counter(), model=model)
            measured = found.setdefault(model, new)
            point = summary.point()
            measured.points.append(point)
            lost = Counter(failed=point.failed, throttled=summary.throttled, cut=summary.cut_off)
            measured.left_out.update(+lost)
    except InputError as error:
        problem = str(error).removeprefix(f"{file.source}: ")
        raise InputError(f"{file.source}: {problem}") from None
    except _LACKS_FIGURES:
        raise InputError(
            f"{file.source}: looks like the results of {file.tool}, but lacks its figures."
        ) from None
    return list(found.values())


def _seconds(time: float | None, unit: str) -> float | None:
    return time * UNITS[unit] if time else None


def _throttled(errors: Iterable[object]) -> int:
    return sum(by_quota(str(error).lower()) == "throttled" for error in errors)


def _refuse_failures(failed: float, cure: str) -> None:
    if failed:
        raise InputError(
            f"its mean includes the {failed:,.0f} requests that failed, so it is not the job "
            f"time. {cure}"
        )


def _vllm(result: Json) -> Iterator[Summary]:
    if "mean_e2el_ms" not in result:
        raise InputError(
            "holds no end-to-end latency. Run vllm bench serve with --percentile-metrics e2el "
            "--metric-percentiles 95."
        )
    if result.get("ramp_up_strategy"):
        raise InputError("is one mean over a rising load. Make a run at each load instead.")
    jobs = result["completed"]
    yield Summary(
        jobs,
        mean=result["mean_e2el_ms"] / 1000,
        p95=_seconds(result.get("p95_e2el_ms"), "ms"),
        per_second=result.get("request_throughput") or jobs / result["duration"],
        failed=result.get("failed", result.get("num_prompts", jobs) - jobs),
        throttled=_throttled(result.get("errors", ())),
        model=result.get("model_id"),
    )


def _sglang(result: Json) -> Iterator[Summary]:
    errors = [error for error in result.get("errors", ()) if error]
    yield Summary(
        result["completed"],
        mean=result["mean_e2e_latency_ms"] / 1000,
        p95=_seconds(result.get("p95_e2e_latency_ms"), "ms"),
        per_second=result["completed"] / result["duration"],
        failed=len(errors),
        throttled=_throttled(errors),
        model=(result.get("server_info") or {}).get("served_model_name"),
    )


def _guidellm(report: Json) -> Iterator[Summary]:
    for benchmark in report["benchmarks"]:
        metrics = benchmark["metrics"]
        latency = metrics["request_latency"]["successful"]
        totals = metrics["request_totals"]
        # It gives throughput times mean for each kind of request. Those cut off were load too.
        concurrency = metrics["request_concurrency"]
        in_flight = sum(concurrency[kind]["mean"] for kind in ("successful", "incomplete"))
        errored = (benchmark.get("requests") or {}).get("errored") or ()
        errors = [(request.get("info") or {}).get("error") for request in errored]
        backend = (benchmark.get("config") or {}).get("backend") or {}
        yield Summary(
            totals["successful"],
            mean=latency["mean"],
            p95=latency["percentiles"]["p95"],
            per_second=in_flight / latency["mean"] if latency["mean"] else 0,
            failed=totals["errored"],
            throttled=_throttled(errors),
            cut_off=totals["incomplete"],
            model=backend.get("model"),
        )


def _aiperf(export: Json) -> Iterator[Summary]:
    errors = export.get("error_summary") or ()
    throttled = [each["count"] for each in errors if each["error_details"].get("code") == 429]
    failed = (export.get("error_request_count") or {}).get("avg", 0)
    failed = max(int(failed), sum(each["count"] for each in errors))
    models = ((export.get("input_config") or {}).get("models") or {}).get("items") or ()
    if len(models) > 1:
        raise InputError(f"is one mean over {len(models)} models. Make a run for each.")
    model = models[0]["name"] if models else None
    latency = export.get("request_latency")
    if failed and not latency:
        yield Summary(0, 0, None, 0, failed, sum(throttled), model=model)
        return
    unit = unit_named(export["request_latency"]["unit"]) or ""
    yield Summary(
        int(export["request_count"]["avg"]),
        mean=export["request_latency"]["avg"] * UNITS[unit],
        p95=_seconds(export["request_latency"].get("p95"), unit),
        per_second=export["request_throughput"]["avg"],
        failed=failed,
        throttled=sum(throttled),
        model=model,
    )


def _llmperf(summary: Json) -> Iterator[Summary]:
    codes = str(summary.get("results_error_code_frequency"))  # A dict, as Python prints it.
    counts = dict(pair.partition(": ")[::2] for pair in codes.strip("{}").split(", "))
    yield Summary(
        summary["results_num_completed_requests"],
        mean=summary["results_end_to_end_latency_s_mean"],
        p95=summary["results_end_to_end_latency_s_quantiles_p95"],
        per_second=summary["results_num_completed_requests_per_min"] / 60,
        failed=summary.get("results_number_errors", 0),
        throttled=int(counts.get("429.0") or counts.get("429") or 0),
        model=summary.get("model"),
    )


def _oha(report: Json) -> Iterator[Summary]:
    statuses = report["statusCodeDistribution"]
    refused = sum(count for status, count in statuses.items() if not status.startswith("2"))
    _refuse_failures(refused, "Run oha with --output-format csv, which gives each request.")
    errors = dict(report.get("errorDistribution") or {})
    cut_off = errors.pop("aborted due to deadline", 0)
    jobs = sum(statuses.values())
    yield Summary(
        jobs,
        mean=report["summary"]["average"],
        p95=report["latencyPercentiles"]["p95"],
        per_second=jobs / report["summary"]["total"],
        failed=sum(errors.values()),
        cut_off=cut_off,
    )


def _vegeta(report: Json) -> Iterator[Summary]:
    failed = round(report["requests"] * (1 - report["success"]))
    _refuse_failures(failed, "Run the test at a load that gives no failure.")
    yield Summary(
        report["requests"],
        mean=report["latencies"]["mean"] * UNITS["ns"],
        p95=_seconds(report["latencies"]["95th"], "ns"),
        per_second=report["throughput"],
    )


def _k6(summary: Json) -> Iterator[Summary]:
    raise InputError("is k6's JSON. Run k6 with --out csv=FILE, which gives each request.")


TESTERS = (
    Tester("AIPerf", ("aiperf_version", "error_summary"), "request_latency", "ms", _aiperf),
    Tester(
        "SGLang",
        ("mean_e2e_latency_ms", "total_output_tokens_retokenized"),
        "mean_e2e_latency_ms",
        "ms",
        _sglang,
    ),
    Tester("vllm bench serve", ("mean_e2el_ms", "num_prompts"), "mean_e2el_ms", "ms", _vllm),
    Tester("GuideLLM", ("benchmarks",), "request_latency", "s", _guidellm),
    Tester(
        "llmperf", ("results_end_to_end_latency_s_mean",), "end_to_end_latency_s", "s", _llmperf
    ),
    Tester("oha", ("latencyPercentiles",), "summary.average", "s", _oha),
    Tester("Vegeta", ("status_codes",), "latencies.mean", "ns", _vegeta),
    Tester("k6", ("root_group",), "http_req_duration", "ms", _k6),
)


def _locust(sheet: Sheet) -> Iterator[Summary]:
    titles = sheet.titles
    rows = [dict(zip(titles, map(str.strip, row), strict=False)) for _, row in sheet.rows()]
    rows = [row for row in rows if row.get("name", "").lower() not in ("", "name")]
    names = {row["name"] for row in rows if row["name"].lower() != "aggregated"}
    if len(names) > 1:
        raise InputError(
            f"sums up {len(names)} kinds of request. Keep the rows of the one that is a job, and "
            "delete the others."
        )
    rows = [row for row in rows if row["name"] in names or not names]
    is_history = "user count" in titles
    failed = _figure(rows[-1], "total failure count" if is_history else "failure count")
    _refuse_failures(failed, "Run the test at a load that gives no failure.")
    if is_history:
        yield from _locust_stages(rows)
        return
    yield Summary(
        int(_figure(rows[-1], "request count")),
        mean=_figure(rows[-1], "average response time") / 1000,
        p95=_seconds(number(rows[-1]["95%"]), "ms"),
        per_second=_figure(rows[-1], "requests/s"),
    )


def _locust_stages(rows: list[dict[str, str]]) -> list[Summary]:
    """Take the running totals of a history apart, at each number of users that was held."""
    stages = []
    for users, held in groupby(rows, key=lambda row: _figure(row, "user count")):
        totals = [_running_totals(row) for row in held]
        # Until a request has ended, the totals say nothing of the pace.
        totals = [each for each in totals if each[1]] or totals
        lasted, jobs, spent = (
            end - start for start, end in zip(totals[0], totals[-1], strict=True)
        )
        if jobs >= max(1, users) and lasted >= spent / jobs:
            stages.append(Summary(int(jobs), spent / jobs, None, jobs / lasted))
    if not stages:
        raise InputError("holds no number of users for long enough. Hold each for a few jobs.")
    return stages


def _running_totals(row: dict[str, str]) -> tuple[float, float, float]:
    """Return the moment of a row, the requests so far, and the seconds that they took."""
    jobs = _figure(row, "total request count")
    spent = jobs * _figure(row, "total average response time") / 1000
    return _figure(row, "timestamp"), jobs, spent


def _figure(row: dict[str, str], title: str) -> float:
    value = number(row[title])
    if value is None:
        raise ValueError(title)
    return value
