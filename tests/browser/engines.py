"""WebKit and Firefox as a distribution packages them, which Playwright cannot drive."""

import base64
import json
import os
import re
import subprocess
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from selenium.webdriver import WebKitGTK, WebKitGTKService
from websocket import create_connection

from harness.tools import eventually, need

# No name resolves, so Firefox cannot call home.
FIREFOX_PREFERENCES = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'


@contextmanager
def webkit_window(width, height):
    """Safari's engine, as WebKitGTK. It has no touch, and its window has a least width."""
    driver, xvfb = need("WebKitWebDriver"), need("Xvfb")
    with subprocess.Popen([xvfb, "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            env = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            with WebKitGTK(service=WebKitGTKService(driver, env=env)) as browser:
                browser.set_window_size(width, height)
                yield browser
        finally:
            screen.terminate()


@contextmanager
def firefox_window(width, height):
    program = need("firefox-esr", "firefox")
    with TemporaryDirectory() as profile:
        Path(profile, "user.js").write_text(FIREFOX_PREFERENCES)
        log = Path(profile, "log")
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
        with log.open("w") as said, subprocess.Popen(command, stdout=said, stderr=said) as process:
            try:
                address = eventually(lambda: re.search(r"ws://\S+", log.read_text()))[0]
                link = create_connection(
                    f"{address}/session", 120, suppress_origin=True, http_no_proxy=["*"]
                )
                with closing(link):
                    yield Firefox(link, width, height)
            finally:
                process.terminate()


class Firefox:
    """The few of Selenium's methods that the tests use, over WebDriver BiDi."""

    def __init__(self, link, width, height):
        self._link, self._serials = link, count(1)
        self._ask("session.new", capabilities={})
        self._tab = self._ask("browsingContext.create", type="tab")
        size = {"width": width, "height": height}
        self._ask("browsingContext.setViewport", **self._context, viewport=size)

    @property
    def _context(self):
        return {"context": self._tab["context"]}

    def _ask(self, method, **params):
        self._link.send(json.dumps({"id": next(self._serials), "method": method, "params": params}))
        answer = json.loads(self._link.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def get(self, url):
        self._ask("browsingContext.navigate", **self._context, url=url, wait="complete")

    def refresh(self):
        self._ask("browsingContext.reload", **self._context, wait="complete")

    def execute_script(self, body):
        expression = f"(() => {{ {body} }})()"
        done = self._ask(
            "script.evaluate", expression=expression, target=self._context, awaitPromise=True
        )
        assert done["type"] == "success", done
        return done["result"].get("value")

    def save_screenshot(self, path):
        shot = self._ask("browsingContext.captureScreenshot", **self._context)
        path.write_bytes(base64.b64decode(shot["data"]))
