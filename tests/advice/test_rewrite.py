import difflib
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from vorqd.config import load_config_text

from vorq_lab import parse_config, size
from vorq_lab.advice.file_rules import stray_keys
from vorq_lab.advice.rewrite import rewrite
from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.inputs.config_file import ConfigFile

CASES = Path(__file__).parents[1] / "cases" / "sizing"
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
    assert parse_config(text := rewrite(file, advised)) == advised and "# Vendor." in text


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


HEAD = (
    "provider: {box_key: fake}\nmodels:\n  - model: a\n    slas: {1h: {}, 24h: {}}\n    backend:\n"
)


@pytest.mark.parametrize(
    "block",
    [
        '      rate_limit: {"1h":400}\n',
        "      rate_limit: {1h: 400}\n      headers:\n        X-Note: |\n          rack 4",
        "      retries: 1\n      rate_limit: {1h: 400}\n      retries: 6\n      on: yes\n",
    ],
)
def test_awkward_yaml_reads_back_as_advised_and_otherwise_as_it_was(block):
    file = ConfigFile.parse(HEAD + block)
    advised = file.config.with_limits("a", concurrency=4, rate_limit={"61m": 400})
    after = ConfigFile.parse(rewrite(file, advised))
    was, now = (each.document["models"][0]["backend"] for each in (file, after))
    assert now == was | {"concurrency": 4, "rate_limit": {"61m": 400}}


def test_a_rewritten_rate_limit_block_keeps_its_comments():
    block = """\
      rate_limit: # Ours.
        # Above.
        1m: 20 # Burst.
        1h: 400 # Quota.
      # Below.
      retries: 1
"""
    file = ConfigFile.parse(HEAD + block)
    text = rewrite(
        file, file.config.with_limits("a", concurrency=4, rate_limit={"1m": 10, "61m": 400})
    )
    assert all(f"# {word}." in text for word in ("Ours", "Above", "Burst", "Quota", "Below"))
    assert "Quota" in next(line for line in text.splitlines() if "61m" in line)


def test_a_cadence_goes_to_the_sla_whose_backend_needs_it():
    patch = "    sla_backends:\n      24h: {preset: openai-batch}\n"
    file = ConfigFile.parse(f"{HEAD}      preset: openai-responses\n      concurrency: 2\n{patch}")
    entry = file.config.entries["a"]
    advised = file.config.with_entry(replace(entry, api=replace(entry.api, max_polls=400)))
    item = ConfigFile.parse(rewrite(file, advised)).document["models"][0]
    assert (item["backend"]["max_polls"], item["sla_backends"]["24h"]["max_polls"]) == (400, 60)


@pytest.mark.slow
def test_size_keeps_the_comments_under_a_key_that_it_deletes(tmp_path):
    original = CASES / "comments.yaml"
    size(original, job_time="60s", risk="50%", seeds=2).write(tmp_path / "new.yaml")
    text = (tmp_path / "new.yaml").read_text()
    assert "max_retries" not in text
    assert re.findall(r"# C(\d+)", text) == [f"{n:02}" for n in range(1, 17)]
    assert text.endswith(original.read_text().split("misspelt\n\n")[1])


COMMENTED = """\
provider: {} # 1
models:
  - model: "a # b"
    slas: {1h: {}}
    rate_limit: # 2
      # 3
      1m: 5 # 4
    # 5
    backend:
      timeout: 9 # 6
      # 7
      retries: 1 # 8
      retries: 2 # 9
      # 10
      concurrency: 2
      retry: [1, # 11
        2]
# 12"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("deleted", [(), (0,), (1,), (2,), (0, 1, 2)])
def test_no_comment_is_lost_whichever_keys_are_deleted(deleted, newline):
    file = ConfigFile.parse(COMMENTED.replace("\n", newline))
    places = [key.place for key in stray_keys(file)]
    text = rewrite(file, advise(file.config, "a # b"), [places[i] for i in deleted])
    assert sorted(map(int, re.findall(r"# (\d+)", text))) == list(range(1, 13))


@pytest.mark.parametrize("indent", [None, 2, 4])
def test_a_config_that_is_json_stays_json(indent):
    model = {"model": "é", "slas": {"1h": {}}, "backend": {"concurrency": 2}}
    document = {"provider": {"capacity": 2}, "models": [model]}
    file = ConfigFile.parse(json.dumps(document, indent=indent, ensure_ascii=False))
    text = rewrite(file, file.config.with_limits("é", timeout_s=290))
    model["backend"]["timeout_s"] = 290
    assert text == json.dumps(document, indent=indent, ensure_ascii=False)
    assert json.loads(rewrite(file, advise(file.config, "é")))["provider"]["capacity"] == 9999


def changed_lines(old, new):
    lines = difflib.ndiff(old.splitlines(), new.splitlines())
    return [line for line in lines if line[0] in "+-"]


def test_only_the_lines_that_must_change_do():
    file = ConfigFile.of(NOTEBOOKS / "examples/vorqd.yaml")
    keys = {"retries": 0, "timeout_s": 280.0, "rate_limit": {"61m": 400}}
    advised = replace(file.config.with_limits("example/chat", **keys), stated_capacity=20)
    text = rewrite(file, advised, [key.place for key in stray_keys(file)])
    assert sorted(changed_lines(file.text, text)) == [
        '+         "61m": 400 # The vendor\'s quota.',
        "+       retries: 0",
        "+       timeout_s: 280",
        "+   capacity: 20",
        '-         "1h": 400 # The vendor\'s quota.',
        "-       retries: 4",
        "-       timeout: 240",
    ]


def test_a_change_that_suits_every_model_is_made_at_the_anchor_and_the_merges_stay():
    file = ConfigFile.of(CASES.parent / "files/anchors.yaml")
    advised = file.config
    for model in advised.entries:
        advised = advised.with_limits(model, retries=0, timeout_s=280, rate_limit={"61m": 400})
    advised = advised.with_limits("acme/code", concurrency=2)
    text = rewrite(file, advised, [key.place for key in stray_keys(file)])
    assert sorted(line for line in changed_lines(file.text, text) if line[0] == "+") == [
        "+       concurrency: 2",
        '+   rate_limit: {"61m": 400}',
        "+   retries: 0",
        "+   timeout_s: 280",
    ]
