"""Runs in the browser's kernel, so that a widget's None is null there, as it is in JupyterLab.

Pyodide would send None as undefined, which drops its key, and would hand back null as `jsnull`.
"""

from importlib import import_module
from typing import Any


def keep_nulls(comm: Any) -> None:
    """Mend the kernel's class of comms."""
    null, publish, handle = import_module("pyodide.ffi").jsnull, comm.publish_msg, comm.handle_msg

    def publish_msg(self: Any, msg_type: str, data: Any = None, **more: Any) -> None:
        publish(self, msg_type, swapped(data or {}, None, null), **more)

    comm.publish_msg = publish_msg
    comm.handle_msg = lambda self, message: handle(self, swapped(message, null, None))


def swapped(value: Any, old: object, new: object) -> Any:
    """Return a copy with `new` wherever `old` was.

    >>> swapped({"a": [None, 0], "b": None}, None, "null")
    {'a': ['null', 0], 'b': 'null'}
    """
    if isinstance(value, dict):
        return {key: swapped(each, old, new) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [swapped(each, old, new) for each in value]
    return new if value is old else value
