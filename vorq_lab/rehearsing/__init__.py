"""The real vorqd, unmodified, playing against the lab.

`coordinator` speaks the real coordinator's HTTP API over either engine, and offers `sealed` orders.
`home_config` makes the config that keeps the daemon away from the real network.

In `virtual` the daemon runs in this process, on a `loop` that follows the simulated clock, against
the `stand_in` backend. In `live` it is a child process on a `tether`, and calls the reader's own
backends. `measure` times those backends. `log` turns the daemon's lines into a trace's events.
`real_daemon` holds every import of vorqd's package.
"""

from importlib.util import find_spec

from vorq_lab.errors import LabError


def require_vorqd() -> None:
    if find_spec("vorqd") is None:
        raise LabError(
            "This needs the real daemon, which is not installed here, and cannot run in a browser. "
            "In the lab's folder on your own machine, run `make lab` or `pip "
            "install '.[rehearse]'`."
        )
