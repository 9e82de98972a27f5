"""Runs the vorqd program in an empty temporary folder, until its standard input closes.

That happens however the lab ends, so no daemon and no state file is ever left behind.
"""

import os
import shutil
import sys
import tempfile
import threading

from vorq_lab.rehearsing.real_daemon import main


def _leave_with_parent(folder: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="vorq-") as home:
        os.chdir(home)
        threading.Thread(target=_leave_with_parent, args=(home,), daemon=True).start()
        main([])
