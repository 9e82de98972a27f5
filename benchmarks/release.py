"""The first release's source, to measure today's beside it."""

import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

from tests.tools import ROOT

RELEASE = "35b0d05"
NO_RELEASE = {"skipped": f"It needs a git clone with the commit {RELEASE}."}


def unpack_release(folder: Path) -> bool:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if not archive.returncode:
        with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    return not archive.returncode
