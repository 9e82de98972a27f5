"""What happened in a night, from the daemon's own log. It returns data, not sentences.

`lines` finds vorqd's lines in a file, and `night` folds them into a record of each job. Those two
only read. The rest infers: `cost` what the chain charged, `causes` why, `replay` a scenario that
plays the same night, and `remedy` the change that would have prevented it.
"""
