"""The pages, JupyterLite and the runtime, as one folder that any web server can serve."""

import json
import shutil
import sys
from collections.abc import Container, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from vorq_lab.bundled import NOTEBOOKS
from vorq_lab.errors import InputError, LabError
from vorq_lab.files import read_text
from vorq_lab.report.theme import LOST_WIDGET
from vorq_lab.site.packages import files_under, write_packages
from vorq_lab.site.reading.notebook import MAX_NOTEBOOK_BYTES, read_notebook
from vorq_lab.site.runtime import fetch_runtime, run, write_zip

MARKER = "vorq-lab-site.json"  # Shows that a folder is a built site, which may be replaced.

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
    if not find_spec("jupyterlite_pyodide_kernel"):
        raise LabError("The site needs JupyterLite. In the lab's clone, run: pip install '.[site]'")
    files = dict(files_under(NOTEBOOKS))
    for path in lessons:
        files[_lesson_name(path, files)] = read_text(path, MAX_NOTEBOOK_BYTES).encode()
    target = target.resolve()
    try:
        if target.exists() and any(target.iterdir()) and not (target / MARKER).is_file():
            raise InputError(f"{target}: holds other files. Name a new or an empty folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".site-") as scratch:
            site = _build(Path(scratch), files)
            if target.exists():
                target.rename(Path(scratch, "replaced"))
            site.rename(target)
    except OSError as error:
        raise InputError(f"{target}: cannot take the site ({error.strerror}).") from None


def _lesson_name(path: Path, taken: Container[str]) -> str:
    read_notebook(path)  # Any other file is refused now, and not a minute into the build.
    name = f"{path.stem}.ipynb"
    if name in taken:
        raise InputError(f"{path}: the course already has a notebook of that name. Rename yours.")
    return name


def _build(scratch: Path, files: Mapping[str, bytes]) -> Path:
    # Imported late: it needs the site extra, and loads the widgets.
    from vorq_lab.site.reading.pages import write_pages

    runtime, site = fetch_runtime(), scratch / "site"
    _copy_notebooks(files, scratch / "files")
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

    pyodide = shutil.copytree(runtime, site / "pyodide")
    for name in _KERNEL_WHEELS:
        shutil.copy(next((_INSTALLED / _KERNEL).rglob(f"{name}-*.whl")), pyodide)
    _mend_kernel(next(pyodide.glob("pyodide_kernel-*.whl")))
    _configure(site, write_packages(pyodide))
    _add_pages(site)
    for name in write_pages(site):
        said = "a cell fails in a browser, so its page shows an error there."
        print(f"{name}.ipynb: {said}", file=sys.stderr)
    (site / MARKER).write_text('{"version": 1}')
    return site


def _copy_notebooks(files: Mapping[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        if name.endswith(".ipynb"):
            notebook = json.loads(data)
            # Under any other name than this, a dialog would ask the reader to choose a kernel.
            kernel = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
            notebook["metadata"]["kernelspec"] = kernel
            data = json.dumps(notebook).encode()
        elif name.endswith(".svg"):  # JupyterLite shows no picture that has other than ASCII in it.
            data = data.decode().encode("ascii", "xmlcharrefreplace")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _mend_kernel(wheel: Path) -> None:
    with ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    mend = "from vorq_lab.site.nulls import keep_nulls\nkeep_nulls(Comm)\n"
    files["pyodide_kernel/comm.py"] += mend.encode()
    # prometheus_client can do without `resource`, but not with the empty one that stands in for it.
    files["pyodide_kernel/mocks.py"] += b"ALL_MOCKS.remove(mock_resource)\n"
    write_zip(wheel, files.items())


def _configure(site: Path, packages: list[str]) -> None:
    path = site / "jupyter-lite.json"
    config = json.loads(path.read_text())
    kernel = {
        "pyodideUrl": "./pyodide/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": packages},
    }
    config["jupyter-config-data"] |= {
        "appName": "VORQ Lab",
        "exposeAppInBrowser": True,
        "settingsOverrides": _SETTINGS,
        "litePluginSettings": {f"{_KERNEL}:kernel": kernel},
    }
    path.write_text(json.dumps(config, indent=1))


def _add_pages(site: Path) -> None:
    """Replace the front page, and give JupyterLab's page the lab's own bar and script."""
    shutil.copytree(_PAGES, site, dirs_exist_ok=True)
    page, bar = site / "lab/index.html", site / "bar.html"
    html = page.read_text("utf-8").replace("</body>", f"{bar.read_text('utf-8')}</body>")
    page.write_text(html, "utf-8")
    bar.unlink()
    (site / "site.css").write_text((_PAGES / "site.css").read_text("utf-8") + LOST_WIDGET, "utf-8")
