"""What tests do on the room's pages, and a bad network to do it over."""

import socket
import socketserver
import time
from contextlib import contextmanager, suppress
from select import select
from threading import Thread


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def take_seat(page, code, name):
    if code:
        page.get_by_label("Code").fill(code)
    page.get_by_label("Name").fill(name)
    button(page, "Join").click()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        link, phone = self.server, self.request
        with socket.create_connection(link.room) as room, suppress(OSError):
            while True:
                source = select([phone, room], [], [])[0][0]
                data = source.recv(65_536)
                if not data or link.drops == ("requests" if source is phone else "answers"):
                    return
                time.sleep(link.delay_s)
                (room if source is phone else phone).sendall(data)


@contextmanager
def slow_link(room, delay_s):
    """Yield a relay to the room. Set its `drops` to "requests" or "answers" to cut it."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as link:
        link.daemon_threads, link.delay_s, link.drops = True, delay_s, None
        link.room = ("127.0.0.1", int(room.url.rpartition(":")[2]))
        link.url = f"http://127.0.0.1:{link.server_address[1]}"
        Thread(target=link.serve_forever).start()
        try:
            yield link
        finally:
            link.shutdown()
