"""VORQ Lab: reputation, capacity and rate limits, live on a local chain.

The names in `__all__` are the public API. Every submodule is internal, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import load_config, make_config, parse_config
from vorq_lab.errors import InputError, LabError
from vorq_lab.network import reverts
from vorq_lab.scenario.file import load_scenario
from vorq_lab.scenario.model import Scenario
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace

if TYPE_CHECKING:
    from vorq_lab.api.sizing import check, forecast, size
    from vorq_lab.lab.lab import Lab
    from vorq_lab.widgets.sandbox import sandbox

# Imported on first use, so that the twin runs without web3, widgets or plots.
_LAZY = {
    "Lab": "vorq_lab.lab.lab",
    "sandbox": "vorq_lab.widgets.sandbox",
    **dict.fromkeys(("check", "forecast", "size"), "vorq_lab.api.sizing"),
}

__all__ = [
    "Config",
    "InputError",
    "Lab",
    "LabError",
    "Scenario",
    "Trace",
    "check",
    "forecast",
    "load_config",
    "load_scenario",
    "make_config",
    "parse_config",
    "reverts",
    "sandbox",
    "simulate",
    "size",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vorq_lab' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
