"""`vorq-lab room` and `vorq-lab roster`: host a workshop, and see who is ready."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout
from typer import Argument, Option, Typer

from vorq_lab.errors import InputError
from vorq_lab.inputs.flags import Force, Lessons
from vorq_lab.network.chain.binary import find_anvil
from vorq_lab.outputs import Outputs, check_writable

app = Typer()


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
    course: Annotated[
        bool, Option("--course", help="Serve the lessons too, so attendees need only a browser.")
    ] = False,
    lessons: Lessons = None,
    address: Annotated[
        str | None, Option(help="The address to show attendees, if the room's guess is wrong.")
    ] = None,
    export: Annotated[Path | None, Option(help="Write the results as CSV, and exit.")] = None,
    force: Force = False,
) -> None:
    """Start a room in which attendees compete on one chain."""
    # Imported late, so that the other commands start quickly.
    from vorq_lab.room.export import results_csv
    from vorq_lab.room.room import Room
    from vorq_lab.room.round import SHIPPED, load_round
    from vorq_lab.room.server import addresses, http_server, listen, stated_address
    from vorq_lab.room.store import Store

    if export:
        if not db.is_file():
            raise InputError(f"{db}: does not exist. Name the room's file with --db.")
        Outputs(force, [db], table_of_results=export).write(
            "table_of_results", results_csv(Store(db))
        )
        return
    templates = [load_round(name) for name in rounds or SHIPPED]
    stated = [] if address is None else [stated_address(address)]
    find_anvil()  # Any trouble shows now, and not in front of the room.
    check_writable(db)
    try:
        with FileLock(f"{db}-lock", blocking=False), listen(host, port) as sock:
            store, served = Store(db), Path(f"{db}-course") if course or lessons else None
            best, *others = stated or addresses(host, sock.getsockname()[1])
            with (
                _building(served, lessons or []),
                closing(Room(store, templates, bots=bots, pace=pace)) as hosted,
            ):
                server = http_server(hosted, best, served)
                print(f"Join at     {best}\nJoin code   {store.code}")
                print(f"Projector   {best}/projector#{store.projector_token}")
                print(f"Host's link {best}/host#{store.host_token}")
                if served:
                    print(f"The course  {best}/course/")
                if others:
                    print(f"If attendees cannot reach it, try --address {' or '.join(others)}")
                if sock.getsockname()[0] in ("127.0.0.1", "::1"):
                    print("Only this machine can join. Add --host 0.0.0.0 to let others in.")
                print(f"The room is kept in {db}. Ctrl-C stops it.", flush=True)
                server.run([sock])
    except Timeout:
        raise InputError(
            f"{db}: another room is using it. Stop that, or give another --db."
        ) from None


@contextmanager
def _building(site: Path | None, lessons: list[Path]) -> Iterator[None]:
    """Bring the course up to date beside the room, which must answer its seats at once."""
    from vorq_lab.site.build import is_current

    if site is None or is_current(site, lessons):
        yield
        return
    command: list[str | Path] = [sys.executable, "-m", "vorq_lab", "site", site.resolve()]
    command += [f"--lesson={lesson}" for lesson in lessons]
    with subprocess.Popen(command, stdout=sys.stderr, start_new_session=True) as build:
        try:
            yield
        finally:
            if build.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(build.pid, signal.SIGTERM)  # Its tools stop with it.


@app.command()
def roster(
    sources: Annotated[
        list[str],
        Argument(
            metavar="ROOM_OR_FILES...",
            help="A room's file or its host's link, or readers' progress files or their folder.",
        ),
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="Write the CSV here.")] = None,
    force: Force = False,
) -> None:
    """Write who is ready, lesson by lesson, and the commonest wrong answers, as CSV."""
    from vorq_lab.room import roster as rosters
    from vorq_lab.room.roster_sources import read_records

    with Outputs(force, sources, roster=output) as outputs:
        text = rosters.roster_csv(rosters.roster(read_records(sources)))
    if output:
        outputs.write("roster", text)
    else:
        sys.stdout.buffer.write(text.encode())
