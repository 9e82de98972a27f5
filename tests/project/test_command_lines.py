"""Every `vorq-lab` line of the README and the docs runs, in a fresh copy of the examples."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest

from harness.mock_server import Habits, serving
from harness.months import rehearsed_log
from harness.tools import ROOT, VORQ_LAB, eventually, vorq_lab
from tests.room.test_roster import COHORT
from vorq_lab import load_config
from vorq_lab.bundled import NOTEBOOKS

pytestmark = pytest.mark.slow

# The lines are run as they are written, and a project file makes each of them short.
THRIFT = "seeds: 2\nrisk: 60%\nincident_lasts: 10m\nduration: 1h\nblock_time: 0\n"
# These go on for minutes or for good. Each is stopped after the test, once it has said this.
UNDER_WAY = {"room": "Host's link", "site": "Building the site", "open": "?token="}
HOST_LINK = "http://127.0.0.1:8765/host#TOKEN"
STANDS_FOR = {"DIR": "copy", "0.0.0.0": "127.0.0.1"}


def lines_of(text):
    in_blocks = re.findall(r"^vorq-lab .*", text.replace("\\\n", ""), re.MULTILINE)
    return in_blocks + re.findall(r"^\| `(vorq-lab\b[^`]*)` \|", text, re.MULTILINE)


PAGES = {
    page.name: text
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if lines_of(text := page.read_text(encoding="utf-8"))
}


def bring_files(home, text, url):
    """Add the files that a page takes its reader to have."""
    config = home / "vorqd.yaml"
    config.write_text(config.read_text().replace("http://127.0.0.1:8000", url))
    blocks = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    project = next((block for block in blocks if "config: vorqd.yaml" in block), "version: 1\n")
    (home / "vorq-lab.yaml").write_text(project + THRIFT)
    if "mine.yaml" in text:
        (home / "mine.yaml").write_text(blocks[0])
    if re.search("forecast .*--log", text):  # The example's night has too few jobs for that.
        log = rehearsed_log(
            load_config(config), {"job_time": 60}, {"kind": "unlimited"}, duration=900
        )
        (home / "vorqd.log").write_bytes(log.data)
    else:
        shutil.copy(home / "night.log", home / "vorqd.log")
    shutil.copy(ROOT / "tests/cases/advice/batch.yaml", home / "day.yaml")
    shutil.copy(NOTEBOOKS / "01_slots.ipynb", home / "Our backend.ipynb")
    (home / "requests.jsonl").write_text('{"messages": [{"role": "user", "content": "Hi"}]}\n')
    (home / "records").mkdir()
    for name, record in zip(("records/a.json", "late.json"), COHORT, strict=False):
        (home / name).write_text(json.dumps(record))
    if "room.sqlite" in text and "vorq-lab room" not in "".join(lines_of(text)):
        with under_way(["room", "--port=0"], UNDER_WAY["room"], {"cwd": home}):
            pass


@contextmanager
def under_way(words, sign, where):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*VORQ_LAB, *words], start_new_session=True, **pipes, **where) as process:
        watchdog = threading.Timer(600, process.kill)
        watchdog.start()
        try:
            said = ""
            while sign not in said:
                line = process.stdout.readline()
                assert line, f"{words} ended: {said}"
                said += line
            assert process.poll() is None, said + process.stdout.read()
            yield said.split()[-1]
        finally:
            watchdog.cancel()
            os.killpg(process.pid, signal.SIGTERM)


@pytest.mark.parametrize("page", PAGES)
def test_every_line_runs(page, tmp_path):
    home = shutil.copytree(NOTEBOOKS / "examples", tmp_path / "home")
    where = {"cwd": home, "env": os.environ | {"XDG_STATE_HOME": str(tmp_path / "state")}}
    stands_for = dict(STANDS_FOR)
    with serving(Habits(slots=4, seconds=0.05)) as backend, ExitStack() as running:
        bring_files(home, PAGES[page], backend.url)
        for line in lines_of(PAGES[page]):
            words = [stands_for.get(word, word) for word in shlex.split(line, comments=True)[1:]]
            words = words or ["open", "--no-browser", f"--ServerApp.root_dir={home}"]
            if words[0] in UNDER_WAY and "--export" not in words:
                running.close()
                words += [] if words[0] == "site" else ["--port=0"]
                last_word = running.enter_context(under_way(words, UNDER_WAY[words[0]], where))
                stands_for[HOST_LINK] = last_word
                if words[0] == "site":  # It makes this folder once it has accepted its lessons.
                    eventually(lambda: any(home.glob(".site-*")))
                continue
            ran = vorq_lab(*words, input="y\n", **where)
            # A gate exits with 1 when its report has something to say against a config.
            is_verdict = {"compare", "--strict"} & {*words} and ran.returncode == 1 and ran.stdout
            assert ran.returncode == 0 or is_verdict, f"{line}\n{ran.stdout}{ran.stderr}"
