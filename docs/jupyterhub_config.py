"""A JupyterHub for one workshop: a shared password, and a kernel and chain for each attendee.

Everyone's server runs as the user who starts the hub, so attendees can read each other's files
and reach each other's chains. Use a throwaway machine, and run the room on another.
"""

import os
import subprocess
import sys
from pathlib import Path

c = get_config()  # noqa: F821

BIN = Path(sys.executable).parent
HOMES = Path("attendees").resolve()

# Loopback only. Put your TLS proxy in front of it, or name another address in HUB_URL.
c.JupyterHub.bind_url = os.environ.get("HUB_URL", "http://127.0.0.1:8000")

c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = os.environ["WORKSHOP_PASSWORD"]
c.Authenticator.allow_all = True
c.Authenticator.username_pattern = r"^[a-z][a-z0-9-]{0,31}$"  # It becomes a folder's name.

c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = f"{HOMES}/{{username}}"
c.Spawner.cmd = [str(BIN / "jupyterhub-singleuser")]
c.Spawner.args = ["--allow-root"] if os.geteuid() == 0 else []
c.Spawner.notebook_dir = "~/notebooks"
c.Spawner.default_url = "/lab/tree/00_welcome.ipynb"
c.Spawner.http_timeout = c.Spawner.start_timeout = 300  # A whole room signs in at once.
# Attendees share the hub's cache, so anvil is fetched once. A seat's token is not kept there, but
# in the attendee's own home.
c.Spawner.environment = {
    "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", f"{Path.home()}/.cache")
}


def copy_notebooks(spawner):
    subprocess.run([BIN / "vorq-lab", "init", HOMES / spawner.user.name / "notebooks"], check=True)


c.Spawner.pre_spawn_hook = copy_notebooks
