"""A model of `vorqd`, the provider daemon.

`config` holds its settings and `loader` reads them from a vorqd.yaml. The `daemon` makes a `sweep`
for orders; each model's `entry` runs the jobs claimed, within its `windows` and its `breaker`. Each
attempt is a `call` to one kind of `api`, and `releases` says what follows from its answer. Every
request needs a connection from the `pool`. All they know of the world is in `node`, and all they
tell it is in `events`.
"""
