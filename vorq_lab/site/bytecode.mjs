// Replaces the sources in each archive of this folder with bytecode, which halves a kernel's start.
// Bytecode belongs to one version of Python, so the browser's own Python does the work.
import { pathToFileURL } from "node:url";

const { loadPyodide } = await import(pathToFileURL("pyodide.js").href);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/runtime", ".");
pyodide.runPython(`
import marshal, re
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

HEADER = MAGIC_NUMBER + bytes([1]) + bytes(11)  # Says that there is no source to check it against.
SELDOM_IMPORTED = re.compile("plotly/graph_objs/|pygments/lexers/|jedi/")

for path in [*Path("/runtime").glob("*.whl"), Path("/runtime/python_stdlib.zip")]:
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, data in files.items():
            if name.endswith(".py") and not SELDOM_IMPORTED.match(name):
                code = compile(data, name, "exec", dont_inherit=True)
                name, data = name + "c", HEADER + marshal.dumps(code)
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
`);
