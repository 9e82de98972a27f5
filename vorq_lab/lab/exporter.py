"""A daemon's /metrics page over HTTP, for a real Prometheus to scrape."""

from collections.abc import Callable
from threading import Lock

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from vorq_lab.errors import InputError
from vorq_lab.trace.metrics import metrics_page
from vorq_lab.trace.trace import Trace


class _Daemon(Collector):
    def __init__(self, trace: Trace, provider: str) -> None:
        self._trace, self._provider = trace, provider
        # Scrapes come on threads of their own, and a ledger is not thread-safe.
        self._copy, self._lock = Trace(trace.scenario, trace.engine), Lock()

    def collect(self) -> list[Metric]:
        with self._lock:
            self._copy.events += self._trace.events[len(self._copy.events) :]
            return list(text_string_to_metric_families(metrics_page(self._copy, self._provider)))


def serve(trace: Trace, provider: str, port: int) -> tuple[str, Callable[[], None]]:
    """Return the page's address, and the function that stops serving it."""
    registry = CollectorRegistry()
    registry.register(_Daemon(trace, provider))
    try:
        server, _ = start_http_server(port, "127.0.0.1", registry)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another.") from None

    def stop() -> None:
        server.shutdown()
        server.server_close()

    return f"http://127.0.0.1:{server.server_port}/metrics", stop
