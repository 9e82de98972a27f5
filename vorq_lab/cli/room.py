"""`vorq-lab room`: host a workshop."""

import socket
from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout
from typer import Option, Typer

from vorq_lab.cli import site
from vorq_lab.errors import InputError
from vorq_lab.files import check_outputs, write_text
from vorq_lab.network.chain.binary import find_anvil

app = Typer()
app.add_typer(site.app)


@app.command()
def room(
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535)] = 8765,
    db: Annotated[Path, Option(help="Keeps seats, configs and results.")] = Path("room.sqlite"),
    rounds: Annotated[
        list[str] | None,
        Option("--round", help="ramp, outage, day-batch or a scenario file. Repeat it for more."),
    ] = None,
    bots: Annotated[int, Option(min=0, max=60, help="Bots fill up to this many providers.")] = 4,
    pace: Annotated[float, Option(min=0, max=3600, help="Seconds that a round lasts.")] = 120,
    export: Annotated[Path | None, Option(help="Write the results as CSV, and exit.")] = None,
) -> None:
    """Start a room in which attendees compete on one chain."""
    # Imported late, so that the other commands start quickly.
    from vorq_lab.room.export import results_csv
    from vorq_lab.room.room import Room
    from vorq_lab.room.round import SHIPPED, load_round
    from vorq_lab.room.server import http_server, listen
    from vorq_lab.room.store import Store

    if export:
        if not db.is_file():
            raise InputError(f"{db}: does not exist. Name the room's file with --db.")
        check_outputs(export, inputs=[db])
        write_text(export, results_csv(Store(db)))
        return
    templates = [load_round(name) for name in rounds or SHIPPED]
    find_anvil()  # Any trouble shows now, and not in front of the room.
    check_outputs(db)
    try:
        with FileLock(f"{db}-lock", blocking=False), listen(host, port) as sock:
            store = Store(db)
            name = socket.gethostname() if host in ("0.0.0.0", "::") else host
            address = f"http://{f'[{name}]' if ':' in name else name}:{sock.getsockname()[1]}"
            print(f"Join at     {address}\nJoin code   {store.code}")
            print(f"Projector   {address}/projector#{store.projector_token}")
            print(f"Host's link {address}/host#{store.host_token}")
            if sock.getsockname()[0] in ("127.0.0.1", "::1"):
                print("Only this machine can join. Add --host 0.0.0.0 to let others in.")
            print(f"The room is kept in {db}. Ctrl-C stops it.", flush=True)
            hosted = Room(store, templates, bots=bots, pace=pace)
            try:
                http_server(hosted).run([sock])
            finally:
                hosted.close()
    except Timeout:
        raise InputError(
            f"{db}: another room is using it. Stop that, or give another --db."
        ) from None
