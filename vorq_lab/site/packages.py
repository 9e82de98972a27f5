"""The packages that the browser's kernel loads as it starts, and the lock file that lists them."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import vorq_lab
from vorq_lab.bundled import CONTRACTS, NOTEBOOKS
from vorq_lab.site.runtime import write_zip

_HOME = "vorq_lab-0.data/data/home/pyodide"  # Pyodide unpacks this into the kernel's own folder.


def write_packages(pyodide: Path, recordings: str, build: str) -> list[str]:
    """Add the lab to the wheels beside Pyodide, list them in its lock file, and name them."""
    # The build is in its name, so that no cache can hand out the last one's.
    own = [*lab_files(), ("vorq_lab/course/recordings.json", recordings.encode())]
    write_zip(pyodide / f"vorq_lab-0-0{build}-py3-none-any.whl", own)
    packages = {}
    for wheel in sorted(pyodide.glob("*.whl")):
        name, version = wheel.name.split("-")[:2]
        name, digest = name.replace("_", "-"), hashlib.sha256(wheel.read_bytes()).hexdigest()
        packages[name] = {
            "name": name,
            "version": version,
            "file_name": wheel.name,
            "sha256": digest,
            "package_type": "package",
            "install_dir": "site",
            "depends": [],
            "imports": [],
        }
    lock = pyodide / "pyodide-lock.json"
    lock.write_text(json.dumps(json.loads(lock.read_text()) | {"packages": packages}))
    return list(packages)


def files_under(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in relative.parts):
            yield relative.as_posix(), path.read_bytes()


def lab_files() -> Iterator[tuple[str, bytes]]:
    for name, data in files_under(Path(vorq_lab.__file__).parent):
        if not name.startswith("bundle/"):
            yield f"vorq_lab/{name}", data
    for part in ("src", "artifacts"):
        for name, data in files_under(CONTRACTS / part):
            yield f"vorq_lab/bundle/contracts/{part}/{name}", data
    # With no service worker, as on plain HTTP, the kernel cannot see the site's own files.
    for name, data in files_under(NOTEBOOKS / "examples"):
        yield f"{_HOME}/examples/{name}", data
        yield f"vorq_lab/bundle/notebooks/examples/{name}", data
    yield "vorq_lab-0.dist-info/METADATA", b"Metadata-Version: 2.1\nName: vorq-lab\nVersion: 0\n"
