"""A model of `vorqd`, the provider daemon.

`config` holds its settings and `loader` reads them from a vorqd.yaml. The `daemon` sweeps for
orders; each model's `entry` runs the jobs claimed, within its `windows` and its `breaker`. Each
attempt is a `call` to one kind of `api`. All they know of the world is in `node`, and all they
tell it is in `events`.
"""
