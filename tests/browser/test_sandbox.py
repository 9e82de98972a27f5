import os
import re
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import screenshot
from tests.tools import eventually
from vorq_lab import load_scenario

ON_CHAIN = "panel.lab.provider_registry().functions.{}(1).call()"
ANVIL_PID = "panel.lab._chain.anvil.pid"


@pytest.fixture
def sandbox(open_notebook):
    notebook = open_notebook("sandbox.ipynb")
    notebook.run(1)
    expect(notebook.panel.locator(".scatterlayer .js-line").first).to_be_attached()
    return notebook


def pause(sandbox):
    sandbox.press("Pause")
    expect(sandbox.panel.get_by_role("button", name="Play")).to_be_visible()


def test_sliders_move_the_grant_and_free(sandbox):
    because = sandbox.panel.locator(".vq-because")
    sandbox.drag("orders/hour", 0, leftwards=True)
    sandbox.press("Reset")  # With no orders, nothing but the sliders moves the figures.
    expect(because).to_contain_text("free = 2 because the grant is 2 and the daemon holds 0")

    sandbox.drag("reputation", 1000)
    expect(sandbox.stat("grant")).to_have_text("8")
    expect(because).to_contain_text("free = 4 because concurrency is 4")
    assert sandbox.evaluate(ON_CHAIN.format("reputationOf")) == "1000"

    sandbox.drag("ceiling", 3, leftwards=True)
    expect(sandbox.stat("grant")).to_have_text("3")
    expect(because).to_contain_text("free = 3 because the grant is 3")
    assert sandbox.evaluate(ON_CHAIN.format("effectiveCap")) == "3"

    sandbox.drag("↳ count", 2, leftwards=True)
    expect(because).to_contain_text("free = 2 because the 1m window allows 2 starts")

    sandbox.drag("↳ count", 1, leftwards=True)
    sandbox.press("Add window")
    expect(sandbox.panel).to_contain_text("vorqd would refuse this config")
    moment = sandbox.stat("time on the chain").inner_text()
    expect(sandbox.stat("time on the chain")).not_to_have_text(moment)
    screenshot(sandbox.page, "sandbox-refusal")


def test_it_fits_a_laptop_in_both_themes_and_survives_a_reload(sandbox):
    sandbox.drag("retries", 4)
    pause(sandbox)
    sandbox.evaluate("panel.advance('50m')")
    sandbox.press("Outage")
    expect(sandbox.panel.locator(".js-plotly-plot").first).to_contain_text("outage")
    sandbox.evaluate("panel.advance('45m')")
    expect(sandbox.stat("penalties")).not_to_have_text("0")
    sandbox.panel.evaluate("panel => panel.scrollIntoView({block: 'center'})")
    expect(sandbox.panel).to_be_in_viewport(ratio=1)
    assert sandbox.panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    screenshot(sandbox.page, "sandbox-light")

    label = sandbox.panel.locator(".xtitle").first
    expect(label).to_have_css("fill", "rgba(0, 0, 0, 0.87)")
    sandbox.command("apputils:change-theme", theme="JupyterLab Dark")
    expect(label).to_have_css("fill", "rgba(255, 255, 255, 0.87)")
    expect(sandbox.page.locator("#jupyterlab-splash")).to_have_count(0)
    screenshot(sandbox.page, "sandbox-dark")
    sandbox.command("apputils:change-theme", theme="JupyterLab Light")

    # After a reload, Jupyter draws widgets only if every saved output was made by this reader.
    for cell in (3, 5, 7):
        sandbox.run(cell)
    sandbox.show(1)
    expect(sandbox.stat("time on the chain")).to_have_text(re.compile("^[2-9]:"))
    moment = sandbox.stat("time on the chain").inner_text()
    sandbox.command("docmanager:save")
    sandbox.page.reload()
    expect(sandbox.stat("time on the chain")).to_have_text(moment)
    expect(sandbox.panel.locator(".scatterlayer .js-line").first).to_be_attached()
    sandbox.press("Play")
    expect(sandbox.stat("time on the chain")).not_to_have_text(moment)


def test_a_killed_anvil_is_explained_and_reset_starts_over(sandbox):
    os.kill(int(sandbox.evaluate(ANVIL_PID)), signal.SIGKILL)
    expect(sandbox.panel).to_contain_text("The local chain (anvil) has stopped")
    sandbox.press("Reset")
    expect(sandbox.panel).not_to_contain_text("has stopped")
    expect(sandbox.stat("settled")).not_to_have_text("0")


def test_the_chain_outlasts_an_interrupt_but_not_a_rerun_or_its_kernel(sandbox):
    first = int(sandbox.evaluate(ANVIL_PID))
    sandbox.command("notebook:interrupt-kernel")
    moment = sandbox.stat("settled").inner_text()
    expect(sandbox.stat("settled")).not_to_have_text(moment)
    assert psutil.pid_exists(first)

    sandbox.run(1)
    eventually(lambda: not psutil.pid_exists(first))
    kernel = psutil.Process(int(sandbox.evaluate("__import__('os').getpid()")))
    family = kernel.children(recursive=True)
    assert len(family) == 3  # A watchdog and its two anvils.
    kernel.kill()
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def test_settings_are_saved_and_loaded_and_names_stay_text(sandbox, jupyter):
    name = sandbox.panel.get_by_placeholder("scenario or file")
    sandbox.drag("ceiling", 20)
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
