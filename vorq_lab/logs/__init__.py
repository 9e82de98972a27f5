"""The daemon's own log, for `explain` and for the commands that forecast.

`wrapping` and `lines` find vorqd's lines in a file, and `night` folds them into a record of each
job. `timing` and `pace` say how long things took, `silence` why some attempts got no answer,
`slowdown` why some were slow, and `demand` how fast orders came.
"""
