"""Panels without a browser: each test sends what a panel's script would."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import plotly.graph_objects as go
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.panels import click, control, drawn, lesson_panel, reply, request, set_value, state
from vorq_lab import Lab, load_scenario, sandbox
from vorq_lab.report.history import MOST_POINTS, comparison, history
from vorq_lab.report.timeline import timeline
from vorq_lab.scenario.file import shipped_scenarios

pytestmark = pytest.mark.slow


@pytest.fixture
def panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
    click(panel, "Save")
    assert "Type the name" in drawn(panel)
    set_value(panel, "scenario or file", "mine")
    click(panel, "Save")
    assert "Nothing was saved" in drawn(panel) and not Path("mine.yaml").exists()
    set_value(panel, "window 1 length", "1h")
    assert "refuse" not in drawn(panel) and "it is a hold budget" in drawn(panel)
    assert panel.config.capacity == 6


@pytest.mark.parametrize(
    ("label", "typed", "read", "value"),
    [
        ("ceiling", " 2 ", lambda you: you.ceiling, 2),
        ("ceiling", "1,234", lambda you: you.ceiling, 1234),
        ("reputation", "333", lambda you: you.reputation, 333),
        ("capacity", "77", lambda you: you.config.capacity, 77),
        ("job time", "4m 30S", lambda you: you.backend.job_time, 270),
        ("job time", "75", lambda you: you.backend.job_time, 75),
        ("error rate", "12.5 %", lambda you: you.backend.error_rate, 0.125),
        ("timeout_s", "4m", lambda you: you.config.models[0].limits.timeout_s, 240),
        ("window 1 count", "173", lambda you: you.config.models[0].limits.windows, {60: 173}),
    ],
)
def test_a_typed_value_between_the_stops_is_used(panel, label, typed, read, value):
    set_value(panel, label, typed)
    assert read(panel.scenario.providers[0]) == value and not reply(panel)


@pytest.mark.parametrize("typed", ["", "-1", "2.5", "1e9", "99999999", "<b>", "9" * 5000])
def test_a_wrong_typed_value_changes_nothing_and_says_what_fits(panel, typed):
    before = panel.scenario
    set_value(panel, "ceiling", typed)
    assert "takes a whole number, from 0 to 5000" in drawn(panel) and panel.scenario == before
    assert control(panel, "ceiling")["text"] == "12"


def test_a_refusal_stands_under_its_own_control(panel):
    set_value(panel, "retries", "many")
    assert state(panel)["reply"]["label"] == "retries" and "takes a whole number" in reply(panel)


def test_a_paused_run_moves_only_for_a_change_that_its_daemon_must_see(panel):
    request(panel, "play")
    paused_at = panel.lab.now
    for name in ("m", "mi", "mine"):
        set_value(panel, "scenario or file", name)
    click(panel, "Save")
    assert "Saved mine.yaml" in reply(panel) and panel.lab.now == paused_at
    set_value(panel, "concurrency", 1)
    assert panel.lab.now > paused_at


def test_the_reputation_slider_follows_the_run(panel):
    panel.advance("1h")
    assert int(control(panel, "reputation")["text"]) == panel.lab.provider().reputation > 300


def test_each_window_has_its_own_button_and_a_duplicate_is_explained(panel):
    click(panel, "Add window")
    set_value(panel, "window 2 length", "60s")
    assert "There is already a 1m window" in drawn(panel)
    click(panel, "Remove window 1")
    assert panel.config.models[0].limits.windows == {600: 60}


def test_a_new_window_in_lesson_7_is_no_hold_budget():
    panel = lesson_panel(7, 0)
    click(panel, "Add window")
    assert state(panel)["stage"]["entries"][0]["poll"]["limit"] == "concurrency"
    assert panel.config.models[0].may_hold == 5 and "The SLA is 1h" in drawn(panel)


def test_lesson_8_has_stops_at_the_answers_to_its_exercise():
    assert {"170", "175", "180", "185"} < set(control(lesson_panel(8), "window 1 count")["stops"])


def test_step_scrub_hover_pick_and_reset(panel):
    set_value(panel, "ceiling", 3)
    panel.advance("10m")
    known = len(panel.lab.trace.events)
    request(panel, "step")
    assert len(panel.lab.trace.events) > known and state(panel)["play"] == "Play"
    request(panel, "scrub", value=1)
    assert state(panel)["stage"]["ended"]["settled"] == 0 and state(panel)["past"]
    request(panel, "hover", value=0)
    assert "free = 2 because the grant is 2" in state(panel)["moment"]
    request(panel, "scrub", value=None)
    request(panel, "pick", value="job-1")
    assert "submitAndSettle(job-1)" in str(state(panel)["stage"]["life"])
    request(panel, "reset")
    assert panel.lab.now < 1 and panel.lab.trace.provider().ceiling == 3


@pytest.mark.parametrize(("timeout", "attempts"), [("10s", 2), ("never", 1)])
def test_sigterm_lets_jobs_finish_unless_the_stop_timeout_comes_first(panel, timeout, attempts):
    set_value(panel, "job time", "10m")
    set_value(panel, "stop timeout", timeout)
    panel.advance("2m")
    held = list(panel.lab.trace.provider().held.values())
    click(panel, "Send SIGTERM")
    assert state(panel)["stage"]["daemon"] == "stopping"
    panel.advance("30m")
    assert {len(job.attempt_starts) for job in held} == {attempts}
    assert state(panel)["stage"]["daemon"] == "up"


def test_a_later_sandbox_saves_over_its_own_file_and_refuses_other_names(panel):
    for says in ("Saved mine.yaml.", "over its earlier settings"):
        each = sandbox()
        set_value(each, "scenario or file", "mine")
        click(each, "Save")
        assert says in drawn(each)
        Path("mine.yaml").write_text(Path("mine.yaml").read_text(), "utf-8-sig", newline="\r\n")
    for name, says in (("outage", "hide a shipped"), ("x" * 300, "at most 100"), ("a/b", "cannot")):
        set_value(each, "scenario or file", name)
        click(each, "Save")
        assert says in drawn(each) and "has stopped" not in drawn(each)
    assert [path.name for path in Path().iterdir()] == ["mine.yaml"]


def test_saving_never_overwrites_anothers_file(panel, tmp_path):
    (tmp_path / "vorqd.yaml").write_text("mine")
    set_value(panel, "scenario or file", "vorqd")
    click(panel, "Save")
    assert "already exists" in drawn(panel) and (tmp_path / "vorqd.yaml").read_text() == "mine"
    click(panel, "Load")
    assert "vorqd.yaml: must be a mapping" in drawn(panel)


@pytest.mark.parametrize("name", shipped_scenarios())
def test_a_loaded_scenario_saves_as_it_was_but_for_the_reputation_on_show(panel, name):
    set_value(panel, "scenario or file", name)
    click(panel, "Load")
    panel.advance("15m")
    assert f"Loaded the scenario {name}" in drawn(panel)
    set_value(panel, "scenario or file", "copy")
    click(panel, "Save")
    first, *others = load_scenario(name).providers
    shown = first.replace(reputation=int(control(panel, "reputation")["text"]))
    expected = load_scenario(name).replace(name="copy", providers=[shown, *others])
    assert load_scenario("copy.yaml") == expected


@pytest.mark.parametrize("name", shipped_scenarios())
def test_figures_are_valid(name):
    lab = Lab.start(load_scenario(name), engine="twin")
    for _ in range(4):
        lab.advance("25m")
        trace, you = lab.trace, lab.provider()
        for figure in (history(trace, you.name), timeline(trace, you.name), comparison(trace)):
            assert go.Figure(figure).data and json.dumps(figure, allow_nan=False)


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
        "from vorq_lab import sandbox\npanel = sandbox()\npanel._readouts = [lambda run: 1 / 0]",
        "import asyncio\nawait asyncio.sleep(0.2)",
        "assert 'ZeroDivisionError' in panel.widget.state['notice'], 'nothing shown'",
    ]
    nbformat.write(new_notebook(cells=[*map(new_code_cell, cells)]), tmp_path / "loop.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "loop.ipynb"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed" in said and "ZeroDivisionError" in said and "nothing shown" not in said


def test_a_run_that_is_over_says_so_until_it_is_replayed():
    panel = lesson_panel(8)
    assert "This run is over" not in drawn(panel)
    panel.advance(f"{panel.scenario.duration}s")
    assert "This run is over" in drawn(panel)
    request(panel, "play")
    assert "This run is over" not in drawn(panel)
    panel.close()


def test_the_sandbox_saves_what_its_sliders_show_and_offers_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vorqd.yaml").write_text("provider: {}")
    panel = sandbox()
    set_value(panel, "stop timeout", "5m")
    panel.advance("20m")
    earned = control(panel, "reputation")["text"]
    set_value(panel, "scenario or file", "mine")
    click(panel, "Save")
    assert int(earned) == load_scenario("mine.yaml").providers[0].reputation > 300

    opened = sandbox("mine.yaml")
    assert control(opened, "stop timeout")["text"] == "5m"
    loading = sandbox()
    assert control(loading, "scenario or file")["options"] == ["mine.yaml", *shipped_scenarios()]
    for name, timeout in (("mine.yaml", "5m"), ("ramp", "10s")):
        set_value(loading, "scenario or file", name)
        click(loading, "Load")
        assert control(loading, "stop timeout")["text"] == timeout
    for each in (panel, loading, opened):
        each.close()
