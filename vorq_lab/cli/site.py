"""`vorq-lab site`: the course as a static site."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from vorq_lab.inputs.flags import Lessons

app = Typer()


@app.command()
def site(folder: Annotated[Path, Argument(metavar="DIR")], lessons: Lessons = None) -> None:
    """Build the course as a static site, which runs in a browser with nothing to install."""
    from vorq_lab.site.build import build_site  # Late, so that the other commands start quickly.

    print("Building the site. The first time, this fetches 30 MB with npm and pip.", flush=True)
    build_site(folder, lessons or ())
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{folder}: the site is ready ({size / 1e6:.0f} MB). Any web server can serve it.")
