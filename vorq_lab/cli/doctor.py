"""`vorq-lab doctor`: will the lab run on this machine?"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from typer import Exit, Typer

from vorq_lab.errors import LabError
from vorq_lab.network import ops, start_network
from vorq_lab.network.chain.binary import find_anvil, version_of

# Each package that draws in the notebook, and the JupyterLab extension that it brings.
_WIDGETS = {
    "jupyterlab": None,
    "ipywidgets": "@jupyter-widgets/jupyterlab-manager",
    "anywidget": "anywidget",
    "plotly": "jupyterlab-plotly",
}

app = Typer()


@app.command()
def doctor() -> None:
    """Check anvil, a deployment of the contracts, the widget packages and the notebooks' kernel."""
    healthy = _report("anvil", _anvil) and _report("contracts", _deployment)
    if not (_report("widgets", _widgets) and _report("kernel", _kernel) and healthy):
        raise Exit(1)
    print("Ready. Run `vorq-lab` to open the lab.")


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"ok     {name}: {check()}")
    except LabError as fault:
        print(f"FAULT  {name}: {fault}")
        return False
    return True


def _anvil() -> str:
    binary = find_anvil()
    return f"{version_of(binary)} at {binary}"


def _deployment() -> str:
    try:
        with closing(start_network("chain")) as chain:
            chain.send(ops.Register("doctor", ceiling=4, listed=True, reputation=1000), 0).check()
            chain.send(ops.RequestCapacity(4, "doctor"), 0).check()
            return (
                f"deployed, and a signed request for 4 slots was granted {chain.effective_cap(1)}"
            )
    except (ImportError, OSError) as error:
        raise LabError(f"{error}. Reinstall the lab: `make lab`, or pip as before.") from None


def _kernel() -> str:
    """The notebooks ask for `python3`, and a kernelspec of the user's can point that anywhere."""
    from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel

    try:
        spec = KernelSpecManager().get_kernel_spec("python3")
    except NoSuchKernel:
        raise LabError("Jupyter has no python3 kernel. Run `pip install ipykernel`.") from None
    # Jupyter takes a bare name for the Python that it runs on itself.
    python = sys.executable if spec.argv[0] in ("python", "python3") else spec.argv[0]
    try:
        subprocess.run([python, "-c", "import vorq_lab"], check=True, capture_output=True, cwd="/")
    except (OSError, subprocess.SubprocessError):
        raise LabError(
            f"the kernelspec in {spec.resource_dir} runs {python}, which cannot import the lab. "
            "Remove that folder, or set JUPYTER_PREFER_ENV_PATH=1."
        ) from None
    return f"python3 runs {python}"


def _widgets() -> str:
    for package, extension in _WIDGETS.items():
        try:
            import_module(package)
            from jupyter_core.paths import jupyter_path
        except ImportError:
            raise LabError(f"{package} does not import. Run `pip install {package}`.") from None
        if extension and not any(
            Path(folder, extension).is_dir() for folder in jupyter_path("labextensions")
        ):
            owner = "jupyterlab_widgets" if package == "ipywidgets" else package
            raise LabError(
                f"JupyterLab lacks the extension {extension}. "
                f"Run `pip install --force-reinstall --no-deps {owner}`."
            )
    return ", ".join(f"{package} {version(package)}" for package in _WIDGETS)
