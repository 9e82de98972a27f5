"""Panels without a browser: the widgets' values are set directly."""

import json
import subprocess
import sys

import nbformat
import plotly.graph_objects as go
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.panels import click, drawn, set_value
from vorq_lab import Lab, load_scenario, sandbox
from vorq_lab.scenario.file import shipped_scenarios
from vorq_lab.views.history import MOST_POINTS, comparison, history
from vorq_lab.views.readouts import slot_counts
from vorq_lab.views.timeline import timeline


@pytest.fixture
def panel():
    panel = sandbox()
    yield panel
    panel.close()


def test_reputation_ceiling_and_request_are_transactions(panel):
    for label, value in (("reputation", 500), ("ceiling", 10), ("capacity", 20)):
        set_value(panel, label, value)
    sent = panel.lab.trace.events_table().function.tolist()
    assert {"setReputation", "setCapacityCeiling"} < set(sent)
    assert sent.count("requestCapacity") == 2
    assert panel.lab.provider().grant == 5


def test_a_refused_setting_is_explained_until_it_is_mended(panel):
    set_value(panel, "capacity", 0)
    set_value(panel, "concurrency", 0)
    assert "provider.capacity must be set" in drawn(panel)
    assert panel.scenario.providers[0].config.capacity == 4
    click(panel, "Add window")
    assert "refuse" not in drawn(panel)
    assert panel.scenario.providers[0].config.capacity == 120  # The new window is a hold budget.


def test_step_restart_and_reset(panel):
    set_value(panel, "ceiling", 3)
    before = panel.lab.now
    click(panel, "Step")
    assert panel.lab.now == before + 30
    click(panel, "Restart vorqd")
    assert "vorqd is down" in drawn(panel)
    click(panel, "Reset")
    assert panel.lab.now < 1 and panel.lab.trace.provider().ceiling == 3


def test_saving_never_overwrites_anothers_file(panel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vorqd.yaml").write_text("mine")
    set_value(panel, "scenario or file", "vorqd")
    click(panel, "Save")
    assert "already exists" in drawn(panel) and (tmp_path / "vorqd.yaml").read_text() == "mine"
    click(panel, "Load")
    assert "vorqd.yaml: must be a mapping" in drawn(panel)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_loaded_scenario_saves_as_it_was(panel, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    set_value(panel, "scenario or file", name)
    click(panel, "Load")
    panel.advance("15m")
    click(panel, "Save")
    assert load_scenario(f"{name}.yaml") == load_scenario(name)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_figures_are_valid_and_slots_add_up(name):
    lab = Lab.start(load_scenario(name), engine="twin")
    for _ in range(4):
        lab.advance("25m")
        trace, you = lab.trace, lab.provider()
        for figure in (history(trace, you.name), timeline(trace, you.name), comparison(trace)):
            assert go.Figure(figure).data and json.dumps(figure, allow_nan=False)
        counts = slot_counts(trace, you.name)
        assert sum(counts.values()) - counts["free"] - counts["not yet granted"] == you.active_jobs


def test_a_frame_does_not_grow_with_the_run():
    ramp = load_scenario("ramp")
    flaky = ramp.providers[0].replace(backend={"job_time": "200s", "error_rate": 0.5})
    flaky = flaky.replace(config=flaky.config.with_limits("example/chat", retries=4))
    lab = Lab.start(ramp.replace(providers=[flaky], duration="10d"), engine="twin")
    lab.advance("12d")
    assert len(lab.trace.provider().standings) > 2 * MOST_POINTS
    assert all(len(line["x"]) <= MOST_POINTS + 4 for line in history(lab.trace, "you")["data"])


def test_an_error_in_the_loop_shows_in_the_panel_and_fails_nbval(tmp_path):
    cells = [
        "from vorq_lab import sandbox\npanel = sandbox()\npanel._parts = [lambda run: 1 / 0]",
        "import asyncio\nawait asyncio.sleep(0.2)",
        "assert 'ZeroDivisionError' in panel._screen.parts[0], 'nothing shown'",
    ]
    nbformat.write(new_notebook(cells=[*map(new_code_cell, cells)]), tmp_path / "loop.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "loop.ipynb"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed" in said and "ZeroDivisionError" in said and "nothing shown" not in said
