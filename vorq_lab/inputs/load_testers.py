"""What load testers write: how to know each one's file, and where its job times are."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import isfinite

from vorq_lab.errors import InputError
from vorq_lab.files import Json
from vorq_lab.inputs.cells import UNITS, unit_named
from vorq_lab.inputs.measured import Measured, Run

Summary = tuple[str | None, Run, int]  # The model, if it is named; a run; its failed requests.


@dataclass(frozen=True)
class Layout:
    """A table with a row for each request. Titles are in lower case."""

    tool: str
    known_by: tuple[str, ...]
    column: str
    unit: str
    only: tuple[str, str] | None = None  # The column and value of the rows that are requests.
    in_flight: str | None = None


LAYOUTS = (
    Layout("JMeter", ("timestamp", "label", "success"), "elapsed", "ms", in_flight="allthreads"),
    Layout("k6", ("metric_name",), "metric_value", "ms", ("metric_name", "http_req_duration")),
    Layout("hey", ("dns+dialup", "status-code"), "response-time", "s"),
    Layout("oha", ("request-start", "status"), "request-duration", "s"),
    Layout("llmperf", ("inter_token_latency_s", "ttft_s"), "end_to_end_latency_s", "s"),
)
LOCUST_TITLES = ("name", "requests/s", "95%")


def layout_of(titles: list[str]) -> Layout | None:
    return next((each for each in LAYOUTS if {each.column, *each.known_by} <= set(titles)), None)


def locust(rows: list[dict[str, str]], source: str) -> Measured:
    """Read the totals of a `_stats.csv`, or the last totals of a `_stats_history.csv`."""
    prefix = "total " * ("total request count" in rows[0])

    def number(row: dict[str, str], title: str) -> float:
        if not isfinite(value := float(row[title].replace(",", "."))):
            raise ValueError(title)
        return value

    totals = [row for row in rows if row["name"].lower() == "aggregated"]
    named = {row["name"] for row in rows if row not in totals}
    if len(named) > 1:
        raise InputError(
            f"{source}: sums up {len(named)} kinds of request. Keep the row of the one that is a "
            "job, and delete the others."
        )
    row = [row for row in rows if row not in totals or not named][-1]
    if number(row, f"{prefix}failure count"):
        raise InputError(
            f"{source}: Locust's mean includes the {row[f'{prefix}failure count']} requests that "
            "failed, so it is not the job time. Run the test at a load that gives no failure."
        )
    mean = number(row, column := f"{prefix}average response time") / 1000
    p95 = None if prefix else number(row, "95%") / 1000  # In a history it is of the last moments.
    run = Run(int(number(row, f"{prefix}request count")), mean, p95)
    return Measured(source, "Locust", column, "ms", [run])


def _vllm(result: Json) -> Iterator[Summary]:
    if "mean_e2el_ms" not in result:
        raise InputError(
            "holds no end-to-end latency. Run vllm bench serve with --percentile-metrics e2el "
            "--metric-percentiles 95"
        )
    p95, done = result.get("p95_e2el_ms"), result["completed"]
    run = Run(
        done, result["mean_e2el_ms"] / 1000, p95 and p95 / 1000, result.get("max_concurrency")
    )
    yield result.get("model_id"), run, result.get("num_prompts", done) - done


def _guidellm(report: Json) -> Iterator[Summary]:
    for benchmark in report["benchmarks"]:
        latency, load = (benchmark["metrics"][f"request_{m}"] for m in ("latency", "concurrency"))
        good, in_flight = latency["successful"], max(1, round(load["successful"]["mean"]))
        lost = sum((latency.get(kind) or {}).get("count", 0) for kind in ("errored", "incomplete"))
        yield None, Run(good["count"], good["mean"], good["percentiles"]["p95"], in_flight), lost


def _aiperf(export: Json) -> Iterator[Summary]:
    latency, given = export["request_latency"], export.get("input_config") or {}
    unit = UNITS[unit_named(latency["unit"]) or ""]
    in_flight = (given.get("loadgen") or {}).get("concurrency")
    p95 = latency.get("p95") and latency["p95"] * unit
    run = Run(int(export["request_count"]["avg"]), latency["avg"] * unit, p95, in_flight)
    yield None, run, int((export.get("error_request_count") or {}).get("avg", 0))


def _llmperf(summary: Json) -> Iterator[Summary]:
    mean, p95 = (
        summary[f"results_end_to_end_latency_s_{key}"] for key in ("mean", "quantiles_p95")
    )
    run = Run(
        summary["results_num_completed_requests"], mean, p95, summary["num_concurrent_requests"]
    )
    yield summary.get("model"), run, summary.get("results_number_errors", 0)


def _oha(report: Json) -> Iterator[Summary]:
    statuses = report["statusCodeDistribution"]
    if failed := sum(count for status, count in statuses.items() if not status.startswith("2")):
        raise InputError(
            f"has a mean that includes {failed} requests that failed. Run oha with "
            "--output-format csv, which gives each request"
        )
    mean, p95 = report["summary"]["average"], report["latencyPercentiles"]["p95"]
    lost = sum((report.get("errorDistribution") or {}).values())
    yield None, Run(sum(statuses.values()), mean, p95), lost


# By a key that each alone has: the tool, what is read, its unit, and its reader.
SUMMARIES: dict[str, tuple[str, str, str, Callable[[Json], Iterator[Summary]]]] = {
    "total_output_tokens": ("vllm bench serve", "mean_e2el_ms", "ms", _vllm),
    "mean_e2el_ms": ("vllm bench serve", "mean_e2el_ms", "ms", _vllm),
    "benchmarks": ("GuideLLM", "request_latency", "s", _guidellm),
    "request_latency": ("AIPerf", "request_latency", "ms", _aiperf),
    "results_end_to_end_latency_s_mean": ("llmperf", "end_to_end_latency_s", "s", _llmperf),
    "latencyPercentiles": ("oha", "summary.average", "s", _oha),
}


def summaries(objects: list[Json], source: str) -> dict[str | None, Measured] | None:
    """Read JSON summaries, by the model that each names. Return None if they are no tool's."""
    key = next((key for key in SUMMARIES if key in objects[0]), None)
    if key is None or isinstance(objects[0].get("request_latency"), int | float):
        return None
    tool, column, unit, read = SUMMARIES[key]
    found: dict[str | None, Measured] = {}
    try:
        for model, run, failed in (summary for each in objects for summary in read(each)):
            measured = found.setdefault(model, Measured(source, tool, column, unit, []))
            measured.left_out.update(Counter(failed=failed) if failed > 0 else None)
            if run.rows > 0 and run.mean > 0:
                measured.runs.append(run)
    except InputError as error:
        raise InputError(f"{source}: {error}.") from None
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(
            f"{source}: looks like the JSON of {tool}, but lacks its figures."
        ) from None
    return found
