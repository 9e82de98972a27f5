import json
from dataclasses import replace
from pathlib import Path

import pytest
from vorqd.config import load_config_text

from vorq_lab import parse_config
from vorq_lab.sizing.inputs.config_file import ConfigFile
from vorq_lab.sizing.rewrite import rewrite

RECORDED = json.loads(
    (Path(__file__).parents[1] / "conformance/recordings/daemon/configs.json").read_text()
)
SHARED = """\
# Größe
provider: {}
models:
  - &first
    model: a
    slas: {1h: {}}
    backend: &shared
      concurrency: &n 2 # Measured.
      rate_limit:
        1m: 50 # Vendor.
      prompt: |
        text
  # Between.
  - {model: b, slas: {1h: {}}, backend: *shared}
  - model: c
    slas: {1h: {}}
    backend: {<<: *shared, caps: *n}
  - <<: *first
    model: d
"""


def advise(config, model):
    windows = config.entries[model].limits.rate_limit | {"7d": 99_999}
    changed = config.with_limits(model, concurrency=7, retries=2, timeout_s=290, rate_limit=windows)
    return replace(changed, stated_capacity=9999)


@pytest.mark.parametrize(
    "case",
    [case for case in RECORDED if "capacity" in case["expect"] and not case.get("env")],
    ids=lambda case: case["name"],
)
def test_the_real_loader_reads_the_advice_from_a_recorded_config(case):
    file = ConfigFile.parse(case["yaml"])
    advised = advise(file.config, model := file.config.models[0].model)
    text = rewrite(file, advised)
    assert parse_config(text) == advised
    real = load_config_text(text)
    backend = [entry.backend for entry in real.models if entry.model == model][-1]
    assert (real.provider.capacity, backend.concurrency, backend.timeout_s) == (9999, 7, 290)


@pytest.mark.parametrize("model", "abcd")
def test_a_window_is_renamed_for_one_model_alone(model):
    file = ConfigFile.parse(SHARED)
    advised = file.config.with_limits(model, rate_limit={"2m": 50})
    assert parse_config(text := rewrite(file, advised)) == advised and "50 # Vendor." in text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("model", "abcd")
def test_an_edit_does_not_leak_through_anchors(model, newline):
    file = ConfigFile.parse(SHARED.replace("\n", newline))
    after = ConfigFile.parse(rewrite(file, advise(file.config, model)))
    assert after.config == advise(file.config, model)
    assert after.document["models"][2]["backend"]["caps"] == 2
    assert all(item["backend"]["prompt"] == "text\n" for item in after.document["models"])
    assert all(f"# {word}" in after.text for word in ("Größe", "Measured", "Vendor", "Between"))
    assert after.text.count("\n") == after.text.count(newline)
