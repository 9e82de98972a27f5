"""VORQ Lab: reputation, capacity and rate limits, live on a local chain.

The names in `__all__` are the public API. Every submodule is internal, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vorq_lab.daemon.config import Config
    from vorq_lab.daemon.loader import load_config, make_config, parse_config
    from vorq_lab.errors import InputError, LabError
    from vorq_lab.explaining.report import explain
    from vorq_lab.lab.lab import Lab
    from vorq_lab.network import reverts
    from vorq_lab.rehearsing.api import rehearse
    from vorq_lab.scenario.file import load_scenario
    from vorq_lab.scenario.model import Scenario
    from vorq_lab.sim.simulation import simulate
    from vorq_lab.sizing.api import check, compare, forecast, size
    from vorq_lab.stage.widgets.sandbox import sandbox
    from vorq_lab.trace.trace import Trace

# Each is imported on first use, so that the twin runs without web3, widgets or plots.
_HOMES = {
    "explaining.report": ("explain",),
    "rehearsing.api": ("rehearse",),
    "sizing.api": ("check", "compare", "forecast", "size"),
    "daemon.config": ("Config",),
    "daemon.loader": ("load_config", "make_config", "parse_config"),
    "errors": ("InputError", "LabError"),
    "lab.lab": ("Lab",),
    "network": ("reverts",),
    "scenario.file": ("load_scenario",),
    "scenario.model": ("Scenario",),
    "sim.simulation": ("simulate",),
    "trace.trace": ("Trace",),
    "stage.widgets.sandbox": ("sandbox",),
}

__all__ = [
    "Config",
    "InputError",
    "Lab",
    "LabError",
    "Scenario",
    "Trace",
    "check",
    "compare",
    "explain",
    "forecast",
    "load_config",
    "load_scenario",
    "make_config",
    "parse_config",
    "rehearse",
    "reverts",
    "sandbox",
    "simulate",
    "size",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"vorq_lab.{home}"), name)
    raise AttributeError(f"module 'vorq_lab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
