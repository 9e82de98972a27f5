"""The real vorqd scheduler on a virtual clock, through a recorder script: a second opinion.

The script offers `Run(case, behaviour).play()`, which takes and returns the format of the daemon
recordings in tests/conformance. It runs vorqd in this process, with fakes all around it.
"""

import importlib.util
import logging
import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from types import ModuleType
from typing import Any

from vorq_lab import Config

Json = dict[str, Any]


def add_recorder_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recorder",
        type=Path,
        default=os.environ.get("VORQ_LAB_RECORDER"),
        help="a script to play the real vorqd with (or set VORQ_LAB_RECORDER)",
    )


def load_recorder(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location("vorqd_recorder", path)
    if not (path.is_file() and spec and spec.loader):
        sys.exit(f"{path} is not a Python script.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    logging.getLogger("vorqd").setLevel(logging.ERROR)
    return module


def case_of(config: Config, orders: list[Json], duration: float, **provider: int) -> Json:
    """Return a case, with made-up values for the keys that vorqd needs and the lab leaves out."""
    document = config.to_mapping()
    document["provider"] |= {"wallet_key": "0x" + "11" * 32, "box_key": "11" * 32}
    for entry in document["models"]:
        entry["slas"] = {sla: {"rate_in": "0.1", "rate_out": "0.1"} for sla in entry["slas"]}
        entry["backend"] |= {"preset": "openai-chat", "base_url": "http://x.invalid", "model": "m"}
    return {
        "config": document,
        "provider": provider,
        "reclaim_after_s": 60,
        "duration_s": duration,
        "orders": orders,
    }
