"""A daemon's /metrics page over HTTP, for a real Prometheus to scrape."""

from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from vorq_lab.errors import InputError
from vorq_lab.trace.metrics import metrics_page
from vorq_lab.trace.trace import Trace


def serve(trace: Trace, provider: str, port: int) -> tuple[str, Callable[[], None]]:
    """Return the page's address, and the function that stops serving it."""
    # The server's thread reads a trace of its own, since a ledger is not thread-safe.
    copy = Trace(trace.scenario, trace.engine)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != "/metrics":
                self.send_error(404)
                return
            copy.events += trace.events[len(copy.events) :]
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(metrics_page(copy, provider).encode())

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = HTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another.") from None

    def run() -> None:
        with server:
            server.serve_forever()

    Thread(target=run, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/metrics", server.shutdown
