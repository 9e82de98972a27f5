import os
import re
import signal

import psutil
import pytest
from playwright.sync_api import expect

from harness.jupyter import screenshot, serious_faults
from harness.tools import eventually
from vorq_lab import load_scenario

pytestmark = pytest.mark.browser

ON_CHAIN = "panel.lab.provider_registry().functions.{}(1).call()"
ANVIL_PID = "panel.lab._chain.anvil.pid"


@pytest.fixture
def sandbox(open_notebook):
    notebook = open_notebook("sandbox.ipynb")
    notebook.run_cell_with("sandbox()")
    notebook.panel.locator(".vq-picture").scroll_into_view_if_needed()
    return notebook


def pause(sandbox):
    sandbox.press("Pause")
    expect(sandbox.panel.get_by_role("button", name="Play")).to_be_visible()


def test_sliders_move_the_grant_and_free(sandbox):
    because = sandbox.panel.locator(".vq-because")
    sandbox.drag("orders/hour", 0)
    sandbox.press("Reset")  # With no orders, nothing but the sliders moves the figures.
    expect(because).to_contain_text("free = 2 because the grant is 2 and the daemon holds 0")

    sandbox.drag("reputation", 1000)
    expect(sandbox.part("grant")).to_have_text("8")
    expect(because).to_contain_text("free = 4 because concurrency is 4")
    assert sandbox.evaluate(ON_CHAIN.format("reputationOf")) == "1000"

    sandbox.type("ceiling", 3)
    expect(sandbox.part("grant")).to_have_text("3")
    expect(because).to_contain_text("free = 3 because the grant is 3")
    assert sandbox.evaluate(ON_CHAIN.format("effectiveCap")) == "3"
    sandbox.type("ceiling", "lots")
    expect(sandbox.panel).to_contain_text("takes a whole number")
    expect(sandbox.box("ceiling")).to_have_value("3")

    sandbox.drag("window 1 count", 2)
    expect(because).to_contain_text("free = 2 because the 1m window allows 2 starts")

    sandbox.press("Add window")
    sandbox.type("window 2 length", "1h")
    sandbox.type("window 2 count", 500)
    expect(sandbox.panel).to_contain_text("vorqd would refuse this config")
    expect(sandbox.part("clock")).not_to_have_text(sandbox.part("clock").inner_text())
    screenshot(sandbox.page, "sandbox-refusal")


@pytest.mark.usefixtures("afresh")
def test_a_reader_looks_back_reads_a_life_reloads_and_restarts(sandbox, page):
    sandbox.drag("retries", 4)
    pause(sandbox)
    sandbox.evaluate("panel.advance('50m')")
    sandbox.press("Outage")
    expect(sandbox.part("trouble")).to_have_text("outage")
    sandbox.evaluate("panel.advance('14m')")
    expect(sandbox.part("failed_late")).not_to_have_text("0")
    expect(sandbox.box("reputation")).to_have_value(sandbox.part("reputation").inner_text())
    sandbox.panel.locator("button.vq-token:not([inert])").first.press("Enter")
    expect(sandbox.part("life")).to_contain_text("you → claim(job-")
    assert serious_faults(page) == []
    sandbox.press("Close")

    moment = sandbox.part("clock").inner_text()
    sandbox.slider("Look back in time").click(position={"x": 60, "y": 30})
    expect(sandbox.panel.locator(".vq-moment")).to_contain_text(re.compile(r"free = \d because"))
    expect(sandbox.part("failed_late")).to_have_text("0")
    sandbox.panel.get_by_role("button", name="Return to now").click()
    expect(sandbox.part("clock")).to_have_text(moment)

    page.reload()
    expect(sandbox.part("clock")).to_have_text(moment)
    sandbox.press("Step")
    expect(sandbox.part("clock")).not_to_have_text(moment)

    for label, value in (("ceiling", 400), ("capacity", 400), ("concurrency", 80)):
        sandbox.type(label, value)
    for label, value in (("reputation", 800), ("window 1 length", "1h"), ("window 1 count", 300)):
        sandbox.type(label, value)
    sandbox.type("orders/hour", "no end")
    sandbox.press("Reset")
    expect(sandbox.part("waiting")).to_contain_text("waiting behind concurrency")
    assert sandbox.panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    sandbox.show_cell_with("sandbox()")
    screenshot(page, "sandbox-400")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    sandbox.press("Step")
    expect(sandbox.panel.get_by_text("Run the notebook's first code cell")).to_be_visible()
    sandbox.wait_until_idle()
    page.reload()
    lost = page.get_by_text("model not found")
    assert "first code cell" in lost.evaluate("node => getComputedStyle(node, '::after').content")


@pytest.mark.usefixtures("afresh")
def test_a_panel_whose_state_comes_too_late_for_a_reload_is_drawn_again(sandbox, page):
    """With many notebooks open, that happens by chance. Here the kernel holds its states back."""
    states = "__import__('ipywidgets').widgets.widget._instances"
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)  # The panel has saved it.
    sandbox.evaluate(f"(globals().update(held=dict({states})), {states}.clear())")
    page.reload()
    expect(page.get_by_text("model not found")).to_be_attached()
    sandbox.evaluate(f"{states}.update(held)")
    sandbox.type("reputation", 1000)
    expect(sandbox.part("grant")).to_have_text("8")


@pytest.mark.usefixtures("afresh")
def test_a_double_click_removes_one_window_and_a_playing_panel_saves_once(sandbox, page):
    sandbox.press("Add window")
    expect(sandbox.box("window 2 count")).to_be_visible()
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    saves = []
    page.on("request", lambda sent: "api/contents" in sent.url and saves.append(sent.method))
    remove = sandbox.panel.get_by_role("button", name="Remove window 1")
    remove.click()
    expect(sandbox.box("window 2 count")).to_have_count(0)
    remove.dispatch_event("click", {"detail": 2})
    sandbox.type("ceiling", 1)
    expect(sandbox.part("grant")).to_have_text("1")
    expect(remove).to_be_visible()
    assert "PUT" not in saves


def test_a_killed_anvil_is_explained_and_reset_starts_over(sandbox):
    os.kill(int(sandbox.evaluate(ANVIL_PID)), signal.SIGKILL)
    expect(sandbox.panel).to_contain_text("The local chain (anvil) has stopped")
    sandbox.press("Reset")
    expect(sandbox.panel).not_to_contain_text("has stopped")
    expect(sandbox.part("settled")).not_to_have_text("0")


def test_the_chain_outlasts_an_interrupt_but_not_a_rerun_or_its_kernel(sandbox):
    first = int(sandbox.evaluate(ANVIL_PID))
    sandbox.command("notebook:interrupt-kernel")
    moment = sandbox.part("settled").inner_text()
    expect(sandbox.part("settled")).not_to_have_text(moment)
    assert psutil.pid_exists(first)

    sandbox.run_cell_with("sandbox()")
    eventually(lambda: not psutil.pid_exists(first))
    kernel = psutil.Process(int(sandbox.evaluate("__import__('os').getpid()")))
    eventually(lambda: len(kernel.children(recursive=True)) == 3)  # A watchdog and two anvils.
    family = kernel.children(recursive=True)
    kernel.kill()
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def test_settings_are_saved_and_loaded_and_names_stay_text(sandbox, jupyter):
    name = sandbox.panel.get_by_placeholder("scenario or file")
    sandbox.type("ceiling", 20)
    name.fill("mine")
    sandbox.press("Save")
    expect(sandbox.panel).to_contain_text("Saved mine.yaml")
    saved = jupyter.folder / "mine.yaml"
    assert load_scenario(saved).providers[0].ceiling == 20

    markup = "<img src=x><b>B</b>"
    text = saved.read_text().replace("providers:\n- name: you", "providers:\n- &p\n  name: you")
    saved.write_text(text.replace("demand:", f"- {{<<: *p, name: '{markup}'}}\ndemand:"))
    sandbox.press("Load")
    expect(sandbox.panel.locator(".vq-feed")).to_contain_text(markup)
    expect(sandbox.panel.locator("img")).to_have_count(0)
