"""All that the lab takes from the package `vorqd`, so that a new release is met in one file."""

from functools import lru_cache
from typing import Any

from prometheus_client import generate_latest
from vorqd import _templates
from vorqd._crypto import BoxCipher, seal_to
from vorqd.backend import BackendDriver
from vorqd.cli import build_daemon, main
from vorqd.config import VorqdConfig, load_config_text
from vorqd.container import CONTAINER_VERSION, commitment, content_job_id, derive_dek
from vorqd.errors import BackendError, ConfigError, VorqdError
from vorqd.ops import JsonFormatter
from vorqd.scheduler import ENVELOPE_VERSION
from vorqd.types import EvmJob

__all__ = [
    "CONTAINER_VERSION",
    "ENVELOPE_VERSION",
    "BackendDriver",
    "BackendError",
    "BoxCipher",
    "ConfigError",
    "EvmJob",
    "JsonFormatter",
    "VorqdConfig",
    "VorqdError",
    "build_daemon",
    "commitment",
    "content_job_id",
    "derive_dek",
    "load_config_text",
    "main",
    "seal_to",
]


def cache_parsed_paths() -> None:
    """vorqd builds a JSONPath parser for each path of each job. The result is always the same."""
    _templates.parse = lru_cache(maxsize=1000)(_templates.parse)


async def start_without_port(daemon: Any) -> None:
    await daemon._sched.startup()  # `start` would also open the metrics port.


def close_state_file(daemon: Any) -> None:
    daemon._sched.close()


def metrics_of(daemon: Any) -> str:
    return generate_latest(daemon._sched._metrics.registry).decode()
