"""The Grafana dashboard, built with Grafana's own SDK."""

import hashlib
import json

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.common import VizLegendOptions
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as models

from vorq_lab.alerting.rules_file import LOADED
from vorq_lab.alerting.series import Series, quoted
from vorq_lab.durations import spoken
from vorq_lab.outputs import BLANK_CHECKSUM, with_checksum

_SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")


def dashboard_file(series: Series, silence: int) -> str:
    """`silence` is how long a healthy daemon may hold jobs and end none."""
    uid = hashlib.sha256(series.job.encode()).hexdigest()[:8]
    board = dashboard.Dashboard(f"vorqd ({series.job})").uid(f"vorqd-{uid}").tags(["vorq"])
    board.description(f"From `vorq-lab alerts`. {BLANK_CHECKSUM}")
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
    return with_checksum("dashboard", json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _danger(series: Series, silence: int) -> list[stat.Panel]:
    firing = series.of("ALERTS", 'severity="critical"', 'alertstate="firing"')
    # No alert means "No" only if the rules are loaded, and the store keeps their ALERTS series.
    quiet = f"0 * count({series.of('ALERTS', f'alertname={quoted(LOADED)}')})"
    at_risk = f"clamp_max(count({firing}), 1) or {quiet}"
    names = f'{firing} or on () label_replace({quiet}, "alertname", "None", "", "")'
    answers = {"0": models.ValueMappingResult("No"), "1": models.ValueMappingResult("YES")}
    settled = f"round({series.gain(series.settled, silence)})"
    highest = f"max {series.by} (max_over_time({series.granted}[1h]))"
    lost = f"{highest} - max {series.by} ({series.granted} > 0)"
    who = _legend(series, "")
    return [
        _stat("A penalty is coming", at_risk, "", red_from=1).mappings([models.ValueMap(answers)]),
        _stat(
            "Critical alerts",
            f'{names} or on () label_replace(vector(-1), "alertname", "Unknown", "", "")',
            _legend(series, "{{alertname}}"),
            red_from=1,
        ).text_mode(common.BigValueTextMode.NAME),
        _stat("Jobs held", series.held_now, who),
        _stat(f"Settled in the last {spoken(silence)}", settled, who),
        _stat("Slots lost in the last hour", lost, who, red_from=1),
        _stat("Daemons working", series.working, who),
    ]


def _jobs(series: Series) -> list[timeseries.Panel]:
    slots = {"granted": f"max {series.by} ({series.granted})", "held": series.held_now}
    an_hour = {
        "claimed": f"4 * {series.gain(series.claimed, 900)}",
        "settled": f"4 * {series.gain(series.settled, 900)}",
    }
    # A rate would miss the first failure of each reason, whose series starts at 1.
    failed = f"sum without (instance) ({series.of('vorqd_jobs_failed_total')})"
    return [
        _graph("Slots", series, slots),
        _graph("Jobs an hour", series, an_hour),
        _graph("Failed since the daemon started", series, {"{{reason}}": failed}),
    ]


def _backend(series: Series) -> list[timeseries.Panel]:
    seconds, jobs = (
        series.gain(series.of(f"vorqd_backend_latency_seconds_{part}"), 1800, series.by_model)
        for part in ("sum", "count")
    )
    retries = f"sum {series.by_model} ({series.of('vorqd_backend_retries_total')})"
    offers = {
        "asks": f"max {series.by} ({series.asks})",
        "free for {{model}}": f"max {series.by_model} ({series.of('vorqd_model_free')})",
    }
    mean = {"{{model}}": f"{seconds} / {jobs}"}
    return [
        _graph("Mean time from claim to answer", series, mean).unit("s"),
        _graph("Retries since the daemon started", series, {"{{model}}": retries}),
        _graph("Asks published, and slots offered", series, offers),
    ]


def _legend(series: Series, name: str) -> str:
    return f"{name} {{{{{series.provider_label}}}}}".strip() if series.provider_label else name


def _stat(title: str, query: str, legend: str, red_from: float | None = None) -> stat.Panel:
    steps = [models.Threshold(None, "text")]  # Grafana gives this colour to "Unknown".
    if red_from is not None:
        steps += [models.Threshold(0, "green"), models.Threshold(red_from, "red")]
    colours = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    panel = stat.Panel().title(title).datasource(_SOURCE).height(5).thresholds(colours)
    return panel.no_value("Unknown").with_target(_query(query, legend, "A").instant())


def _graph(title: str, series: Series, queries: dict[str, str]) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).datasource(_SOURCE).height(8).min(0)
    legend_list = VizLegendOptions().display_mode(common.LegendDisplayMode.LIST)
    panel.legend(legend_list.placement(common.LegendPlacement.BOTTOM).show_legend(True))
    for name, (legend, query) in zip("ABC", queries.items(), strict=False):
        panel.with_target(_query(query, _legend(series, legend), name).range())
    return panel


def _query(query: str, legend: str, name: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(query).legend_format(legend).ref_id(name)
