"""Files that are not quite what the command asked for."""

import pytest

from harness.tools import ROOT
from vorq_lab import InputError, explain, make_config
from vorq_lab.files import Upload
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.metrics_pages import read_pages

CASES = ROOT / "tests/cases/files"
FAST = ConfigFile.of(CASES / "fast.yaml").config


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (
            CASES / "configmap.yaml",
            "inside a Kubernetes ConfigMap, under `data.vorqd.yaml` at line 6",
        ),
        (CASES / "helm-out.yaml", "ConfigMap, under `data.vorqd.yaml` at line 8"),
        ("image: a\nconfig:\n  provider: {}\n  models: []\n", "under `config` at line 3"),
        ("kind: List\nitems:\n- data: {a: 'models: []'}\n", "under `items.0.data.a`"),
        ("kind: Secret\ndata: {vorqd.yaml: czNjcmV0}\n", "is a Kubernetes Secret. Decode"),
        ("provider:\n  capacity: {{ .Values.capacity }}\n", "is a Helm template"),
        ("provider: {}\nmodels: 3\n", "must be a list"),
        ("a: &a [*a]\n", "aliases expanded"),
    ],
)
def test_a_config_inside_another_document_is_named_as_that(given, says):
    with pytest.raises(InputError) as refused:
        ConfigFile.of(given)
    assert says in str(refused.value)


def page(jobs, mean):
    text = (CASES / "no-created-after.txt").read_text().replace("4800.0", str(jobs * mean))
    return Upload("page", text.replace("122.0", str(jobs)).replace("120.0", str(jobs)).encode())


def test_counters_that_fall_on_undated_pages_are_a_restart():
    reading = read_pages([CASES / "no-created-before.txt", CASES / "no-created-after.txt"], FAST)
    assert reading.job_times == {"acme/small-chat": 40}
    assert "may have restarted" in reading.notes[-1]


def test_undated_pages_give_no_job_time_that_a_restart_would_change():
    assert read_pages([page(100, 40), page(120, 41)], FAST).job_times == {"acme/small-chat": 46}
    reading = read_pages([page(100, 10), page(120, 40)], FAST)
    assert not reading.job_times and "40.0 s if it restarted" in reading.notes[0]


def test_a_line_separator_in_a_models_name_does_not_split_its_line():
    text = page(10, 40).data.replace(b"acme/", "a\u2028".encode())
    config = make_config(model="a\u2028small-chat", concurrency=8)
    assert read_pages([Upload("page", text)], config).job_times == {"a\u2028small-chat": 40}


def across_the_change(winter, summer):
    text = (CASES / "clock-change.log").read_text()
    log = Upload("log", text.replace(" CET", winter).replace(" CEST", summer).encode())
    return explain(FAST, log, reputation=1000).to_json()


@pytest.mark.parametrize(
    "zones", [(" CET", " CEST"), (" EST", " EDT"), (" GMT", " BST"), (" -04", " -03")]
)
def test_a_change_of_the_clocks_is_no_penalty(zones):
    report = across_the_change(*zones)
    assert (report["free_failures"], report["late_failures"], report["decided"]) == (1, 0, True)


def test_a_skipped_hour_with_no_zone_is_a_doubt():
    report = across_the_change("", "")
    assert (report["late_failures"], report["decided"]) == (0, False)
    assert "clocks may have gone forward" in report["doubts"][0]
