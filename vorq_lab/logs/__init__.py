"""The daemon's own log, read and not yet judged.

`wrapping` and `lines` find vorqd's lines in a file, and `night` folds them into a record of each
job. `timing` says how long the backend and the chain took.
"""
