"""The pages, JupyterLite and the runtime, as one folder that any web server can serve."""

import hashlib
import json
import shutil
import sys
import zlib
from collections.abc import Container, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import Json, read_text
from vorq_lab.report.theme import LOST_WIDGET
from vorq_lab.site.packages import files_under, lab_files, write_packages
from vorq_lab.site.reading.notebook import MAX_NOTEBOOK_BYTES, read_notebook
from vorq_lab.site.replacing import build_of, check_folder, replace_site
from vorq_lab.site.runtime import fetch_runtime, run, write_zip
from vorq_lab.words import printable

_UNSTAMPED = Path(__file__).with_name("unstamped.json")  # The fingerprints of 0.2.0's notebooks.
_PAGES = Path(__file__).with_name("pages")
_INSTALLED = Path(sys.prefix, "share/jupyter/labextensions")
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
_EXTENSIONS = (_KERNEL, "@jupyter-widgets/jupyterlab-manager", "anywidget")
_KERNEL_WHEELS = ("ipykernel", "piplite", "pyodide_kernel")
_SETTINGS = {
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension:tracker": {"kernelShutdown": True},
}


def build_site(target: Path, lessons: Sequence[Path] = ()) -> None:
    """Build the site in `target`. An earlier site there is replaced once the new one is whole.

    `lessons` are a host's own notebooks, which join the course.
    """
    files, target = _course_files(lessons), target.resolve()
    build = _name_of_build(files)
    try:
        check_folder(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".site-") as scratch:
            replace_site(target, _build(Path(scratch), files, build), build)
    except OSError as error:
        raise InputError(f"{target}: cannot take the site ({error.strerror}).") from None


def is_current(target: Path, lessons: Sequence[Path] = ()) -> bool:
    """Whether `target` holds the very site that this lab would build."""
    return build_of(target) == _name_of_build(_course_files(lessons))


def _course_files(lessons: Sequence[Path]) -> dict[str, bytes]:
    if not all(map(find_spec, ("jupyterlite_pyodide_kernel", "latex2mathml"))):
        raise LabError("The site needs more packages. In the lab's clone: pip install '.[site]'")
    files = dict(files_under(NOTEBOOKS))
    for path in lessons:
        files[_lesson_name(path, files)] = read_text(path, MAX_NOTEBOOK_BYTES).encode()
    return files


def _name_of_build(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in (*lab_files(), *files.items()):
        digest.update(name.encode() + data)
    return digest.hexdigest()[:12]


def _lesson_name(path: Path, taken: Container[str]) -> str:
    read_notebook(path)  # Any other file is refused now, and not a minute into the build.
    name = f"{path.stem}.ipynb"
    if name in taken:
        raise InputError(f"{path}: the course already has a notebook of that name. Rename yours.")
    return name


def _build(scratch: Path, files: Mapping[str, bytes], build: str) -> Path:
    # Imported late: it needs the site extra, and loads the widgets.
    from vorq_lab.site.reading.pages import write_pages
    from vorq_lab.site.real_steps import record_real_steps

    runtime, site = fetch_runtime(), scratch / "site"
    fingerprints = _copy_notebooks(files, scratch / "files")
    config = {
        "LiteBuildConfig": {
            "output_dir": str(site),
            "apps": ["lab"],
            "contents": ["files"],
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "ignore_sys_prefix": True,  # Whatever else is installed here stays out of the site.
            "federated_extensions": [str(_INSTALLED / name) for name in _EXTENSIONS],
        }
    }
    (scratch / "jupyter_lite_config.json").write_text(json.dumps(config))
    run("JupyterLite", [sys.executable, "-m", "jupyterlite_core", "build"], scratch)
    for font in site.glob("build/fa-*"):
        if font.suffix != ".woff2":  # 3 MB, for browsers that cannot run the rest.
            font.unlink()

    pyodide = shutil.copytree(runtime, site / "pyodide")
    for name in _KERNEL_WHEELS:
        shutil.copy(next((_INSTALLED / _KERNEL).rglob(f"{name}-*.whl")), pyodide)
    _mend_kernel(next(pyodide.glob("pyodide_kernel-*.whl")))
    recordings, faults = record_real_steps(scratch / "files", build)
    _configure(site, write_packages(pyodide, recordings, build), build)
    _add_pages(site, build)
    unstamped = json.loads(_UNSTAMPED.read_text())
    shipped = {"build": build, "notebooks": fingerprints, "unstamped": unstamped}
    (site / "vorq-lab-notebooks.json").write_text(json.dumps(shipped))
    for fault in (*faults, *write_pages(site, build)):
        print(printable(fault), file=sys.stderr)
    return site


def fingerprint(notebook: Json) -> int:
    """By this, pages/shipped.js knows whether a reader has edited a notebook."""
    return zlib.crc32("\0".join("".join(cell["source"]) for cell in notebook["cells"]).encode())


def _copy_notebooks(files: Mapping[str, bytes], folder: Path) -> dict[str, int]:
    """Return each notebook's fingerprint."""
    fingerprints = {}
    for name, data in files.items():
        if name.endswith(".ipynb"):
            notebook = json.loads(data)
            # Under any other name than this, a dialog would ask the reader to choose a kernel.
            kernel = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
            notebook["metadata"]["kernelspec"] = kernel
            fingerprints[name] = notebook["metadata"]["vorq_lab_shipped"] = fingerprint(notebook)
            data = json.dumps(notebook).encode()
        elif name.endswith(".svg"):  # JupyterLite shows no picture that has other than ASCII in it.
            data = data.decode().encode("ascii", "xmlcharrefreplace")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return fingerprints


def _mend_kernel(wheel: Path) -> None:
    with ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    mend = "from vorq_lab.site.nulls import keep_nulls\nkeep_nulls(Comm)\n"
    files["pyodide_kernel/comm.py"] += mend.encode()
    # prometheus_client can do without `resource`, but not with the empty one that stands in for it.
    files["pyodide_kernel/mocks.py"] += b"ALL_MOCKS.remove(mock_resource)\n"
    write_zip(wheel, files.items())


def _configure(site: Path, packages: list[str], build: str) -> None:
    path = site / "jupyter-lite.json"
    config = json.loads(path.read_text())
    kernel = {
        "pyodideUrl": "./pyodide/pyodide.js",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {
            "packages": packages,
            "lockFileURL": f"./pyodide/pyodide-lock.json?v={build}",
        },
    }
    config["jupyter-config-data"] |= {
        "appName": "VORQ Lab",
        "exposeAppInBrowser": True,
        "settingsOverrides": _SETTINGS,
        "litePluginSettings": {f"{_KERNEL}:kernel": kernel},
    }
    path.write_text(json.dumps(config, indent=1))


def _add_pages(site: Path, build: str) -> None:
    """Replace the front page, and give JupyterLab's page the lab's own bar and script."""
    shutil.copytree(_PAGES, site, dirs_exist_ok=True)
    page, bar = site / "lab/index.html", site / "bar.html"
    added = bar.read_text("utf-8").replace("BUILD", build)
    html = page.read_text("utf-8").replace("</body>", f"{added}</body>")
    page.write_text(html, "utf-8")
    bar.unlink()
    (site / "site.css").write_text((_PAGES / "site.css").read_text("utf-8") + LOST_WIDGET, "utf-8")
