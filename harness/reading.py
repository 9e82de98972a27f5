"""Serves a built site, and reads it as someone with only a browser does."""

import socket
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import quote

import httpx
from playwright.sync_api import expect

from harness.jupyter import Notebook
from harness.tools import eventually, need

# Browsers treat loopback as secure. Under this name it is plain HTTP, as on a local network.
LAN_NAME = "laptop.test"
OWN_LESSON = "Zoë's <hung> backend"  # A host's lesson, which the tests' site has too.
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


def launch_offline(playwright):
    """Return a Chromium in which no name resolves, but for those of loopback."""
    rules = f"MAP {LAN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = ["--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
    path = need("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(
        executable_path=path, args=[*flags, f"--host-resolver-rules={rules}"]
    )


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(site):
    """Yield the site's address, which is under a sub-path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=site.parent)) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://{LAN_NAME}:{server.server_port}/{site.name}/"
        finally:
            server.shutdown()


@contextmanager
def served_by_nginx(site, home):
    """Yield the site's address on an nginx that has only its package's own types."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (home / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {home}/pid; events {{}}
        http {{
            include /etc/nginx/mime.types; default_type application/octet-stream; access_log off;
            {" ".join(f"{kind}_temp_path {home};" for kind in kinds)}
            server {{ listen 127.0.0.1:{port}; root {site}; }}
        }}""")
    command = [need("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-c", home / "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            eventually((home / "pid").exists)
            yield f"http://{LAN_NAME}:{port}/"
        finally:
            nginx.terminate()


class Reader(Notebook):
    """One browser profile, which notes every request that leaves the site's own host."""

    def __init__(self, browser, address, **device):
        self.address, self.outside = address, []
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | device)
        own = ("/".join(address.split("/")[:3]) + "/", "blob:", "data:")
        self.context.on("request", lambda r: r.url.startswith(own) or self.outside.append(r.url))
        self.context.set_default_timeout(120_000)
        self.page = self.context.new_page()
        self.panel, self.controls = self.page.locator(".vq-panel").first, self.page

    def open(self, name):
        self.page.goto(f"{self.address}lab/index.html?path={name}")
        self.wait_until_open(name)
        self.page.locator("#vq-starting").wait_for(state="hidden", timeout=240_000)
        self.wait_until_idle()

    def swap_in(self, name):
        """Put another notebook's cells in the open one, which spares the start of a kernel."""
        self.run_code(
            "from vorq_lab.stage.widgets.panel import close_panels\nclose_panels()\n%reset -f"
        )
        swap = "nb.model.fromJSON(await (await fetch(`../files/${arg}`)).json())"
        self._content(swap, name)

    def read(self, name):
        """Open a page of the reading edition by its link."""
        self.page.goto(f"{self.address}read/{quote(name)}.html")

    def turn_to(self, name):
        """Go to a page by the list of lessons."""
        self.page.locator("#contents summary").click()
        self.page.locator(f'#contents a[href="{quote(name)}.html"]').click()
        expect(self.page.locator("[aria-current]")).to_have_attribute("href", f"{quote(name)}.html")

    def check(self, code):
        """Answer a page's exercise, and return where its verdict shows."""
        answer = self.page.get_by_label("Your answer, in Python")
        if not answer.is_visible():
            self.page.get_by_text("Or solve it in Python").click()
        answer.fill(code)
        self.press("Check my code")
        return self.page.locator(".step:has(textarea):not([aria-busy]) .result")

    def run_all(self):
        """Run every cell, and return the text that each shows."""
        self.command("notebook:run-all-cells")
        self.wait_until_idle()
        return [*map(text_of, self.cells())]

    def run_code(self, code):
        """Run code as a new last cell, and return the text that it shows."""
        add = "nb.model.sharedModel.addCell({cell_type: 'code', source: arg})"
        self._content(add, code)
        self.run(len(self.cells()) - 1)
        return text_of(self.cells()[-1])


def text_of(cell):
    def text(output):
        if output["output_type"] == "error":
            return "\n".join([f"Error {output['ename']}: {output['evalue']}", *output["traceback"]])
        return "".join(output.get("text") or output["data"].get("text/plain", ""))

    return "\n".join(map(text, cell.get("outputs", ())))


def download_course(room_url, paths):
    """Fetch the files as one attendee's browser would, and return the bytes that they took."""
    with httpx.Client(base_url=room_url, trust_env=False, timeout=300) as client:
        size = 0
        for path in paths:
            with client.stream("GET", path) as response:
                size += sum(map(len, response.raise_for_status().iter_raw()))
        return size
