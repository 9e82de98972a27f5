"""Pyodide from npm and its wheels from PyPI: pinned by hash, fetched once, and cut to size."""

import base64
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from filelock import FileLock
from platformdirs import user_cache_path

from vorq_lab.errors import LabError

PYODIDE = "pyodide@314.0.8"
PYODIDE_SHA512 = (
    "74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
# The part of plotly.js that draws lines and bars, which is a quarter of the whole.
PLOTLY = "plotly.js-basic-dist-min@4.2.0"
PLOTLY_SHA512 = (
    "Pfit+rvHeWjJDkFd28oNLJI4RPzJ1uS0RgxmTluvi9KmfiCsi3tu7igh2ld21Eu1wDdsys7604iRp0K1Ouc5Lw=="
)
PLOTLY_FILE = "plotly-basic.min.js"
_PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_BYTECODE = Path(__file__).with_name("bytecode.mjs")
_UNUSED = re.compile(
    r"""
    -linux-gnu\.so$
    | \.data/ | /(lab|nb)extension/  # Copies of the JupyterLab extensions.
    | /widgetbundle\.js$ | plotly/package_data/datasets/  # plotly's FigureWidget and sample data.
    | \.dist-info/RECORD$
    | /typeshed/stubs/ | django-stubs  # Type stubs of libraries that are absent.
    # The panels and data sources that the lab's dashboard does not have.
    | grafana_foundation_sdk/(builders|models)/
      (?!(__init__|common|dashboard\w*|prometheus|stat|timeseries)\.py)
    """,
    re.VERBOSE,
)
# PyYAML and MarkupSafe have no wheel for a browser. Their Linux wheels work without the C parts.
_PIP_OPTIONS = (
    "--no-deps",
    "--require-hashes",
    "--only-binary=:all:",
    "--python-version=3.14",
    "--platform=pyemscripten_2026_0_wasm32",
    "--platform=manylinux2014_x86_64",
)


def fetch_runtime() -> Path:
    """Return a folder in the user's cache with Pyodide's files, the wheels and plotly.js."""
    recipe = b"".join(path.read_bytes() for path in (Path(__file__), REQUIREMENTS, _BYTECODE))
    cache = user_cache_path("vorq-lab", ensure_exists=True)
    folder = cache / f"browser-runtime-{hashlib.sha256(recipe).hexdigest()[:16]}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            with TemporaryDirectory(dir=cache) as scratch:
                fetched = Path(scratch, "runtime")
                pip = [sys.executable, "-m", "pip", "download", *_PIP_OPTIONS]
                run("pip", [*pip, "--dest", fetched, "--requirement", REQUIREMENTS], fetched.parent)
                _fetch_from_npm(PYODIDE, PYODIDE_SHA512, _PYODIDE_FILES, fetched)
                _fetch_from_npm(PLOTLY, PLOTLY_SHA512, [PLOTLY_FILE], fetched)
                for wheel in fetched.glob("*.whl"):
                    with ZipFile(wheel) as whole:
                        kept = [n for n in whole.namelist() if not _UNUSED.search(n)]
                        files = [(name, whole.read(name)) for name in kept]
                    write_zip(wheel, files)
                _rename_modules(fetched)
                run("Node.js", ["node", _BYTECODE], fetched)
                fetched.rename(folder)
    return folder


def _rename_modules(folder: Path) -> None:
    """A browser runs a module only if it is served as JavaScript, and nginx knows no `.mjs`."""
    for module in list(folder.glob("*.mjs")):
        code = module.read_bytes().replace(b"pyodide.asm.mjs", b"pyodide.asm.js")
        module.with_suffix(".js").write_bytes(code)
        module.unlink()
    (folder / "package.json").write_text('{"type": "module"}')  # For Node.js.


def write_zip(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    with ZipFile(path, "w") as archive:
        for name, data in files:
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)  # Undated, so builds are equal.


def run(tool: str, command: list[str | Path], folder: Path) -> None:
    """Run one of the tools that build the site, and pass on the end of what it says if it fails."""
    if not shutil.which(command[0]):
        raise LabError(f"The site needs {tool}, which is not installed. Install Node.js with npm.")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = "\n".join((done.stdout + done.stderr).strip().splitlines()[-12:])
        raise LabError(f"The site could not be built, because {tool} failed:\n{said}")


def _fetch_from_npm(package: str, sha512: str, names: Iterable[str], target: Path) -> None:
    run("npm", ["npm", "pack", "--ignore-scripts", package], target)
    (packed,) = target.glob("*.tgz")
    if hashlib.sha512(packed.read_bytes()).digest() != base64.b64decode(sha512):
        raise LabError(f"What npm gave as {package} is not the pinned file, so it was not used.")
    with tarfile.open(packed) as archive:
        for name in names:
            member = archive.extractfile(f"package/{name}")
            assert member
            (target / name).write_bytes(member.read())
    packed.unlink()
