"""Drives JupyterLab as a reader does."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.tools import ROOT, VORQ_LAB, eventually

SCREENSHOTS = ROOT / "screenshots"
# The launcher opens by itself when no tab is left, and may take the focus from a new notebook.
FOCUSED = """name => {
    const dialog = document.querySelector(".jp-Dialog");
    if (dialog) return { dialog: dialog.textContent };
    const shell = window.jupyterapp?.shell;
    if (shell?.currentWidget?.context?.path === name) return { name };
    const tabs = [...(shell?.widgets("main") ?? [])];
    const notebook = tabs.find((tab) => tab.context?.path === name);
    if (notebook) shell.activateById(notebook.id);
}"""
expect.set_options(timeout=60_000)


def launch_chromium(playwright, path):
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    return playwright.chromium.launch(executable_path=path, args=quiet)


def screenshot(page, name):
    page.screenshot(path=SCREENSHOTS / f"{name}.png")


@dataclass
class Server:
    url: str
    token: str
    folder: Path
    pid: int

    def api(self, method, path):
        return httpx.request(
            method, f"{self.url}/api/{path}", params={"token": self.token}, trust_env=False
        )

    def stop_kernels(self):
        for session in self.api("GET", "sessions").json():
            self.api("DELETE", f"sessions/{session['id']}")


@contextmanager
def jupyterlab(home, command=VORQ_LAB, own_copy=True):
    """Run `vorq-lab` with settings of its own, and read its address from what it prints."""
    folder, log = home / "notebooks", home / "log"
    options = ["--no-browser", "--ip=127.0.0.1", "--LabApp.expose_app_in_browser=True"]
    options.append("--LabApp.extension_manager=readonly")  # The other one calls out to PyPI.
    if own_copy:
        shutil.copytree(ROOT / "notebooks", folder)
        options.append(f"--ServerApp.root_dir={folder}")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(home / name) for name in folders}
    env["VORQ_LAB_PROGRESS"] = str(home / "progress.json")
    settings = home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, *options], stdout=output, stderr=output, env=env, cwd=home
        )
    try:
        address = r"(http://127\.0\.0\.1:\d+)/lab\S*\?token=(\w+)"
        found = eventually(
            lambda: re.search(address, log.read_text()) or process.poll() is not None
        )
        assert process.poll() is None, log.read_text()
        yield Server(found[1], found[2], folder, process.pid)
    finally:
        process.terminate()
        process.wait()


class Notebook:
    def __init__(self, page, server, name):
        """JupyterLab is slow to load, so a page that already has it keeps it."""
        self.page = page
        if not (page.url.startswith(server.url) and self._opens_in_place(name)):
            workspace = f"{server.url}/lab/workspaces/{uuid4().hex}"
            page.goto(f"{workspace}/tree/{name}?token={server.token}")
            self.wait_until_open(name)
        self.wait_until_idle()
        self.panel, self.controls = page.locator(".vq-panel").first, page

    def _opens_in_place(self, name):
        """A dialog about the last test's kernel can come at any moment, and keeps the focus."""
        self.close_all()
        self.command("docmanager:open", path=name)
        return not self._dialog_before_opening(name)

    def close_all(self):
        """Close the notebooks, with no question about saving them."""
        self.page.evaluate("""() => {
            for (const open of [...jupyterapp.shell.widgets("main")]) open.dispose();
        }""")

    def wait_until_open(self, name):
        dialog = self._dialog_before_opening(name)
        assert not dialog, dialog

    def _dialog_before_opening(self, name):
        """Wait until the notebook has the focus, or return the text of the dialog that has it."""
        found = self.page.wait_for_function(FOCUSED, arg=name, polling=100, timeout=120_000)
        return found.json_value().get("dialog")

    def wait_until_idle(self):
        self.page.wait_for_function(
            """() => {
                const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
                const kernel = context?.session?.kernel;
                return kernel?.status === "idle" && kernel.connectionStatus === "connected";
            }""",
            timeout=120_000,
        )

    def command(self, name, **arguments):
        run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(run, [name, arguments])

    def _content(self, script, argument=None):
        wrapped = (
            f"async (arg) => {{ const nb = jupyterapp.shell.currentWidget.content; {script} }}"
        )
        return self.page.evaluate(wrapped, argument)

    def cells(self):
        return self._content("return nb.model.toJSON().cells")

    def show(self, index):
        self._content("nb.activeCellIndex = arg; await nb.scrollToItem(arg, 'start')", index)

    def show_cell_with(self, text, kind="code"):
        cells = ((i, cell) for i, cell in enumerate(self.cells()) if cell["cell_type"] == kind)
        self.show(next(i for i, cell in cells if text in "".join(cell["source"])))

    def run(self, index):
        self.show(index)
        self.command("notebook:run-cell")

    def run_cell_with(self, text):
        self.show_cell_with(text)
        self.command("notebook:run-cell")

    def evaluate(self, code):
        """Return the text of an expression's value in the notebook's kernel."""
        script = """async (code) => {
            const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
            const request = { code: "", silent: true, user_expressions: { value: code } };
            const { value } = (await kernel.requestExecute(request).done).content.user_expressions;
            return value.data?.["text/plain"] ?? `${value.ename}: ${value.evalue}`;
        }"""
        return self.page.evaluate(script, code)

    def part(self, name):
        """Return a part of the stage, such as its `grant`, `clock`, `because` or `settled`."""
        return self.panel.locator(f"[data-part='{name}'], [data-ending='{name}'] b")

    def press(self, label):
        inside = self.controls.get_by_role("button", name=label, exact=True)
        anywhere = self.page.get_by_role("button", name=label, exact=True)
        (inside if inside.count() else anywhere).first.click()

    def slider(self, label):
        return self.controls.get_by_role("slider", name=label, exact=True).first

    def box(self, label):
        return self.controls.get_by_role("textbox", name=f"{label}, typed", exact=True).first

    def type(self, label, text):
        self.box(label).fill(str(text))
        self.box(label).press("Enter")

    def drag(self, label, to, leftwards=False):
        """Drag a slider with the mouse from one end, until the box beside it says `to`."""
        slider, mouse = self.slider(label), self.page.mouse
        slider.scroll_into_view_if_needed()
        track = slider.bounding_box()
        xs = range(int(track["x"]) + 1, int(track["x"] + track["width"]))[:: -1 if leftwards else 1]
        y = track["y"] + track["height"] / 2
        mouse.move(xs[0], y)
        mouse.down()
        for x in xs:
            mouse.move(x, y)
            if self.box(label).input_value() == str(to):
                break
        mouse.up()
        expect(self.box(label)).to_have_value(str(to))

    def set_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {theme}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def errors(self):
        outputs = (output for cell in self.cells() for output in cell.get("outputs", ()))
        return [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]


def violations(page, selector=None):
    """Return what axe-core finds. It is slow to load, so a page gets it once."""
    axe = Axe("0") if page.evaluate("Boolean(window.axe)") else Axe()
    return axe.run(page, context=selector).response["violations"]


def serious_faults(page, selector=".vq"):
    """Return what axe-core finds serious in what the lab has drawn."""
    found = violations(page, selector)
    return [
        (fault["id"], node["html"][:150], node["failureSummary"])
        for fault in found
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]
