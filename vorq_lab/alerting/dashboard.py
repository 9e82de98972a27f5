"""The Grafana dashboard, built with Grafana's own SDK."""

import hashlib
import json

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as models

from vorq_lab.alerting.series import Series, span
from vorq_lab.durations import spoken

_SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
_DAEMON = "{{instance}}"


def dashboard_file(series: Series, silence: int) -> str:
    """`silence` is how long a healthy daemon may hold jobs and end none."""
    uid = hashlib.sha256(series.job.encode()).hexdigest()[:8]
    board = dashboard.Dashboard(f"vorqd ({series.job})").uid(f"vorqd-{uid}").tags(["vorq"])
    board.refresh("30s").time("now-6h", "now")
    board.with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
    rows: dict[str, list[stat.Panel] | list[timeseries.Panel]] = {
        "Am I about to lose reputation?": _danger(series, silence),
        "Jobs and slots": _jobs(series),
        "The backend": _backend(series),
    }
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel.span(24 // len(panels)))
    document = json.loads(JSONEncoder().encode(board.build()))
    for number, panel in enumerate(document["panels"], 1):
        panel["id"] = number
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _danger(series: Series, silence: int) -> list[stat.Panel]:
    firing = series.of("ALERTS", 'severity="critical"', 'alertstate="firing"')
    answers = {"0": models.ValueMappingResult("No"), "1": models.ValueMappingResult("YES")}
    # With no daemon in sight and no alert, the answer is unknown, and must not read "No".
    at_risk = f"clamp_max(count({firing}), 1) or 0 * count({series.up} == 1)"
    settled = f"round(increase({series.settled}[{span(silence)}]))"
    lost = f"max_over_time({series.granted}[1h]) - ({series.granted} > 0)"
    return [
        _stat("A penalty is coming", at_risk, "", red_from=1)
        .mappings([models.ValueMap(answers)])
        .no_value("Unknown"),
        _stat("Critical alerts", firing, "{{alertname}} {{instance}}", red_from=1)
        .text_mode(common.BigValueTextMode.NAME)
        .no_value("None"),
        _stat("Jobs held", f"clamp_min({series.held}, 0)", _DAEMON),
        _stat(f"Settled in the last {spoken(silence)}", settled, _DAEMON),
        _stat("Slots lost in the last hour", lost, _DAEMON, red_from=1),
        _stat("Daemons down", f"count({series.up}) - sum({series.up})", "", red_from=1),
    ]


def _jobs(series: Series) -> list[timeseries.Panel]:
    return [
        _graph("Slots", {"granted": series.granted, "held": f"clamp_min({series.held}, 0)"}),
        _graph(
            "Jobs an hour",
            {
                "claimed": f"3600 * rate({series.claimed}[15m])",
                "settled": f"3600 * rate({series.settled}[15m])",
            },
        ),
        # A rate would miss the first failure of each reason, whose series starts at 1.
        _graph("Failed since the daemon started", {"{{reason}}": series.failed}),
    ]


def _backend(series: Series) -> list[timeseries.Panel]:
    total, count = (series.of(f"vorqd_backend_latency_seconds_{part}") for part in ("sum", "count"))
    mean = f"rate({total}[30m]) / rate({count}[30m])"
    retries = series.of("vorqd_backend_retries_total")
    offers = {"asks": series.asks, "free for {{model}}": series.of("vorqd_model_free")}
    return [
        _graph("Mean time from claim to answer", {"{{model}}": mean}).unit("s"),
        _graph("Retries since the daemon started", {"{{model}}": retries}),
        _graph("Asks published, and slots offered", offers),
    ]


def _stat(title: str, query: str, legend: str, red_from: float | None = None) -> stat.Panel:
    steps = [models.Threshold(None, "text" if red_from is None else "green")]
    if red_from is not None:
        steps.append(models.Threshold(red_from, "red"))
    colours = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    panel = stat.Panel().title(title).datasource(_SOURCE).height(5).thresholds(colours)
    return panel.with_target(_query(query, legend, "A").instant())


def _graph(title: str, queries: dict[str, str]) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).datasource(_SOURCE).height(8).min(0)
    for name, (legend, query) in zip("ABC", queries.items(), strict=False):
        panel.with_target(_query(query, f"{legend} {_DAEMON}", name).range())
    return panel


def _query(query: str, legend: str, name: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(query).legend_format(legend).ref_id(name)
